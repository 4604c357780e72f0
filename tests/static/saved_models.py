"""Networks that use every operator that can be saved. Each takes an image [N, 4, 6, 6]."""


def models(paddle):
    nn, F = paddle.nn, paddle.nn.functional

    def convnet(x):
        x = F.relu(nn.BatchNorm2D(6)(nn.Conv2D(4, 6, 3, padding=1, groups=2)(x)))
        x = nn.Conv2DTranspose(6, 4, 3, stride=2, output_padding=1)(F.max_pool2d(x, 2))
        x = F.avg_pool2d(nn.PReLU(4)(nn.GroupNorm(2, 4)(x)), 3, 2, 1, ceil_mode=True)
        x = nn.Conv2D(4, 4, 2, padding="SAME", bias_attr=False)(nn.InstanceNorm2D(4)(x))
        x = F.dropout(F.adaptive_avg_pool2d(x, 2).flatten(1), 0.25, mode="downscale_in_infer")
        return [F.softmax(nn.Linear(16, 3)(nn.BatchNorm1D(16)(F.dropout(x)))), x]

    def layouts(x):
        last = nn.Conv2D(6, 3, 2, data_format="NHWC")(x)
        line = nn.Conv1D(4, 2, 3, padding=1)(x.flatten(2))
        return [
            nn.BatchNorm2D(3, weight_attr=False, data_format="NHWC")(last),
            F.max_pool1d(line, 2),
        ]

    def resizing(x):
        return [
            F.interpolate(x, scale_factor=1.5),
            F.interpolate(x, [4, 9], mode="bilinear"),
            F.interpolate(x, scale_factor=[2, 0.5], mode="bicubic", align_corners=True),
            F.pad(x, [1, 0, 2, 1], "reflect"),
            F.pad(x, [0, 0, 1, 0, 0, 2, 0, 0], value=3.0),
        ]

    def activations(x):
        names = """relu6 sigmoid tanh silu swish softsign log_sigmoid gelu leaky_relu elu selu
            hardswish hardsigmoid hardtanh softplus log_softmax"""
        return [F.gelu(x, True), *(getattr(F, name)(x * 3) for name in names.split())]

    def arithmetic(x):
        positive, y = x.abs() + 0.5, x[0, :, :1]
        names = "exp log sqrt rsqrt square reciprocal sin cos erf floor ceil sign"
        return [
            *(getattr(paddle, name)(positive) for name in names.split()),
            *(2 - x / 4, 3 / positive, -x * y - y, x**2, paddle.pow(positive, 1.5), positive**y),
            *(paddle.maximum(x, y), paddle.minimum(x, y), x.clip(max=0.2), paddle.add_n([x, x])),
            paddle.where(paddle.logical_or(x > 0.5, paddle.logical_not(x <= y)), x, positive),
            (x * 10).astype("int64") % 3 + 2**40 + 1,
            x
            + paddle.full_like(x, 2)
            + paddle.assign([1.5] * 6)
            + paddle.arange(6, dtype="float32"),
        ]

    def reductions(x):
        return [
            *(x.sum([1, 2]), x.mean(), x.max(-1, keepdim=True), x.min(1), (x > 0).sum(0)),
            *(x.argmax(1), x.argmin(), *paddle.topk(x, 2)),
        ]

    def shapes(x):
        return [
            x.reshape([paddle.shape(x)[0], 2, -1]).transpose([0, 2, 1]).unsqueeze(1).squeeze([1]),
            *(x[:, -1], x[..., 1:-1, None], x[:, ::2, 1], *paddle.split(x, [1, 3], 1)),
            paddle.slice(x, [-1], [1], [4]),
            paddle.concat(paddle.split(x, 2, 1)[::-1], 2),
            paddle.stack([x, x.flip([2])], 1).tile([1, 2, 1, 1, 1]),
            paddle.gather(x[:, :1].expand([-1, 3, -1, -1]), paddle.assign([2, 0]), 2),
        ]

    def attention(x):
        words = nn.Embedding(6, 4, padding_idx=0)(x.argmax(-1).flatten(1))
        return [nn.LayerNorm(4)(paddle.matmul(words, words, transpose_y=True) @ words)]

    found = (convnet, layouts, resizing, activations, arithmetic, reductions, shapes, attention)
    return {model.__name__: model for model in found}
