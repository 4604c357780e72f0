"""Queues of work on a GPU, and marks in them."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.aliases import PlaceLike
from paddleshim._core.namespace import export
from paddleshim._core.place import GPU, as_place
from paddleshim.device.selection import _device, device_guard


def _queueing(device: Any) -> torch.device:
    found = _device(device)
    if found.type != GPU:
        raise TypeError(f"streams and events need a GPU, but the device is {as_place(found)}")
    return found


class Event:
    """A point in a stream that others can wait for, or time."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        self.device = as_place(_queueing(None))
        self.event_base = torch.Event(
            GPU, enable_timing=enable_timing, blocking=blocking, interprocess=interprocess
        )

    def record(self, stream: Stream | None = None) -> None:
        """Mark the work queued so far in a stream, by default the current one."""
        self.event_base.record((stream or current_stream(self.device)).stream_base)

    def query(self) -> bool:
        """Whether the marked work is done."""
        return self.event_base.query()

    def synchronize(self) -> None:
        """Wait until the marked work is done."""
        self.event_base.synchronize()

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to a later one, which is waited for."""
        end_event.synchronize()
        return self.event_base.elapsed_time(end_event.event_base)


class Stream:
    """A queue of work on one GPU. `priority` 1 or -1 is high; 2 or 0 is normal."""

    def __init__(
        self, device: Any = None, priority: int = 2, stream_base: torch.Stream | None = None
    ) -> None:
        if priority not in (-1, 0, 1, 2):
            raise ValueError(f"priority must be 1 (high) or 2 (normal), not {priority}")
        if stream_base is None:
            stream_base = torch.Stream(_queueing(device), priority=-(priority % 2))
        elif not isinstance(stream_base, torch.Stream):
            raise TypeError(f"stream_base must be a stream, not {type(stream_base).__name__}")
        self.stream_base = stream_base
        self.place = self.device = as_place(stream_base.device)

    def wait_event(self, event: Event) -> None:
        """Hold later work until the event has happened."""
        self.stream_base.wait_event(event.event_base)

    def wait_stream(self, stream: Stream) -> None:
        """Hold later work until what another stream has queued is done."""
        self.stream_base.wait_stream(stream.stream_base)

    def record_event(self, event: Event | None = None) -> Event:
        """Mark the work queued so far."""
        event = event or Event()
        event.record(self)
        return event

    def query(self) -> bool:
        """Whether all its work is done."""
        return self.stream_base.query()

    def synchronize(self) -> None:
        """Wait until all its work is done."""
        self.stream_base.synchronize()

    @property
    def cuda_stream(self) -> int:
        """The address of the CUDA stream."""
        with stream_guard(self):
            return torch.cuda.current_stream().cuda_stream

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, int]:
        return self.place, self.stream_base.stream_id

    def __repr__(self) -> str:
        return f"<paddle.device.Stream device={self.place} id={self.stream_base.stream_id}>"


def current_stream(device: Any = None) -> Stream:
    """The stream that a GPU's operators go to."""
    return Stream(stream_base=torch.accelerator.current_stream(_queueing(device)))


def set_stream(stream: Stream) -> Stream:
    """Send its GPU's operators to this stream, and return the one that they went to."""
    before = current_stream(stream.place)
    with torch.accelerator.device_index(stream.place.get_device_id()):
        torch.accelerator.set_stream(stream.stream_base)
    return before


def get_stream_from_external(data_ptr: int, device: PlaceLike = None) -> Stream:
    """The CUDA stream at an address. Its owner must keep it alive."""
    return Stream(stream_base=torch.cuda.ExternalStream(data_ptr, _queueing(device)))


def is_current_stream_capturing() -> bool:
    """Whether a CUDA graph is being captured."""
    return torch.cuda.is_available() and torch.cuda.is_current_stream_capturing()


class stream_guard:
    """Makes a stream and its GPU current within a block. None changes nothing."""

    def __init__(self, stream: Stream | None = None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        if self.stream is not None:
            self._device = device_guard(self.stream.place)
            self._device.__enter__()
            self._outer = set_stream(self.stream)

    def __exit__(self, *error: object) -> None:
        if self.stream is not None:
            set_stream(self._outer)
            self._device.__exit__()


StreamContext = stream_guard


def stream(stream: Stream | None) -> stream_guard:
    """`stream_guard`, as torch spells it."""
    return stream_guard(stream)


export(globals())
