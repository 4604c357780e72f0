"""Every reader names a bad file and its fault, allocates only what is there, and runs nothing."""

import io
import json
import os
import pickle
import re
import struct
import tracemalloc

import numpy as np
import pytest
from formats.pickles import Call

import paddleshim as paddle
from paddleshim._formats import messages, program_desc
from paddleshim._formats.program_desc import BlockDesc, OpDesc, VarDesc

IMPOSTORS = {
    "empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 1234\n",
    "HTML": b"\n<!DOCTYPE html>\n<html><body>404 Not Found</body></html>",
    "zip archive": b"PK\x03\x04" + bytes(60),
}
READERS = {
    ".pdparams": lambda saved: paddle.load(saved.file(".pdparams")),
    ".pdopt": lambda saved: paddle.static.load_program_state(saved.prefix),
    ".pdiparams": lambda saved: paddle.jit.load(saved.prefix),
    ".json": lambda saved: paddle.static.load_inference_model(saved.prefix, None),
    ".pdmodel": lambda saved: paddle.inference.create_predictor(
        paddle.inference.Config(saved.file(".pdmodel"), saved.file(".pdiparams"))
    ),
}


@pytest.fixture(params=READERS)
def reader(request, saved, paddle_version):
    """A good file, and a function that reads it."""
    paddle_version("2.6" if request.param == ".pdmodel" else "3.3")
    saved.save(network := saved.network())
    for suffix in (".pdparams", ".pdopt"):
        paddle.save(network.state_dict(), saved.file(suffix))
    return saved.file(request.param), lambda: READERS[request.param](saved)


def test_what_is_not_a_model_is_recognised(reader):
    path, read = reader
    half = path.read_bytes()[: path.stat().st_size // 2 + 1]
    for cause, content in {**IMPOSTORS, "cut short": half}.items():
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"{re.escape(str(path))}: .*{cause}"):
            read()


def test_a_missing_file_is_named(reader):
    path, read = reader
    path.unlink()
    if path.suffix != ".pdopt":  # which is optional
        with pytest.raises(ValueError, match=re.escape(str(path.with_suffix("")))):
            read()


@pytest.mark.parametrize("seed", range(3))
def test_random_damage_is_refused_or_harmless(reader, seed):
    """No format has a checksum, so a changed number may load. Nothing else may happen."""
    (path, read), random = reader, np.random.default_rng(seed)
    good, refused = path.read_bytes(), 0
    for _ in range(40):
        data, at = bytearray(good), random.integers(len(good))
        size = [0, 1, 1, 4][random.integers(4)]
        data[at : at + random.integers(1, 3)] = random.bytes(size)
        path.write_bytes(data)
        try:
            read()
        except (ValueError, NotImplementedError) as error:
            assert str(path.parent) in str(error)
            refused += 1
    assert refused > 5


def test_no_truncation_loads(reader):
    path, read = reader
    good = path.read_bytes()
    tail = 10 * (path.suffix == ".pdmodel")  # its last field, the version, is not needed
    for size in np.linspace(0, len(good) - 1 - tail, 40).astype(int):
        path.write_bytes(good[:size])
        with pytest.raises(ValueError, match=re.escape(str(path))):
            read()


@pytest.mark.parametrize(
    "other", [lambda: paddle.nn.Linear(4, 5), lambda: paddle.nn.Linear(4, 3, bias_attr=False)]
)
def test_the_weights_of_another_model_are_refused(saved, other):
    saved.save(other())
    weights = saved.file(".pdiparams").read_bytes()
    saved.save(saved.network())
    saved.file(".pdiparams").write_bytes(weights)
    with pytest.raises(ValueError, match=r"识别\.pdiparams: .*weights of another model"):
        saved.answer()


def array_with(*state):
    return pickle.dumps(Call(*np.zeros(1).__reduce__()[:2], (1, *state)))


def record(*shape):
    description = messages.serialize("Tensor", {"dtype": 5, "shape": shape})
    return struct.pack("<IQIi", 0, 0, 0, len(description)) + description + bytes(64)


HUGE = struct.pack("<Q", 2**40)
CLAIMS = {
    "bytes": b"\x80\x04" + pickle.BINBYTES8 + HUGE + b"abc.",
    "bytearray": b"\x80\x05" + pickle.BYTEARRAY8 + HUGE + b"abc.",
    "frame": b"\x80\x04" + pickle.FRAME + HUGE + b"N.",
    "constructor": pickle.dumps(Call(bytearray, (2**40,))),
    "range": pickle.dumps(Call(list, (range(2**40),))),
    "array": array_with((2**40,), np.dtype("f4"), False, bytes(8)),
    "objects": array_with((2**28,), np.dtype(object), False, [1]),
    "record": record(2**20, 2**20),
    "negative record": record(-4, -4),
    "description": struct.pack("<IQIi", 0, 0, 0, 2**31 - 1),
}


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_declared_size_is_checked_before_it_is_allocated(claim):
    paddle.load(io.BytesIO(record(16)))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"cut short|does not hold|length|impossible"):
            paddle.load(io.BytesIO(CLAIMS[claim]))
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_a_far_place_in_the_memo_costs_nothing():
    assert paddle.load(io.BytesIO(b"\x80\x04K\x07" + pickle.LONG_BINPUT + b"\xff" * 4 + b".")) == 7


def test_a_dtype_cannot_disown_its_pointers():
    forged = Call(np.dtype, ("O8", False, True), (3, "|", None, None, None, -1, -1, 0))
    with pytest.raises(ValueError, match="length"):
        paddle.load(io.BytesIO(array_with((1,), forged, False, b"AAAAAAAA")))


def test_a_file_cannot_change_a_class():
    data = b"\x80\x02cargparse\nNamespace\nN}X\x05\x00\x00\x00addedK\x01s\x86b."
    with pytest.raises(ValueError, match="the state of a type"):
        paddle.load(io.BytesIO(data))


def nested(depth):
    return b"\x80\x04" + pickle.EMPTY_LIST * depth + pickle.APPEND * (depth - 1) + b"."


def test_nesting_has_a_limit():
    cycle, shared = [], []
    cycle.append(cycle)
    for _ in range(90):
        shared = [shared, shared]
    key = b"\x80\x04}N" + pickle.TUPLE1 * 10**6 + b"Ns."
    assert len(paddle.load(io.BytesIO(nested(100)))) == 1
    assert len(paddle.load(io.BytesIO(pickle.dumps(shared)))) == 2
    for data in (nested(101), nested(10**4), pickle.dumps(cycle), key):
        with pytest.raises(ValueError, match="more than 100 levels"):
            paddle.load(io.BytesIO(data))


def test_blocks_have_the_same_limit():
    def loop(block):
        return OpDesc("while", {"Condition": []}, {"Out": []}, {"sub_block": ("block", block)})

    chain = [BlockDesc([], [loop(at + 1)]) for at in range(200)]
    region = '{"#":"1.if","regions":[{"blocks":[{"ops":['
    deep = '{"base_code":{"magic":"pir"},"program":' + region * 10**4
    for data, cause in [
        (program_desc.encode(chain), "100 levels"),
        (program_desc.encode([BlockDesc([], [loop(0)])]), "used twice"),
        (deep.encode(), "100 levels"),
    ]:
        with pytest.raises(ValueError, match=cause):
            paddle.static.deserialize_program(data)


@pytest.mark.parametrize("suffix", [".json", ".pdmodel"])
def test_names_never_become_source(saved, paddle_version, monkeypatch, suffix):
    name = f"x'\"\n__import__('os').mkdir({str(saved.prefix)!r})#"
    paddle_version("3.3" if suffix == ".json" else "2.6")
    network = saved.network()
    network[0].weight.name = f"{name}w"
    paddle.jit.save(network, saved.prefix, [paddle.static.InputSpec([None, 4], name=name)])
    sources, real = [], compile
    monkeypatch.setattr(
        "builtins.compile", lambda s, *a, **k: sources.append(s) or real(s, *a, **k)
    )
    config = paddle.inference.Config(saved.file(suffix), saved.file(".pdiparams"))
    predictor = paddle.inference.create_predictor(config)
    (got,) = predictor.run([x := paddle.ones([1, 4])])
    assert predictor.get_input_names() == [name]
    np.testing.assert_allclose([got, paddle.jit.load(saved.prefix)(x)], [network(x)] * 2, atol=1e-6)
    assert sources and not any("mkdir" in str(source) for source in sources)
    assert not saved.prefix.exists()


def test_a_name_cannot_lead_out_of_the_folder(saved, tmp_path):
    paddle.save(paddle.ones([1]), tmp_path / "secret", use_binary_format=True)
    weight = VarDesc(os.path.join(os.pardir, "secret"), paddle.ones([1])._spec, persistable=True)
    paddle.static.save_to_file(
        saved.folder / "__model__", program_desc.encode([BlockDesc([weight])])
    )
    with pytest.raises(ValueError, match="outside"):
        paddle.static.load_inference_model(saved.folder, None)


def test_everything_unsupported_is_listed_at_once(saved):
    saved.save(saved.network())
    document = json.loads(saved.file(".json").read_text())
    ops = {op["#"]: op for op in document["program"]["regions"][0]["blocks"][0]["ops"]}
    ops["1.tanh"]["#"], ops["1.add"]["#"] = "1.unheard_of", "4.custom_add"
    ops["1.matmul"]["A"].append({"N": "fused_alpha", "AT": {"#": "0.a_f32", "D": 2.0}})
    saved.file(".json").write_text(json.dumps(document))
    listed = r"识别\.json.*custom_add, matmul with fused_alpha=2.0, unheard_of"
    with pytest.raises(NotImplementedError, match=listed):
        saved.answer()
