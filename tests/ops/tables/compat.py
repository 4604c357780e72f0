from ops.table import c64, call, expr, f32, i64, tensor

NAN = float("nan")
ATTENTION = "filled(paddle.compat.nn.MultiheadAttention(4, 2, {}))(q, k, k, {})"
PATCHES = {"dilation": 2, "padding": 1, "stride": [1, 2]}

ROWS = [
    call("compat.max", f32(2, 3)),
    call("compat.max", f32(2, 3), 1),
    call("compat.max", f32(2, 3), dim=-2, keepdim=True),
    call("compat.max", f32(2, 3), other=f32(3)),
    call("compat.max", tensor([[1.0, 3, 3], [2, 2, 0]]), 1),
    call("compat.min", i64(2, 3), 0),
    call("compat.min", f32(2, 3), f32(2, 1)),
    call("compat.median", f32(2, 4)),
    call("compat.median", f32(2, 4), 1, True),
    call("compat.nanmedian", tensor([[1, NAN, 3, 2], [4, 5, 7, 6]]), dim=1),
    call("compat.sort", f32(2, 3), 0, True),
    call("compat.slogdet", f32(2, 3, 3)).within(1e-4),
    call("compat.slogdet", c64(2, 2).constant()),
    call("compat.unique", i64(8), return_inverse=True, return_counts=True),
    call("compat.split", f32(2, 7), 3, 1).without("unknown", because="the parts are counted"),
    call("compat.split", f32(5, 2), [1, 4]),
    call("compat.nn.functional.linear", f32(2, 3), f32(4, 3), f32(4)),
    call("compat.nn.functional.pad", f32(2, 3), [1, 2], value=0.5),
    call("compat.nn.functional.pad", f32(2, 3), [1, 0, 0, 2]),
    call("compat.nn.functional.pad", f32(2, 3), [1, 2], "reflect"),
    call("compat.nn.functional.pad", f32(2, 3, 3), [1, 2, 0, 1], "replicate"),
    call("compat.nn.functional.pad", f32(1, 2, 3, 3), [1, 2], "circular"),
    call("compat.nn.functional.unfold", f32(1, 2, 4, 4), 2, **PATCHES),
    expr("paddle.compat.nn.AvgPool1d(2, padding=1)(x)", x=f32(1, 2, 5)),
    expr("paddle.compat.nn.AvgPool2d(2, 1, 1, count_include_pad=False)(x)", x=f32(1, 2, 3, 3)),
    expr("paddle.compat.nn.AvgPool3d(2, divisor_override=3)(x)", x=f32(1, 1, 2, 4, 4)),
    expr("paddle.compat.nn.Softmax()(x)", x=f32(2, 3, 2)),
    expr(ATTENTION.format("", ""), q=f32(3, 2, 4), k=f32(5, 2, 4)),
    expr(ATTENTION.format("", "is_causal=True"), q=f32(3, 4), k=f32(3, 4)),
    expr(
        ATTENTION.format("kdim=3, vdim=3, batch_first=True", "attn_mask=m, need_weights=False"),
        q=f32(2, 3, 4),
        k=f32(2, 5, 3),
        m=f32(4, 3, 5).constant(),
    ),
    expr(
        ATTENTION.format("add_bias_kv=True, add_zero_attn=True", "m, average_attn_weights=False"),
        q=f32(3, 2, 4),
        k=f32(2, 2, 4),
        m=tensor([[False, True], [False, False]]),
    ),
    call("hann_window", 5),
    call("bartlett_window", 4, False),
    call("blackman_window", 4, dtype="float64"),
    call("hamming_window", 4, True, 0.6, 0.3),
    call("kaiser_window", 5, beta=3.0),
]

for row in ROWS:
    row.without("method", because="the methods of these names have Paddle's meaning")
