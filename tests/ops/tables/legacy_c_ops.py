from ops.table import call, f32, tensor

BOXES = [[0.0, 0.0, 40.0, 40.0], [2.0, 2.0, 44.0, 41.0], [10.0, 90.0, 300.0, 330.0]]
SCORES = tensor([[[0.9, 0.8, 0.1], [0.2, 0.7, 0.6]]])
LIMITS = ("score_threshold", 0.15, "nms_top_k", 9, "keep_top_k", 9, "background_label", -1)
CALLS = [
    ("argsort", f32(3, 2), "axis", 0, "descending", True),
    ("elementwise_add", f32(2, 3), f32(2), "axis", 0),
    ("matmul_v2", f32(3, 2), f32(3, 2), "trans_x", True, "trans_y", False),
    ("top_k_v2", f32(2, 3), "k", 2),
    ("sum", [f32(2), f32(2)]),
    ("lookup_table", f32(3, 2), tensor([[2], [0]])),
    ("reduce_sum", f32(2, 3), "dim", [1], "keep_dim", True),
    ("scale", f32(3), "scale", 2.0, "bias", 1.0),
    ("multiclass_nms3", tensor([BOXES]), SCORES, None, *LIMITS, "normalized", False),
    ("matrix_nms", tensor([BOXES]), SCORES, *LIMITS, "post_threshold", 0.1),
    ("box_coder", tensor(BOXES), None, tensor(BOXES[:2]), "variance", [0.1, 0.1, 0.2, 0.2]),
]
ROWS = [
    call(f"_legacy_C_ops.{name}", *given).without("method", "inplace", because="it is no method")
    for name, *given in CALLS
]
