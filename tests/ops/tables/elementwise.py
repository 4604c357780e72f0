from ops.table import c64, call, expr, f16, f32, f64, i32, i64, mask, positive, tensor, unit

nan, inf = float("nan"), float("inf")
ANYWHERE = (
    "exp expm1 square sin cos atan sinh cosh tanh asinh sigmoid erf abs neg sinc i0 i0e i1 i1e"
)
STEPS = "sign floor ceil trunc round frac"
POSITIVE = "log log2 log10 log1p sqrt rsqrt reciprocal lgamma gammaln digamma"
UNIT = "tan asin acos atanh erfinv logit deg2rad rad2deg"
BINARY = "add subtract multiply maximum minimum fmax fmin atan2 hypot logaddexp copysign heaviside"
HALVES = tensor([-2.5, -0.5, 0.0, 0.5, 1.5, 2.5, 2.7])
LEFT, RIGHT = tensor([1.0, 2.0, -3.0, 0.0]), tensor([1.0, 3.0, -4.0, 2.0])
DIVIDENDS, DIVISORS = tensor([7, -7, 7, -7]), tensor([2, 2, -2, -2])
NO_GRADIENT = "Paddle has no gradient for it"

ROWS = [
    *(call(name, f32(2, 3)) for name in f"{ANYWHERE} {STEPS}".split()),
    *(call(name, HALVES) for name in STEPS.split()),
    *(call(name, positive(4)) for name in POSITIVE.split()),
    *(call(name, unit(4)) for name in UNIT.split()),
    *(call(name, i32(3, low=1)) for name in ["exp", "sqrt", "floor", "round", "abs", "square"]),
    *(call(name, c64(3)) for name in ["exp", "abs", "angle", "conj", "real", "imag", "sgn"]),
    call("acosh", f32(3, low=1.1, high=3)),
    call("abs", tensor([0.0, -1.0])),
    call("sign", tensor([nan, -0.0, inf])),
    call("round", tensor([1.25, 1.351, -17.0]), 1),
    call("round", tensor([14.0, 151.0]), decimals=-1),
    call("logit", tensor([0.0, 0.3, 2.0]), 0.1),
    call("polygamma", positive(3), 2),
    call("polygamma", f64(3, low=0.2), 1),
    call("polygamma", tensor([-2.0, -0.5, 0.0]).constant(), 1),
    call("softmax", f32(2, 2, 2)),
    call("softmax", f32(2, 3), -1, "float64"),
    call("multigammaln", f32(3, low=2, high=4), 3),
    call("stanh", f32(3), 0.5, 2.0),
    call("frexp", tensor([8.0, 0.0, -3.0])).without("gradient", because=NO_GRADIENT),
    call("nan_to_num", tensor([nan, inf, -inf, 1.0])),
    call("nan_to_num", tensor([nan, inf, -inf, 1.0]), 1.0, 2.0, 3.0),
    # Two operands
    *(call(name, f32(2, 3), f32(3)) for name in BINARY.split()),
    *(call(name, LEFT, RIGHT) for name in ["maximum", "minimum", "fmax", "fmin", "heaviside"]),
    *(call(name, tensor([nan, 1.0]), tensor([2.0, nan])) for name in ["fmax", "fmin"]),
    *(
        call(name, DIVIDENDS, DIVISORS)
        for name in ["divide", "floor_divide", "mod", "gcd", "lcm", "hypot", "copysign"]
    ),
    call("atan2", DIVIDENDS, DIVISORS).within(1e-6),
    call("multiply", f32(2, 3), f64(3)),
    call("multiply", mask(4), mask(4)),
    call("multiply", c64(2), f32(2)),
    call("add", f32(2, 1), f32(3), alpha=2),
    call("subtract", f32(3), f32(), alpha=0.5),
    call("divide", f32(2, 3), positive(3)),
    call("divide", DIVIDENDS, DIVISORS, rounding_mode="trunc"),
    call("divide", DIVIDENDS, DIVISORS, rounding_mode="floor"),
    call("true_divide", DIVIDENDS, DIVISORS),
    call("floor_divide", f32(4), positive(4)),
    call("remainder", f32(4), positive(4)),
    call("pow", positive(2, 3), f32(3)),
    call("pow", tensor([0.0, 0.0, 2.0]), tensor([0.0, 2.0, 0.0])),
    call("pow", f32(3), 3),
    call("pow", positive(3), -0.5),
    call("pow", i64(3), 2.0),
    call("nextafter", f32(3), f32(3)),
    call("ldexp", f32(3), i32(3)),
    call("gammainc", positive(3).constant(), positive(3)).without("dual", because="torch refuses"),
    call("gammaincc", positive(3).constant(), positive(3)).without("dual", because="torch refuses"),
    *(
        call(name, positive(2), positive(2)).without(
            "second", "forward", "dual", because="Paddle gives `x` no gradient"
        )
        for name in ["gammainc", "gammaincc"]
    ),
    call("complex", f32(2, 1), f32(3)),
    call("polar", positive(3), f32(3)),
    call("lerp", f32(2, 3), f32(3), 0.3),
    call("lerp", f32(2, 3), f32(3), unit(3).constant()),
    call("scale", f32(3), 2.0, 1.0),
    call("scale", f32(3), 2.0, 1.0, False, act="tanh"),
    call("scale", f32(3), f32(1).constant()),
    call("scale", i64(3), 2.5, 1.5),
    call("clip", tensor([-1.0, 0.0, 0.5, 1.0, 2.0]), 0.0, 1.0),
    call("clip", f32(4), max=tensor([0.5]).constant()),
    call("clip", i64(5), -1, 2),
    call("clip", i64(5), 0.5),
    call("clip", f32(2)),
    call("add_n", [f32(2, 2), f32(2, 2), f32(2, 2)]),
    call("add_n", f32(2)),
    expr("paddle.increment(x * 1, 2.0)", x=f32(1)),
    expr("paddle.increment(x * 1)", x=i64(1)),
    # Operators
    *(expr(f"x {op} y", x=positive(2, 3), y=positive(3)) for op in ["+", "-", "*", "/", "%", "**"]),
    *(expr(f"x {op} 2, 2.5 {op} x", x=positive(3)) for op in ["+", "-", "*", "/", "%", "**"]),
    *(
        expr(f"x {op} 2, x {op} 2.5, 7 {op} x, 7.5 {op} x", x=i32(3, low=1))
        for op in ["+", "-", "*", "/", "//", "%", "**"]
    ),
    expr("1 - x, x * 2, x + 0.5, x / 2", x=mask(4)),
    expr("-x, +x * 1, abs(x)", x=f32(3)),
    expr("x * 2.5 + 1", x=f16(3)),
    expr("x * 1j", x=f32(3).constant()),
    expr("x + y", x=f32(3), y=f64()),
    expr("x * y", x=f32(3), y=i64()),
    expr("np.float64(2) * x - np.int64(1)", x=f32(3)),
    expr("x**0, x**1, x**2", x=tensor([0.0, -2.0])),
    call("remainder", tensor([1 + 2j, -3.5 + 0.5j]).constant(), tensor([2 + 0j]).constant()),
]
