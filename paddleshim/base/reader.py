"""`paddle.base.reader`: the loaders of data."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

from paddleshim._core.errors import EOFException
from paddleshim.io import DataLoader
from paddleshim.io.delivery import use_pinned_memory
from paddleshim.io.generator_loader import GeneratorLoader

__all__ = ["DataLoader", "PyReader", "use_pinned_memory"]


def keep_data_loader_order(*args: bool) -> bool | None:
    """A hint: batches always come in order. With no argument it says so."""
    return None if args else True


class FeedQueue:
    """Batches that one thread pushes, and that the runs of a program take."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._closed = capacity, False
        self._batches: deque[Sequence[Any]] = deque()
        self._changed = threading.Condition()

    def push(self, batch: Sequence[Any]) -> bool:
        """Add a tensor for each field, once there is room. It is false if the queue is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self.size() < self._capacity)
            if not self._closed:
                self._batches.append(batch)
                self._changed.notify_all()
            return not self._closed

    def close(self) -> None:
        """End the epoch after the batches that it holds."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def size(self) -> int:
        """The number of batches that it holds."""
        return len(self._batches)

    def _pop(self) -> Sequence[Any]:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._batches)
            if not self._batches:
                raise EOFException("There is no next data.")
            self._changed.notify_all()
            return self._batches.popleft()


class PyReader(GeneratorLoader):
    """`DataLoader.from_generator` by its first name. The buffering is a hint."""

    def __init__(
        self,
        feed_list: Sequence[Any] | None = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
    ) -> None:
        super().__init__(feed_list, iterable, return_list, drop_last=True)
        self._capacity = capacity or 1
        self._queue: FeedQueue | None = None

    @property
    def queue(self) -> FeedQueue:
        """Where a program that has set no generator pushes its batches."""
        self._queue = self._queue or FeedQueue(self._capacity)
        return self._queue

    #: Scripts keep the thread that pushes here.
    thread: threading.Thread | None = None

    def next_feed(self) -> dict[str, Any]:
        if self._queue is None or self._reader is not None:
            return super().next_feed()
        fields = zip(self._feed_list, self._queue._pop(), strict=True)
        return {variable.name: field for variable, field in fields}

    def start(self) -> None:
        if self._queue is None or self._reader is not None:
            super().start()

    def reset(self) -> None:
        super().reset()
        if self._queue is not None:
            self._queue.close()
            self._queue._batches.clear()
            self._queue._closed = False

    @property
    def _loader(self) -> GeneratorLoader:
        return self

    decorate_sample_generator = GeneratorLoader.set_sample_generator
    decorate_sample_list_generator = GeneratorLoader.set_sample_list_generator
    decorate_paddle_reader = GeneratorLoader.set_sample_list_generator
    decorate_batch_generator = GeneratorLoader.set_batch_generator
    decorate_tensor_provider = GeneratorLoader.set_batch_generator
