"""Inputs on which Paddle's answer is not the one that torch or NumPy gives."""

from ops.table import call, expr, f32, f64, i32, i64, tensor

NAN, INF = float("nan"), float("inf")
GAPS = tensor([[NAN, 1, 2], [1, NAN, -2], [NAN, NAN, NAN], [-INF, NAN, INF]])
COUNTS = tensor([[1, 2, 8], [3, 9, 1]])
EAGER = {"because": "eager mode alone does this"}
NO_DERIVATIVE = {"because": "the gradient is not the derivative of the result"}
ONE_LABEL = tensor([[1]], "int32"), tensor([2]), tensor([1])

ROWS = [
    *(call(name, GAPS, axis) for name in ("argmax", "argmin") for axis in (None, 0, 1)),
    call("erfinv", tensor([2, -2, 1, NAN, INF]).constant()),
    call("sinc", tensor([INF, -INF, NAN, 0]).constant()),
    *(call(name, f32(2, 0).constant(), 0.5, 1) for name in ("quantile", "nanquantile")),
    *(call(name, COUNTS, 1).without("static", "unknown", **EAGER) for name in ("var", "std")),
    call("einsum", "iJ,jk->Ik", f32(2, 3), f32(3, 2)),
    call("einsum", "Aa", f32(3, 3)),
    *(
        expr(text, n=COUNTS).without("static", "unknown", "vmap", "device", **EAGER)
        for text in (
            "n * np.float32(2.5)",
            "np.float32(2.5) - n",
            "n < np.float32(2.5)",
            "n * np.float64(2.5)",
        )
    ),
    *(
        expr(
            f"paddle.to_tensor({parts})", x=f32().constant(), y=f64().constant(), m=i32(), n=i64()
        ).without("static", "unknown", "vmap", **EAGER)
        for parts in ("[x, 0.1]", "[x, n]", "[x, x]", "[m, m]", "[m, 1]", "[[x], [y]]", "[[m]]")
    ),
    *(
        call("F.ctc_loss", tensor([[[0, low, 0]], [[0, -150.0, 0]]]), *ONE_LABEL).without(
            "second", **NO_DERIVATIVE
        )
        for low in (-200, -INF)
    ),
    *(
        expr(f"put(x, {index}, v)", x=f32(2, 3), v=value, i=tensor([0, 1, 0])).without(
            "second", **NO_DERIVATIVE
        )
        for index, value in (("i", f32(3, 3)), ("i", f32(3)), ("(i, i)", f32(3)))
    ),
]
