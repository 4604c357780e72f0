"""Samplers: the order in which a loader reads a dataset.

As in Paddle, most draw from numpy's global generator, so `np.random.seed` gives Paddle's order.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import torch

from paddleshim._core.namespace import export
from paddleshim._job.environment import ParallelEnv
from paddleshim.io.dataset import IterableDataset
from paddleshim.reader import _chunks

_T = TypeVar("_T")


def _check_count(name: str, value: Any, error: type[Exception], least: int = 1) -> int:
    if not isinstance(value, (int, np.integer)) or value < least:
        raise error(f"{name} must be an integer of at least {least}, but received {value!r}")
    return int(value)


def _check_bool(name: str, value: Any, error: type[Exception]) -> bool:
    if not isinstance(value, bool):
        raise error(f"{name} must be a bool, but received {value!r}")
    return value


class Sampler(Generic[_T]):
    """An order of indices. Subclasses define `__iter__`, and usually `__len__`."""

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[_T]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


class SequenceSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Any) -> None:
        super().__init__(data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """Indices at random, or from `generator`, which is an iterator of indices."""

    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterator[int] | None = None,
    ) -> None:
        super().__init__(data_source)
        self.replacement = _check_bool("replacement", replacement, TypeError)
        self._num_samples = num_samples
        self.generator = generator
        _check_count("num_samples", self.num_samples, ValueError)
        if not replacement and self.num_samples > len(data_source):
            raise ValueError(f"cannot draw {num_samples} of {len(data_source)} without replacement")

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            yield from itertools.islice(self.generator, self.num_samples)
        else:
            size = len(self.data_source)
            yield from np.random.choice(size, self.num_samples, self.replacement).tolist()

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices for each row of `weights`, with chances in proportion to it."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        self.weights = weights
        self.num_samples = _check_count("num_samples", num_samples, ValueError)
        self.replacement = _check_bool("replacement", replacement, ValueError)

    def __iter__(self) -> Iterator[int]:
        rows = np.atleast_2d(np.asarray(self.weights, np.float64))
        if rows.ndim != 2 or not np.isfinite(rows).all() or (rows < 0).any():
            raise AssertionError("weights must be finite and not negative, in 1 or 2 dimensions")
        needed = 1 if self.replacement else self.num_samples
        if (np.count_nonzero(rows, axis=1) < needed).any():
            raise AssertionError(f"each row of weights needs at least {needed} above zero")
        draws = [
            np.random.choice(len(row), self.num_samples, self.replacement, row / row.sum())
            for row in rows
        ]
        return iter(np.concatenate(draws).tolist())

    def __len__(self) -> int:
        return self.num_samples * len(np.atleast_2d(np.asarray(self.weights)))


class SubsetRandomSampler(Sampler[int]):
    """These indices, shuffled by the generator that `paddle.seed` sets."""

    def __init__(self, indices: Sequence[int]) -> None:
        if len(indices) == 0:
            raise ValueError("indices is empty")
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[at] for at in torch.randperm(len(self), device="cpu").tolist())

    def __len__(self) -> int:
        return len(self.indices)


class BatchSampler(Sampler[list[int]]):
    """Lists of indices, of a dataset or from a sampler."""

    def __init__(
        self,
        dataset: Any = None,
        sampler: Iterable[int] | None = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        self._configure(batch_size, shuffle, drop_last)
        if dataset is None:
            if not isinstance(sampler, Iterable) or shuffle:
                raise AssertionError("without a dataset, give a sampler and leave shuffle off")
        elif sampler is not None or isinstance(dataset, IterableDataset):
            raise AssertionError("give either a sampler, or a dataset that can be indexed")
        else:
            sampler = (RandomSampler if shuffle else SequenceSampler)(dataset)
        self.sampler: Any = sampler

    #: Subclasses in packages multiply the batch size by it, as Paddle's own do.
    _acc_steps = 1

    def _configure(self, batch_size: int, shuffle: bool, drop_last: bool) -> None:
        self.batch_size = _check_count("batch_size", batch_size, AssertionError)
        self.shuffle = _check_bool("shuffle", shuffle, AssertionError)
        self.drop_last = _check_bool("drop_last", drop_last, AssertionError)

    def _count_batches(self, samples: int) -> int:
        return samples // self.batch_size if self.drop_last else -(-samples // self.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        return _chunks(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return self._count_batches(len(self.sampler))


class DistributedBatchSampler(BatchSampler):
    """This process's share of the batches. A few samples repeat, so that all shares are equal."""

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        self._configure(batch_size, shuffle, drop_last)
        num_replicas = ParallelEnv().world_size if num_replicas is None else num_replicas
        rank = ParallelEnv().rank if rank is None else rank
        self.nranks = _check_count("num_replicas", num_replicas, AssertionError)
        self.local_rank = _check_count("rank", rank, AssertionError, least=0)
        self.dataset = dataset
        self.epoch = 0
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        if self.nranks > 1 and self.local_rank >= self.nranks:
            raise AssertionError(f"there is no rank {self.local_rank} among {self.nranks}")
        step = self.batch_size * self.nranks
        for start in range(0, self.total_size, step):
            shares = order[start : start + step].reshape(self.nranks, -1)
            if shares.size == step or not self.drop_last:
                yield shares[self.local_rank % self.nranks].tolist()

    def __len__(self) -> int:
        return self._count_batches(self.num_samples)

    def set_epoch(self, epoch: int) -> None:
        """Choose the seed of the next shuffle."""
        self.epoch = epoch


export(globals())
