"""The operators by which Paddle 1.8 does what later releases have newer operators for.

A program of that release shows these, and is saved as them, wherever they can say the same.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._ir.node import Value
from paddleshim._ops.call import holds_values

#: An operator and its arguments, or None if the old operator cannot express the call.
_Form = tuple[str, dict[str, Any]] | None


def _matmul(x: Value, y: Value, **transposes: bool) -> _Form:
    """The old operator does not broadcast batches."""
    batches = {operand.spec.shape[:-2] for operand in (x, y)} - {()}
    if min(x.spec.ndim, y.spec.ndim) < 2 or len(batches) > 1:
        return None
    return "legacy_matmul", {"x": x, "y": y, **transposes}


def _flatten(x: Value, start_axis: int, stop_axis: int) -> _Form:
    if not x.spec.ndim:
        return None
    start, stop = start_axis % x.spec.ndim, stop_axis % x.spec.ndim
    if (start, stop) == (0, x.spec.ndim - 2):
        return "legacy_flatten", {"x": x, "axis": stop + 1}
    if (start, stop) == (1, x.spec.ndim - 1):
        return "legacy_flatten", {"x": x, "axis": 1}
    return ("reshape", {"x": x, "shape": [0] * start + [-1]}) if stop == x.spec.ndim - 1 else None


def _topk(x: Value, k: Any, axis: int, largest: bool, sorted: bool) -> _Form:
    is_last = x.spec.ndim and axis in (-1, x.spec.ndim - 1)
    return ("legacy_top_k", {"x": x, "k": k}) if is_last and largest and sorted else None


def _tile(x: Value, repeat_times: Any) -> _Form:
    fits = isinstance(repeat_times, list) and len(repeat_times) == x.spec.ndim
    return ("legacy_expand", {"x": x, "repeat_times": repeat_times}) if fits else None


def _resize(scale: Any, **arguments: Any) -> _Form:
    """The two generations differ only in how they apply a scale."""
    if scale or holds_values(arguments.get("scale_tensor")):
        return None
    return f"legacy_{arguments['interp_method']}_interp", arguments


def _truncating(x: Value, y: Value) -> _Form:
    return None if x.spec.dtype.is_floating_point else ("legacy_divide", {"x": x, "y": y})


def _cross_entropy(soft_label: bool, **arguments: Any) -> _Form:
    return None if soft_label else ("legacy_cross_entropy2", arguments)


_FORMS: dict[str, Callable[..., _Form]] = {
    "matmul": _matmul,
    "flatten": _flatten,
    "topk": _topk,
    "tile": _tile,
    "trunc_divide": _truncating,
    "legacy_cross_entropy": _cross_entropy,
    **{f"{method}_interp": _resize for method in ("nearest", "bilinear", "bicubic", "trilinear")},
}


def first_form(operator: str, arguments: dict[str, Any]) -> _Form:
    """The call that Paddle 1.8 makes in place of this one, if it has another."""
    return _FORMS[operator](**arguments) if operator in _FORMS else None
