"""Reading batches from a dataset, in this process or in torch's worker processes."""

from __future__ import annotations

import inspect
import random
import sys
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.utils.data

from paddleshim._core import convert
from paddleshim._core.mode import mode
from paddleshim._core.tensor import Tensor
from paddleshim.io.collate import default_collate_fn, map_fields
from paddleshim.io.dataset import IterableDataset
from paddleshim.io.transport import packed
from paddleshim.reader import _chunks


@dataclass(frozen=True)
class WorkerInfo:
    """Which worker a dataset is being read in."""

    id: int
    num_workers: int
    dataset: Any
    seed: int


_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a worker process, which one it is. Otherwise None."""
    return _info


def as_torch_fields(batch: Any, copy: bool = True) -> Any:
    """The batch with a torch tensor for each array and Tensor."""

    def field(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            if copy:
                return convert.from_data(item, None, torch.device("cpu"))
            return convert.view_numpy(item).contiguous()
        if isinstance(item, Tensor):
            return item._t.detach().clone() if copy else item._t.detach()
        return item

    return map_fields(field, batch)


@dataclass
class _NotTheEnd:
    """Within it a stray `StopIteration`, as from `next()` on an empty file, is an error.

    It would otherwise pass for the end of the epoch.
    """

    culprit: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, StopIteration):
            raise RuntimeError(f"{self.culprit} raised StopIteration") from error


@dataclass
class Source:
    """A dataset, and how its samples become batches."""

    dataset: Any
    #: The indices of each batch. Without it, or for a stream, see `batch_size`.
    batch_sampler: Iterable[Any] | None
    #: None, with no `batch_sampler`, means that each sample is a batch already.
    batch_size: int | None
    drop_last: bool
    collate_fn: Callable[[Any], Any] | None

    @property
    def is_stream(self) -> bool:
        return isinstance(self.dataset, IterableDataset)

    def _finish(self, samples: Any, batched: bool) -> Any:
        if batched and self.collate_fn is None:
            return as_torch_fields(default_collate_fn(samples), copy=False)
        return as_torch_fields(self.collate_fn(samples) if self.collate_fn else samples)

    def keys(self) -> Iterator[Any]:
        """What `__getitem__` takes, for each batch of an epoch."""
        yield from range(len(self.dataset)) if self.batch_sampler is None else self.batch_sampler

    def __getitem__(self, key: Any) -> Any:
        with _NotTheEnd("the dataset or collate_fn"):
            if self.batch_sampler is None:
                return self._finish(self.dataset[key], batched=False)
            return self._finish([self.dataset[index] for index in key], batched=True)

    def __iter__(self) -> Iterator[Any]:
        if not self.is_stream:
            return (self[key] for key in self.keys())
        if self.batch_size is None:
            with _NotTheEnd("the dataset's __iter__"):
                return (self._finish(sample, batched=False) for sample in self.dataset)
        chunks = _chunks(self.dataset, self.batch_size, self.drop_last)
        return (self._finish(samples, batched=True) for samples in chunks)


class _Stream(torch.utils.data.IterableDataset):
    """An iterable that calls `start` for each epoch."""

    def __init__(self, start: Callable[[], Iterator[Any]]) -> None:
        self._start = start

    def __iter__(self) -> Iterator[Any]:
        return self._start()


def _start_worker(index: int, info: WorkerInfo, hook: Callable[[int], object] | None) -> None:
    global _info
    _info = WorkerInfo(index, info.num_workers, info.dataset, info.seed)
    mode.recorder, mode.autocast, mode.device = None, None, torch.device("cpu")
    random.seed(info.seed + index)
    torch.default_generator.manual_seed(info.seed + index)
    entropy = [index, info.seed & 0xFFFFFFFF, info.seed >> 32, 0]
    np.random.seed(np.random.SeedSequence(entropy).generate_state(4))
    if hook is not None:
        with _NotTheEnd("worker_init_fn"):
            hook(index)


def _stopping_on_error(iterator: Iterator[Any]) -> Iterator[Any]:
    """Workers stop when their iterator is freed, so a traceback must not keep it alive."""
    try:
        yield from iterator
    except Exception as error:
        traceback.clear_frames(error.__traceback__)
        del iterator
        raise


class Workers:
    """The batches of `source`, in order, from forked processes that are seeded as Paddle's are."""

    def __init__(
        self,
        source: Source,
        num_workers: int,
        worker_init_fn: Callable[[int], object] | None,
        use_shared_memory: bool,
        **options: Any,
    ) -> None:
        info = WorkerInfo(0, num_workers, source.dataset, int(np.random.randint(0, sys.maxsize)))
        self._loader: Any = torch.utils.data.DataLoader(
            _Stream(source.__iter__) if source.is_stream else source,  # type: ignore[arg-type]
            batch_size=None,
            sampler=None if source.is_stream else _Stream(source.keys),
            num_workers=num_workers,
            collate_fn=lambda batch: packed(batch, use_shared_memory),
            worker_init_fn=lambda index: _start_worker(index, info, worker_init_fn),
            multiprocessing_context="fork",
            generator=torch.Generator(),  # or torch would draw a seed from the global one
            **options,
        )
        self._latest: Callable[[], Any] = lambda: None

    @property
    def busy(self) -> bool:
        """Whether a pass is unfinished, and can still be continued. Another would cut it short."""
        latest = self._latest()
        return latest is not None and inspect.getgeneratorstate(latest) != inspect.GEN_CLOSED

    def __iter__(self) -> Iterator[Any]:
        batches = _stopping_on_error(iter(self._loader))
        self._latest = weakref.ref(batches)
        return batches
