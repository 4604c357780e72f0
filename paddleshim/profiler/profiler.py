"""`Profiler`, its schedules, and what it does with a recording."""

from __future__ import annotations

import datetime
import enum
import os
import socket
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim.profiler import utils
from paddleshim.profiler.tables import SortedKeys, SummaryView, summarised
from paddleshim.profiler.timer import StepTimer
from paddleshim.profiler.trace import ProfilerResult, TracerEventType


class ProfilerState(enum.Enum):
    """What a profiler does in a step: nothing, warm up, record, or record and then hand over."""

    CLOSED = 0
    READY = 1
    RECORD = 2
    RECORD_AND_RETURN = 3


class ProfilerTarget(enum.Enum):
    """What is profiled."""

    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM_DEVICE = 3


_ACTIVITIES = {
    ProfilerTarget.CPU: torch.profiler.ProfilerActivity.CPU,
    ProfilerTarget.GPU: torch.profiler.ProfilerActivity.CUDA,
}
_RECORDING = (ProfilerState.RECORD, ProfilerState.RECORD_AND_RETURN)
_Schedule = Callable[[int], ProfilerState]
_Handler = Callable[["Profiler"], object]


def make_scheduler(
    *, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0
) -> _Schedule:
    """After `skip_first` steps, cycles of so many steps in each state: `repeat`, or without end."""
    if min(closed, ready, record - 1, repeat, skip_first) < 0:
        raise AssertionError("record must be positive, and no count can be negative")

    def state_at(step: int) -> ProfilerState:
        cycle, at = divmod(step - skip_first, closed + ready + record)
        if cycle < 0 or 0 < repeat <= cycle or at < closed:
            return ProfilerState.CLOSED
        if at < closed + ready:
            return ProfilerState.READY
        return _RECORDING[at == closed + ready + record - 1]

    return state_at


def _as_schedule(given: Any) -> _Schedule:
    if given is None or callable(given):
        return given or (lambda step: ProfilerState.RECORD)
    if len(given) != 2 or given[0] >= given[1]:
        raise AssertionError(f"a range of steps is a start and a later stop, not {given}")
    start = max(given[0], 0)
    ready = min(start, 1)
    return make_scheduler(closed=start - ready, ready=ready, record=given[1] - start, repeat=1)


def _exporter(folder: str, worker: str | None, format: str) -> _Handler:
    def write(profiler: Profiler) -> None:
        name = worker or f"host_{socket.gethostname()}pid_{os.getpid()}"
        name += f"_time_{datetime.datetime.now():%Y_%m_%d_%H_%M_%S_%f}.paddle_trace.{format}"
        os.makedirs(folder, exist_ok=True)
        profiler.export(os.path.join(folder, name), format)

    return write


def export_chrome_tracing(dir_name: str, worker_name: str | None = None) -> _Handler:
    """An `on_trace_ready` that writes each recording to `dir_name`, as a Chrome trace."""
    return _exporter(dir_name, worker_name, "json")


def export_protobuf(dir_name: str, worker_name: str | None = None) -> _Handler:
    """An `on_trace_ready` that writes each recording to `dir_name`, for `load_profiler_result`."""
    return _exporter(dir_name, worker_name, "pb")


class Profiler:
    """Records the steps that `scheduler` picks: a function of the step, or a range of steps.

    Each recording goes to `on_trace_ready`, by default a Chrome trace in `./profiler_log`.
    With `timer_only`, nothing is recorded, and steps are only timed.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: _Schedule | Sequence[int] | None = None,
        on_trace_ready: _Handler | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: Sequence[str] | None = (),
        with_flops: bool = False,
    ) -> None:
        present = {ProfilerTarget.CPU, *[ProfilerTarget.GPU] * torch.cuda.is_available()}
        wanted = set(targets or present)
        for absent in (*wanted - present, *(custom_device_types or ())):
            errors.warn(f"{absent} cannot be profiled here")
        self.targets = wanted & present or {ProfilerTarget.CPU}
        self.scheduler = _as_schedule(scheduler)
        self.on_trace_ready = on_trace_ready or export_chrome_tracing("./profiler_log/")
        self.record_shapes, self.profile_memory = record_shapes, profile_memory
        self.timer_only, self.emit_nvtx, self.with_flops = timer_only, emit_nvtx, with_flops
        self.step_num = 0
        self.previous_state, self.current_state = ProfilerState.CLOSED, self.scheduler(0)
        self.profiler_result: ProfilerResult | None = None
        self._timer = StepTimer()
        self._profile: torch.profiler.profile | None = None
        self._range = utils.RecordEvent("", TracerEventType.ProfileStep)

    def __enter__(self) -> Profiler:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin the first step."""
        self._timer = StepTimer()
        if self.emit_nvtx or not self.timer_only:
            utils._running.append(self)
        self._begin_step()

    def step(self, num_samples: int | None = None) -> None:
        """End a step of `num_samples` samples, and begin the next."""
        self._timer.step(num_samples)
        self._range.end()
        self.step_num += 1
        self.previous_state, self.current_state = self.current_state, self.scheduler(self.step_num)
        if self.previous_state is not ProfilerState.RECORD or self.current_state not in _RECORDING:
            self._hand_over()
        self._begin_step()

    def stop(self) -> None:
        """End the last step, and hand over what has been recorded."""
        self._range.end()
        if self in utils._running:
            utils._running.remove(self)
        self._hand_over()
        if summary := self._timer.summary():
            print(summary)

    def _begin_step(self) -> None:
        if self._profile is None and self.current_state in _RECORDING and not self.timer_only:
            self._profile = torch.profiler.profile(
                activities=[_ACTIVITIES[target] for target in self.targets],
                record_shapes=self.record_shapes,
                profile_memory=self.profile_memory,
                with_flops=self.with_flops,
                acc_events=True,
            )
            self._profile.start()
        self._range.name = f"ProfileStep#{self.step_num}"
        self._range.begin()

    def _hand_over(self) -> None:
        profile, self._profile = self._profile, None
        if profile is not None:
            profile.stop()
            self.profiler_result = ProfilerResult.of(profile)
            self.on_trace_ready(self)

    def step_info(self, unit: str | None = None) -> str:
        """The mean cost of the steps since the last call, and their speed in `unit` a second."""
        return self._timer.info(unit or "samples")

    def export(self, path: str = "", format: str = "json") -> None:
        """Write the last recording, if there is one, as "json" or "pb"."""
        if self.profiler_result is not None:
            self.profiler_result.save(path, format)

    def summary(
        self,
        sorted_by: Any = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: Any = None,
    ) -> None:
        """Print tables of the last recording. `op_detail` adds the operators that others call."""
        if self.profiler_result is not None:
            views = [views] if isinstance(views, SummaryView) else views or SummaryView
            options = sorted_by, op_detail, thread_sep, time_unit, views
            print(summarised(self.profiler_result.spans, *options))


export(globals())
