"""`paddle.reader`: decorators of readers. A reader is a function that returns an iterable."""

from __future__ import annotations

import itertools
import multiprocessing
import pickle
import queue
import random
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from typing import Any

from paddleshim._core.namespace import export

Reader = Callable[[], Iterable[Any]]

_END = object()


class ComposeNotAligned(ValueError):
    """The readers given to `compose` have different lengths."""


def _chunks(items: Iterable[Any], size: int, drop_last: bool = False) -> Iterator[list[Any]]:
    """Lists of `size` items, and then a shorter one unless it is dropped."""
    iterator = iter(items)
    while chunk := list(itertools.islice(iterator, size)):
        if len(chunk) == size or not drop_last:
            yield chunk


def batch(reader: Reader, batch_size: int, drop_last: bool = False) -> Reader:
    """A reader of lists of `batch_size` samples."""
    if int(batch_size) <= 0:
        raise ValueError(f"batch_size must be positive, but received {batch_size}")
    return lambda: _chunks(reader(), int(batch_size), drop_last)


def cache(reader: Reader) -> Reader:
    """Read everything now, and serve it from memory."""
    samples = tuple(reader())
    return lambda: iter(samples)


def map_readers(func: Callable[..., Any], *readers: Reader) -> Reader:
    """A reader of `func` applied to one sample of each reader."""
    return lambda: map(func, *(reader() for reader in readers))


def shuffle(reader: Reader, buf_size: int) -> Reader:
    """Shuffle each run of `buf_size` samples, with Python's `random`."""

    def read() -> Iterator[Any]:
        for chunk in _chunks(reader(), max(int(buf_size), 1)):
            random.shuffle(chunk)
            yield from chunk

    return read


def chain(*readers: Reader) -> Reader:
    """One reader after another."""
    return lambda: itertools.chain(*(reader() for reader in readers))


def compose(*readers: Reader, check_alignment: bool = True) -> Reader:
    """A reader of tuples that join one sample of each reader."""

    def read() -> Iterator[tuple[Any, ...]]:
        for row in itertools.zip_longest(*(reader() for reader in readers), fillvalue=_END):
            if any(sample is _END for sample in row):
                if check_alignment:
                    raise ComposeNotAligned("the readers have different lengths")
                return
            yield tuple(itertools.chain(*(s if isinstance(s, tuple) else [s] for s in row)))

    return read


def firstn(reader: Reader, n: int) -> Reader:
    """The first `n` samples."""
    return lambda: itertools.islice(reader(), n)


def _in_threads(
    function: Callable[[Any], Any], items: Iterable[Any], threads: int, ahead: int
) -> Iterator[Any]:
    """`map(function, items)`, worked out up to `ahead` results early."""
    pool = futures.ThreadPoolExecutor(threads)
    pending: deque[futures.Future[Any]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def buffered(reader: Reader, size: int) -> Reader:
    """Read up to `size` samples ahead, in a thread."""

    def read() -> Iterator[Any]:
        samples = itertools.repeat(iter(reader()))
        results = _in_threads(lambda source: next(source, _END), samples, 1, size)
        return itertools.takewhile(lambda sample: sample is not _END, results)

    return read


def xmap_readers(
    mapper: Callable[[Any], Any],
    reader: Reader,
    process_num: int,
    buffer_size: int,
    order: bool = False,
) -> Reader:
    """Apply `mapper` in `process_num` threads. The order is kept, whether or not `order` asks."""
    return lambda: _in_threads(mapper, reader(), process_num, max(buffer_size, process_num))


def _send_samples(reader: Reader, samples: Any) -> None:
    """Put `(sample,)` for each sample, and at the end None or the text of an error."""
    try:
        for sample in reader():
            samples.put(pickle.dumps((sample,)))
        samples.put(pickle.dumps(None))
    except Exception:
        samples.put(pickle.dumps(traceback.format_exc()))


def multiprocess_reader(
    readers: Sequence[Reader], use_pipe: bool = True, queue_size: int = 1000
) -> Reader:
    """The samples of all the readers as they come, each read in a forked process.

    `use_pipe` is a hint.
    """

    def read() -> Iterator[Any]:
        context = multiprocessing.get_context("fork")
        samples, running = context.Queue(queue_size), len(readers)
        workers = [context.Process(target=_send_samples, args=(r, samples)) for r in readers]
        for worker in workers:
            worker.daemon = True
            worker.start()
        try:
            while running:
                try:
                    item = pickle.loads(samples.get(timeout=1))
                except queue.Empty:
                    item = "its process died" if any(w.exitcode for w in workers) else ()
                if isinstance(item, str):
                    raise ValueError(f"one of the readers failed: {item}")
                running -= item is None
                yield from item or ()
        finally:
            for worker in workers:
                worker.terminate()
                worker.join()

    return read


export(globals())
