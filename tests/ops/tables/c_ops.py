from ops.table import call, f32, i64, tensor

INDEX = tensor([2, 0])
CALLS = [
    ("concat", [f32(2, 1), f32(2, 2)], 1),
    ("stack", [f32(2), f32(2)], 1),
    ("split", f32(2, 3), [1, 2], 1),
    ("split_with_num", f32(4, 2), 2, 0),
    ("flatten", f32(2, 1, 2), 1, 2),
    ("squeeze", f32(1, 2, 1), [2]),
    ("unsqueeze", f32(2), [0, 2]),
    ("roll", f32(2, 3), [1], []),
    ("roll", f32(2, 3), [1], [1]),
    ("scale", f32(3), 2.0, 1.0, False),
    ("clip", f32(4), -0.5, 0.5),
    ("pow", f32(3), 2.0),
    ("matmul", f32(3, 2), f32(3, 2), True, False),
    ("trace", f32(2, 3), 1, 0, 1),
    ("gather", f32(2, 3), INDEX, 1),
    ("index_select", f32(2, 3), INDEX, 1),
    ("scatter", f32(3, 2), INDEX, f32(2, 2), True),
    ("embedding", INDEX, f32(3, 2), 0, False),
    ("topk", f32(2, 3), 2, -1, False, True),
    ("argsort", f32(2, 3), -1, True, False),
    ("sum", f32(2, 3), [], None, True),
    ("sum", i64(2, 3), [1], None, False),
    ("mean", f32(2, 3), [], False),
    ("max", f32(2, 3), [0], True),
    ("mean_all", f32(2, 3)),
    ("squared_l2_norm", f32(2, 3)),
    ("gelu", f32(3), True),
    ("selu", f32(4), 1.5, 2.0),
    ("softplus", f32(4), 2.0, 1.0),
    ("hardsigmoid", f32(4), 0.3, 0.4),
    ("hardtanh", f32(4), -0.5, 1.0),
    ("log_softmax", f32(2, 3), 0),
]
ROWS = [
    call(f"_C_ops.{name}", *arguments).without("method", "inplace", because="it is no method")
    for name, *arguments in CALLS
]
