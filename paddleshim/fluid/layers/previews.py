"""The functions that Paddle 1.8 had in `fluid.layers` before they moved to `paddle` in 2.0.

Their arguments were still named as torch names them. `device` is a hint throughout.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim import tensor as current
from paddleshim._core.aliases import DTypeLike, IntsLike, ShapeLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public, without_zero_dim
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import random
from paddleshim.fluid.layers.arithmetic import _into
from paddleshim.nn import functional as F

_Out = TensorBase | None


def _created(out: _Out, result: TensorBase, stop_gradient: bool) -> TensorLike:
    result = _into(out, result)
    result.stop_gradient = stop_gradient
    return result


@public
def log1p(x: TensorBase, out: _Out = None, name: str | None = None) -> TensorLike:
    """`log(1 + x)`."""
    return _into(out, current.log1p(x))


@public
def logsumexp(
    x: TensorBase,
    dim: IntsLike | None = None,
    keepdim: bool = False,
    out: _Out = None,
    name: str | None = None,
) -> TensorLike:
    """`log(sum(exp(x)))` along `dim`, by default along every axis."""
    return _into(out, without_zero_dim(current.logsumexp(x, dim, keepdim)))


@public
def log_softmax(
    input: TensorBase, axis: int | None = None, dtype: DTypeLike = None, name: str | None = None
) -> TensorLike:
    """The logarithm of the softmax along `axis`, by default the last."""
    return F.log_softmax(input, -1 if axis is None else axis, dtype)


@public
def clamp(
    input: TensorBase,
    min: TensorBase | float | None = None,
    max: TensorBase | float | None = None,
    output: _Out = None,
    name: str | None = None,
) -> TensorLike:
    """`input`, limited to a range. As in Paddle, the range starts at zero by default."""
    if min is None and max is None:
        raise AssertionError("clamp() needs min or max")
    return _into(output, current.clip(input, 0.0 if min is None else min, max))


@public
def addmm(
    input: TensorBase,
    x: TensorBase,
    y: TensorBase,
    alpha: float = 1.0,
    beta: float = 1.0,
    name: str | None = None,
) -> TensorLike:
    """`alpha * x @ y + beta * input`."""
    return current.addmm(input, x, y, beta=beta, alpha=alpha)


@public
def addcmul(
    input: TensorBase,
    tensor1: TensorBase,
    tensor2: TensorBase,
    value: float = 1.0,
    out: _Out = None,
    name: str | None = None,
) -> TensorLike:
    """`input + value * tensor1 * tensor2`."""
    return _into(out, input + current.scale(tensor1 * tensor2, value))


@public
def dot(x: TensorBase, y: TensorBase, name: str | None = None) -> TensorLike:
    """The product of two vectors, or a column of the products of the rows of two matrices."""
    return current.sum(x * y, -1, dtype=x.dtype, keepdim=True)


def dist(x: TensorBase, y: TensorBase, p: float = 2) -> TensorLike:
    """The `p`-norm of `x - y`."""
    return without_zero_dim(current.dist(x, y, p))


def cross(input: TensorBase, other: TensorBase, dim: int | None = None) -> TensorLike:
    """The cross product along `dim`, by default the first axis of size 3."""
    return current.cross(input, other) if dim is None else current.cross(input, other, dim)


@public
def kron(x: TensorBase, y: TensorBase, out: _Out = None, name: str | None = None) -> TensorLike:
    """The Kronecker product."""
    return _into(out, current.kron(x, y))


@public
def trace(
    input: TensorBase,
    offset: int = 0,
    dim1: int = 0,
    dim2: int = 1,
    out: _Out = None,
    name: str | None = None,
) -> TensorLike:
    """The sum along a diagonal."""
    return _into(out, without_zero_dim(current.trace(input, offset, dim1, dim2)))


@public
def allclose(
    input: TensorBase,
    other: TensorBase,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
) -> TensorLike:
    """Whether every element is within `atol + rtol * abs(other)` of the other's."""
    return without_zero_dim(current.allclose(input, other, rtol, atol, equal_nan))


@public
def elementwise_equal(x: TensorBase, y: TensorBase, name: str | None = None) -> TensorLike:
    """`x == y`."""
    return current.equal(x, y)


@public
def flip(input: TensorBase, dims: Sequence[int], name: str | None = None) -> TensorLike:
    """`input`, reversed along `dims`."""
    return current.flip(input, dims)


def roll(input: TensorBase, shifts: IntsLike, dims: IntsLike | None = None) -> TensorLike:
    """`input`, rotated along `dims`, or by default as if it were flat."""
    return current.roll(input, shifts, dims)


@public
def meshgrid(input: Sequence[TensorBase], name: str | None = None) -> list[TensorLike]:
    """Each vector, repeated along the axes of the others."""
    if not isinstance(input, (list, tuple)):
        raise TypeError(f"meshgrid() takes a list of tensors, not {type(input).__name__}")
    return list(current.meshgrid(input))


@public
def arange(
    start: Any, end: Any, step: Any = 1, dtype: DTypeLike = None, name: str | None = None
) -> TensorLike:
    """The numbers from `start` up to `end`, by default in float32."""
    return current.arange(start, end, step, dtype or "float32")


@public
def full(
    shape: ShapeLike,
    fill_value: TensorBase | float,
    out: _Out = None,
    dtype: DTypeLike = None,
    device: str | None = None,
    stop_gradient: bool = True,
    name: str | None = None,
) -> TensorLike:
    """A tensor filled with one value, by default in float32."""
    return _created(out, current.full(shape, fill_value, dtype or "float32"), stop_gradient)


@public
def full_like(
    input: TensorBase,
    fill_value: float,
    out: _Out = None,
    dtype: DTypeLike = None,
    device: str | None = None,
    stop_gradient: bool = True,
    name: str | None = None,
) -> TensorLike:
    """One value in the shape of `input`, and by default in its dtype."""
    return _created(out, current.full_like(input, fill_value, dtype), stop_gradient)


@public
def randn(
    shape: ShapeLike,
    out: _Out = None,
    dtype: DTypeLike = None,
    device: str | None = None,
    stop_gradient: bool = True,
    name: str | None = None,
) -> TensorLike:
    """Numbers drawn from the standard normal distribution."""
    return _created(out, current.randn(shape, dtype or "float32"), stop_gradient)


def _draws(shape: ShapeLike, seed: int) -> TensorLike:
    return random.uniform(shape, "float64", 0.0, 1.0, seed)


@public
def randint(
    low: int,
    high: int | None = None,
    shape: ShapeLike | None = None,
    out: _Out = None,
    dtype: DTypeLike = None,
    device: str | None = None,
    stop_gradient: bool = False,
    seed: int = 0,
    name: str | None = None,
) -> TensorLike:
    """Integers drawn evenly from `low` up to `high`, or without `high` from 0 up to `low`."""
    low, high = (0, low) if high is None else (low, high)
    if low >= high:
        raise ValueError(f"low must be less than high, but they are {low} and {high}")
    steps = current.floor(_draws([1] if shape is None else shape, seed) * (high - low))
    return _into(out, current.cast(steps, dtype or "int64") + low)


def randperm(
    n: int,
    out: _Out = None,
    dtype: DTypeLike = "int64",
    device: str | None = None,
    stop_gradient: bool = True,
    seed: int = 0,
) -> TensorLike:
    """The integers below `n` in a random order."""
    if n < 1:
        raise ValueError(f"n must be positive, but is {n}")
    return _into(out, current.cast(current.argsort(_draws([n], seed)), dtype))


export(globals())
