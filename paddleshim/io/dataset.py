"""Datasets, and ways to combine and split them."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import torch

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._ir.recorder import in_dynamic_mode

_T = TypeVar("_T")


class _UnsizedError(RuntimeError, ValueError, TypeError):
    """A stream has no length. Paddle raises one of the first two; `list()` expects TypeError."""


class Dataset(Generic[_T]):
    """Samples by index. Subclasses define `__getitem__` and `__len__`."""

    def __getitem__(self, idx: Any) -> _T:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} does not define __len__")


class IterableDataset(Dataset[_T]):
    """A stream of samples. Subclasses define `__iter__`."""

    def __iter__(self) -> Iterator[_T]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")

    def __getitem__(self, idx: Any) -> _T:
        raise RuntimeError(f"{type(self).__name__} is an IterableDataset, and cannot be indexed")

    def __len__(self) -> int:
        raise _UnsizedError(f"{type(self).__name__} is an IterableDataset, and has no length")


def _members(datasets: Iterable[Any], streams: bool) -> list[Any]:
    members = list(datasets)
    if not members or any(isinstance(member, IterableDataset) != streams for member in members):
        kind = "IterableDatasets" if streams else "datasets, none of them an IterableDataset"
        raise AssertionError(f"datasets must hold one or more {kind}")
    return members


class TensorDataset(Dataset[Any]):
    """Each sample is one row of every tensor."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        if not in_dynamic_mode():
            raise RuntimeError("TensorDataset is for eager mode only")
        lengths = [tensor.shape[0] for tensor in tensors]
        if len(set(lengths)) > 1:
            raise AssertionError(f"the tensors must have equally many rows, but have {lengths}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Any, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return self.tensors[0].shape[0]


class ComposeDataset(Dataset[Any]):
    """Each sample joins the fields of one sample of every dataset."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = _members(datasets, streams=False)
        if not all(isinstance(dataset, Dataset) for dataset in self.datasets):
            raise AssertionError("each of datasets must be a paddle.io.Dataset")
        if len(set(map(len, self.datasets))) > 1:
            raise AssertionError("the datasets must have the same length")

    def __getitem__(self, idx: Any) -> tuple[Any, ...]:
        samples = (dataset[idx] for dataset in self.datasets)
        return tuple(
            itertools.chain(*(s if isinstance(s, (list, tuple)) else [s] for s in samples))
        )

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset[Any]):
    """One stream after another."""

    def __init__(self, datasets: Iterable[IterableDataset[Any]]) -> None:
        self.datasets = _members(datasets, streams=True)

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.datasets)


class ConcatDataset(Dataset[_T]):
    """One dataset after another."""

    def __init__(self, datasets: Iterable[Dataset[_T]]) -> None:
        self.datasets = _members(datasets, streams=False)
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> _T:
        if not -len(self) <= idx < len(self):
            raise errors.OutOfRangeError(f"there is no sample {idx} among {len(self)}")
        idx %= len(self)
        which = bisect.bisect_right(self.cumulative_sizes, idx)
        return self.datasets[which][idx - (self.cumulative_sizes[which - 1] if which else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset[_T]):
    """The samples of `dataset` at these indices."""

    def __init__(self, dataset: Dataset[_T], indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, idx: int) -> _T:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: Dataset[_T], lengths: Sequence[Any], generator: Any = None
) -> list[Subset[_T]]:
    """Split a dataset at random into parts of these sizes, or of these fractions."""
    total = len(dataset)
    if min(lengths, default=0) < 0:
        raise ValueError(f"lengths cannot be negative, but received {list(lengths)}")
    if math.isclose(sum(lengths), 1):
        lengths = [math.floor(total * fraction) for fraction in lengths]
        spare = total - sum(lengths)
        lengths = [length + (index < spare) for index, length in enumerate(lengths)]
        if 0 in lengths:
            errors.warn(f"Length of split at index {lengths.index(0)} is 0.")
    if sum(lengths) != total:
        raise ValueError(f"lengths add up to {sum(lengths)}, but the dataset has {total} samples")
    source = None if generator is None else generator._generator
    order = iter(torch.randperm(total, generator=source, device="cpu").tolist())
    return [Subset(dataset, list(itertools.islice(order, length))) for length in lengths]


export(globals())
