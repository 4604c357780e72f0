from ops.table import c64, call, f32, f64, i32, i64, mask, positive, tensor

nan = float("nan")
REDUCTIONS = ["sum", "mean", "prod", "max", "min", "logsumexp", "count_nonzero", "var", "std"]
TIES = tensor([[3.0, 3.0, 1.0], [1.0, 2.0, 1.0]])
GAPS = tensor([[1.0, nan, 4.0], [2.0, 3.0, 5.0]])

ROWS = [
    *(call(name, f32(2, 3)) for name in REDUCTIONS),
    *(call(name, f32(2, 3, 2), axis=[0, -1], keepdim=True) for name in REDUCTIONS),
    *(call(name, f32(2, 3), axis=1) for name in REDUCTIONS),
    *(call(name, f32(), axis=0) for name in REDUCTIONS[:6]),
    *(call(name, f32(2, 2), axis=[], keepdim=True) for name in REDUCTIONS[:6]),
    *(call(name, i32(2, 3), 1) for name in REDUCTIONS[:5]),
    *(call(name, TIES, axis) for name in ["max", "min", "amax", "amin"] for axis in [None, 1]),
    *(call(name, mask(3, 2), *axis) for name in ["all", "any"] for axis in [[], [1], [[0], True]]),
    call("any", tensor([0.0, 0.5])),
    call("sum", mask(5)),
    call("sum", c64(3)),
    call("sum", f32(0, 2), 0),
    call("max", f32(2, 3), tensor([1]))
    .expecting(lambda x, axis: x.max(1), because="Paddle fails on it")
    .without("static", because="the axis is not known"),
    call("sum", f32(2, 3), 0, "float64"),
    call("sum", f32(2, 3), 0, True),
    call("sum", f32(4).constant(), dtype="int32"),
    call("mean", i64(4), dtype="float32"),
    call("prod", tensor([0.0, 2.0, 3.0])).without("gradient", because="Paddle's is NaN at a zero"),
    call("prod", f32(3), dtype="float64"),
    call("nansum", GAPS, 1),
    call("nanmean", GAPS, 0, True),
    call("var", f32(2, 3), 1, False),
    call("var", f32(5), correction=2),
    call("std", f64(2, 3), 0, False, True),
    call("reduce_as", f32(2, 3, 2), f32(3, 1).constant()),
    # Along an axis
    *(call(name, positive(2, 3)) for name in ["cumsum", "cumprod", "logcumsumexp"]),
    *(call(name, f32(2, 3), 1) for name in ["cumsum", "cumprod", "logcumsumexp"]),
    call("logcumsumexp", i32(2, 3), 1),
    *(call(name, f32(2, 3), 0, dtype="float64") for name in ["cumsum", "cumprod"]),
    call("cumsum", i32(4)).without("inplace", because="in place, integers keep their dtype"),
    call("cumprod", i32(4), 0),
    *(call(name, TIES, 1) for name in ["cummax", "cummin"]),
    *(call(name, f32(2, 2), dtype="int32") for name in ["cummax", "cummin"]),
    call("diff", f32(2, 4), 2),
    call("diff", f32(2, 2), axis=0, prepend=f32(1, 2), append=f32(2, 2)),
    call("diff", mask(5)),
    call("trapezoid", f32(2, 3)),
    call("trapezoid", f32(3, 2), f32(3), axis=0),
    call("cumulative_trapezoid", f32(2, 3), dx=0.5),
    call("cumulative_trapezoid", f32(2, 3), f32(2, 3)),
    call("sum", tensor([200, 200], "uint8")),
    call("trapezoid", f32(2, 0)),
    call("cumulative_trapezoid", f32(2, 0)),
]
