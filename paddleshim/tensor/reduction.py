"""Reductions, and running totals along an axis."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import DTypeLike, IntsLike, TensorLike
from paddleshim._core.kernel import Function, cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._kernels import reduction, scan
from paddleshim.tensor._synonyms import NO_TORCH_KEYWORDS, into

max = public(reduction.max, method=True, aliases=NO_TORCH_KEYWORDS)
min = public(reduction.min, method=True, aliases=NO_TORCH_KEYWORDS)
amax = public(reduction.amax, method=True, out=True)
amin = public(reduction.amin, method=True, out=True)
all = public(reduction.all, method=True, out=True)
any = public(reduction.any, method=True, out=True)
logsumexp = public(reduction.logsumexp, method=True, out=True)
count_nonzero = public(reduction.count_nonzero, method=True)
nansum = public(reduction.nansum, method=True)
nanmean = public(reduction.nanmean, method=True)
reduce_as = public(reduction.reduce_as, method=True)

diff = public(scan.diff, method=True, out=True)
logcumsumexp = public(scan.logcumsumexp, method=True)
cummax = public(scan.cummax, method=True)
cummin = public(scan.cummin, method=True)
trapezoid = public(scan.trapezoid, method=True)
cumulative_trapezoid = public(scan.cumulative_trapezoid, method=True)


@public(method=True, out=True)
def sum(
    x: TensorBase,
    axis: IntsLike | None = None,
    dtype: DTypeLike = None,
    keepdim: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The sum along `axis`, or of everything. Booleans and int32 give int64."""
    if type(dtype) is bool:  # torch's order: sum(input, dim, keepdim, dtype)
        dtype, keepdim = keepdim or None, dtype
    return reduction.sum(x, axis, dtype, keepdim)


@public(method=True, out=True)
def mean(
    x: TensorBase,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike = None,
) -> TensorLike:
    """The mean along `axis`, or of everything. That of integers is truncated."""
    return reduction.mean(x if dtype is None else cast(x, dtype), axis, keepdim)


@public(method=True)
def prod(
    x: TensorBase,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    dtype: DTypeLike = None,
    out: TensorLike = None,
    name: str | None = None,
) -> TensorLike:
    """The product along `axis`, or of everything."""
    return into(out, reduction.prod(x, axis, keepdim, dtype))


@public(method=True, out=True)
def cumsum(x: TensorBase, axis: Any = None, dtype: Any = None, name: str | None = None) -> Any:
    """The running sum along `axis`, or of the flattened tensor. Integers give int64."""
    if dtype is None and not release.widens_scans:
        dtype = x.dtype
    return scan.cumsum(x, axis, dtype)


@public(method=True, out=True)
def cumprod(
    x: TensorBase, dim: int | None = None, *, dtype: DTypeLike = None, name: str | None = None
) -> TensorLike:
    """The running product along `dim`, or of the flattened tensor."""
    return scan.cumprod(x, dim, dtype)


def _scan_in_place(kernel: Function, x: TensorBase, axis: Any, dtype: Any) -> Any:
    flattens = axis is None and x.ndim != 1
    x._update(lambda current: kernel(current, axis, dtype or x.dtype), rebind=flattens)
    return x


@public(method=True)
def cumsum_(x: TensorBase, axis: Any = None, dtype: Any = None, name: str | None = None) -> Any:
    """`cumsum`, in place. Integers keep their dtype."""
    return _scan_in_place(scan.cumsum, x, axis, dtype)


@public(method=True)
def cumprod_(
    x: TensorBase, dim: int | None = None, dtype: DTypeLike = None, name: str | None = None
) -> TensorLike:
    """`cumprod`, in place."""
    return _scan_in_place(scan.cumprod, x, dim, dtype)


export(globals())
