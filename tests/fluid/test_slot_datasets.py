"""Datasets of slot files, and the runs that read them."""

import gzip
import sys

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import fluid
from paddleshim.distributed import fleet

LINES = "2 0.5 1 3 7 0 18446744073709551615\n2 -1 2 1 0\n\n2 4 4 2 5 6\n"


@pytest.fixture
def dataset(static, tmp_path, paddle_version):
    paddle_version("1.8")

    def make(kind="QueueDataset", text=LINES, name="part"):
        with (gzip.open if name.endswith(".gz") else open)(tmp_path / name, "wt") as file:
            file.write(text)
        made = fluid.DatasetFactory().create_dataset(kind)
        made.set_use_var([fluid.data("x", [None, 2]), fluid.data("ids", [None, 1], "int64", 1)])
        made.set_batch_size(2)
        made.set_filelist([tmp_path / name])
        return made

    return make


def ids_of(dataset):
    loader = fluid.io.DataLoader.from_dataset(dataset, fluid.CPUPlace(), drop_last=False)
    return [(np.array(f["ids"]).ravel().tolist(), f["ids"].lod()) for (f,) in loader]


@pytest.mark.parametrize("name", ["part", "part.gz"])
def test_batches(dataset, name):
    assert ids_of(dataset(name=name)) == [([7, 0, -1, 0], [[0, 3, 4]]), ([5, 6], [[0, 2]])]


def test_lines_may_end_in_a_carriage_return(dataset):
    assert [ids for ids, _ in ids_of(dataset(text=LINES.replace("\n", "\r")))] == [
        [7, 0, -1, 0],
        [5, 6],
    ]


def test_in_memory(dataset):
    held = dataset("InMemoryDataset")
    held.load_into_memory()
    assert ids_of(held)[0] == ([7, -1, 0], [[0, 2, 3]])
    held.global_shuffle()
    assert sorted(id for ids, _ in ids_of(held) for id in ids) == [-1, 0, 5, 6, 7]
    assert held.get_memory_data_size() == 3
    held.release_memory()
    assert ids_of(held) == []


def test_training(dataset, static, capsys):
    source, total = dataset(), fluid.layers.create_global_var([1], 0.0, "float32", True)
    fluid.layers.assign(total + fluid.layers.reduce_sum(source.use_var[0]), total)
    executor = fluid.Executor()
    executor.run(fluid.default_startup_program())
    executor.train_from_dataset(
        None, source, fetch_list=[total], fetch_info=["sum"], print_period=2
    )
    assert capsys.readouterr().out == "batch: [2], sum: [10.5]\n"


def test_a_pipe_command(dataset):
    source = dataset(text="1\n")
    source.set_pipe_command(f'"{sys.executable}" -c "print(2, 0, 0, 1, 8 + int(input()))"')
    assert ids_of(source) == [([9], [[0, 1]])]
    source.set_pipe_command("exit 3")
    with pytest.raises(RuntimeError, match="status 3"):
        ids_of(source)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 1 1 1 1\n2 1 1 2 1", "line 2 of .*part.*the slot ids"),
        ("2 1 x 1 1", "line 1 of "),
        ("3 1 1 1 1 1", r"the slot x has the shape \[-1, 2\]"),
    ],
)
def test_bad_lines(dataset, text, message):
    with pytest.raises(ValueError, match=message):
        ids_of(dataset(text=text))


def test_what_needs_a_server_is_refused():
    with pytest.raises(NotImplementedError, match="parameter server"):
        paddle.distributed.InMemoryDataset().init(parse_ins_id=True)
    with pytest.raises(NotImplementedError, match="parameter server"):
        fluid.DistributeTranspiler().transpile(0)


def test_a_data_generator(capsys):
    class Pairs(fleet.MultiSlotDataGenerator):
        def generate_sample(self, line):
            return lambda: [[("a", [1, 2]), ("b", [0.5])], None, [("b", [1])]]

    with pytest.raises(ValueError, match=r"has the slots \['b'\]"):
        Pairs().run_from_memory()
    assert capsys.readouterr().out == "2 1 2 1 0.5\n"
