"""DataLoader. The orders and random numbers written here are those of Paddle 3.3.1."""

import multiprocessing
import os
import random
import sys

import numpy as np
import pytest
import strictly

import paddleshim as paddle
from paddleshim.io import DataLoader, Dataset, IterableDataset, get_worker_info

forks = pytest.mark.skipif(sys.platform != "linux", reason="workers are for Linux only")
both = pytest.mark.parametrize("workers", [0, pytest.param(2, marks=forks)])


class Computed(Dataset):
    def __init__(self, sample, length=5):
        self.sample, self.length = sample, length

    def __getitem__(self, index):
        return self.sample(index)

    def __len__(self):
        return self.length


class Uneven(IterableDataset):
    def __iter__(self):
        worker = get_worker_info().id if get_worker_info() else 0
        return iter(range(10 * worker, 12 * worker + 3))


def listed(loader):
    return [batch.tolist() for batch in loader]


@both
@pytest.mark.parametrize("shared", [True, False])
def test_collation(workers, shared):
    def sample(i):
        tensor = paddle.to_tensor([i], dtype="bfloat16", stop_gradient=False)
        return 1.5, i, np.float32(i), "text", {"array": np.ones(3, "uint8"), "tensor": tensor}

    loader = DataLoader(
        Computed(sample), batch_size=2, num_workers=workers, use_shared_memory=shared
    )
    batch = next(loader())
    *numbers, text, nest = batch
    assert type(batch) is list and text == ["text", "text"]
    assert [t.dtype for t in numbers] == [paddle.float64, paddle.int64, paddle.float32]
    assert (nest["array"].shape, nest["array"].dtype) == ([2, 3], paddle.uint8)
    assert (nest["tensor"].tolist(), nest["tensor"].dtype) == ([[0], [1]], paddle.bfloat16)
    assert nest["tensor"].stop_gradient
    assert len(loader) == 3


@pytest.mark.parametrize(
    ("workers", "order"),
    [(0, [[2, 1], [4, 0], [3]]), pytest.param(2, [[3, 2], [1, 0], [4]], marks=forks)],
)
def test_shuffling_follows_numpys_seed_and_leaves_paddles_alone(workers, order):
    np.random.seed(1)
    state = paddle.get_rng_state()
    assert listed(DataLoader(range(5), batch_size=2, shuffle=True, num_workers=workers)) == order
    assert paddle.get_rng_state() == state


@forks
def test_workers_are_seeded_apart():
    np.random.seed(1)
    dataset = Computed(lambda _: np.array([np.random.randint(1000), random.randrange(1000)]), 4)
    batches = listed(DataLoader(dataset, batch_size=2, num_workers=2))
    assert batches == [[[161, 460], [761, 529]], [[636, 599], [506, 431]]]


@forks
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_workers_do_not_depend_on_the_programs_start_method(method):
    """Python 3.14 no longer forks by default, and this dataset cannot be pickled."""
    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method(method, force=True)
    try:
        dataset = Computed(lambda i: np.full(2**17, i, "float32"), 2)
        assert [float(batch.mean()) for batch in DataLoader(dataset, num_workers=1)] == [0, 1]
    finally:
        multiprocessing.set_start_method(before, force=True)


@forks
def test_persistent_workers_are_started_once():
    started = []
    dataset = Computed(lambda _: np.array([os.getpid(), *started]), 2)
    loader = DataLoader(
        dataset, num_workers=2, persistent_workers=True, worker_init_fn=started.append
    )
    first = listed(loader)
    assert [batch[0][1] for batch in first] == [0, 1]
    assert listed(loader) == first


def test_a_stream():
    assert listed(list(DataLoader(Uneven(), batch_size=2))) == [[0, 1], [2]]
    assert listed(DataLoader(Uneven(), batch_size=2, drop_last=True)) == [[0, 1]]
    with pytest.raises(ValueError, match="no length"):
        len(DataLoader(Uneven()))


@forks
def test_workers_take_turns_at_a_stream():
    batches = listed(DataLoader(Uneven(), batch_size=2, num_workers=2))
    assert batches == [[0, 1], [10, 11], [2], [12, 13], [14]]


@both
def test_an_error_in_the_dataset_reaches_the_loop(workers):
    with pytest.raises(ZeroDivisionError):
        list(DataLoader(Computed(lambda i: 1 / (i - 3)), num_workers=workers))


def exhausted(*_):
    return next(iter([]))


@both
@pytest.mark.parametrize(
    ("dataset", "options"),
    [
        (Computed(lambda i: i if i < 3 else exhausted()), {}),
        (range(5), {"collate_fn": exhausted}),
        (Uneven(), {"collate_fn": exhausted}),
        (type("Stream", (IterableDataset,), {"__iter__": exhausted})(), {"batch_size": None}),
    ],
    ids=["__getitem__", "collate_fn", "collate_fn of a stream", "__iter__"],
)
def test_a_stray_stop_iteration_does_not_end_the_epoch(workers, dataset, options):
    with pytest.raises(RuntimeError, match="raised StopIteration"):
        list(DataLoader(dataset, num_workers=workers, **options))


@forks
def test_nor_does_one_from_worker_init_fn():
    with pytest.raises(RuntimeError, match="worker_init_fn raised StopIteration"):
        list(DataLoader(range(5), num_workers=1, worker_init_fn=exhausted))


@forks
def test_passes_over_a_persistent_loader_do_not_disturb_each_other():
    dataset = Computed(lambda i: np.array([i, os.getpid()]), 3)
    loader = DataLoader(dataset, batch_size=None, num_workers=1, persistent_workers=True)
    first = listed(loader)
    nested = [(outer.tolist(), [i for i, _ in listed(loader)]) for outer in loader]
    assert nested == [(batch, [0, 1, 2]) for batch in first]
    assert [(int(a[0]), int(b[0])) for a, b in zip(loader, loader, strict=True)] == [
        (i, i) for i in range(3)
    ]
    next(iter(loader))  # a pass that is given up frees the workers
    assert listed(loader) == first


@forks
@pytest.mark.parametrize("size", [1, 2**17], ids=["small", "large"])
def test_kept_batches_hold_no_file_descriptors(size):
    dataset = Computed(lambda i: np.full(size, i, "float32"), 40)
    before = len(os.listdir("/proc/self/fd"))
    kept = list(DataLoader(dataset, num_workers=1))
    assert len(os.listdir("/proc/self/fd")) < before + 10
    kept[0].add_(paddle.ones([1]))
    assert [float(batch.mean()) for batch in kept] == [1, *range(1, 40)]


@forks
def test_large_fields_of_any_layout_and_number_arrive_whole():
    def sample(_):
        x = paddle.arange(2**18).reshape([2**9, -1])
        return [x.T, x.astype("bfloat16"), x[:0], x[3, 3], x[:, 0], *(x + n for n in range(20))]

    (batch,) = DataLoader(Computed(sample, 1), batch_size=None, num_workers=1)
    for got, wanted in zip(batch, sample(0), strict=True):
        strictly.assert_allclose(got.numpy(), wanted.numpy(), rtol=0)


def test_batches_share_no_memory_with_the_dataset():
    rows = np.zeros((2, 3), "float32")
    for options in ({"batch_size": None}, {"collate_fn": lambda samples: samples[0]}, {}):
        for batch in DataLoader(rows, **options):
            batch += 1
            batch[...] = 7
    assert not rows.any()


@pytest.mark.parametrize(
    ("dataset", "options", "error"),
    [
        (Uneven(), {"shuffle": True}, ValueError),
        (range(3), {"batch_size": 0}, AssertionError),
        (range(3), {"num_workers": -1}, AssertionError),
        (range(3), {"batch_sampler": [[0]], "batch_size": 2}, AssertionError),
        ([(1, 2), (1,)], {"batch_size": 2}, RuntimeError),
        ([None], {}, TypeError),
    ],
)
def test_bad_input(dataset, options, error):
    with pytest.raises(error):
        list(DataLoader(dataset, **options))


@both
def test_static_feeds(static, workers):
    x = paddle.static.data("x", [-1, 1], "float32")
    total = x.sum()
    dataset = Computed(lambda i: paddle.full([1], i, "float32"))
    loader = DataLoader(dataset, [x], return_list=False, batch_size=2, num_workers=workers)
    executor = paddle.static.Executor()
    assert [executor.run(feed=feed, fetch_list=[total])[0] for feed in loader] == [1, 5, 4]
    as_list = DataLoader([(1, 2)], [x], num_workers=workers)
    assert [[np.array(field).tolist() for field in batch] for batch in as_list] == [[[1], [2]]]


def samples():
    return (([i, i], i) for i in range(5))


def generator_loader(**options):
    x, y = paddle.static.data("x", [-1, 2], "float32"), paddle.static.data("y", [-1, 1], "int64")
    loader = DataLoader.from_generator([x, y], capacity=2, **options)
    return loader, (x * y.astype("float32")).sum()


def test_samples_take_their_variables_dtype_and_rank(static):
    loader, total = generator_loader()
    loader.set_sample_generator(samples, 2, drop_last=False, places=paddle.CPUPlace())
    assert [static(total, **feed) for (feed,) in loader()] == [2, 26, 32]


def test_each_place_gets_a_batch(static):
    loader, _ = generator_loader(drop_last=False)
    loader.set_sample_list_generator(paddle.batch(samples, 2), [paddle.CPUPlace()] * 2)
    assert [len(feeds) for feeds in loader] == [2, 1]


def test_a_started_loader_feeds_the_program_until_it_ends(static):
    loader, total = generator_loader(iterable=False)
    loader.set_sample_generator(samples, 2)
    for _ in range(2):
        loader.start()
        assert [static(total), static(total)] == [2, 26]
        with pytest.raises(paddle.framework.core.EOFException):
            static(total)
        loader.reset()


def test_a_generator_in_eager_mode():
    loader = DataLoader.from_generator(capacity=2)
    with pytest.raises(AssertionError, match="no data"):
        iter(loader)
    loader.set_batch_generator(lambda: [(np.ones(2, "float32"), np.arange(2))])
    assert [listed(batch) for batch in loader] == [[[1, 1], [0, 1]]]


def test_pinning_can_be_switched_off():
    from paddleshim.base.reader import use_pinned_memory

    use_pinned_memory(False)
    try:
        assert use_pinned_memory() is False
    finally:
        use_pinned_memory(True)
