"""A recording's events, added up by name."""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any

from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim.profiler.trace import Span

SortedKeys = enum.Enum(
    "SortedKeys", "CPUTotal CPUAvg CPUMax CPUMin GPUTotal GPUAvg GPUMax GPUMin", start=0
)
SummaryView = enum.Enum(
    "SummaryView",
    """DeviceView OverView ModelView DistributedView KernelView OperatorView MemoryView
    MemoryManipulationView UDFView""",
    start=0,
)

#: The types of event in each view. The overview has every type, as one row each.
_VIEWS = {
    "DeviceView": "Kernel Memcpy Memset CudaRuntime",
    "ModelView": "ProfileStep Dataloader Forward Backward Optimization",
    "DistributedView": "Communication",
    "KernelView": "Kernel",
    "OperatorView": "Operator",
    "MemoryView": "Operator",
    "MemoryManipulationView": "Memcpy Memset",
    "UDFView": "UserDefined PythonOp PythonUserDefined",
}
_NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}
_NAME_WIDTH = 40


def _times(spans: list[Span]) -> list[float]:
    """The figures that `SortedKeys` names, in its order."""
    series = [span.end - span.start for span in spans], [span.gpu_time for span in spans]
    return [figure(times) for times in series for figure in (sum, fmean, max, min)]


def _table(title: str, groups: dict[str, list[Span]], key: Any, unit: str) -> Iterator[str]:
    spans = [span for group in groups.values() for span in group]
    shown = list(SortedKeys)[: None if any(span.gpu_time for span in spans) else 4]
    counts = [
        name for name in ("flops", "bytes", "gpu_bytes") if any(name in s.details for s in spans)
    ]

    def line(name: str, *cells: Any) -> str:
        return f"{name:<{_NAME_WIDTH}.{_NAME_WIDTH}}" + "".join(f"{cell:>13}" for cell in cells)

    heading = line("Name", "Calls", *(column.name for column in shown), *counts)
    yield f" {title} (times in {unit}) ".center(len(heading), "-")
    yield heading
    rows = [(name, group, _times(group)) for name, group in groups.items()]
    for name, group, times in sorted(rows, key=lambda row: -row[2][key.value]):
        figures = (f"{time / _NANOSECONDS[unit]:.3f}" for time in times[: len(shown)])
        totals = (sum(span.details.get(count, 0) for span in group) for count in counts)
        yield line(name, len(group), *figures, *totals)


def _groups(spans: list[Span], view: str, inner: bool, by_thread: bool) -> dict[str, list[Span]]:
    types = _VIEWS.get(view, "").split() + ["OperatorInner"] * (inner and view == "OperatorView")
    groups = defaultdict(list)
    for span in spans:
        kind = span.type.name
        if view == "MemoryView" and not {"bytes", "gpu_bytes"} & span.details.keys():
            continue
        if kind in types or (view == "OverView" and kind != "OperatorInner"):
            by_type = view in ("OverView", "DeviceView", "ModelView")
            name = (
                kind
                if by_type
                else f"(inner) {span.name}"
                if kind == "OperatorInner"
                else span.name
            )
            groups[f"[{span.thread}] {name}" if by_thread else name].append(span)
    return groups


def summarised(
    spans: list[Span], key: Any, inner: bool, by_thread: bool, unit: str, views: Iterable[Any]
) -> str:
    """A table for each of the views that has any events."""
    check_choice("time_unit", unit, _NANOSECONDS)
    tables = ((view.name, _groups(spans, view.name, inner, by_thread)) for view in views)
    return "\n\n".join("\n".join(_table(name, rows, key, unit)) for name, rows in tables if rows)


export(globals())
