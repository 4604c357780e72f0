"""Statistics: spread, order statistics and histograms."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import IntsLike, TensorLike, TensorOrList
from paddleshim._core.call_forms import Arguments, overloaded
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import elementwise, reduction, statistics

bincount = public(statistics.bincount, method=True)
histogram = public(statistics.histogram, method=True)
histogram_bin_edges = public(statistics.histogram_bin_edges, method=True)
histogramdd = public(statistics.histogramdd, method=True)
cov = public(statistics.cov, method=True)
corrcoef = public(statistics.corrcoef, method=True)


@public(method=True, out=True)
def var(
    x: TensorBase,
    axis: IntsLike | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
) -> TensorLike:
    """The variance, with `correction` taken off the count: 1 if `unbiased`, and 0 if not."""
    if unbiased is not None and correction != 1:
        raise ValueError("give unbiased or correction, but not both")
    return reduction.var(x, axis, keepdim, correction if unbiased is None else int(unbiased))


@public(method=True)
def std(
    x: TensorBase,
    axis: IntsLike | None = None,
    unbiased: bool = True,
    keepdim: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The standard deviation."""
    return elementwise.sqrt(reduction.var(x, axis, keepdim, int(unbiased)))


def _median(x: TensorBase, axis: Any, keepdim: bool, mode: str, skip_nan: bool) -> Any:
    values, indices = statistics.median(x, axis, keepdim, mode, skip_nan)
    return (values, indices) if mode == "min" and isinstance(axis, int) else values


def _lower_median_for_torch(args: Arguments, kwargs: dict[str, Any]) -> Arguments:
    if "input" in kwargs or "dim" in kwargs:
        kwargs.setdefault("mode", "min")
    return args


@overloaded(_lower_median_for_torch)
@public(method=True, out=True)
def median(
    x: TensorBase,
    axis: int | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
) -> Any:
    """The median: the mean of two middle elements ("avg"), or the lower ("min").

    With "min" and an axis, the indices are returned too. Torch's keywords make "min" the default.
    """
    return _median(x, axis, keepdim, mode, skip_nan=False)


@public(method=True)
def nanmedian(
    x: TensorBase,
    axis: Any = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
) -> TensorOrList:
    """`median` of the elements that are not NaN."""
    return _median(x, axis, keepdim, mode, skip_nan=True)


def _fractions(q: Any) -> Any:
    if isinstance(q, (int, float)):
        return [q]
    if not isinstance(q, (list, tuple, TensorBase)):
        raise TypeError(f"q must be a number, a list or a Tensor, not {type(q).__name__}")
    return q


@public(method=True, out=True)
def quantile(
    x: TensorBase,
    q: Any,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
) -> TensorLike:
    """The quantiles `q`, each in [0, 1]. Several are stacked along a new first axis."""
    return statistics.quantile(x, _fractions(q), axis, keepdim, interpolation, False)


@public(method=True)
def nanquantile(
    x: TensorBase, q: Any, axis: Any = None, keepdim: bool = False, interpolation: str = "linear"
) -> TensorLike:
    """`quantile` of the elements that are not NaN."""
    return statistics.quantile(x, _fractions(q), axis, keepdim, interpolation, True)


export(globals())
