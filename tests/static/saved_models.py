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

    def losses(x):
        a, b, c = (x[:, at, 0] for at in range(3))
        chance, sign, index = F.sigmoid(b), b.sign(), b.argmax(1)
        return [
            F.poisson_nll_loss(a, b.abs() * 3, full=True),
            F.gaussian_nll_loss(a, b, c.abs() + 0.1, full=True, reduction="none"),
            F.sigmoid_focal_loss(a, chance),
            F.binary_cross_entropy_with_logits(a, chance, pos_weight=c[0].abs()),
            F.soft_margin_loss(a, sign, "sum"),
            F.multi_label_soft_margin_loss(a, chance),
            F.margin_ranking_loss(a, c, sign, 0.1),
            F.hinge_embedding_loss(a, sign),
            F.cosine_embedding_loss(a, c, sign[:, 0]),
            F.triplet_margin_loss(a, b, c, swap=True),
            F.multi_margin_loss(a, index, p=2, weight=c[0].abs()),
            F.dice_loss(F.softmax(a), index.unsqueeze(1)),
            F.npair_loss(a, c, index.astype("float32")),
        ]

    def gradients(x):
        x.stop_gradient = False
        points = paddle.concat([x[:, 0, 0, :2], x.mean([2, 3]).sin()], 1)
        hidden = F.silu(nn.Linear(6, 4)(points)) + F.softmax(nn.Linear(6, 4)(points.cos()))
        left, right = paddle.split(hidden, 2, axis=1)
        y = paddle.stack([left.tanh() * right, F.gelu(left) / (right**2 + 1) ** left]).transpose(
            [1, 2, 0]
        )
        (slope,) = paddle.static.gradients(y.flatten(1).sigmoid().sum(1), x)
        return [slope, *paddle.static.gradients(slope.square().mean(), x)]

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

    def transformer(x):
        rows = x.flatten(2).transpose([0, 2, 1])[:, :5]
        keep = (rows[:, :, 0] > -1).unsqueeze([1, 2])
        return [
            nn.TransformerEncoderLayer(4, 2, 8)(rows, keep),
            *nn.MultiHeadAttention(4, 2, need_weights=True)(rows),
            F.scaled_dot_product_attention(x, x, x, is_causal=True),
            F.scaled_dot_product_attention(x, x, x, attn_mask=paddle.ones([4, 4]).tril() > 0),
        ]

    def recurrent(x):
        rows, lengths = x[:, 0], x[:, 1, 0].argmax(-1) + 1
        y, state = nn.LSTM(6, 3, 2, "bidirect")(rows, sequence_length=lengths)
        return [y, *state, *nn.GRU(6, 3, time_major=True)(rows), *nn.SimpleRNN(6, 3)(rows)]

    def selections(x):
        at, sizes = paddle.assign([2, -1]).astype("int64"), paddle.shape(x)
        return [
            *(x[:, at], x[:, :, ::-1, 1:], x[0][paddle.stack([at, at])], x[sizes[0] - 1]),
            *(
                x.index_select(at[:1], 1),
                x.roll(1, 2),
                x.roll(5),
                x.tril(1),
                x.triu(),
                *x.unbind(1),
            ),
            x.masked_fill(x[0] > 0, -float("inf")),
            paddle.where(x[:, :1] > 0, x, x[0]),
            *(x[:, :1].expand_as(x), F.pixel_shuffle(x, 2), F.one_hot(x.argmax(1), 4)),
            F.interpolate(x, [sizes[0] * 2, 3]),
            paddle.full([sizes[0], 2], 2**62 + 1, "int64"),
            x.argmax(1).astype("int64") + paddle.assign([2**62 + 1]),
        ]

    def assignments(x):
        y, z = x * 2, x + 1
        y[:, 1:3, ::2] = 5
        y[..., -1] = x[0, :, :, 0]
        y[0, 1, 2, 3] = 7.5
        z[:] = x[0, 0]
        return [y, z]

    def scans(x):
        names = "expm1 log2 log10 log1p tan asin acos atan sinh cosh isnan isinf isfinite"
        return [
            *(getattr(paddle, name)(F.sigmoid(x)) for name in names.split()),
            *(
                x.cumsum(1),
                x[0].cumsum(),
                x.prod(1),
                (x > 0).any(1),
                (x > 0).all(),
                x.argmax(1) // 2,
            ),
            *(
                F.mish(x),
                F.tanhshrink(x),
                F.normalize(x),
                paddle.bmm(x[0], x[0]),
                ~(x > 0) & (x > -1),
            ),
        ]

    found = [convnet, layouts, resizing, activations, arithmetic, reductions, shapes, attention]
    found += [transformer, recurrent, selections, assignments, scans, losses, gradients]
    return {model.__name__: model for model in found}
