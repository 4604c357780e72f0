from ops.table import c64, call, expr, f32, f64, i32, i64, mask, tensor

nan, inf = float("nan"), float("inf")
COMPARISONS = "equal not_equal less_than less_equal greater_than greater_equal"
ODD = tensor([nan, inf, -inf, -0.0, 1.0])
NEAR = tensor([1.0, nan, 100.0]), tensor([1.000001, nan, 101.0])
SIGNED = tensor([-8, -1, 5, 7, -128], "int8"), tensor([1, 0, 2, 7, 3], "int8")

ROWS = [
    *(call(name, i64(2, 3, low=0, high=3), i64(3, low=0, high=3)) for name in COMPARISONS.split()),
    *(expr(f"x {op} 1, 0.5 {op} x", x=i64(5, low=0, high=3)) for op in ["==", "!=", "<", ">="]),
    call("less_than", f32(3), f64(3)),
    call("equal", ODD, ODD),
    *(call(f"logical_{op}", mask(2, 3), mask(3)) for op in ["and", "or", "xor"]),
    call("logical_and", tensor([0.0, 2.0, nan]), tensor([1.0, 1.0, 1.0])),
    call("logical_not", i32(4, low=-1, high=2)),
    *(call(f"bitwise_{op}", i32(2, 3), i32(3)) for op in ["and", "or", "xor"]),
    call("bitwise_not", i32(3)),
    call("bitwise_left_shift", *SIGNED),
    call("bitwise_right_shift", *SIGNED),
    call("bitwise_right_shift", *SIGNED, False),
    expr("x & y, x | y, x ^ y, ~x", x=mask(4), y=mask(4)),
    expr("x << 2, x >> 1, 1 << x, 64 >> x", x=i64(3, low=0)),
    *(
        call(name, ODD)
        for name in ["isnan", "isinf", "isfinite", "isposinf", "isneginf", "signbit"]
    ),
    call("isreal", tensor([1 + 0j, 1j])),
    call("isfinite", c64(2)),
    *(call(name, *NEAR) for name in ["isclose", "allclose"]),
    *(call(name, *NEAR, 0.02, 0.0, True) for name in ["isclose", "allclose"]),
    call("equal_all", tensor([1, 2]), tensor([1, 2])),
    call("equal_all", tensor([1, 1]), tensor([1])),
    call("is_empty", f32(0, 2)),
    call("is_empty", f32(2)),
    call("isin", i64(2, 3), i64(6)),
    call("isin", i64(4), i64(6), invert=True),
    *(
        call(name, tensor([1 + 2j, 1 + 1j, 2 - 5j, 1 + 0j]), tensor([1 + 1j]))
        for name in ("less_than", "less_equal", "greater_than", "greater_equal")
    ),
    call("isin", tensor([True, False]), tensor([True])),
]
