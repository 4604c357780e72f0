"""Operators that no public function calls, and the outputs that none returns."""

import functools
import itertools

import numpy as np
from ops.table import c64, call, expr, f32, i64, positive, tensor, unit

IMAGE, LABELS = f32(2, 3, 4, 4), tensor([2, 0])
GLOBAL_NORM = "lp", True, False, "EXPLICIT", 3.0
TREE = tensor([[0, 0, 0, 1, 2], [0, 1, 0, 3, 4], [0, 1, 0, 0, 0], [7, 2, 1, 0, 0], [0, 2, 1, 0, 0]])
AT = [tensor([[2], [-3]])]
ROWS_OF_MATRIX = [2, 2], [0, 1], [3, -1, 2, 1, -1, 1, 0], [8], 0
CALLS = [
    ("clip_by_norm", f32(2, 3).constant(), 1.0),
    ("hinge_loss", f32(4, 1), tensor([[0.0], [1], [1], [0]]).constant()),
    ("partial_concat", [f32(2, 4), f32(2, 4)], -3, 2),
    ("partial_sum", [f32(2, 4), f32(2, 4)], 1, -1),
    ("add_position_encoding", f32(2, 3, 6), 0.5, 2.0),
    ("gru_unit", f32(2, 6), f32(2, 2), f32(2, 6), f32(1, 6), 2, 1, False),
    ("gru_unit", f32(2, 6), f32(2, 2), f32(2, 6), None, 0, 1, True),
    ("tdm_child", tensor([[1], [2], [0]]), TREE, 2, "int64"),
    ("std", f32(2, 3), [1], True, True, 1.0),
    ("variance", f32(2, 3).constant(), [1], False),
    ("div_scale", f32(3), 3.0),
    ("linear", f32(2, 3), f32(3, 2), f32(2)),
    ("tensor_unfold", f32(2, 5), 1, 2, 2),
    ("view_slice", f32(4).constant(), 1, 3),
    ("index_select_strided", f32(2, 3), 1, 1),
    ("trans_layout", f32(2, 3), [1, 0]),
    ("cumprod", f32(2, 3), 1, True, True),
    ("mish", f32(5).constant(), 1.0),
    ("lp_pool2d", positive(1, 2, 3, 3), [2, 2], [1, 1], [0, 0], False, False, "NCHW", *GLOBAL_NORM),
    ("logcumsumexp", f32(2, 3), 1, False, False, True),
    ("logcumsumexp", f32(2, 3), 0, True, True, False),
    ("max_pool2d_with_index", IMAGE, [2, 2], [1, 1], [0, 0], True, True, False),
    ("nll_loss", f32(2, 3), LABELS, positive(3).constant(), 0, "sum"),
    ("nll_loss", f32(2, 3), LABELS, None, -100, "none"),
    ("eigvalsh", tensor([[2.0, 0], [0, 1]]).constant(), "L", False),
    ("index_elementwise_get", f32(3, 2), AT, *ROWS_OF_MATRIX, True, False),
    ("index_elementwise_put", f32(3, 2).constant(), AT, 5.0, *ROWS_OF_MATRIX),
    ("index_elementwise_put_with_tensor", f32(3, 2), AT, f32(2, 2), *ROWS_OF_MATRIX),
    ("accuracy_check", tensor([1.0]).constant(), tensor([1.0]).constant(), "f", 1e-5, 1e-8, False),
    ("silu", c64(4)),
    ("logsigmoid", c64(4)),
    ("hardswish", tensor([-4 + 1j, 1 - 2j, 4 + 1j])),
]


def correlation(pad, size, most, stride1, stride2, x, y):
    radius = size // 2
    x, y = (np.pad(t[0], [(0, 0), *[(pad + radius,) * 2] * 2]) for t in (x, y))
    rows, columns = (range(most, n - most - 4 * radius, stride1) for n in x.shape[1:])
    moves = itertools.product(range(-most, most + 1, stride2), repeat=2)

    def patch(t, top, left):
        return t[:, top : top + size, left : left + size]

    return np.float32(
        [
            [
                [(patch(x, r, c) * patch(y, r + down, c + right)).mean() for c in columns]
                for r in rows
            ]
            for down, right in moves
        ]
    )[None]


ROWS = [
    call(f"_C_ops.{name}", *arguments).without("method", "inplace", because="it is no method")
    for name, *arguments in CALLS
] + [
    expr(
        "paddle._C_ops.linear_interp(x, n, None, None, 'NCHW', 0, 0, 0, [0.8], 'linear', False, 0)",
        x=f32(1, 2, 10),
        n=tensor([5], "int32"),
    ),
    expr(
        "paddle._C_ops.batch_norm(x, own(m), own(v), v, m, "
        "False, 0.9, 0.1, 'NCHW', False, False)[:5]",
        x=IMAGE,
        m=f32(3).constant(),
        v=positive(3).constant(),
    ).without("vmap", "sharing", "dual", because="it updates running statistics"),
    expr("paddle._C_ops.ones_like(x, paddle.int32, paddle.CPUPlace())", x=f32(2)),
    expr("paddle._C_ops.zeros([2], x.dtype, paddle.CPUPlace()) + x", x=f32(2)),
    *(
        call("_C_ops.correlation", f32(1, 2, 5, 6), f32(1, 2, 5, 6), *window, 1).expecting(
            functools.partial(correlation, *window), because="Paddle has it on a GPU only"
        )
        for window in [(2, 1, 2, 1, 2), (2, 3, 1, 2, 1)]
    ),
    expr(
        "paddle._legacy_C_ops.layer_norm(x, w, w, 'begin_norm_axis', 3)", x=IMAGE, w=f32(4)
    ).without("dual", because="the statistics have no gradient, but carry a tangent"),
    expr("paddle._legacy_C_ops.reshape2(x, None, 'shape', [-1])[0]", x=IMAGE),
    expr("paddle._legacy_C_ops.copysign(x, y)", x=f32(3), y=f32(3).constant()),
    expr(
        "paddle._C_ops.auc(x, y, n, n * 1, None, 'ROC', 3, 0)[0]",
        x=unit(6, 2).constant(),
        y=i64(6, 1, low=0, high=2),
        n=tensor([[0, 0, 0, 0]]),
    ),
    expr(
        "paddle._C_ops.coalesce_tensor([x, y], x.dtype, True, False, False, 0.0, False, "
        "-1, -1, [], [])",
        x=f32(2, 2).constant(),
        y=f32(3).constant(),
    ).without("static", "unknown", because="variables do not share memory"),
    expr("paddle.linalg.eig(x)[1].real()", x=c64(3, 3)),
]
