"""Order statistics, histograms and covariances."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.arguments import Int, Ints, Tree
from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import UnsupportedDtypeError, check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.place import widest_float
from paddleshim._core.spec import Spec
from paddleshim._kernels.axes import AssertedError, unknown
from paddleshim._kernels.elementwise import check_floats
from paddleshim._kernels.reduction import gather_axes


def _rows(
    x: torch.Tensor, axis: Ints, keepdim: bool, filler: float
) -> tuple[torch.Tensor, list[int]]:
    """As `gather_axes`, with one `filler` for an empty row."""
    rows, shape = gather_axes(x, axis, keepdim)
    if rows.shape[-1] == 0 and rows.is_floating_point():
        rows = torch.nn.functional.pad(rows, (0, 1), value=filler)
    return rows, shape


def _position(rows: torch.Tensor, fraction: Any, skip_nan: bool) -> torch.Tensor:
    """How far into each sorted row `fraction` lies. NaN sorts last, and wins unless skipped."""
    missing = rows.isnan().sum(-1, keepdim=True)
    last = rows.shape[-1] - 1
    position = (last - missing).clamp(min=0).to(widest_float(rows.device)) * fraction
    return position if skip_nan else position.masked_fill(missing > 0, last)


@kernel(refuses="bytes")
def median(
    x: torch.Tensor, axis: Ints, keepdim: bool, mode: str, skip_nan: bool
) -> tuple[torch.Tensor, torch.Tensor]:
    """The median, and the index of the lower middle element.

    Of two middle elements, mode "avg" takes the mean and "min" the lower.
    """
    check_choice("mode", mode, ("avg", "min"))
    if axis == []:
        raise ValueError("(InvalidArgument) the list of axes must not be empty")
    if mode == "avg" and not skip_nan and x.dtype is not torch.float64:
        x = x.float()
    rows, shape = _rows(x, axis, keepdim, math.nan)
    ordered, order = torch.sort(rows, stable=True, dim=-1)
    middle = _position(rows, 0.5, skip_nan)
    values, indices = (t.gather(-1, middle.floor().long()) for t in (ordered, order))
    first_nan = rows.isnan().byte().argmax(-1, keepdim=True)
    indices = torch.where(values.isnan(), first_nan, indices)
    if mode == "avg":
        upper = ordered.gather(-1, middle.ceil().long())
        shared = values
        if rows.requires_grad:  # all the elements equal to the median share its gradient
            shared = rows.masked_fill(rows != values, -math.inf).amax(-1, keepdim=True)
        values = torch.where(values == upper, shared, ((values + upper) / 2).to(rows.dtype))
    if skip_nan and values.requires_grad:  # a row of NaN has no median to give a gradient to
        values = torch.where(values.isnan(), values.detach(), values)
    return values.reshape(shape), indices.reshape(shape)


@kernel(amp="float32")
def quantile(
    x: torch.Tensor, q: Tree, axis: Ints, keepdim: bool, interpolation: str, skip_nan: bool
) -> torch.Tensor:
    """The quantiles `q`, a list or a tensor. Several are stacked along a new first axis."""
    check_choice(
        "interpolation", interpolation, ("linear", "lower", "higher", "nearest", "midpoint")
    )
    check_floats(x)
    if isinstance(q, torch.Tensor):
        if q.ndim > 1:
            raise ValueError(f"q must have at most one axis, but it has shape {list(q.shape)}")
        valid = q.is_meta or bool(((q >= 0) & (q <= 1)).all())
    else:
        valid = bool(q) and all(0 <= one <= 1 for one in q)
    if not valid:
        raise ValueError(f"q must be one or more numbers in [0, 1], but received {q}")
    # The position is found in the precision of the data, as in Paddle: it decides "lower".
    dtype = torch.promote_types(x.dtype, torch.float32)
    given = q if isinstance(q, torch.Tensor) else torch.tensor(q, dtype=dtype, device="cpu")
    fractions = given.to(x.device, dtype).reshape(-1)
    rows, shape = _rows(x, axis, keepdim, 0.0)
    ordered = torch.sort(rows, stable=True, dim=-1).values
    position = _position(rows, fractions, skip_nan).to(dtype)
    if interpolation in ("linear", "midpoint"):
        below, above = (ordered.gather(-1, p.long()) for p in (position.floor(), position.ceil()))
        weight = position.frac().to(x.dtype) if interpolation == "linear" else 0.5
        values = torch.lerp(below, above, weight)
    else:
        snap = {"lower": torch.floor, "higher": torch.ceil, "nearest": torch.round}[interpolation]
        values = ordered.gather(-1, snap(position).long())
    return values.movedim(-1, 0).reshape([len(fractions), *shape] if len(fractions) > 1 else shape)


def _bincount_dtype(x: Any, weights: Any) -> torch.dtype:
    if x.dtype not in (torch.int32, torch.int64):
        raise TypeError("bincount counts int32 or int64 elements")
    if weights is None:
        return torch.int64
    return torch.float32 if weights.dtype is torch.float32 else torch.float64


@kernel(infer=lambda x, weights, minlength: unknown(1, _bincount_dtype(x, weights)))
def bincount(
    x: torch.Tensor, weights: torch.Tensor | None = None, minlength: Int = 0
) -> torch.Tensor:
    """How often each integer from 0 occurs in `x`, or the sum of its `weights`."""
    dtype = _bincount_dtype(x, weights)
    return torch.bincount(x, None if weights is None else weights.detach(), minlength).to(dtype)


def _check_bins(bins: int, low: float, high: float) -> None:
    if bins < 1 or not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ValueError(f"(InvalidArgument) cannot make {bins} bins from {low} to {high}")


def _extremes(x: torch.Tensor) -> tuple[float, float]:
    return (x.min().item(), x.max().item()) if x.numel() else (0, 0)


def _histogram_spec(
    input: Spec, bins: int, min: float, max: float, weight: Spec | None, density: bool
) -> Spec:
    _check_bins(bins, min, max)
    return Spec((bins,), torch.float32 if density or weight is not None else torch.int64)


@kernel(infer=_histogram_spec, refuses="bytes")
def histogram(
    input: torch.Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: torch.Tensor | None = None,
    density: bool = False,
) -> torch.Tensor:
    """How many elements fall in each of `bins` equal parts of [`min`, `max`], or of their range."""
    if weight is not None and weight.shape != input.shape:
        raise ValueError("(InvalidArgument) the weights must have the shape of the input")
    x = input.detach().flatten()
    x = x.to(torch.promote_types(x.dtype, torch.float32) if x.is_floating_point() else torch.double)
    low, high = _extremes(x) if min == max else (min, max)
    _check_bins(bins, low, high)
    if low == high:
        low, high = low - 1, high + 1
    inside = (x >= low) & (x <= high)
    chosen = ((x[inside] - low) * bins / (high - low)).long().clamp(max=bins - 1)
    weights = None if weight is None else weight.detach().flatten()[inside]
    counts = torch.bincount(chosen, weights, bins)
    if density:
        return (counts / counts.sum() / ((high - low) / bins)).float()
    return counts if weight is None else counts.float()


@kernel(infer=lambda input, bins, min, max: Spec((bins + 1,), torch.float32))
def histogram_bin_edges(
    input: torch.Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0
) -> torch.Tensor:
    """The edges of `bins` equal parts of [`min`, `max`], or of the data's range if both are 0."""
    low, high = _extremes(input) if min == max == 0 else (min, max)
    _check_bins(bins, low, high)
    if low == high:
        low, high = low - 0.5, high + 0.5
    return torch.linspace(low, high, bins + 1, dtype=torch.float32, device=input.device)


def _check_histogramdd(x: Any, bins: Any, ranges: Any, density: Any, weights: Any) -> None:
    check_floats(x)
    if not isinstance(bins, (int, list, tuple)) or (
        not isinstance(bins, int) and any(isinstance(one, float) for one in bins)
    ):
        raise ValueError(f"bins must be a count, or for each axis a count or edges, not {bins}")
    if not isinstance(ranges, (list, tuple, type(None))) or not isinstance(density, bool):
        raise TypeError("ranges must be a list of bounds, and density a bool")
    if weights is not None and not (
        weights.dtype is x.dtype and Spec(tuple(x.shape[:-1]), x.dtype).admits(weights.shape)
    ):
        raise AssertedError("there must be a weight for each point, in the dtype of the points")


def _histogramdd_spec(x: Spec, bins: Any, *options: Any) -> tuple[Spec, list[Spec]]:
    _check_histogramdd(x, bins, *options)
    bins = [bins] * x.shape[-1] if isinstance(bins, int) else bins
    counts = [one if isinstance(one, int) else one.shape[0] - 1 for one in bins]
    return x.with_shape(counts), [x.with_shape([n + 1 if n >= 0 else None]) for n in counts]


@kernel(infer=_histogramdd_spec)
def histogramdd(
    x: torch.Tensor,
    bins: Tree = 10,
    ranges: Any = None,
    density: bool = False,
    weights: torch.Tensor | None = None,
) -> tuple[torch.Tensor, list[torch.Tensor]]:
    """The histogram of points whose coordinates are the last axis, and each axis's bin edges."""
    _check_histogramdd(x, bins, ranges, density, weights)
    options: dict[str, Any] = {"density": density}
    if weights is not None:
        options["weight"] = weights.detach().cpu()
    if not isinstance(bins, int) and not isinstance(bins[0], int):
        bins = [torch.as_tensor(edges, dtype=x.dtype, device="cpu").detach() for edges in bins]
    else:
        options["range"] = ranges
    counts, edges = torch.histogramdd(x.detach().cpu(), bins, **options)  # torch has no GPU form
    return counts.to(x.device), [one.to(x.device) for one in edges]


def _variables(x: Any, rowvar: bool) -> int:
    if not x.dtype.is_floating_point:
        name = dtype_name(x.dtype)
        raise UnsupportedDtypeError(f"(NotFound) the observations must be floats, not {name}")
    if x.ndim not in (1, 2):
        raise ValueError(f"the observations must have one or two axes, but they have {x.ndim}")
    return 1 if x.ndim == 1 else x.shape[0 if rowvar else 1]


def _covariance_spec(x: Spec, rowvar: bool, *_: Any) -> Spec:
    size = _variables(x, rowvar)
    return x.with_shape([] if size == 1 else [size, size])


@kernel(infer=_covariance_spec)
def cov(
    x: torch.Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: torch.Tensor | None = None,
    aweights: torch.Tensor | None = None,
) -> torch.Tensor:
    """The covariance matrix of the rows, or of the columns, with frequency and other weights."""
    _variables(x, rowvar)
    if fweights is not None and fweights.is_floating_point():
        if fweights.frac().any():
            raise ValueError("fweights must be whole numbers")
        fweights = fweights.long()
    aweights = None if aweights is None else aweights.to(x.dtype)
    rows = x if rowvar else x.t()
    return torch.cov(rows, correction=int(ddof), fweights=fweights, aweights=aweights)


@kernel(infer=_covariance_spec)
def corrcoef(x: torch.Tensor, rowvar: bool = True) -> torch.Tensor:
    """The correlation matrix of the rows, or of the columns."""
    _variables(x, rowvar)
    return torch.corrcoef(x if rowvar else x.t())
