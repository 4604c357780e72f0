"""Datasets and samplers. The orders written here are those of Paddle 3.3.1."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import io


def test_combining_datasets():
    rows = io.TensorDataset([paddle.arange(3), paddle.arange(3) * 2])
    assert [int(t) for t in io.ComposeDataset([rows, io.Subset([7, 8, 9], [2, 1, 0])])[2]] == [
        2,
        4,
        7,
    ]
    joined = io.ConcatDataset([[1, 2], [], [3]])
    assert (list(joined), joined[-1]) == ([1, 2, 3], 3)
    with pytest.raises(ValueError):
        joined[-4]
    with pytest.raises(AssertionError, match="rows"):
        io.TensorDataset([paddle.arange(3), paddle.arange(2)])


def test_chaining_streams():
    class Pair(io.IterableDataset):
        def __iter__(self):
            return iter("ab")

    assert list(io.ChainDataset([Pair(), Pair()])) == list("abab")
    with pytest.raises(AssertionError):
        io.ChainDataset([[1]])


@pytest.mark.parametrize(("lengths", "sizes"), [([3, 7], [3, 7]), ([0.35, 0.35, 0.3], [4, 3, 3])])
def test_random_split(lengths, sizes):
    parts = io.random_split(range(10), lengths)
    assert list(map(len, parts)) == sizes
    assert sorted(sample for part in parts for sample in part) == list(range(10))
    with pytest.raises(ValueError, match="add up"):
        io.random_split(range(10), [3, 3])


def test_random_samplers():
    assert list(io.RandomSampler(range(9), num_samples=2, generator=iter([5, 3, 1]))) == [5, 3]
    assert sorted(io.SubsetRandomSampler([4, 2, 9])) == [2, 4, 9]
    assert set(io.WeightedRandomSampler([0, 1, 3], 2, replacement=False)) == {1, 2}
    assert list(io.WeightedRandomSampler(np.eye(2), 2)) == [0, 0, 1, 1]
    with pytest.raises(AssertionError, match="finite"):
        list(io.WeightedRandomSampler([np.nan, 1], 1))
    with pytest.raises(ValueError, match="replacement"):
        io.RandomSampler(range(2), num_samples=3)


def test_ranks_share_the_batches():
    samplers = [io.DistributedBatchSampler(range(11), 2, 3, rank, True) for rank in range(3)]
    first = [[[6, 0], [1, 7]], [[4, 10], [9, 3]], [[2, 8], [0, 5]]]
    assert list(map(list, samplers)) == first
    assert list(samplers[0]) != first[0]
    samplers[0].set_epoch(0)
    assert list(samplers[0]) == first[0]


@pytest.mark.parametrize(("drop_last", "batches"), [(False, [[2, 3], [0]]), (True, [[2, 3]])])
def test_the_last_batch_is_padded_and_shared(drop_last, batches, monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    monkeypatch.setenv("PADDLE_TRAINER_ID", "1")
    sampler = io.DistributedBatchSampler(range(5), 2, drop_last=drop_last)
    assert (list(sampler), len(sampler)) == (batches, len(batches))


def test_deep_paths():
    from paddleshim.io.dataloader.collate import default_collate_fn

    assert default_collate_fn([{"a": 1}, {"a": 2}])["a"].tolist() == [1, 2]
