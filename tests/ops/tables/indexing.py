import numpy as np
from ops.table import call, expr, f32, f64, i64, mask, tensor

X = f32(2, 3, 4)
READS = [
    "0",
    "-1, 1",
    "1, 2, 3",
    "1:, ::2",
    ":, 5:",
    "..., None, 1",
    "None",
    "()",
    "True",
    "0, False",
    "[1, 1, -2]",
    "[]",
    "[[0, 1], [1, 0]]",
    "[True, False]",
    ":, [0, 2], [1, 3]",
    "[0, 1], :, [1, 3]",
    "0, :, [0, 1]",
    "(0, 1), (1, 2)",
    "range(2)",
    "np.int64(1), np.array([2, 0])",
    "np.array(1)",
    "x > 0",
    ":, x[0] > 0",
    "..., x[0, 0] > 0",
]

ROWS = [
    *(expr(f"x[{index}]", x=X) for index in READS),
    *(expr(f"x[{index}]", x=X) for index in ("::-1", "0, :, 3:0:-2", "..., -2::-3", ":, 0:2:-1")),
    expr("x[[0, 1], None, [0, 1]]", x=X).expecting(
        lambda x: x[[0, 1], None, [0, 1]], because="Paddle indexes the new axis"
    ),
    expr("x[[0, 1], ::-1]", x=X).expecting(lambda x: x[[0, 1], ::-1], because="Paddle crashes"),
    expr("x[i]", x=X, i=tensor(1)),
    expr("x[i]", x=X, i=tensor([1], "int32")),
    expr("x[:, i]", x=X, i=tensor([[0, 2], [-1, 1]])),
    expr("x[[i, i]]", x=X, i=tensor(1)),
    expr("x[0, i:j]", x=X, i=tensor(1), j=tensor([3])),
    expr("x[..., ::i]", x=X, i=tensor(2)),
    expr("x[m]", x=X, m=tensor(True)),
    expr("x[None]", x=f32()),
    expr("put(x, 0, 7)", x=f32(2, 3)),
    expr("put(x, 0, -1.7)", x=i64(2, 3)),
    expr("put(x, (0, 1), v)", x=f32(2, 3), v=f32()),
    expr("put(x, np.s_[:, 1:], v)", x=f32(2, 3), v=f32(2)),
    expr("put(x, np.s_[::-1, ::-2], v)", x=f32(2, 3), v=f32(2, 2)),
    expr("put(x, np.s_[..., None], v)", x=f32(2, 3), v=f32(3, 1).constant()),
    expr("put(x, 0, v)", x=f32(2, 3), v=f32(1, 1, 3)),
    expr("put(x, 0, v)", x=f32(2, 3), v=f64(3)),
    expr("put(x, 1, np.arange(3))", x=f32(2, 3)),
    expr("put(x, x > 0, 0)", x=f32(2, 3)),
    expr("put(x, m, v)", x=f32(3), m=tensor([True, False, True]), v=f32(2)),
    expr("put(x, ([1, 0], [0, 2]), v)", x=f32(2, 3), v=f32(2)),
    expr("put(x, (slice(None), i), v)", x=f32(2, 3), i=tensor([2, 0]), v=f32(2, 1)),
    expr("put(x, slice(i, None), 1)", x=f32(3), i=tensor(1)),
    call("slice", X, [0, -1], [1, -3], [9, 3]),
    call("slice", X, [1, 2], [tensor([1]), 0], tensor([2, 2], "int32")),
    call("strided_slice", X, [1, 2], [0, 1], [3, 100], [2, 2]),
    call("strided_slice", X, [2], [3], [-5], [-1]),
    call("strided_slice", X, [2], [tensor(0)], [4], [tensor(3)]),
    call("narrow", X, -1, -3, 2),
    call("crop", X, [1, -1, 2], [1, 1, 1]),
    call("crop", f32(2, 3), tensor([1, 2], "int32")),
    call("slice_scatter", f32(2, 4), f32(2, 2), [1], [0], [4], [2]),
    call("select_scatter", f32(2, 3), f32(2), 1, -1),
    call("gather", f32(3, 2), tensor([2, 0, 2])),
    call("gather", f32(2, 3), tensor([[-1], [0]], "int32"), tensor([1])),
    call("gather", f32(3, 2), tensor(1)),
    call("gather", f32(2, 3), 1, tensor([[2, 0]])),
    call("index_select", f32(2, 3), tensor([2, 2, -3]), 1),
    call("index_select", f32(2, 3), 1, tensor([1])),
    call("gather_nd", X, tensor([[1, 2], [0, -1]])),
    call("gather_nd", X, tensor([1, 2, 3])),
    call("gather_nd", f32(2), i64(2, 0)),
    call("index_sample", f32(2, 3), tensor([[0, 0], [2, 1]], "int32")),
    call("take_along_axis", f32(2, 3), tensor([[2, 0], [1, 1]]), 1),
    call("take_along_axis", f32(2, 3), tensor([[1]], "int32"), 0),
    call("take_along_axis", f32(1, 3), tensor([[1], [2]]), -1),
    call("take_along_axis", f32(2, 3), tensor([[1]]), 0, broadcast=False),
    call("take", f32(2, 3), tensor([[5], [-2]])),
    call("take", f32(2, 3), tensor([7, -8]), "wrap"),
    call("take", f32(2, 3), tensor([7, -2]), mode="clip"),
    call("repeat_interleave", f32(2, 2), 2),
    call("repeat_interleave", f32(2, 3), tensor([2, 0, 1]), 1, output_size=3),
    call("shard_index", tensor([[1], [16], [19]]), 20, 2, 1),
    call("scatter", f32(3, 2), tensor([2, 1, 2]), f32(3, 2))
    .without("second", because="Paddle gives overwritten updates a gradient too")
    .without("gpu", because="a GPU writes in any order"),
    call("scatter", f32(3, 2), tensor([2, 1, 2]), f32(3, 2), overwrite=False),
    call("scatter", f32(3), tensor([[-1]], "int32"), f32(1)),
    call("scatter", f32(3, 2), tensor(1), f32(2)),
    call("scatter", f32(2, 3), 1, tensor([[2], [0]]), f32(2, 1)),
    call("scatter", f32(2, 3), 1, tensor([[2]]), value=4.0, reduce="add"),
    call("scatter_nd_add", f32(2, 3), tensor([[1], [1]]), f32(2, 3)),
    call("scatter_nd_add", f32(2, 3), tensor([1, 2]), f32()),
    call("scatter_nd", tensor([[1, 0], [1, 0]]), f32(2), [2, 2]),
    call("scatter_add", f32(2, 3), 0, tensor([[1, 0], [1, 1]]), f32(2, 2)),
    call("scatter_reduce", f32(3), 0, tensor([0, 0]), f32(2), "prod", include_self=False).without(
        "dual", because="a product is refused"
    ),
    call("put_along_axis", f32(2, 3), tensor([[0]]), 9.0, 0),
    call("put_along_axis", f32(2, 3), tensor([[0, 2]], "int32"), f32(2, 1), 1),
    call("put_along_axis", f32(2, 3), tensor([[1]]), f32(1, 1), 0, broadcast=False),
    *(
        call("put_along_axis", f32(3), tensor([2, 0, 2]), f32(3), 0, reduce, include_self)
        for reduce in ("add", "mean", "amax", "amin")
        for include_self in (True, False)
    ),
    *(
        call(
            "put_along_axis", f32(3), tensor([2, 0, 2]), f32(3), 0, "assign", include_self
        ).without("gpu", because="a GPU writes in any order")
        for include_self in (True, False)
    ),
    *(
        call("put_along_axis", f32(3), tensor([2, 0, 2]), f32(3), 0, "mul", include_self).without(
            "dual", because="a product is refused"
        )
        for include_self in (True, False)
    ),
    call("index_add", f32(3, 2), tensor([2, 2]), 0, f32(2, 2)),
    call("index_add", f32(2, 3), 1, tensor([0], "int32"), f32(2, 1), alpha=2),
    call("index_fill", f32(2, 3), tensor([0, 2]), 1, -1),
    call("index_put", f32(2, 3), (tensor([0, 1]), tensor([2, 0])), f32(2)),
    call("index_put", f32(2, 3), (tensor([1, 1]),), f32(3), True),
    call("index_put", f32(3), (tensor([True, False, True]),), f32(1)),
    call("masked_fill", f32(2, 3), mask(3), -np.inf).without("second", because="infinite"),
    call("masked_fill", i64(2), tensor([True, False]), 2.5),
    call("masked_fill", f32(2, 3), mask(3), f32(3).constant()),
    call("masked_fill", f32(3).constant(), mask(2, 3), 1),
    call("masked_scatter", f32(2, 2), tensor([True, False]), f32(3)),
    call("scatter", f32(0, 2), tensor([1]), f32(1, 2).constant()),
    call("index_fill", f32(2, 0), tensor([1]), 1, 2.0),
    call("gather_nd", f32(2, 3, 0), tensor([[1, 2]])),
]
