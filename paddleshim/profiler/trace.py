"""What a profiler recorded, and its two file formats."""

from __future__ import annotations

import enum
import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._formats import atomic, messages
from paddleshim.profiler._flops import flops

TracerEventType = enum.IntEnum(
    "TracerEventType",
    """Operator Dataloader ProfileStep CudaRuntime Kernel Memcpy Memset UserDefined OperatorInner
    Forward Backward Optimization Communication PythonOp PythonUserDefined""",
    start=0,
)

#: Between the type and the name of a `RecordEvent`, in the name that torch is given.
SEPARATOR = " :: "


@dataclass
class Span:
    """One event. Times are in nanoseconds."""

    name: str
    type: Any
    thread: int
    start: int
    end: int
    #: The time of the GPU kernels that it launched.
    gpu_time: int = 0
    #: Whichever were recorded of "shapes", "flops", "bytes" and "gpu_bytes".
    details: dict[str, Any] = field(default_factory=dict)


def _kind(event: Any) -> tuple[str, Any]:
    kind, separator, name = event.name.partition(SEPARATOR)
    if separator and kind in TracerEventType.__members__:
        return name, TracerEventType[kind]
    if event.device_type != torch.autograd.DeviceType.CPU:
        copies = event.name.startswith(("Memcpy", "Memset"))
        return event.name, TracerEventType[event.name[:6] if copies else "Kernel"]
    if event.name.startswith(("c10d::", "gloo:", "nccl:")):
        return event.name, TracerEventType.Communication
    if event.name.startswith("cuda"):
        return event.name, TracerEventType.CudaRuntime
    inner = event.cpu_parent is not None and SEPARATOR not in event.cpu_parent.name
    name = event.name.removeprefix("aten::").removeprefix("autograd::engine::evaluate_function: ")
    return name, TracerEventType.OperatorInner if inner else TracerEventType.Operator


def _span(event: Any, with_flops: bool) -> Span:
    times = event.time_range.start, event.time_range.end, event.device_time_total
    details = {
        "shapes": event.input_shapes,
        "flops": with_flops and flops(event),
        "bytes": event.cpu_memory_usage,
        "gpu_bytes": event.device_memory_usage,
    }
    start, end, gpu_time = (round(time * 1000) for time in times)
    recorded = {key: value for key, value in details.items() if value}
    return Span(*_kind(event), event.thread, start, end, gpu_time, recorded)


class ProfilerResult:
    """The events of one recording."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = list(spans)

    @classmethod
    def of(cls, profile: torch.profiler.profile) -> ProfilerResult:
        """From a torch profiler that has stopped. Its echoes of ranges on the GPU are left out."""
        on_host = torch.autograd.DeviceType.CPU
        events = profile.events() or ()
        kept = (e for e in events if e.device_type == on_host or SEPARATOR not in e.name)
        return cls(_span(event, profile.with_flops) for event in kept)

    def get_data(self) -> dict[int, list[Span]]:
        """The events of each thread."""
        threads = defaultdict(list)
        for span in self.spans:
            threads[span.thread].append(span)
        return dict(threads)

    def save(self, path: str, format: str = "json") -> None:
        """Write a Chrome trace ("json"), or Paddle's protobuf ("pb"), which has only host times."""
        check_choice("format", format, ("json", "pb"))
        data = self._as_chrome_trace() if format == "json" else self._as_protobuf()
        with atomic.replacing(path) as file:
            file.write(data)

    def _as_chrome_trace(self) -> bytes:
        events = [
            {"name": span.name, "cat": span.type.name, "ph": "X", "args": span.details}
            | {"pid": os.getpid(), "tid": span.thread}
            | {"ts": span.start / 1000, "dur": (span.end - span.start) / 1000}
            for span in self.spans
        ]
        return json.dumps({"displayTimeUnit": "ms", "traceEvents": events}).encode()

    def _as_protobuf(self) -> bytes:
        def node(at: int, span: Span) -> dict[str, Any]:
            event = {"name": span.name, "type": span.type, "start": span.start, "end": span.end}
            place = {"process": os.getpid(), "thread": span.thread}
            return {"id": at, "parent": 0 if at else -1, "event": event | place}

        threads = []
        for thread, spans in self.get_data().items():
            root = Span(_ROOT, TracerEventType.UserDefined, thread, 0, max(s.end for s in spans))
            nodes = [node(at, span) for at, span in enumerate([root, *spans])]
            threads.append({"thread": thread, "nodes": nodes})
        return messages.serialize("Trace", {"version": "1.0.2", "index": 0, "threads": threads})


_ROOT = "root node"


def load_profiler_result(filename: str) -> ProfilerResult:
    """The host's events in a file from `export_protobuf`."""
    trace = messages.parse("Trace", Path(filename).read_bytes())
    events = (node.event for thread in trace.threads for node in thread.nodes if node.parent >= 0)
    return ProfilerResult(
        Span(e.name, TracerEventType(e.type), e.thread, e.start, e.end) for e in events
    )


export(globals())
