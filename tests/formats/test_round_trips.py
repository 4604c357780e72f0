"""Seeded random contents come back from each format as they went in."""

import codecs
import collections
import io
import pickle
import tracemalloc
import uuid

import numpy as np
import pytest
import strictly
import torch
from formats.pickles import Call
from jit.flows import FLOWS
from ops import table

import paddleshim as paddle
from paddleshim._core.spec import Spec
from paddleshim._formats import program_desc
from paddleshim._formats.program_desc import BlockDesc, OpDesc, VarDesc
from paddleshim._formats.tensors import encode_tensors, read_tensors
from paddleshim._unsupported import UnsupportedError

DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64".split()  # noqa: SIM905
PLAIN = [None, True, -(2**70), 1.5, 2j, "文本", b"\xff", {1}, range(3), np.float16(2), np.str_("")]
ARRAYS = [
    np.array(["a", "汉字"]),
    np.array([{}, None]),
    np.array(["2020-02-03"], "M8[D]"),
    np.array([(1, [2.5, 3])], [("a", ">i2"), ("b", "f4", 2)]),
]


def tensor(random):
    shape = random.integers(0, 12, random.integers(4))
    x = paddle.to_tensor(random.uniform(0, 9, shape)).astype(random.choice(DTYPES))
    return x.T if random.integers(2) else x


def nest(random, depth=3):
    kind = random.integers(3 if depth == 0 else 7)
    if kind < 3:
        pool = [[tensor(random)], PLAIN, ARRAYS][kind]
        return pool[random.integers(len(pool))]
    items = [nest(random, depth - 1) for _ in range(random.integers(4))]
    keyed = {f"键{at}": item for at, item in enumerate(items)}
    return [items, tuple(items), keyed, collections.OrderedDict(keyed)][kind - 3]


def picture(item):
    if isinstance(item, paddle.Tensor):
        return item.dtype, item.shape, item.numpy().tobytes()
    if isinstance(item, dict):
        return type(item), picture(list(item.items()))
    return (type(item), [*map(picture, item)]) if type(item) in (list, tuple) else repr(item)


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_checkpoints(protocol):
    random, buffer = np.random.default_rng(protocol), io.BytesIO()
    saved = [[nest(random), tensor(random)] for _ in range(60)]
    for item in saved:
        paddle.save(item, buffer, protocol)
    buffer.seek(0)
    assert [picture(paddle.load(buffer)) for _ in saved] == list(map(picture, saved))


def with_shared_parts(random):
    """A list of containers, each of which holds some of what was made before it."""

    def objects(items):
        array = np.empty(len(items), object)
        for at, item in enumerate(items):
            array[at] = item
        return array

    text = "é" * 5000
    made = [text, "文" * 5000, text.encode("latin1"), (text, "latin1"), uuid.UUID(int=1)]
    made += [np.frombuffer(text.encode("latin1"), "S1"), np.dtype("f4"), np.array([text])]
    kinds = [list, tuple, objects, objects, lambda items: dict(enumerate(items))]
    for _ in range(8):
        items = [made[at] for at in random.integers(len(made), size=random.integers(1, 4))]
        made.append(kinds[random.integers(len(kinds))](items))
    return [made[at] for at in random.permutation(len(made))]


def sharing(item, seen):
    """A picture that also tells which containers are one object."""
    if not isinstance(item, (list, tuple, dict, np.ndarray)):
        return item
    if id(item) in seen:
        return seen[id(item)]
    seen[id(item)] = len(seen)
    if isinstance(item, np.ndarray) and item.dtype != object:
        return item.dtype, item.tobytes()
    parts = item.values() if isinstance(item, dict) else item
    return type(item), [sharing(part, seen) for part in parts]


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_shared_references(protocol):
    random = np.random.default_rng(protocol)
    for _ in range(40):
        paddle.save(saved := with_shared_parts(random), buffer := io.BytesIO(), protocol)
        assert sharing(paddle.load(io.BytesIO(buffer.getvalue())), {}) == sharing(saved, {})


def test_text_that_spells_bytes_can_be_named_again():
    arguments = ("é" * 5000, "latin1")
    data = pickle.dumps([Call(codecs.encode, arguments), arguments, arguments[0]], 2)
    assert paddle.load(io.BytesIO(data)) == pickle.loads(data)


@pytest.mark.parametrize("protocol", [2, 4])
def test_loading_holds_the_elements_once(tmp_path, protocol):
    state = {f"w{at}": np.full(2**16, -1.5, "float32") for at in range(40)}
    (path := tmp_path / "state").write_bytes(pickle.dumps(state, protocol))
    paddle.save(paddle.ones([1]), io.BytesIO())
    tracemalloc.start()
    try:
        loaded = paddle.load(path)
        assert tracemalloc.get_traced_memory()[1] < 1.3 * 40 * 2**18
    finally:
        tracemalloc.stop()
    assert loaded["w39"].numpy()[-1] == -1.5


def test_tensor_records():
    random = np.random.default_rng(0)
    tensors = [tensor(random) for _ in range(100)]
    read = read_tensors(encode_tensors(x._t for x in tensors))
    for got, wanted in zip(read, tensors, strict=True):
        torch.testing.assert_close(got, wanted._t.cpu(), rtol=0, atol=0)


def test_program_descs():
    random = np.random.default_rng(0)
    values = {"int": -3, "long": -(2**40), "float": 0.5, "double": 0.1, "bool": True, "str": "层"}
    values |= {"block": 1, "var": "x", "scalar": 2j}
    typed = [*values.items(), *((f"{k}s", [v] * n) for k, v in values.items() for n in (0, 2))]

    def block(parent):
        specs = [Spec(tuple(random.integers(-1, 9, n).tolist()), torch.int8) for n in range(3)]
        variables = [VarDesc(f"v{n}", spec, persistable=n == 1) for n, spec in enumerate(specs)]
        attributes = {f"a{at}": typed[at] for at in random.integers(len(typed), size=9)}
        return BlockDesc(variables, [OpDesc("op", {"X": ["v0"]}, {"Y": []}, attributes)], parent)

    blocks = [block(parent) for parent in range(-1, 20)]
    assert program_desc.decode(program_desc.encode(blocks)) == blocks


@pytest.mark.parametrize("release", ["3.3", "2.6"])
@pytest.mark.parametrize("name", FLOWS)
def test_branches_loops_and_arrays(saved, paddle_version, name, release):
    """Saved, loaded as a layer, saved again, and run both ways."""
    spec = [paddle.static.InputSpec([None, 3], name="x")]
    paddle_version(release)
    paddle.jit.save(FLOWS[name], saved.prefix, spec)
    layer = paddle.jit.load(saved.prefix)
    paddle.jit.save(layer, saved.folder / "again", spec)
    config = paddle.inference.Config(saved.folder, "again")
    config.disable_onednn()
    predictor = paddle.inference.create_predictor(config)
    for rows, shift in [(1, 2), (3, -2), (4, 0)]:
        x = paddle.to_tensor(np.random.default_rng(rows).normal(shift, 1, [rows, 3]), "float32")
        expected = paddle.utils.flatten(FLOWS[name](x.clone()))
        for outputs in (paddle.utils.flatten(layer(x)), predictor.run([x])):
            for got, wanted in zip(outputs, expected, strict=True):
                np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("suffix", ["json", "pdmodel"])
def test_a_sample_of_the_operator_tables(tmp_path, suffix):
    """What can be saved computes the same when it is loaded."""
    rows = [row for name in table.names() for row in table.load(name)]
    rows = [row for row in rows if "static" not in row.excused]
    sample = [row for row in rows if row.random(suffix).randint(12) == 0]
    static, executor, written = paddle.static, paddle.static.Executor(), 0
    paddle.enable_static()
    for row in sample:
        feed = {f"x{at}": array for at, array in enumerate(row.arrays())}
        with static.program_guard(program := static.Program(), startup := static.Program()):
            program.legacy = suffix == "pdmodel"
            inputs = [static.data(name, array.shape, array.dtype) for name, array in feed.items()]
            outputs = row.run(paddle, inputs)
            executor.run(startup)
            try:
                static.save_inference_model(tmp_path / "model", inputs, outputs, executor)
            except UnsupportedError:
                continue
        written += 1
        expected = executor.run(program.clone(for_test=True), feed, outputs)
        loaded, _, fetches = static.load_inference_model(tmp_path / "model", executor)
        for got, wanted in zip(executor.run(loaded, feed, fetches), expected, strict=True):
            limit = row.tolerance or (1e-2 if wanted.dtype == "float16" else 1e-4)
            strictly.assert_allclose(got, wanted, limit, limit, err_msg=row.id)
    assert written > 0.6 * len(sample)


@pytest.mark.parametrize(("release", "key"), [("3.3", "linear_0.w_0"), ("2.6", "0.weight")])
def test_load_gives_the_parameters_of_an_export(saved, paddle_version, release, key):
    paddle_version(release)
    saved.save(network := saved.network())
    for path in (saved.prefix, saved.folder):
        assert paddle.load(path)[key].tolist() == network[0].weight.tolist()


@pytest.mark.parametrize("legacy", [False, True])
def test_a_program_is_saved_whole(static, saved, legacy):
    program = paddle.static.default_main_program()
    program.legacy = legacy
    loss = paddle.nn.Linear(2, 1)(paddle.static.data("x", [-1, 2])).mean()
    expected = static(loss, x=(x := np.ones([3, 2], "float32")))
    paddle.save(program, saved.prefix)
    loaded = paddle.load(saved.prefix)
    assert paddle.static.Executor().run(loaded, {"x": x}, loaded.fetch_names) == [expected]
