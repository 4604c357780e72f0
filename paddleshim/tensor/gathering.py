"""Reading and changing the elements at indices, or under a mask.

Several functions also take torch's arguments, in which an integer axis comes second.
"""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import IntLike, TensorLike
from paddleshim._core.call_forms import Arguments, overloaded, with_torch_form
from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import creation
from paddleshim._kernels import gather as gathers
from paddleshim._kernels import scatter as scatters
from paddleshim._kernels import shape as shapes
from paddleshim.tensor.conversion import _from_any


def _axis_second(*names: str) -> Any:
    """Take `f(x, axis, *names)` for `f(x, index, axis, ...)`."""

    def rewrite(args: Arguments, kwargs: dict[str, Any]) -> Arguments:
        if len(args) < 2 or not isinstance(args[1], int):
            return args
        kwargs.update(zip(("axis", *names)[: len(args) - 1], args[1:], strict=True))
        return args[:1]

    return overloaded(rewrite)


# Reading

_ALONG = {"input": "arr"}
take_along_axis = public(gathers.take_along_axis, method=True, out=True, aliases=_ALONG)
take_along_dim = public(
    gathers.take_along_axis, name="take_along_dim", method=True, out=True, aliases=_ALONG
)
gather_nd = public(gathers.gather_nd, method=True)
index_sample = public(gathers.index_sample, method=True)
index_select = _axis_second("index")(public(gathers.index_select, method=True, out=True))
take = public(gathers.take, method=True)
shard_index = public(gathers.shard_index, method=True)


def _gather_along(input: Any, dim: int, index: Any, out: Any = None) -> Any:
    return take_along_axis(input, index, dim, False, out=out)


@with_torch_form(_gather_along)
@public(method=True)
def gather(x: Any, index: Any, axis: Any = None, name: str | None = None, out: Any = None) -> Any:
    """The slices along `axis` at a vector of indices; or torch's `gather(input, dim, index)`."""
    return _into(out, gathers.gather(x, index, 0 if axis is None else axis))


def _into(out: Any, result: Any) -> Any:
    if out is None:
        return result
    out._receive(result)
    return out


@public(method=True)
def repeat_interleave(
    x: TensorLike,
    repeats: IntLike,
    axis: int | None = None,
    name: str | None = None,
    *,
    output_size: int | None = None,
) -> TensorLike:
    """Each slice along `axis`, or each element, so many times in a row."""
    if axis is None:
        x, axis = shapes.flatten(x), 0
    return gathers.repeat_interleave(x, repeats, axis, None if output_size == -1 else output_size)


# Changing


@public(method=True, aliases=_ALONG)
def put_along_axis(
    arr: TensorLike,
    indices: TensorLike,
    values: Any,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> TensorLike:
    """A copy with `values` assigned, or combined by `reduce`, where `take_along_axis` reads."""
    if isinstance(values, (list, tuple)) and isinstance(arr, TensorBase):
        values = _from_any(values, arr._spec.dtype)
    return scatters.put_along_axis(arr, indices, values, axis, reduce, include_self, broadcast)


put_along_axis_ = inplace(put_along_axis)


def _scatter_along(
    input: Any,
    dim: int,
    index: Any,
    src: Any = None,
    reduce: str | None = None,
    out: Any = None,
    value: Any = None,
) -> Any:
    if (src is None) == (value is None):
        raise TypeError("scatter needs either src or value")
    values = value if src is None else src
    return _into(out, put_along_axis(input, index, values, dim, reduce or "assign", True, False))


@with_torch_form(_scatter_along)
@public(method=True)
def scatter(
    x: TensorLike,
    index: TensorLike,
    updates: TensorLike,
    overwrite: bool = True,
    name: str | None = None,
    out: TensorLike = None,
) -> TensorLike:
    """A copy with the rows at `index` replaced; or torch's `scatter(input, dim, index, src)`.

    A row named twice gets its last update, or without `overwrite` the sum of its updates.
    """
    return _into(out, scatters.scatter(x, index, updates, overwrite))


scatter_ = inplace(scatter)


@public(method=True)
def scatter_reduce(
    input: TensorLike, dim: int, index: Any, src: Any, reduce: str, *, include_self: bool = True
) -> TensorLike:
    """A copy with `src` combined into it along `dim`: by sum, prod, mean, amax or amin."""
    reduce = {"sum": "add", "prod": "multiply"}.get(reduce, reduce)
    return put_along_axis(input, index, src, dim, reduce, include_self, False)


@public(method=True)
def scatter_add(input: TensorLike, dim: int, index: TensorLike, src: TensorLike) -> TensorLike:
    """A copy with `src` added into it along `dim`."""
    return put_along_axis(input, index, src, dim, "add", True, False)


scatter_add_ = inplace(scatter_add)
scatter_nd_add = public(scatters.scatter_nd_add, method=True)


@public(method=True)
def scatter_nd(index: TensorLike, updates: Any, shape: Any, name: str | None = None) -> TensorLike:
    """Zeros, with `updates` added at the coordinates along the last axis of `index`."""
    return scatters.scatter_nd_add(creation.full(shape, 0, updates.dtype), index, updates)


index_add = _axis_second("index", "value")(
    public(scatters.index_add, method=True, out=True, aliases={"source": "value"})
)
index_add_ = inplace(index_add)
index_fill = _axis_second("index", "value")(public(scatters.index_fill, method=True))
index_fill_ = inplace(index_fill)
index_put = public(scatters.index_put, method=True, aliases={"values": "value"})
index_put_ = inplace(index_put)
masked_fill = public(scatters.masked_fill, method=True)
masked_fill_ = inplace(masked_fill)
masked_scatter = public(scatters.masked_scatter, method=True, aliases={"source": "value"})
masked_scatter_ = inplace(masked_scatter)

export(globals())
