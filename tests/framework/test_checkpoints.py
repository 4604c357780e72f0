"""`paddle.save` and `paddle.load`, against the plain pickles that Paddle reads and writes."""

import argparse
import io
import os
import pickle
from http import HTTPStatus

import numpy as np
import pytest
from formats.pickles import Call

import paddleshim as paddle
from paddleshim._formats import checkpoint


def saved(obj, **options):
    buffer = io.BytesIO()
    paddle.save(obj, buffer, **options)
    return buffer.getvalue()


def loaded(data, **options):
    return paddle.load(io.BytesIO(data), **options)


def test_a_state_dict_is_arrays_and_a_table_of_names(tmp_path):
    layer, path = paddle.nn.Linear(2, 3), tmp_path / "新 folder" / "net.pdparams"
    paddle.save(layer.state_dict(), path)
    plain = pickle.loads(path.read_bytes())
    assert plain.pop(checkpoint.NAME_TABLE) == {"weight": "linear_0.w_0", "bias": "linear_0.b_0"}
    assert plain["weight"].tolist() == layer.weight.tolist()
    state = paddle.load(path)
    assert list(state) == ["weight", "bias"]
    assert (state["weight"].name, state["weight"].tolist()) == (
        "linear_0.w_0",
        layer.weight.tolist(),
    )
    assert type(paddle.load(path, return_numpy=True)["bias"]) is np.ndarray


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_a_nest_names_nothing_of_ours(protocol):
    x = paddle.to_tensor([[1.5, -2]], dtype="bfloat16")
    nest = {"model": {"x": x}, "array": np.ones(1), "facts": [x.shape, x.size, x.dtype, b"\xff"]}
    data = saved(nest, protocol=protocol)
    assert b"paddle" not in data
    name, bits = pickle.loads(data)["model"]["x"]
    assert (name, bits.dtype) == (x.name, np.uint16)
    back = loaded(data)
    assert (back["model"]["x"].dtype, back["model"]["x"].tolist()) == (x.dtype, x.tolist())
    assert type(back["array"]) is np.ndarray
    assert back["facts"] == [[1, 2], 2, paddle.bfloat16, b"\xff"]
    assert pickle.loads(data)["facts"][2] == "bfloat16"


def test_generator_states_are_kept():
    data = saved({"rng": paddle.get_rng_state(), "numpy": np.random.get_state()})
    expected = paddle.rand([2]).tolist()
    assert b"paddle" not in data
    paddle.set_rng_state(loaded(data)["rng"])
    assert paddle.rand([2]).tolist() == expected


def test_huge_arrays_are_sliced_for_old_protocols(monkeypatch):
    monkeypatch.setattr(checkpoint, "_SLICE_BYTES", 16)
    x = paddle.arange(6).reshape([2, 3])
    data = saved({"x": x}, protocol=2)
    assert pickle.loads(data)["x@@.2"].tolist() == [4, 5]
    assert loaded(data)["x"].tolist() == x.tolist()


def test_loaded_tensors_are_independent_and_writable():
    array = np.asfortranarray(np.zeros((40, 40), "float32"))
    first, second = loaded(pickle.dumps([array.T] * 2, 4))
    first[0] = 1
    assert (float(first.sum()), float(second.sum())) == (40, 0)
    assert loaded(pickle.dumps(array, 5)).reshape([-1]).shape == [1600]


def test_the_binary_format():
    data = saved(paddle.arange(3), use_binary_format=True)
    assert data.endswith(np.arange(3).tobytes())
    assert loaded(data).tolist() == [0, 1, 2]


def test_static_mode(static):
    state = loaded(pickle.dumps([Call(eval, ("data", {"data": np.arange(2)}))]))
    plain = pickle.loads(saved({"x": state[0]}))
    assert list(plain) == ["x"] and plain["x"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("obj", "error"), [(lambda: 0, pickle.PicklingError), (paddle.nn.ReLU(), ValueError)]
)
def test_a_failed_save_leaves_the_old_file(tmp_path, obj, error):
    path = tmp_path / "checkpoint"
    paddle.save([1], path)
    with pytest.raises(error):
        paddle.save([paddle.ones([100_000]), obj], path)
    assert paddle.load(path) == [1]
    assert os.listdir(tmp_path) == ["checkpoint"]


def test_saving_keeps_a_link_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    paddle.save([2], link)
    assert link.is_symlink() and paddle.load(real) == [2]
    assert real.stat().st_mode & 0o777 == 0o600


def test_loading_runs_no_code(tmp_path):
    folder = str(tmp_path / "made")
    for call in (Call(os.mkdir, (folder,)), Call(eval, (f"__import__('os').mkdir({folder!r})",))):
        with pytest.raises(ValueError, match=r"(mkdir|eval), which is not plain data"):
            loaded(pickle.dumps(call))
    assert not os.path.exists(folder)


def test_other_classes_need_trust(monkeypatch):
    assert loaded(saved(argparse.Namespace(rate=np.float32(2)))).rate == 2
    with pytest.raises(ValueError, match=r"http\.HTTPStatus"):
        loaded(data := saved(HTTPStatus.OK))
    assert loaded(data, trusted=True) is HTTPStatus.OK
    monkeypatch.setenv("PADDLESHIM_TRUST_CHECKPOINTS", "1")
    assert loaded(data) is HTTPStatus.OK


def test_bad_input(tmp_path):
    for damaged in (b"", b"not a checkpoint", saved(paddle.ones([9]))[:-20], bytes(9)):
        with pytest.raises(ValueError, match="cannot read"):
            loaded(damaged)
    with pytest.raises(ValueError, match="does not exist"):
        paddle.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="no option"):
        saved([], compress=True)
    with pytest.raises(ValueError, match="protocol"):
        saved([], protocol=5)
    with pytest.raises(ValueError, match="file name"):
        paddle.save([], f"{tmp_path}/")


def test_async_save_takes_a_snapshot_and_reports_failure(tmp_path):
    x = paddle.zeros([1])
    paddle.async_save({"x": x}, tmp_path / "file")
    x[0] = 1
    paddle.clear_async_save_task_queue()
    assert paddle.load(tmp_path / "file")["x"].tolist() == [0]
    with pytest.warns(UserWarning, match="could not write"), pytest.raises(OSError):
        paddle.async_save(x, tmp_path / "file" / "below")
        paddle.clear_async_save_task_queue()
