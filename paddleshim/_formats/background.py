"""Writing files in the background, one at a time and in the order in which they were given."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait


class _Queue:
    def __init__(self) -> None:
        self.writer = ThreadPoolExecutor(1)  # Python waits for it before exiting
        #: The file of each write that is under way, or whose failure has not been raised yet.
        self.tasks: dict[Future[None], object] = {}


@functools.cache
def _queue(process: int) -> _Queue:
    """Each process has its own: a forked child has neither its parent's thread nor its tasks."""
    return _Queue()


def _identify(file: object) -> object:
    return os.path.realpath(file) if isinstance(file, (str, os.PathLike)) else file


def submit(file: object, write: Callable[[], None]) -> None:
    """Have `write` write a file, which is a path or is open."""
    queue = _queue(os.getpid())
    task = queue.writer.submit(write)
    queue.tasks[task] = _identify(file)
    task.add_done_callback(lambda _: task.exception() or queue.tasks.pop(task, None))


def wait_for(file: object) -> None:
    """Wait for the writes to one file, so that it is neither read early nor overwritten late."""
    if tasks := _queue(os.getpid()).tasks.copy():
        wanted = _identify(file)
        wait([task for task, written in tasks.items() if written == wanted])


def finish() -> None:
    """Wait for every write, and then raise the first failure."""
    tasks = _queue(os.getpid()).tasks
    wait(awaited := list(tasks.copy()))
    for task in awaited:
        tasks.pop(task, None)
    for task in awaited:
        task.result()
