"""`DataLoader`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._core.place import as_place
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim.io import delivery
from paddleshim.io.dataset import IterableDataset, _UnsizedError
from paddleshim.io.delivery import use_pinned_memory  # noqa: F401 (Paddle has it here)
from paddleshim.io.generator_loader import GeneratorLoader
from paddleshim.io.sampler import BatchSampler
from paddleshim.io.workers import Source, Workers
from paddleshim.reader import batch


class _Epoch(Iterator[Any]):
    """One pass of a loader. It has the loader's length."""

    #: How long this process has waited for the batches of every loader, for the profiler.
    seconds_waited = 0.0

    def __init__(self, loader: DataLoader, batches: Iterator[Any]) -> None:
        self._loader, self._batches = loader, batches

    def __next__(self) -> Any:
        start = time.perf_counter()
        batch = next(self._batches)
        _Epoch.seconds_waited += time.perf_counter() - start
        return batch

    next = __next__

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self._loader)


_DataLoaderIterBase = _Epoch  # Paddle's name for it


class DataLoader:
    """Batches of a dataset as tensors, read here or in `num_workers` processes.

    In static mode with `return_list=False` it yields feeds for the variables of `feed_list`.
    `use_buffer_reader` and `reader_buffer_size` are hints.
    """

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Any] | None = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        is_stream = isinstance(dataset, IterableDataset)
        if is_stream and (shuffle or batch_sampler is not None):
            raise ValueError("an IterableDataset takes neither shuffle nor a batch_sampler")
        for holds, rule in [
            (return_list or feed_list or in_dynamic_mode(), "return_list=False needs a feed_list"),
            (num_workers >= 0, "num_workers cannot be negative"),
            (timeout >= 0, "timeout cannot be negative"),
            (prefetch_factor > 0, "prefetch_factor must be positive"),
            (batch_size is None or batch_size > 0, "batch_size must be positive or None"),
            (
                batch_sampler is None or (batch_size == 1 and not shuffle and not drop_last),
                "a batch_sampler takes the place of batch_size, shuffle and drop_last",
            ),
        ]:
            if not holds:
                raise AssertionError(rule)
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None and not is_stream:
            batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)
        elif shuffle:
            errors.warn("shuffle has no effect with batch_size=None, as in Paddle")
        if num_workers and sys.platform != "linux":
            errors.warn("DataLoader has workers on Linux only, as in Paddle; using num_workers=0")
            num_workers = 0
        self.dataset = dataset
        self.feed_list = feed_list
        self.places = [as_place(device) for device in delivery.as_devices(places)]
        self.return_list = return_list
        self.batch_sampler = batch_sampler
        self.batch_size = batch_size
        self.drop_last = drop_last
        self.collate_fn = collate_fn
        self.num_workers = num_workers
        self.use_buffer_reader = use_buffer_reader
        self.reader_buffer_size = reader_buffer_size
        self.prefetch_factor = prefetch_factor
        self.use_shared_memory = use_shared_memory
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self._persistent_workers = persistent_workers
        self._workers: Workers | None = None

    def _batches(self) -> Iterable[Any]:
        source = Source(
            self.dataset, self.batch_sampler, self.batch_size, self.drop_last, self.collate_fn
        )
        if not self.num_workers:
            return source
        if self._workers is not None and not self._workers.busy:
            return self._workers
        # A pass within a pass gets workers of its own, for as long as it lasts.
        keep = self._persistent_workers and self._workers is None
        workers = Workers(
            source,
            self.num_workers,
            self.worker_init_fn,
            self.use_shared_memory,
            timeout=self.timeout,
            prefetch_factor=self.prefetch_factor,
            persistent_workers=keep,
        )
        if keep:
            self._workers = workers
        return workers

    def __iter__(self) -> Iterator[Any]:
        devices = delivery.as_devices(self.places)
        if in_dynamic_mode():
            return _Epoch(self, delivery.as_tensors(self._batches(), devices[0]))
        feed_list = None if self.return_list else self.feed_list
        groups = delivery.per_place(self._batches(), devices, feed_list)
        bare = self.return_list and len(devices) == 1
        return _Epoch(self, (group[0] for group in groups) if bare else groups)

    def __call__(self) -> Iterator[Any]:
        return iter(self)

    def __len__(self) -> int:
        if isinstance(self.dataset, IterableDataset):
            raise _UnsizedError("a DataLoader of an IterableDataset has no length")
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    @staticmethod
    def from_generator(
        feed_list: Sequence[Any] | None = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
        use_multiprocess: bool = False,
        drop_last: bool = True,
    ) -> GeneratorLoader:
        """A loader whose data comes from a Python generator, which is set afterwards.

        `capacity`, `use_double_buffer` and `use_multiprocess` are hints.
        """
        return GeneratorLoader(feed_list, iterable, return_list, drop_last)

    @staticmethod
    def from_dataset(dataset: Any, places: Any, drop_last: bool = True) -> DatasetLoader:
        """A loader of the batches of a `QueueDataset` or an `InMemoryDataset`."""
        return DatasetLoader(dataset, len(delivery.as_devices(places)), drop_last)


class DatasetLoader:
    """Gives a list with a feed for each place, for as long as there is a batch for each."""

    def __init__(self, dataset: Any, count: int, drop_last: bool) -> None:
        self._turns = batch(lambda: dataset._feeds(drop_last), count, drop_last=True)

    def __iter__(self) -> Iterator[list[dict[str, Any]]]:
        return iter(self._turns())

    __call__ = __iter__


export(globals())
