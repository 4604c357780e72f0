"""Arithmetic, reductions and products. No result has fewer than one axis."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from paddleshim._core import nest
from paddleshim._core.aliases import TensorLike, TensorOrList
from paddleshim._core.arguments import NotATensorError
from paddleshim._core.dtype import DataType
from paddleshim._core.kernel import assign
from paddleshim._core.namespace import export
from paddleshim._core.public import public, without_zero_dim
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._kernels import dense, legacy, scan, shape
from paddleshim.static.nn.building import activate
from paddleshim.tensor import arithmetic, logic, math, products, reduction
from paddleshim.tensor.operators import truncating_remainder

_Function = Callable[..., Any]


def _aligned(x: Any, y: Any, axis: int) -> tuple[Any, Any]:
    """The operands, such that the first axis of the shorter meets `axis` of the longer."""
    if not (isinstance(x, TensorBase) and isinstance(y, TensorBase)):
        raise NotATensorError(f"expected two Tensors, but received {type(x)} and {type(y)}")
    if axis == -1 or x.shape == y.shape:
        return x, y
    if x.ndim < y.ndim:
        return _aligned(y, x, axis)[::-1]
    spare = x.ndim - axis - y.ndim
    if not 0 <= axis < x.ndim or any(size != 1 for size in y.shape[x.ndim - axis :]):
        raise ValueError(f"the shape {list(y.shape)} does not fit {list(x.shape)} at axis {axis}")
    if spare < 0:
        return x, shape.squeeze(y, list(range(spare, 0)))
    return x, shape.unsqueeze(y, list(range(y.ndim, y.ndim + spare))) if spare else y


def _elementwise(suffix: str, operator: _Function) -> _Function:
    def function(
        x: Any, y: Any, axis: int = -1, act: str | None = None, name: str | None = None
    ) -> Any:
        """Element by element, with the shorter shape matched from `axis` of the longer on."""
        return activate(operator(*_aligned(x, y, axis)), act)

    return public(function, name=f"elementwise_{suffix}")


def _divide(x: Any, y: Any) -> Any:
    exact = x._spec.dtype.is_floating_point or x._spec.dtype.is_complex
    return arithmetic.divide(x, y, rounding_mode=None if exact else "trunc")


def _remainder(x: Any, y: Any) -> Any:
    return arithmetic.remainder(x, y) if release.numpy_operators else truncating_remainder(x, y)


elementwise_add = _elementwise("add", arithmetic.add)
elementwise_sub = _elementwise("sub", arithmetic.subtract)
elementwise_mul = _elementwise("mul", arithmetic.multiply)
elementwise_div = _elementwise("div", _divide)
elementwise_max = _elementwise("max", arithmetic.maximum)
elementwise_min = _elementwise("min", arithmetic.minimum)
elementwise_pow = _elementwise("pow", arithmetic.pow)
elementwise_mod = _elementwise("mod", _remainder)
elementwise_floordiv = _elementwise(
    "floordiv", functools.partial(arithmetic.divide, rounding_mode="trunc")
)


def _reduction(suffix: str, operator: _Function) -> _Function:
    def function(
        input: Any, dim: Any = None, keep_dim: bool = False, name: str | None = None
    ) -> Any:
        """Reduce along `dim`, by default along every axis."""
        return without_zero_dim(operator(input, axis=nest.listed(dim) or None, keepdim=keep_dim))

    return public(function, name=f"reduce_{suffix}")


def _sum(x: Any, **options: Any) -> Any:
    """Integers keep their dtype."""
    dtype = getattr(x, "dtype", None)
    return reduction.sum(x, dtype=dtype if dtype == DataType.INT32 else None, **options)


reduce_sum = _reduction("sum", _sum)
reduce_mean = _reduction("mean", reduction.mean)
reduce_max = _reduction("max", reduction.max)
reduce_min = _reduction("min", reduction.min)
reduce_prod = _reduction("prod", reduction.prod)
reduce_all = _reduction("all", reduction.all)
reduce_any = _reduction("any", reduction.any)


@public
def mean(x: TensorLike, name: str | None = None) -> Any:
    """The mean of every element."""
    return reduce_mean(x) if release.newer_operators else legacy.mean_as_vector(x)


def sum(x: TensorOrList) -> TensorLike:
    """The sum of a list of tensors."""
    return arithmetic.add_n(x)


def sums(input: TensorOrList, out: Any = None) -> Any:
    """The sum of a list of tensors, left in `out` if that is given."""
    return _into(out, arithmetic.add_n(input))


def _into(out: Any, result: Any) -> Any:
    if out is None:
        return result
    if not isinstance(out, TensorBase):
        raise TypeError(f"the output must be a Tensor, but received {type(out).__name__}")
    out._receive(result)
    return out


def has_inf(x: TensorLike) -> Any:
    """Whether any element is infinite."""
    return reduce_any(logic.isinf(x))


def has_nan(x: TensorLike) -> Any:
    """Whether any element is NaN."""
    return reduce_any(logic.isnan(x))


def isfinite(x: TensorLike) -> Any:
    """Whether every element is finite."""
    return reduce_all(logic.isfinite(x))


@public
def pow(x: TensorLike, factor: Any = 1.0, name: str | None = None) -> TensorLike:
    """`x ** factor`."""
    return arithmetic.pow(x, factor)


@public
def scale(
    x: TensorLike,
    scale: Any = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> TensorLike:
    """`x * scale + bias`, or `(x + bias) * scale`."""
    return activate(arithmetic.scale(x, scale, bias, bias_after_scale), act)


@public
def round(x: TensorLike, name: str | None = None) -> TensorLike:
    """The nearest whole numbers. Halves go away from zero."""
    whole = math.trunc(x)
    return whole + math.trunc((x - whole) * 2)


def cumsum(
    x: Any, axis: int | None = None, exclusive: bool | None = None, reverse: bool | None = None
) -> TensorLike:
    """Running sums along `axis`, by default the last."""
    return scan.cumsum(
        x, -1 if axis is None else axis, exclusive=bool(exclusive), reverse=bool(reverse)
    )


@public
def matmul(
    x: TensorLike,
    y: TensorLike,
    transpose_x: bool = False,
    transpose_y: bool = False,
    alpha: float = 1.0,
    name: str | None = None,
) -> Any:
    """`alpha` times the matrix product. Transposed, a vector `x` is a column and `y` a row."""
    x = shape.unsqueeze(x, [0]) if transpose_x and x.ndim == 1 else x
    y = shape.unsqueeze(y, [1]) if transpose_y and y.ndim == 1 else y
    product = without_zero_dim(products.matmul(x, y, transpose_x, transpose_y))
    return product if alpha == 1 else arithmetic.scale(product, alpha)


@public
def mul(
    x: TensorLike, y: Any, x_num_col_dims: int = 1, y_num_col_dims: int = 1, name: str | None = None
) -> Any:
    """Contract the axes of `x` from `x_num_col_dims` on with those of `y` before its own."""
    if (y.ndim, y_num_col_dims) == (2, 1):
        return dense.flat_linear(x, y, None, x_num_col_dims)
    matrix = shape.flatten(shape.flatten(y, y_num_col_dims, -1), 0, y_num_col_dims - 1)
    product = products.matmul(shape.flatten(x, x_num_col_dims, -1), matrix)
    columns = y.shape[y_num_col_dims:]
    return (
        product if len(columns) == 1 else shape.reshape(product, [0] * x_num_col_dims + [*columns])
    )


def _squares(x: Any, axis: Any) -> Any:
    return reduction.sum(math.square(x), axis, keepdim=True)


@public
def l2_normalize(x: Any, axis: int | None, epsilon: float = 1e-12, name: str | None = None) -> Any:
    """`x / sqrt(sum(x ** 2, axis) + epsilon)`."""
    return x / math.sqrt(_squares(x, 0 if x.ndim == 1 else 1 if axis is None else axis) + epsilon)


@public
def clip_by_norm(x: TensorLike, max_norm: float, name: str | None = None) -> TensorLike:
    """`x`, scaled down if need be to an L2 norm of `max_norm`."""
    return x * (max_norm / math.sqrt(arithmetic.clip(_squares(x, None), min=max_norm**2)))


def cos_sim(X: Any, Y: Any) -> TensorLike:
    """A column of the cosine between each row of `X` and that of `Y`, or its only one."""
    x, y = shape.flatten(X, 1, -1), shape.flatten(Y, 1, -1)
    lengths = math.sqrt(_squares(x, 1)) * math.sqrt(_squares(y, 1))
    return reduction.sum(x * y, 1, keepdim=True) / lengths


def _comparison(operator: _Function) -> _Function:
    def function(x: Any, y: Any, cond: Any = None, name: str | None = None) -> Any:
        """Compare element by element. The result is left in `cond` if that is given."""
        return _into(cond, operator(x, y))

    return public(function, name=operator.__name__)


equal = _comparison(logic.equal)
not_equal = _comparison(logic.not_equal)
less_equal = _comparison(logic.less_equal)
greater_than = _comparison(logic.greater_than)
greater_equal = _comparison(logic.greater_equal)


@public
def less_than(
    x: TensorLike, y: Any, force_cpu: bool | None = None, cond: Any = None, name: str | None = None
) -> Any:
    """`x < y`, left in `cond` if that is given. `force_cpu` is a hint."""
    return _into(cond, logic.less_than(x, y))


def is_empty(x: TensorLike, cond: Any = None, name: str | None = None) -> Any:
    """Whether `x` has no elements."""
    return _into(cond, without_zero_dim(logic.is_empty(x)))


def increment(x: TensorLike, value: float = 1.0, in_place: bool = True) -> TensorLike:
    """Add `value` to a tensor of one element."""
    return arithmetic.increment(x if in_place else assign(x), value)


export(globals())
