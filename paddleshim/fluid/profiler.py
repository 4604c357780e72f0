"""`paddle.fluid.profiler`: one global `Profiler`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._unsupported import Unsupported
from paddleshim.profiler import Profiler, ProfilerTarget, SortedKeys

cuda_profiler = Unsupported("fluid.profiler.cuda_profiler", "use paddle.profiler.Profiler")

_ORDERS = {"max": SortedKeys.CPUMax, "min": SortedKeys.CPUMin, "ave": SortedKeys.CPUAvg}
_started: list[Any] = []


def start_profiler(state: str, tracer_option: str = "Default") -> None:
    """Start recording the "CPU", or "GPU" and "All" for both. Other options add inner operators."""
    check_choice("state", state, ("CPU", "GPU", "All"))
    check_choice("tracer_option", tracer_option, ("Default", "OpDetail", "AllOpDetail"))
    if not _started:
        targets = [ProfilerTarget.CPU] if state == "CPU" else None
        _started[:] = Profiler(targets=targets, on_trace_ready=lambda _: None), tracer_option
        _started[0].start()


def reset_profiler() -> None:
    """Forget what has been recorded."""
    if _started:
        _started[0].stop()
        _started[0].start()


def stop_profiler(sorted_key: str | None = None, profile_path: str = "/tmp/profile") -> None:
    """Print the tables, and write the recording to `profile_path` as a Chrome trace."""
    check_choice("sorted_key", sorted_key, (None, "default", "calls", "total", *_ORDERS))
    if _started:
        running, tracer_option = _started
        _started.clear()
        running.stop()
        running.summary(
            _ORDERS.get(str(sorted_key), SortedKeys.CPUTotal), tracer_option != "Default"
        )
        running.export(profile_path)


@contextmanager
def profiler(
    state: str,
    sorted_key: str | None = None,
    profile_path: str = "/tmp/profile",
    tracer_option: str = "Default",
) -> Iterator[None]:
    """`start_profiler` and `stop_profiler` around a block."""
    start_profiler(state, tracer_option)
    try:
        yield
    finally:
        stop_profiler(sorted_key, profile_path)


export(globals())
