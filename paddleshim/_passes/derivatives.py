"""The gradients of common kernels, as calls of kernels that Paddle has operators for.

A rule takes the gradient `g` of a kernel's result `y`, and the kernel's arguments. It returns the
gradient of each tensor argument in order. One that was broadcast may keep the result's shape.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from paddleshim._core.arguments import leaves
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import as_dtype, k, sizes_of
from paddleshim._unsupported import require


def _constant(attribute: Any) -> Any:
    require(not list(leaves(attribute, TensorBase)), "a gradient with a tensor as an attribute")
    return attribute


def _mask(condition: Any, like: Any) -> Any:
    return k.cast(condition, like._spec.dtype)


def _gelu(y: Any, x: Any, approximate: bool) -> Any:
    require(not approximate, "the gradient of the approximate gelu")
    density = k.exp(k.square(x) * -0.5) * (2 * math.pi) ** -0.5
    return (k.erf(x * 0.5**0.5) + 1) * 0.5 + x * density


#: For kernels of one tensor, element by element: the slope, from the result and the arguments.
_SLOPES: dict[str, Callable[..., Any]] = {
    "abs": lambda y, x: k.sign(x),
    "cos": lambda y, x: -k.sin(x),
    "cosh": lambda y, x: k.sinh(x),
    "erf": lambda y, x: k.exp(-k.square(x)) * (2 / math.sqrt(math.pi)),
    "exp": lambda y, x: y,
    "gelu": _gelu,
    "log": lambda y, x: k.reciprocal(x),
    "log1p": lambda y, x: k.reciprocal(x + 1),
    "pow": lambda y, x, power: k.pow(x, power - 1) * power if power else 0.0,
    "reciprocal": lambda y, x: -k.square(y),
    "relu": lambda y, x: _mask(x > 0, x),
    "rsqrt": lambda y, x: y / x * -0.5,
    "scale": lambda y, x, scale, *_: scale,
    "sigmoid": lambda y, x: y * (1 - y),
    "silu": lambda y, x: y + k.sigmoid(x) * (1 - y),
    "sin": lambda y, x: k.cos(x),
    "sinh": lambda y, x: k.cosh(x),
    "softplus": lambda y, x, beta, threshold: (
        1 - k.sigmoid(x * -beta) * _mask(x * beta <= threshold, x)
    ),
    "sqrt": lambda y, x: k.reciprocal(y) * 0.5,
    "square": lambda y, x: x * 2,
    "tan": lambda y, x: k.square(y) + 1,
    "tanh": lambda y, x: 1 - k.square(y),
}


def _by_slope(slope: Callable[..., Any]) -> Callable[..., list[Any]]:
    def rule(g: Any, y: Any, x: Any, *attributes: Any) -> list[Any]:
        return [g * slope(y, x, *_constant(attributes))]

    return rule


def _binary(first: Callable[..., Any], second: Callable[..., Any]) -> Callable[..., list[Any]]:
    """Either operand may be a number."""

    def rule(g: Any, y: Any, a: Any, b: Any) -> list[Any]:
        pairs = ((a, first), (b, second))
        return [find(g, y, a, b) for x, find in pairs if isinstance(x, TensorBase)]

    return rule


def _by_base(g: Any, y: Any, base: Any, power: Any) -> Any:
    if isinstance(power, TensorBase):
        return g * power * base ** (power - _mask(power != 0, power))
    return g * _SLOPES["pow"](y, base, power)


def _by_exponent(g: Any, y: Any, base: Any, power: Any) -> Any:
    is_tensor = isinstance(base, TensorBase)
    return g * y * (k.log(base + _mask(base == 0, base)) if is_tensor else math.log(base or 1))


def _matmul(g: Any, y: Any, a: Any, b: Any, flips_a: bool, flips_b: bool) -> list[Any]:
    require(min(a.ndim, b.ndim) > 1, "the gradient of a product with a vector")
    return [
        k.matmul(b, g, flips_b, True) if flips_a else k.matmul(g, b, False, not flips_b),
        k.matmul(g, a, True, flips_a) if flips_b else k.matmul(a, g, not flips_a, False),
    ]


def _spread(g: Any, x: Any, axis: Any, keepdim: bool) -> Any:
    """The gradient of a sum over these axes."""
    axes = sorted(a % max(x.ndim, 1) for a in leaves(_constant(axis), int))
    if axes and not keepdim and len(axes) < x.ndim:
        g = k.unsqueeze(g, axes)
    return as_dtype(g, x._spec.dtype) * k.full_like(x, 1)


def _mean(g: Any, y: Any, x: Any, axis: Any, keepdim: bool) -> list[Any]:
    return [_spread(g / k.sum(k.full_like(x, 1), axis, None, keepdim), x, axis, keepdim)]


def _concat(g: Any, y: Any, parts: list[Any], axis: int) -> list[Any]:
    sizes = [part._spec.shape[axis] for part in parts]
    require(UNKNOWN not in sizes, "the gradient of concat along an axis of unknown size")
    return list(k.split(g, sizes, axis))


def _basic(index: Any) -> Any:
    """An index that names no element twice."""
    is_basic = all(isinstance(item, (int, slice)) or item is None or item is ... for item in index)
    require(is_basic, "the gradient of indexing by lists or tensors")
    return _constant(index)


def _setitem(g: Any, y: Any, x: Any, index: Any, value: Any) -> list[Any]:
    kept = k.setitem(g, _basic(index), 0.0)
    return [kept, k.getitem(g, index)] if isinstance(value, TensorBase) else [kept]


def _transpose(g: Any, y: Any, x: Any, perm: list[int]) -> list[Any]:
    return [k.transpose(g, sorted(range(x.ndim), key=lambda at: perm[at] % x.ndim))]


def _same(g: Any, *_: Any) -> Any:
    return g


RULES: dict[str, Callable[..., list[Any]]] = {
    **{name: _by_slope(slope) for name, slope in _SLOPES.items()},
    **dict.fromkeys(("full_like", "sign", "floor", "ceil"), lambda *_: []),
    **dict.fromkeys(("assign", "share_data", "expand", "expand_as"), lambda g, *_: [g]),
    **dict.fromkeys(
        ("reshape", "flatten", "squeeze", "unsqueeze"),
        lambda g, y, x, *_: [k.reshape(g, sizes_of(x))],
    ),
    "add": _binary(_same, _same),
    "subtract": _binary(_same, lambda g, *_: -g),
    "multiply": _binary(lambda g, y, a, b: g * b, lambda g, y, a, b: g * a),
    "divide": _binary(lambda g, y, a, b: g / b, lambda g, y, a, b: -g * y / b),
    "elementwise_pow": _binary(_by_base, _by_exponent),
    "add_n": lambda g, y, terms: [g] * len(terms),
    "cast": lambda g, y, x, dtype: [as_dtype(g, x._spec.dtype)],
    "matmul": _matmul,
    "sum": lambda g, y, x, axis, dtype, keepdim: [_spread(g, x, axis, keepdim)],
    "mean": _mean,
    "softmax": lambda g, y, x, axis: [y * (g - k.sum(g * y, axis, None, True))],
    "transpose": _transpose,
    "concat": _concat,
    "stack": lambda g, y, parts, axis: list(k.unstack(g, axis, len(parts))),
    "split": lambda g, y, x, sections, axis: [k.concat(g, axis)],
    "unstack": lambda g, y, x, axis, num: [k.stack(g, axis)],
    "getitem": lambda g, y, x, index: [k.setitem(k.full_like(x, 0), _basic(index), g)],
    "setitem": _setitem,
}
