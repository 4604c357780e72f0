"""Operators that Paddle has only for GPUs, against the formulas of their kernels."""

import numpy as np
from ops.table import call, expr, f32, positive, tensor

Q, KV = f32(2, 3, 2, 2), f32(2, 4, 2, 2)
X, ROW = f32(2, 3, 4), f32(4)
EXPERTS = tensor([1, 0, -1, 1, 1, 0])


def normed(x, axes=-1):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def scores(q, k, scale, causal=None):
    """`causal` is how many keys the first query sees beyond the first."""
    found = np.einsum("bqhd,bkhd->bhqk", q, k) * scale
    seen = causal is None or np.tri(*found.shape[2:], causal, dtype=bool)
    return np.exp(np.where(seen, found, -np.inf))


def attention(q, k, v, scale=2**-0.5, causal=None, bias=None):
    weights = scores(q, k, scale, causal) * (1 if bias is None else np.exp(bias))
    return np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), v)


def with_sums(q, k, v, scale, causal):
    return attention(q, k, v, scale, causal), np.log(scores(q, k, scale, causal).sum(-1))


def received(q, k):
    weights = scores(q, k, 2**-0.5)
    return (weights / weights.sum(-1, keepdims=True)).sum(2, keepdims=True)


def multihead(x, w, bias, mask):
    packed = (x @ w.reshape(4, -1) + bias.ravel()).reshape(2, 3, 3, 2, 2)
    return attention(*np.moveaxis(packed, 2, 0), 0.3, bias=mask).reshape(x.shape)


def projected(x, w, y, bias0, scale, bias1):
    total = np.maximum(x @ w + bias0, 0) + y
    return normed(total) * scale + bias1, total.mean(-1).ravel(), total.var(-1).ravel()


def grouped(x, residual, scale, bias):
    groups = (x + residual).reshape(2, 3, 2, 2)
    y = normed(groups, (1, 3)).reshape(2, 1, 3, 4) * scale + bias
    return y * sigmoid(y), x + residual, groups.mean((1, 3)), groups.var((1, 3))


def batch_normed(x, z, scale, bias):
    y = np.maximum(normed(x, (0, 1)) * scale + bias + z, 0)
    return y, x.mean((0, 1)), 1 / np.sqrt(x.var((0, 1)) + 1e-5)


def convolved(x, w, bias, residual):
    y = np.maximum(np.einsum("nchw,oc->nohw", x, w[..., 0, 0]) + bias[:, None, None] + residual, 0)
    return y, y[:, :1], y[:, 1:]


def partly_turned(x, cos, sin):
    a, b = x[..., 1::2], x[..., 2::2]
    turned = np.concatenate([a, b], -1) * cos + np.concatenate([-b, a], -1) * sin
    return np.concatenate([x[..., :1], turned], -1)


def op(name, *arguments):
    return call(f"_C_ops.{name}", *arguments).without(
        "method", "inplace", because="it is no method"
    )


ROWS = [
    row.expecting(formula, because="Paddle has no kernel for the CPU")
    for row, formula in [
        (op("skip_layernorm", X, X, ROW, ROW, 1e-5, 2), lambda x, y, a, b: normed(x + y) * a + b),
        (
            op(
                "fused_embedding_eltwise_layernorm",
                [tensor([[[2], [0]]]), tensor([[[1], [1]]])],
                [f32(3, 4), f32(2, 4)],
                ROW,
                ROW,
                1e-5,
            ),
            lambda i, j, u, v, b, a: normed(u[i[..., 0]] + v[j[..., 0]]) * a + b,
        ),
        (
            op(
                "fused_fc_elementwise_layernorm", X, f32(4, 4), X, ROW, ROW, ROW, 2, "relu", 1e-5, 2
            ),
            projected,
        ),
        (
            op("add_group_norm_silu", *[f32(2, 1, 3, 4)] * 2, ROW, ROW, 1e-5, 2, "NHWC", "silu"),
            grouped,
        ),
        (
            expr(
                "(y := paddle._C_ops.fused_bn_add_activation(x, z, a, b, paddle.zeros([4]), "
                "paddle.ones([4]), 0.9, 1e-5, 'relu'))[0], y[3], y[4]",
                x=X.constant(),
                z=X,
                a=ROW,
                b=ROW,
            ),
            batch_normed,
        ),
        (
            op(
                "fused_conv2d_add_act",
                *(f32(1, 2, 2, 2), f32(3, 2, 1, 1), f32(3), f32(1, 3, 2, 2)),
                *([1, 1], [0, 0], "EXPLICIT", [1, 1], 1, "NCHW", "relu", [1, 2]),
            ),
            convolved,
        ),
        (
            op("gemm_epilogue", X, f32(4, 2), f32(2), 2, "relu"),
            lambda x, w, b: np.maximum(x @ w + b, 0),
        ),
        (
            op("fusion_repeated_fc_relu", f32(2, 4), [f32(4, 4)] * 2, [f32(1, 4)] * 2),
            lambda x, u, v, a, b: np.maximum(np.maximum(x @ u + a, 0) @ v + b, 0),
        ),
        (
            op("fusion_transpose_flatten_concat", [X, f32(2, 1, 2)], [0, 2, 1], 1, 1),
            lambda *xs: np.hstack([x.transpose(0, 2, 1).reshape(2, -1) for x in xs]),
        ),
        (
            op("fused_elementwise_div", X, positive(3), 1, "sigmoid", 0.0, 0.0, 2.0),
            lambda x, y: 2 * sigmoid(x / y[:, None]),
        ),
        (
            op("yolo_box_head", f32(1, 6, 1, 2), [3, 4], 1),
            lambda x: np.concatenate([sigmoid(x[:, :2]), np.exp(x[:, 2:4]), sigmoid(x[:, 4:])], 1),
        ),
        (
            op("multihead_matmul", X, f32(4, 3, 4), f32(3, 4), f32(2, 1, 1, 3), *(0, 1, 0), 0.3, 2),
            multihead,
        ),
        (
            op(
                "fused_token_prune",
                *(tensor([[[[0.0, 9, 2, 5]]]]), f32(1, 4, 2), tensor([[[[0.0, -1, 0, 0]]]])),
                *(f32(1, 1, 3, 3), True, False),
            ),
            lambda _, x, *__: (x[:, [0, 3, 2]], np.int64([[0, 3, 2]])),
        ),
        (op("qkv_unpack_mha", Q, KV, KV, None), attention),
        (
            expr(
                "(y := paddle._C_ops.flash_attn(q, k, v, None, None, 0.0, True))[0], y[2][..., :3]",
                q=Q.constant(),
                k=KV.constant(),
                v=KV,
            ),
            lambda *qkv: with_sums(*qkv, 2**-0.5, 1),
        ),
        (
            op("flash_attn_v3", Q.constant(), KV.constant(), KV, *[None] * 4, 0.3, True),
            lambda *qkv: with_sums(*qkv, 0.3, 1),
        ),
        (
            op(
                "flashmask_attention_v2",
                *(KV.constant(), KV.constant(), KV, tensor([[[[4]] * 4]] * 2, "int32")),
                *(None, 0.3, True),
            ),
            lambda q, k, v, _: with_sums(q, k, v, 0.3, 0),
        ),
        (
            expr(
                "(ops := paddle._C_ops).calc_reduced_attn_scores(q, k, ops.flash_attn(q, k, k)[2])",
                q=Q.constant(),
                k=KV.constant(),
            ),
            received,
        ),
        (
            op("memory_efficient_attention", Q, KV, KV, *[None] * 5, -1, -1, True, 0.0, 0.3, True),
            lambda *qkv: attention(*qkv, 0.3, 0),
        ),
        (
            op(
                "fused_dot_product_attention",
                *(Q, KV, KV, f32(2, 1, 3, 4), None, None),
                *(0.3, 0.0, False, "none", "post_scale_bias"),
            ),
            lambda q, k, v, bias: attention(q, k, v, 0.3, bias=bias),
        ),
        (op("fused_partial_rope", f32(2, 3, 1, 5), *[f32(1, 3, 1, 4)] * 2), partly_turned),
        (
            op(
                "moe_combine_no_weight",
                f32(3, 2),
                tensor([[0.3, 0], [0.2, 0.5]]).constant(),
                tensor([[2, 0], [0, 1]]),
            ),
            lambda x, *_: np.stack([x[2], x[0] + x[1]]),
        ),
        (op("number_count", EXPERTS, 3), lambda _: np.int64([2, 3, 0])),
        (
            op("assign_pos", EXPERTS, tensor([2, 5]), tensor([5])),
            lambda *_: np.int64([5, 1, 4, 3, 0]),
        ),
        (
            op("limit_by_capacity", tensor([1, 2, 2, 8, 3, 6]), tensor([5, 5, 5]), 2),
            lambda *_: np.int64([1, 2, 2, 4, 3, 3]),
        ),
        (
            op("prune_gate_by_capacity", EXPERTS, tensor([1, 2]), 2, 1),
            lambda *_: np.int64([1, 0, -1, 1, -1, -1]),
        ),
        (
            op(
                "random_routing",
                tensor([0.5, 0.5]),
                tensor([[0.1, 0.2], [0.1, 0.3]]),
                tensor([[0, 1]] * 2),
            ),
            lambda *_: np.int64([[0, -1], [0, 1]]),
        ),
    ]
]
