"""Arithmetic and the elementary functions: element by element, with broadcasting."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch.compiler import is_compiling

from paddleshim._core.arguments import Operand, Scalar, Tensors
from paddleshim._core.dtype import differentiable, dtype_name
from paddleshim._core.errors import UnsupportedDtypeError
from paddleshim._core.kernel import Function, define, kernel
from paddleshim._core.spec import Spec
from paddleshim._core.versions import release
from paddleshim._kernels import kinks, torch_private


def _one(x: torch.Tensor) -> None: ...
def _two(x: Operand, y: Operand) -> None: ...


def unary(name: str, function: Callable[..., torch.Tensor], doc: str, **traits: Any) -> Function:
    """The kernel for a function of one tensor."""
    return define(name, function, _one, doc, elementwise=True, **traits)


def binary(name: str, function: Callable[..., torch.Tensor], doc: str, **traits: Any) -> Function:
    """The kernel for a function of two operands, either of which may be a number."""
    return define(name, function, _two, doc, elementwise=True, promote=True, **traits)


def check_floats(*tensors: torch.Tensor | Spec) -> None:
    """Refuse integers and booleans, which torch lets pass when only shapes are worked out."""
    for x in tensors:
        if not differentiable(x.dtype):
            raise UnsupportedDtypeError(f"(NotFound) floats are needed, not {dtype_name(x.dtype)}")


def as_tensors(x: Operand, y: Operand) -> tuple[torch.Tensor, torch.Tensor]:
    """Two operands as tensors of their common dtype."""
    device = (x if isinstance(x, torch.Tensor) else y).device
    dtype = torch.result_type(x, y)
    x, y = (
        v.to(dtype)
        if isinstance(v, torch.Tensor)
        else torch.full((), v, dtype=dtype, device=device)
        for v in (x, y)
    )
    return x, y


def on_tensors(function: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """Let a function of two tensors take a number for either."""

    def call(x: Operand, y: Operand) -> torch.Tensor:
        if isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor):
            return function(x, y)
        return function(*as_tensors(x, y))

    return call


@functools.lru_cache(maxsize=256)
def _constant(number: float, dtype: torch.dtype) -> torch.Tensor:
    with torch_private.plain_tensors():
        return torch.scalar_tensor(number, dtype=torch.float64, device="cpu").to(dtype)


def _arithmetic(name: str, function: Function, doc: str, **traits: Any) -> Function:
    """The kernel for one of the four basic operations.

    Torch converts a number anew at each call, which more than doubles a small operator's time.
    Narrower floats are left to it, since it computes with the number unrounded; so is 0, whose sign
    the cache would lose.
    """
    plain, single, double, reals = torch.Tensor, torch.float32, torch.float64, (float, int)

    def call(x: Operand, y: Operand) -> torch.Tensor:
        if type(y) in reals and type(x) is plain and not is_compiling() and y:
            dtype = x.dtype
            if dtype is single or dtype is double:
                y = _constant(y, dtype)
        return function(x, y)

    return binary(name, call, doc, on_tensors=function, uncast=True, **traits)


exp = unary(
    "exp", torch.exp, "e to the power of `x`.", amp="black", refuses="bytes", primitive="exp_p"
)
expm1 = unary("expm1", torch.expm1, "`exp(x) - 1`, accurate near 0.", amp="black", refuses="bytes")
log = unary(
    "log", torch.log, "The natural logarithm.", amp="black", refuses="bytes", primitive="log_p"
)
log2 = unary("log2", torch.log2, "The logarithm to base 2.", amp="black", refuses="bytes")
log10 = unary("log10", torch.log10, "The logarithm to base 10.", amp="black", refuses="bytes")
log1p = unary("log1p", torch.log1p, "`log(1 + x)`, accurate near 0.", refuses="bytes")
sqrt = unary("sqrt", torch.sqrt, "The square root.", refuses="bool", primitive="sqrt_p")
rsqrt = unary(
    "rsqrt", torch.rsqrt, "`1 / sqrt(x)`.", amp="black", refuses="bool", primitive="rsqrt_p"
)
square = unary("square", torch.square, "`x * x`.", amp="black", refuses="bytes")
reciprocal = unary("reciprocal", torch.reciprocal, "`1 / x`.", amp="black", refuses="bool")
sin = unary("sin", torch.sin, "The sine.", refuses="bool", primitive="sin_p")
cos = unary("cos", torch.cos, "The cosine.", refuses="bool", primitive="cos_p")
tan = unary("tan", torch.tan, "The tangent.", amp="black", refuses="bool")
asin = unary("asin", torch.asin, "The inverse sine.", amp="black", refuses="bool")
acos = unary("acos", torch.acos, "The inverse cosine.", amp="black", refuses="bool")
atan = unary("atan", torch.atan, "The inverse tangent.", refuses="bool")
sinh = unary("sinh", torch.sinh, "The hyperbolic sine.", amp="black", refuses="bool")
cosh = unary("cosh", torch.cosh, "The hyperbolic cosine.", amp="black", refuses="bool")
tanh = unary(
    "tanh", torch.tanh, "The hyperbolic tangent.", uncast=True, refuses="bool", primitive="tanh_p"
)
asinh = unary("asinh", torch.asinh, "The inverse hyperbolic sine.", refuses="bool")
acosh = unary("acosh", torch.acosh, "The inverse hyperbolic cosine.", refuses="bool")
atanh = unary("atanh", torch.atanh, "The inverse hyperbolic tangent.", amp="black", refuses="bool")
sigmoid = unary("sigmoid", torch.sigmoid, "`1 / (1 + exp(-x))`.", uncast=True, refuses="bool")
erf = unary("erf", torch.erf, "The error function.", refuses="bool", primitive="erf_p")
abs = unary("abs", kinks.absolute, "The absolute value.", primitive="abs_p")
floor = unary("floor", torch.floor, "Round down.")
ceil = unary("ceil", torch.ceil, "Round up.")
trunc = unary("trunc", torch.trunc, "Round towards zero.")


@kernel(elementwise=True)
def sign(x: torch.Tensor) -> torch.Tensor:
    """-1, 0 or 1, and NaN for NaN; for complex numbers, `x / abs(x)`."""
    signs = torch.sgn(x)
    return signs.masked_fill(x.isnan(), torch.nan) if x.is_floating_point() else signs


@kernel(elementwise=True, linear=True, uncast=True)
def neg(x: torch.Tensor) -> torch.Tensor:
    """`-x`. Booleans stay as they are."""
    return x.clone() if x.dtype is torch.bool else torch.neg(x)


def _round(x: torch.Tensor, decimals: int = 0, to_even: bool = True) -> torch.Tensor:
    """Round to `decimals` places. Halves go to the even neighbour, or else away from zero."""
    if x.is_complex():
        return torch.view_as_complex(_round(torch.view_as_real(x), decimals, to_even))
    if not x.is_floating_point():
        return x.clone()
    if to_even:
        return torch.round(x, decimals=decimals) if decimals else torch.round(x)
    scaled = x * 10.0**decimals
    half = torch.frac(scaled).abs() == 0.5
    return torch.where(half, scaled.trunc() + scaled.sign(), scaled.round()) / 10.0**decimals


round = kernel(name="round", elementwise=True)(_round)


def _subtract(x: Operand, y: Operand) -> torch.Tensor:
    try:
        return torch.sub(x, y)
    except RuntimeError:  # torch refuses any boolean operand, even in `1 - mask`
        return torch.sub(*as_tensors(x, y))


def _power(x: Operand, y: Operand) -> torch.Tensor:
    """`torch.pow`, whose higher derivatives need care where a tensor exponent is 0."""
    if not (isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor)):
        return torch.pow(x, y)
    if x.is_complex() or not (x.requires_grad or y.requires_grad):
        return torch.pow(x, y)
    base = torch.where((x == 0) & (y == 0), 1, x)
    if not y.requires_grad:
        return torch.pow(base, y)
    # b**y is b**c * exp((y - c) log b) at c = y, and that form has every mixed derivative.
    smooth = (base > 0) & base.isfinite() & y.isfinite()
    change = torch.where(smooth, y - y.detach(), 0) * torch.log(torch.where(smooth, base, 1))
    return torch.pow(base, torch.where(smooth, y.detach(), y)) * torch.exp(change)


def _floor_divide(x: Operand, y: Operand) -> torch.Tensor:
    return torch.div(x, y, rounding_mode="floor").detach()


def _trunc_divide(x: Operand, y: Operand) -> torch.Tensor:
    return torch.div(x, y, rounding_mode="trunc")


def _remainder(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Of complex numbers, what the nearest Gaussian integer as the quotient leaves."""
    if not x.is_complex():
        return torch.remainder(x, y)
    return x - y * _round((x / y).detach(), to_even=False)


add = _arithmetic("add", torch.add, "`x + y`.", linear=True, widens_arrays=True, primitive="add_p")
subtract = _arithmetic(
    "subtract", _subtract, "`x - y`.", linear=True, widens_arrays=True, primitive="sub_p"
)
multiply = _arithmetic("multiply", torch.mul, "`x * y`.", widens_arrays=True, primitive="mul_p")
divide = _arithmetic("divide", torch.div, "`x / y`. Integers give float32.", primitive="div_p")
floor_divide = binary("floor_divide", _floor_divide, "`x / y`, rounded down.", widens=True)
trunc_divide = binary("trunc_divide", _trunc_divide, "`x / y`, rounded towards zero.")
remainder = binary("remainder", on_tensors(_remainder), "`x % y`, with the sign of `y`.")
elementwise_pow = binary("elementwise_pow", _power, "`x ** y`.", primitive="pow_p")
maximum = binary(
    "maximum",
    on_tensors(kinks.maximum),
    "The larger of `x` and `y`.",
    widens=True,
    primitive="max_p",
)
minimum = binary("minimum", on_tensors(kinks.minimum), "The smaller of `x` and `y`.", widens=True)


@kernel(elementwise=True, amp="black", refuses="bytes", primitive="pow_p")
def pow(x: torch.Tensor, y: Scalar) -> torch.Tensor:
    """`x` to the power of a number, which is converted to the dtype of `x`."""
    return torch.pow(x, y if differentiable(x.dtype) else int(y))


@kernel(elementwise=True, linear=True)
def scale(
    x: torch.Tensor, scale: Scalar = 1.0, bias: Scalar = 0.0, bias_after_scale: bool = True
) -> torch.Tensor:
    """`x * scale + bias`, or `(x + bias) * scale`, in the dtype of `x`."""
    if not differentiable(x.dtype):
        scale, bias = int(scale), int(bias)
    if bias == 0:
        return x * scale
    return x * scale + bias if bias_after_scale else (x + bias) * scale


@kernel(elementwise=True)
def clip(x: torch.Tensor, min: Scalar | None = None, max: Scalar | None = None) -> torch.Tensor:
    """Limit `x` to [`min`, `max`]. Since Paddle 3, the gradient passes on the bounds too."""
    if not (release.scalars_choose_dtype or differentiable(x.dtype)):
        min, max = (None if b is None or math.isinf(b) else int(b) for b in (min, max))
    if min is None and max is None:
        return x.clone()
    if min is not None and max is not None and min > max:
        raise ValueError(f"(InvalidArgument) clip: min {min} is greater than max {max}")
    return kinks.clip(x, min, max)


@kernel
def increment(x: torch.Tensor, value: Scalar = 1.0) -> torch.Tensor:
    """`x + value`, in the dtype of `x`, which has one element."""
    if x.numel() != 1:
        raise ValueError(f"(InvalidArgument) increment needs one element, not {list(x.shape)}")
    return x + (value if differentiable(x.dtype) else int(value))


@kernel(linear=True, integer_gradient=True, refuses="bytes")
def add_n(inputs: Tensors) -> torch.Tensor:
    """The sum of tensors of one shape. Among them, 0-D ones count as having the shape [1]."""
    if not inputs:
        raise ValueError("(InvalidArgument) add_n needs at least one tensor")
    first, *others = torch.atleast_1d(list(inputs)) if any(x.ndim for x in inputs) else inputs
    if any(other.shape != first.shape or other.dtype is not first.dtype for other in others):
        kinds = ", ".join(f"{x.dtype}{list(x.shape)}".removeprefix("torch.") for x in inputs)
        raise ValueError(f"(InvalidArgument) add_n needs one shape and dtype, not {kinds}")
    return sum(others, first) if others else first.clone()
