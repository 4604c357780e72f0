"""Elementwise arithmetic."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any

from paddleshim._core import spec
from paddleshim._core.aliases import ScalarLike, TensorLike
from paddleshim._core.arguments import NotATensorError
from paddleshim._core.dtype import DataType, differentiable
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._core.versions import release
from paddleshim._kernels import elementwise, special
from paddleshim.tensor._synonyms import synonym


def _scaled(y: Any, alpha: Any) -> Any:
    if isinstance(alpha, (int, float)) and alpha == 1:
        return y
    return elementwise.multiply(y, alpha) if isinstance(y, TensorBase) else y * alpha


def _is_integral(x: Any) -> bool:
    return not differentiable(x._spec.dtype) if isinstance(x, TensorBase) else isinstance(x, int)


@public(method=True, out=True)
def add(x: TensorBase, y: TensorLike, name: str | None = None, *, alpha: Any = 1) -> TensorLike:
    """`x + alpha * y`."""
    return elementwise.add(x, _scaled(y, alpha))


@public(method=True, out=True)
def subtract(x: TensorBase, y: Any, name: str | None = None, *, alpha: Any = 1) -> TensorLike:
    """`x - alpha * y`."""
    return elementwise.subtract(x, _scaled(y, alpha))


_DIVISIONS = {
    None: elementwise.divide,
    "trunc": elementwise.trunc_divide,
    "floor": elementwise.floor_divide,
}


@public(method=True, out=True)
def divide(
    x: TensorBase, y: TensorLike, name: str | None = None, *, rounding_mode: str | None = None
) -> TensorLike:
    """`x / y`, rounded towards zero if `rounding_mode` is "trunc" and down if it is "floor"."""
    check_choice("rounding_mode", rounding_mode, _DIVISIONS)
    if not release.divides_to_float and _is_integral(x) and _is_integral(y):
        rounding_mode = rounding_mode or "trunc"
    return _DIVISIONS[rounding_mode](x, y)


@public(method=True, out=True)
def true_divide(input: TensorBase, other: TensorLike) -> TensorLike:
    """`input / other`. Integers give float32."""
    return elementwise.divide(input, other)


@public(method=True, out=True)
def floor_divide(x: TensorBase, y: Any, name: str | None = None) -> TensorLike:
    """`x / y`, rounded down."""
    return _DIVISIONS["floor" if release.floors_quotients else "trunc"](x, y)


@public(method=True, out=True, aliases={"exponent": "y"})
def pow(x: TensorBase, y: Any, name: str | None = None) -> TensorLike:
    """`x` to the power of `y`. Unlike with `**`, a number `y` is converted to the dtype of `x`."""
    return elementwise.elementwise_pow(x, y) if isinstance(y, TensorBase) else elementwise.pow(x, y)


@public(method=True)
def scale(
    x: TensorBase,
    scale: ScalarLike = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> TensorLike:
    """`x * scale + bias`, or `(x + bias) * scale`, followed by the activation named `act`."""
    result = elementwise.scale(x, scale, bias, bias_after_scale)
    if act is None:
        return result
    # Not at the top: `nn` is built on this package.
    activation = getattr(importlib.import_module("paddleshim.nn.functional"), act, None)
    if activation is None:
        raise ValueError(f"there is no activation named {act!r}")
    return activation(result)


@public(method=True)
def add_n(inputs: TensorBase | Sequence[TensorBase], name: str | None = None) -> TensorLike:
    """The sum of tensors of one shape."""
    return elementwise.add_n([inputs] if isinstance(inputs, TensorBase) else inputs)


@public(method=True)
def increment(x: TensorBase, value: float = 1.0, name: str | None = None) -> TensorLike:
    """Add `value` to a tensor of one element, in place, and return it."""
    if not isinstance(x, TensorBase):
        raise NotATensorError(f"increment() needs a Tensor, but received {type(x).__name__}")
    if isinstance(x, Tensor) and x.is_leaf and not x.stop_gradient:  # Paddle allows it here
        x._overwrite(elementwise.increment(x, value))
    else:
        x._update(lambda current: elementwise.increment(current, value))
    return x


@public
def positive(x: TensorBase, name: str | None = None) -> TensorLike:
    """`+x`: the tensor itself."""
    if x.dtype == DataType.BOOL:
        raise TypeError("unary + is not defined for a bool tensor")
    return x


@public(method=True)
def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    """The shape that two shapes broadcast to."""
    return list(spec.broadcast(x_shape, y_shape))


@public(method=True)
def broadcast_shapes(*shapes: Sequence[int]) -> list[int]:
    """The shape that all of `shapes` broadcast to."""
    return list(spec.broadcast(*shapes))


add_ = inplace(add)
subtract_ = inplace(subtract)
divide_ = inplace(divide)
floor_divide_ = inplace(floor_divide)
pow_ = inplace(pow)
scale_ = inplace(scale)
multiply = public(elementwise.multiply, method=True, out=True)
multiply_ = inplace(multiply)
remainder = public(elementwise.remainder, method=True, out=True)
remainder_ = inplace(remainder)
clip = public(elementwise.clip, method=True, out=True)
clip_ = inplace(clip)
maximum = public(elementwise.maximum, method=True, out=True)
minimum = public(elementwise.minimum, method=True, out=True)
gcd = public(special.gcd, method=True)
gcd_ = inplace(gcd)
lcm = public(special.lcm, method=True)
lcm_ = inplace(lcm)
copysign = public(special.copysign, method=True)
copysign_ = inplace(copysign)
hypot = public(special.hypot, method=True)
hypot_ = inplace(hypot)
gammainc = public(special.gammainc, method=True)
gammainc_ = inplace(gammainc)
gammaincc = public(special.gammaincc, method=True)
gammaincc_ = inplace(gammaincc)
ldexp = public(special.ldexp, method=True)
ldexp_ = inplace(ldexp)
lerp = public(special.lerp, method=True)
lerp_ = inplace(lerp)
fmax = public(special.fmax, method=True)
fmin = public(special.fmin, method=True)
atan2 = public(special.atan2, method=True)
heaviside = public(special.heaviside, method=True)
logaddexp = public(special.logaddexp, method=True)
nextafter = public(special.nextafter, method=True)
complex = public(special.complex, out=True)
polar = public(special.polar, method=True, out=True)

sub = synonym(subtract, "sub")
sub_ = synonym(subtract_, "sub_")
mul = synonym(multiply, "mul")
mul_ = synonym(multiply_, "mul_")
div = synonym(divide, "div")
div_ = synonym(divide_, "div_")
mod = synonym(remainder, "mod")
mod_ = synonym(remainder_, "mod_")
floor_mod = synonym(remainder, "floor_mod")
floor_mod_ = synonym(remainder_, "floor_mod_")
clamp = synonym(clip, "clamp")
clamp_ = synonym(clip_, "clamp_")


export(globals())
