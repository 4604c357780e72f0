"""Random tensors, and the state of the generators that they are drawn from."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.aliases import DTypeLike, IntLike, ScalarLike, ShapeLike, TensorLike
from paddleshim._core.arguments import NotATensorError
from paddleshim._core.call_forms import placed, refill, spread
from paddleshim._core.dtype import default_dtype, differentiable
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import Function, cast
from paddleshim._core.namespace import export
from paddleshim._core.public import method, public
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._kernels import creation, elementwise, joining, random, search
from paddleshim._ops.builders import with_size_of

_SIZE = {"size": "shape"}


def _min_by_release(function: Function) -> Function:
    """Where `min` is not given, use the default of the release in force."""
    position = list(inspect.signature(function).parameters).index("min")

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) <= position:
            kwargs.setdefault("min", release.uniform_min)
        return function(*args, **kwargs)

    return call


def _or_default(dtype: Any) -> Any:
    return default_dtype() if dtype is None else dtype


def _like(x: Any, dtype: Any) -> Any:
    """A tensor that stands for the shape of `x` and this dtype."""
    return x if dtype is None else creation.full_like(x, 0, dtype)


# Uniform


@public(out=True)
@placed
@_min_by_release
def uniform(
    shape: ShapeLike,
    dtype: DTypeLike = None,
    min: ScalarLike = 0,
    max: ScalarLike = 1.0,
    seed: int = 0,
    name: str | None = None,
) -> TensorLike:
    """Uniform in [min, max). Before Paddle 3.3 the default `min` was -1."""
    return random.uniform(shape, _or_default(dtype), min, max, seed)


@public(method=True, aliases={"from": "min", "to": "max"})
@_min_by_release
def uniform_(x: Any, min: Any = 0, max: Any = 1.0, seed: int = 0, name: str | None = None) -> Any:
    """Fill with numbers uniform in [min, max)."""
    return refill(x, random.uniform_inplace, min, max, seed)


@spread(0, always=False)
@public(out=True, aliases=_SIZE)
@placed
def rand(shape: ShapeLike, dtype: DTypeLike = None, name: str | None = None) -> TensorLike:
    """Uniform in [0, 1)."""
    return random.uniform(shape, _or_default(dtype), 0.0, 1.0, 0)


@public
@placed
def rand_like(input: TensorLike, name: str | None = None, *, dtype: DTypeLike = None) -> Any:
    """Uniform in [0, 1), in the shape of `input`."""
    return random.uniform_inplace(_like(input, dtype), 0.0, 1.0)


# Normal


@public(out=True)
@placed
def gaussian(
    shape: ShapeLike,
    mean: Any = 0.0,
    std: ScalarLike = 1.0,
    seed: int = 0,
    dtype: DTypeLike = None,
    name: str | None = None,
) -> TensorLike:
    """Normal."""
    return random.gaussian(shape, mean, std, seed, _or_default(dtype))


@public(out=True)
@placed
def standard_normal(shape: ShapeLike, dtype: Any = None, name: str | None = None) -> TensorLike:
    """Normal, with mean 0 and variance 1."""
    return random.gaussian(shape, 0.0, 1.0, 0, _or_default(dtype))


@spread(0, always=False)
@public(out=True, aliases=_SIZE)
@placed
def randn(shape: ShapeLike, dtype: DTypeLike = None, name: str | None = None) -> TensorLike:
    """`standard_normal`, whose sizes may also be given one by one."""
    return random.gaussian(shape, 0.0, 1.0, 0, _or_default(dtype))


@public
@placed
def randn_like(x: TensorLike, dtype: DTypeLike = None, name: str | None = None) -> TensorLike:
    """Standard normal, in the shape of `x`."""
    return random.gaussian_inplace(_like(x, dtype), 0.0, 1.0)


@public(out=True, aliases=_SIZE)
def normal(mean: Any = 0.0, std: Any = 1.0, shape: Any = None, name: str | None = None) -> Any:
    """Normal. A `mean` or `std` that is a tensor gives the shape, and receives gradients."""
    tensors = [item for item in (mean, std) if isinstance(item, TensorBase)]
    if not tensors:
        if shape is None or isinstance(shape, int):
            raise NotATensorError("normal needs a list of sizes, unless mean or std is a Tensor")
        dtype = "complex64" if isinstance(mean, complex) else default_dtype()
        return random.gaussian(shape, mean, std, 0, dtype)
    if not all(differentiable(tensor._spec.dtype) for tensor in tensors):
        raise TypeError("mean and std must be floats, but one is a Tensor of integers")
    like = joining.broadcast_tensors(tensors)[0] if len(tensors) == 2 else tensors[0]
    if isinstance(mean, complex):
        like = cast(like, torch.promote_types(like._spec.dtype, torch.complex64))
    if len(tensors) == 2 and std.dtype != like.dtype:
        std = cast(std, like.dtype)
    return elementwise.add(elementwise.multiply(random.gaussian_inplace(like, 0.0, 1.0), std), mean)


@public(method=True)
def normal_(x: TensorLike, mean: Any = 0.0, std: Any = 1.0, name: str | None = None) -> TensorLike:
    """Fill with normal numbers."""
    return refill(x, random.gaussian_inplace, mean, std)


def gaussian_(
    x: TensorLike, mean: Any = 0.0, std: ScalarLike = 1.0, seed: int = 0, name: str | None = None
) -> TensorLike:
    """Fill with normal numbers."""
    return refill(x, random.gaussian_inplace, mean, std, seed)


@public
def log_normal(mean: Any = 1.0, std: Any = 2.0, shape: Any = None, name: str | None = None) -> Any:
    """Numbers whose logarithm is normal, with this mean and deviation."""
    return elementwise.exp(normal(mean, std, shape))


@public(method=True)
def log_normal_(x: Any, mean: Any = 1.0, std: Any = 2.0, name: str | None = None) -> TensorLike:
    """Fill with numbers whose logarithm is normal."""
    return refill(x, random.log_normal_inplace, mean, std)


# Integers


def _bounds(low: Any, high: Any) -> tuple[Any, Any]:
    return (0, low) if high is None else (low, high)


@public(out=True, aliases=_SIZE)
@placed
def randint(
    low: IntLike = 0,
    high: IntLike | None = None,
    shape: ShapeLike = [1],  # noqa: B006
    dtype: DTypeLike = None,
    name: str | None = None,
) -> TensorLike:
    """Integers in [low, high), or in [0, low)."""
    return random.randint(*_bounds(low, high), shape, "int64" if dtype is None else dtype)


@public
def randint_like(
    x: TensorLike, low: IntLike = 0, high: Any = None, dtype: Any = None, name: str | None = None
) -> TensorLike:
    """Integers in [low, high), or in [0, low), in the shape and dtype of `x`."""
    return random.randint_inplace(_like(x, dtype), *_bounds(low, high))


@method
def random_(x: Any, from_: int = 0, to: int | None = None, *, generator: None = None) -> TensorLike:
    """Fill with integers in [from_, to), in [0, from_), or as large as the dtype holds exactly."""
    if generator is not None:
        raise NotImplementedError("random_ draws from the global generator only")
    dtype = x._spec.dtype
    if to is None and from_ == 0:
        if dtype.is_floating_point:
            to = int(2 / torch.finfo(dtype).eps)
        else:
            to = 2 if dtype is torch.bool else torch.iinfo(dtype).max
    return refill(x, random.randint_inplace, *_bounds(from_, to))


@public(out=True)
@placed
def randperm(n: int, dtype: DTypeLike = "int64", name: str | None = None) -> TensorLike:
    """The numbers below `n`, shuffled."""
    return random.randperm(n, dtype)


# Other distributions

binomial = public(random.binomial)
multinomial = public(random.multinomial, method=True, out=True)
poisson = public(random.poisson)
standard_gamma = public(random.standard_gamma)


@public
def bernoulli(x: TensorLike, p: float | None = None, name: str | None = None) -> TensorLike:
    """1 with probability `p`, by default `x`, and otherwise 0."""
    return random.bernoulli(x) if p is None else random.bernoulli_inplace(x, p)


@public(method=True)
def bernoulli_(x: TensorLike, p: ScalarLike = 0.5, name: str | None = None) -> TensorLike:
    """Fill with 1 with probability `p`, and otherwise 0."""
    return refill(x, random.bernoulli_inplace, p)


@public(method=True, aliases={"lambd": "lam"})
def exponential_(x: TensorLike, lam: float = 1.0, name: str | None = None) -> TensorLike:
    """Fill with exponential numbers of rate `lam`."""
    return refill(x, random.exponential, lam)


@public(method=True)
def cauchy_(x: TensorLike, loc: Any = 0, scale: Any = 1, name: str | None = None) -> TensorLike:
    """Fill with Cauchy numbers."""
    return refill(x, random.cauchy_inplace, loc, scale)


@public(method=True)
def geometric_(x: TensorLike, probs: ScalarLike, name: str | None = None) -> TensorLike:
    """Fill with times to a first success. As in Paddle, they are not rounded to whole trials."""
    return refill(x, random.geometric_inplace, probs)


@public(method=True)
def top_p_sampling(
    x: TensorLike,
    ps: TensorLike,
    threshold: TensorLike = None,
    topp_seed: TensorLike = None,
    seed: int = -1,
    k: int = 0,
    mode: str = "truncated",
    return_top: bool = False,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """Nucleus sampling from rows of probabilities: the score and the index of one draw for each.

    No score below `threshold` is drawn. With `return_top` the `k` best follow, with their indices.
    """
    check_choice("mode", mode, ("truncated", "non-truncated"))
    drawn = random.top_p_sampling(x, ps, threshold, topp_seed, seed, mode == "truncated")
    return (*drawn, *search.topk(x, k, -1, True, True)) if return_top else drawn


export(globals())


# It comes after the list of exports, because Paddle has it in this module alone.
def uniform_random_batch_size_like(
    input: TensorLike,
    shape: Sequence[int],
    dtype: DTypeLike = "float32",
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
) -> TensorLike:
    """`uniform`, with the size of axis `output_dim_idx` taken from an axis of `input`."""
    sizes = with_size_of(shape, output_dim_idx, input, input_dim_idx)
    return random.uniform(sizes, dtype, min, max, seed)
