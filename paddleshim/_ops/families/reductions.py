"""Reductions, scans, sorting and counting."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.dtype import differentiable
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._ir.node import Value
from paddleshim._ops.builders import as_dtype, builds, k, run
from paddleshim._ops.lowering import Lowering, decomposes, lowers, unwritten
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import (
    define,
    dtype_of,
    hint,
    legacy_only,
    long,
    longs,
    operand,
    pir_only,
)
from paddleshim._unsupported import require

# Reductions

_AXES = operand([0], "dim", pir_default=[])
_FIXED_AXES = A([0], "dim", pir="i64", pir_default=[])
_KEEP = A(False, "keep_dim")
_REDUCE = {"keepdim": _KEEP, "reduce_all": legacy_only(False)}
_IN_DTYPE = legacy_only(None, type="dtype", hint=True)
_DTYPES = {"in_dtype": _IN_DTYPE, "out_dtype": legacy_only(None, type="dtype", parameter="dtype")}

define("mean:reduce_mean max:reduce_max min:reduce_min", "x", axis=_AXES, **_REDUCE, **_DTYPES)
define(
    "sum:reduce_sum",
    "x",
    axis=_AXES,
    dtype=dtype_of(None, "out_dtype"),
    **_REDUCE,
    in_dtype=_IN_DTYPE,
)
define("prod:reduce_prod", "x", axis=_AXES, keepdim=_KEEP, reduce_all=False, **_DTYPES)
define("all:reduce_all any:reduce_any", "x", axis=_FIXED_AXES, **_REDUCE, **_DTYPES)
define("amax:reduce_amax amin:reduce_amin", "x", axis=longs([], "dim"), **_REDUCE, **_DTYPES)
define("logsumexp", "x", axis=A([0], pir_default=[]), keepdim=False, reduce_all=False)
define(
    "frobenius_norm=p_norm",
    "x",
    axis=_AXES,
    keep_dim=A(False, parameter="keepdim"),
    reduce_all=False,
    **_DTYPES,
)
define("p_norm", "x", porder=2.0, axis=-1, epsilon=hint(1e-12), keepdim=False, asvector=False)
define("mean_all:mean=mean squared_l2_norm l1_norm", "x")
define("reduce_as:", "x target")
define("nansum:", "x", axis=longs([]), dtype=dtype_of(None), keepdim=False)
_SPREAD = {"axis": longs([]), "keepdim": False}
define("var: std:", "x", **_SPREAD, unbiased=hint(True), correction=A(1.0, pir="f64"))
define("variance:", "x", **_SPREAD)
define("legacy_isfinite:isfinite legacy_isinf:isinf legacy_isnan:isnan", "x")
define("dist", "x y", p=2.0)
define("renorm", "x", p=2.0, axis=0, max_norm=1.0)


@builds("mean max min sum prod all any amax amin logsumexp frobenius_norm")
def _reduce(
    name: str, x: TensorBase, axis: Any, keepdim: bool, reduce_all: bool, dtype: Any = None
) -> Any:
    kernel = "p_norm" if name == "frobenius_norm" else name
    whole = reduce_all or (isinstance(axis, list) and not axis)
    kept = {"dtype": dtype} if name == "sum" else {}
    return run(kernel, as_dtype(x, dtype), axis=None if whole else axis, keepdim=keepdim, **kept)


builds("mean_all")(lambda x: k.mean(x) if release.newer_operators else k.mean_as_vector(x))


@lowers("mean_as_vector")
def _write_mean(to: Lowering, x: Value) -> Any:
    mean = to.emit("mean_all", x=x)
    return mean if mean.spec.ndim else to.emit("reshape", x=mean, shape=[1])


@builds("p_norm")
def _p_norm(axis: int, asvector: bool, **arguments: Any) -> Any:
    return k.p_norm(axis=None if asvector else axis, **arguments)


builds("squared_l2_norm")(lambda x: k.reshape(k.sum(k.square(x)), [1]))
builds("l1_norm")(lambda x: k.sum(k.abs(x)))
builds("std")(lambda **arguments: k.sqrt(k.var(**arguments)))
builds("variance")(lambda **arguments: k.var(**arguments, correction=0))


@builds("legacy_isfinite legacy_isinf legacy_isnan")
def _of_all_elements(name: str, x: TensorBase) -> Any:
    found = run(name.removeprefix("legacy_"), x)
    return k.reshape(k.all(found) if name == "legacy_isfinite" else k.any(found), [1])


@lowers("mean", "max", "min", "sum", "prod", "all", "any", "amax", "amin", "logsumexp")
def _write_reduction(to: Lowering, x: Value, axis: Any, keepdim: bool, dtype: Any = None) -> Any:
    whole = axis is None or axis == []
    kept = {"dtype": torch.int32} if to.name == "sum" and to.spec.dtype is torch.int32 else {}
    given = {"axis": [] if whole else axis, "keepdim": keepdim, "reduce_all": whole, **kept}
    return to.emit(to.name, x=to.tensor(x, to.spec.dtype), **given)


@lowers("p_norm")
def _write_p_norm(to: Lowering, x: Value, porder: float, axis: Any, keepdim: bool) -> Any:
    axes = [axis] if isinstance(axis, int) else axis
    if isinstance(axes, list) and len(axes) == 1:
        return to.same(x=x, porder=float(porder), axis=axes[0], keepdim=keepdim)
    return to.inline(_norm_of_axes, x=x, p=porder, axis=axis, keepdim=keepdim)


def _norm_of_axes(x: TensorBase, p: float, **over: Any) -> Any:
    if math.isinf(p):
        return run("max" if p > 0 else "min", k.abs(x), **over)
    if p == 0:
        return k.sum(k.cast(k.not_equal(x, 0), x._spec.dtype), **over)
    return k.pow(k.sum(k.pow(k.abs(x), p), **over), 1 / p)


@decomposes("matrix_norm")
def _matrix_norm(x: TensorBase, p: Any, axis: Any, keepdim: bool) -> Any:
    require(p == "fro", f"the matrix norm of order {p}")
    return k.p_norm(x, 2.0, list(axis), keepdim)


@decomposes("var")
def _var(x: TensorBase, correction: Any, **over: Any) -> Any:
    x = x if differentiable(x._spec.dtype) else k.cast(x, torch.float32)
    total = k.sum(k.square(k.subtract(x, k.mean(x, over["axis"], True))), **over)
    count = k.cast(k.floor_divide(k.numel(x), k.numel(total)), x._spec.dtype)
    return k.divide(total, k.clip(k.subtract(count, correction), 0.0))


@decomposes("count_nonzero")
def _count_nonzero(x: TensorBase, **over: Any) -> Any:
    return k.sum(k.cast(x, torch.bool), **over)


@decomposes("nansum")
def _nansum(x: TensorBase, **over: Any) -> Any:
    return k.sum(k.masked_fill(x, k.isnan(x), 0), **over)


@decomposes("nanmean")
def _nanmean(x: TensorBase, **over: Any) -> Any:
    count = k.sum(k.cast(k.logical_not(k.isnan(x)), x._spec.dtype), **over)
    return k.divide(k.nansum(x, **over), count)


# Scans

_SCAN = {"flatten": False, "exclusive": False, "reverse": False}
define("cumsum", "x", axis=operand(-1), **_SCAN)
define("logcumsumexp", "x", axis=-1, **_SCAN)
define("cumprod", "x", dim=0, exclusive=pir_only(False), reverse=pir_only(False))
define("cummax cummin", "x:x -> out:out indices:indices", axis=-1, dtype=dtype_of(torch.int64))


@builds("cumsum")
def _cumsum(x: TensorBase, axis: Any, flatten: bool, **options: Any) -> Any:
    return k.cumsum(x, None if flatten else axis, x._spec.dtype, **options)


def _scanned(
    kernel: str, x: TensorBase, axis: int, first: float, exclusive: bool, reverse: bool
) -> Any:
    """A scan from either end. An `exclusive` one starts with `first`, and is a step behind."""
    if not x.ndim:
        return k.full_like(x, first) if exclusive else run(kernel, x, axis)
    totals = run(kernel, k.flip(x, [axis]) if reverse else x, axis)
    if exclusive:
        start = (*[slice(None)] * (axis % x.ndim), slice(1))
        totals = k.setitem(k.roll(totals, 1, axis), start, first)
    return k.flip(totals, [axis]) if reverse else totals


builds("cumprod")(lambda x, dim, **how: _scanned("cumprod", x, dim, 1, **how))


@builds("logcumsumexp")
def _logcumsumexp(x: TensorBase, axis: int, flatten: bool, **how: bool) -> Any:
    """Paddle's logarithm of the empty sum is the lowest finite number."""
    x, axis = (k.flatten(x), 0) if flatten else (x, axis)
    return _scanned("logcumsumexp", x, axis, torch.finfo(x._spec.dtype).min, **how)


@lowers("cumsum", "logcumsumexp")
def _write_sums(to: Lowering, x: Value, axis: Any, dtype: Any, **options: Any) -> Any:
    where = {"flatten": True} if axis is None else {"axis": axis}
    return to.same(x=to.tensor(x, to.spec.dtype), **where, **options)


@lowers("cumprod", "cummax", "cummin")
def _write_scan(to: Lowering, x: Value, dtype: Any, **where: Any) -> Any:
    ((name, axis),) = where.items()
    x = to.emit("reshape", x=x, shape=[-1]) if axis is None else x
    indices = {} if to.name == "cumprod" else {"dtype": dtype}
    return to.same(x=to.tensor(x, to.spec.dtype), **{name: axis or 0}, **indices)


@decomposes("diff")
def _diff(x: TensorBase, n: int, axis: int, prepend: Any, append: Any) -> Any:
    x = k.concat([part for part in (prepend, x, append) if part is not None], axis)
    difference = k.logical_xor if x._spec.dtype is torch.bool else k.subtract
    for _ in range(n):
        x = difference(k.slice(x, [axis], [1], [2**31 - 1]), k.slice(x, [axis], [0], [-1]))
    return x


# Order

_RANKED = "x -> out indices"
define(
    "argmax:arg_max argmin:arg_min",
    "x",
    axis=operand(0, type="long"),
    keepdims=False,
    flatten=False,
    dtype=dtype_of(None),
)
define("topk:top_k_v2", _RANKED, k=operand(1, tensor="K"), axis=-1, largest=True, sorted=True)
define("legacy_top_k:top_k=topk", _RANKED, k=A(1, tensor="K"))
define("argsort", _RANKED, axis=-1, descending=False, stable=pir_only(False))
define("kthvalue", _RANKED, k=A(1, pir="i64"), axis=-1, keepdim=False)
define("mode", _RANKED, axis=-1, keepdim=False)
define(
    "max_with_index: min_with_index:",
    "x -> values indices",
    dim=long(0),
    keepdim=False,
    flatten=False,
)
_MEDIAN = {"axis": A([], pir="i64"), "keepdim": True, "mode": pir_only("avg")}
define("median:", "x -> out medians", **_MEDIAN)
define("nanmedian=median", "x -> out medians:MedianIndex", **_MEDIAN)
define("searchsorted", "sorted_sequence values", out_int32=False, right=False)


@builds("argmax argmin")
def _arg(name: str, x: TensorBase, axis: int, keepdims: bool, flatten: bool, dtype: Any) -> Any:
    return run(name, x, None if flatten else axis, keepdims, dtype or torch.int64)


@builds("max_with_index min_with_index")
def _with_index(name: str, x: TensorBase, dim: int, keepdim: bool, flatten: bool) -> Any:
    axis = None if flatten else dim
    return run(name[:3], x, axis, keepdim), run(f"arg{name[:3]}", x, axis, keepdim)


@builds("median nanmedian")
def _median(name: str, x: TensorBase, axis: list[int], keepdim: bool, mode: str) -> Any:
    values, indices = k.median(x, axis or None, keepdim, mode, name == "nanmedian")
    return values, indices if mode == "min" else None


@lowers("argmax", "argmin")
def _write_arg(to: Lowering, x: Value, axis: Any, keepdim: bool, dtype: torch.dtype) -> Any:
    where = {"flatten": True} if axis is None else {"axis": axis}
    return to.same(x=x, keepdims=keepdim, dtype=dtype, **where)


unwritten("median", because="Paddle's operator gives other indices")


@lowers("argsort")
def _argsort(to: Lowering, stable: bool, **arguments: Any) -> Any:
    """The kernel is always stable."""
    return to.same(stable=not to.legacy, **arguments)


# Counting

_COUNTS = {
    "return_inverse": False,
    "return_counts": False,
    "axis": [],
    "dtype": dtype_of(torch.int64),
}
define(
    "unique",
    "x -> out indices? inverse:Index? counts?",
    return_index=False,
    **_COUNTS,
    is_sorted=A(False, pir_default=True),
)
define("unique_consecutive", "x -> out index? counts?", **_COUNTS)
define(
    "legacy_unique_with_counts:unique_with_counts", "x -> out index count", dtype=_COUNTS["dtype"]
)
define("int_bincount:", "x", low=long(0), high=long(0), dtype=_COUNTS["dtype"])
define("bincount", "x weights?", minlength=operand(0))
define(
    "histogram",
    "input:X weight?",
    bins=long(100),
    min=A(0, pir="f32"),
    max=A(0, pir="f32"),
    density=pir_only(False),
)


@builds("legacy_unique_with_counts")
def _as_they_appear(x: TensorBase, dtype: torch.dtype) -> Any:
    """The distinct elements in the order of first appearance, each one's number, and counts."""
    values, firsts, inverse, counts = k.unique(x, True, True, True, None, torch.int64)
    order = k.argsort(firsts)[1]
    inverse, counts = k.gather(k.argsort(order)[1], inverse), k.gather(counts, order)
    return k.gather(values, order), as_dtype(inverse, dtype), as_dtype(counts, dtype)


@builds("int_bincount")
def _count_range(x: TensorBase, low: int, high: int, dtype: Any) -> Any:
    inside = k.masked_select(x, k.logical_and(k.greater_equal(x, low), k.less_than(x, high)))
    return as_dtype(k.bincount(k.subtract(inside, low), None, high - low), dtype)


@builds("unique unique_consecutive")
def _unique(
    name: str, x: TensorBase, axis: list[int], dtype: Any, is_sorted: bool = True, **wanted: bool
) -> Any:
    if not is_sorted:
        values, inverse, _ = _as_they_appear(x, dtype)
        return values, None, inverse
    values, *extras = run(name, x, axis=axis[0] if axis else None, dtype=dtype, **wanted)
    order = ("return_index", "return_inverse", "return_counts")
    return values, *(extras.pop(0) if wanted[flag] else None for flag in order if flag in wanted)


@lowers("unique", "unique_consecutive")
def _write_unique(to: Lowering, axis: int | None, **arguments: Any) -> Any:
    ordered = {"is_sorted": True} if to.name == "unique" else {}
    return to.same(axis=[] if axis is None else [axis], **ordered, **arguments)
