"""Constants and random numbers. `force_cpu` is a hint throughout."""

from __future__ import annotations

from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.aliases import DTypeLike, ShapeLike, TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._ir.program import default_main_program
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels import creation as constants
from paddleshim._kernels import random, regrouping
from paddleshim._kernels import shape as shapes
from paddleshim._ops.builders import apply, with_size_of
from paddleshim.fluid.layers.arithmetic import _into
from paddleshim.tensor.conversion import to_tensor
from paddleshim.tensor.creation import arange, full
from paddleshim.tensor.creation import eye as identity
from paddleshim.tensor.diagonals import diagflat


def create_tensor(dtype: DTypeLike, name: str | None = None, persistable: bool = False) -> Any:
    """An empty tensor, to be the output of `assign` or of another operator."""
    name = name or unique_name.generate("create_tensor")
    if in_dynamic_mode():
        return cast(Tensor(name=name, persistable=persistable), dtype)
    block = default_main_program().current_block()
    return block.create_var(name=name, dtype=dtype, persistable=persistable)


@public
def fill_constant(
    shape: ShapeLike,
    dtype: DTypeLike,
    value: Any,
    force_cpu: bool = False,
    out: Any = None,
    name: str | None = None,
) -> Any:
    """A tensor filled with `value`, left in `out` if that is given."""
    return _into(out, full(shape, value, dtype))


def ones(shape: ShapeLike, dtype: DTypeLike, force_cpu: bool = False) -> TensorLike:
    """A tensor of ones."""
    return fill_constant(shape, dtype, 1)


@public
def zeros(shape: Any, dtype: Any, force_cpu: bool = False, name: str | None = None) -> TensorLike:
    """A tensor of zeros."""
    return fill_constant(shape, dtype, 0)


def ones_like(x: TensorLike, out: Any = None) -> Any:
    """Ones in the shape and dtype of `x`."""
    return _into(out, constants.full_like(x, 1))


def zeros_like(x: TensorLike, out: Any = None) -> Any:
    """Zeros in the shape and dtype of `x`."""
    return _into(out, constants.full_like(x, 0))


@public
def range(start: Any, end: Any, step: Any, dtype: DTypeLike, name: str | None = None) -> TensorLike:
    """The numbers from `start` up to `end`, `step` apart."""
    return arange(start, end, step, dtype)


@public
def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> Any:
    """An identity matrix, or a batch of them."""
    matrix = identity(num_rows, num_columns, dtype)
    return matrix if batch_shape is None else shapes.tile(matrix, [*batch_shape, 1, 1])


def diag(diagonal: Any) -> TensorLike:
    """The square matrix with this diagonal."""
    return diagflat(diagonal if isinstance(diagonal, TensorBase) else to_tensor(diagonal))


@public
def uniform_random(
    shape: ShapeLike,
    dtype: DTypeLike = "float32",
    min: Any = -1.0,
    max: Any = 1.0,
    seed: int = 0,
    name: str | None = None,
) -> TensorLike:
    """Numbers drawn evenly from `min` to `max`."""
    return random.uniform(shape, dtype, min, max, seed)


@public
def gaussian_random(
    shape: ShapeLike,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> TensorLike:
    """Numbers drawn from a normal distribution."""
    return random.gaussian(shape, mean, std, seed, dtype)


def fill_constant_batch_size_like(
    input: TensorLike,
    shape: ShapeLike,
    dtype: DTypeLike,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> TensorLike:
    """`fill_constant`, with one size taken from `input`. A LoD tensor's batch is its sequences."""
    if regrouping.may_count_sequences(input, input_dim_idx, shape, value):
        return regrouping.full_batch_size_like(input, list(shape), dtype, value, output_dim_idx)
    return fill_constant(with_size_of(shape, output_dim_idx, input, input_dim_idx), dtype, value)


def uniform_random_batch_size_like(
    input: TensorLike,
    shape: ShapeLike,
    dtype: DTypeLike = "float32",
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
) -> Any:
    """`uniform_random`, with one size taken from `input`."""
    sizes = with_size_of(shape, output_dim_idx, input, input_dim_idx)
    return uniform_random(sizes, dtype, min, max, seed)


def gaussian_random_batch_size_like(
    input: TensorLike,
    shape: ShapeLike,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: DTypeLike = "float32",
) -> Any:
    """`gaussian_random`, with one size taken from `input`."""
    sizes = with_size_of(shape, output_dim_idx, input, input_dim_idx)
    return gaussian_random(sizes, mean, std, seed, dtype)


def sampling_id(
    x: TensorLike, min: float = 0.0, max: float = 1.0, seed: int = 0, dtype: DTypeLike = "float32"
) -> TensorLike:
    """A column drawn from each row of probabilities. As in Paddle, it is int64 for any `dtype`."""
    return apply("sampling_id", x=x, min=min, max=max, seed=seed)


export(globals())
