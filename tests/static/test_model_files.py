"""Saving and loading programs and their state. `files/` was written by Paddle 2.6.2 and 3.3.1."""

import shutil

import numpy as np
import pytest
import strictly
from paddle_files import FOLDERS, PADDLE_2, PADDLE_3
from static.saved_models import models

import paddleshim as paddle
from paddleshim._formats import program_desc
from paddleshim._formats.tensors import encode_tensors, read_tensors
from paddleshim._ops import builders
from paddleshim._passes import derivatives
from paddleshim.static import io

IMAGES = np.random.default_rng(0).normal(size=[3, 4, 6, 6]).astype("float32")
ROWS = IMAGES[:, :, 0, 0]
MODELS = models(paddle)


def load_and_run(path, *inputs, **files):
    executor = paddle.static.Executor()
    with paddle.static.scope_guard(paddle.static.Scope()):
        program, feeds, fetches = io.load_inference_model(path, executor, **files)
        return executor.run(program, dict(zip(feeds, inputs, strict=True)), fetches)


def trained(run):
    x = paddle.static.data("x", [-1, 4])
    hidden = paddle.nn.Linear(4, 3)(x)
    y = paddle.nn.Linear(3, 2)(paddle.tanh(hidden))
    paddle.optimizer.Adam(0.1).minimize((y * y).mean())
    run(y, x=ROWS)
    return x, hidden, y


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("suffix", ["pdmodel", "json"])
def test_round_trip(static, tmp_path, name, suffix):
    paddle.static.default_main_program().legacy = suffix == "pdmodel"
    x = paddle.static.data("x", [-1, 4, 6, 6])
    outputs = MODELS[name](x)
    static(outputs, x=IMAGES)  # moves the running statistics
    executor, program = paddle.static.Executor(), paddle.static.default_main_program()
    io.save_inference_model(tmp_path / "model", x, outputs, executor)
    assert (tmp_path / f"model.{suffix}").is_file()
    expected = executor.run(program.clone(for_test=name != "gradients"), {"x": IMAGES[:2]}, outputs)
    for got, wanted in zip(load_and_run(tmp_path / "model", IMAGES[:2]), expected, strict=True):
        strictly.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("suffix", ["pdmodel", "json"])
def test_paddles_own_files(suffix):
    arrays = np.load(FOLDERS[suffix] / "cnn.npz")
    scores, labels = load_and_run(FOLDERS[suffix] / "cnn", arrays["run0_in0"])
    np.testing.assert_allclose(scores, arrays["run0_out0"], atol=1e-6)
    np.testing.assert_array_equal(labels, arrays["run0_out1"])


def test_a_gradient_with_no_rule_is_refused_by_the_operator_that_it_passes(static, tmp_path):
    x = paddle.static.data("x", [2, 3])
    x.stop_gradient = False
    slopes = paddle.static.gradients(x.cumsum(1).sin(), x)
    with pytest.raises(NotImplementedError, match="passes cumsum"):
        io.save_inference_model(tmp_path / "m", x, slopes, paddle.static.Executor())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", derivatives._SLOPES)
def test_a_saved_gradient_is_the_one_that_runs(static, tmp_path, name):
    x = paddle.static.data("x", [3, 4], "float64")
    x.stop_gradient = False
    attributes = {"pow": [1.5], "scale": [3.0], "softplus": [2.0, 1.0]}.get(name, [])
    (slope,) = paddle.static.gradients(builders.run(name, x, *attributes), x)
    io.save_inference_model(tmp_path / "m", x, slope, paddle.static.Executor())
    rows = np.abs(ROWS).astype("float64")
    np.testing.assert_allclose(load_and_run(tmp_path / "m", rows)[0], static(slope, x=rows), 1e-6)


def test_tensor_records_are_paddles_byte_for_byte():
    path = PADDLE_3 / "cnn.pdiparams"
    assert encode_tensors(read_tensors(path)) == path.read_bytes()


def test_only_the_forward_part_is_saved_and_it_may_start_midway(static, tmp_path):
    _, hidden, y = trained(static)
    paddle.static.default_main_program().legacy = True
    io.save_inference_model(tmp_path / "tail", hidden, y, paddle.static.Executor())
    (block,) = program_desc.decode((tmp_path / "tail.pdmodel").read_bytes())
    assert [op.type for op in block.operators] == [
        "feed",
        "tanh",
        "matmul_v2",
        "elementwise_add",
        "fetch",
    ]
    features, expected = static([hidden, y], x=ROWS)
    np.testing.assert_allclose(load_and_run(tmp_path / "tail", features)[0], expected, atol=1e-6)


@pytest.mark.parametrize("combined", [None, "params"])
def test_a_folder_with_a_model_file(static, tmp_path, combined):
    x, _, y = trained(static)
    io.save_to_file(tmp_path / "__model__", io.serialize_program(x, y))
    io.save_vars(None, tmp_path, io.normalize_program(None, x, y), filename=combined)
    assert (tmp_path / (combined or "linear_1.b_0")).is_file()
    (loaded,) = load_and_run(tmp_path, ROWS, params_filename=combined)
    np.testing.assert_allclose(loaded, static(y, x=ROWS), atol=1e-6)


def test_an_eager_layer_and_a_rebound_feed_are_saved(static, tmp_path):
    paddle.disable_static()
    layer = paddle.nn.Linear(4, 2)
    expected = layer(paddle.to_tensor(ROWS * 2)).numpy()
    paddle.enable_static()
    x = paddle.static.data("x", [-1, 4])
    paddle.assign(x * 2, x)
    io.save_inference_model(tmp_path / "model", x, layer(x), paddle.static.Executor())
    np.testing.assert_allclose(load_and_run(tmp_path / "model", ROWS)[0], expected, atol=1e-6)


def test_refusals_touch_no_file(static, tmp_path):
    x, _, y = trained(static)
    with pytest.raises(NotImplementedError, match="multigammaln"):
        io.save_inference_model(tmp_path / "new/model", x, paddle.multigammaln(y, 2), None)
    with pytest.raises(ValueError, match="not among feed_vars"):
        io.save_inference_model(tmp_path / "new/model", [], y, None)
    assert not list(tmp_path.iterdir())


def test_unknown_operators_and_damaged_files_are_named(tmp_path):
    unknown = [program_desc.OpDesc(name, {}, {}, {}) for name in ("unheard_of", "my_op")]
    with pytest.raises(NotImplementedError, match="my_op, unheard_of"):
        io.deserialize_program(program_desc.encode([program_desc.BlockDesc([], unknown)]))
    shutil.copy(PADDLE_2 / "cnn.pdmodel", tmp_path)
    (tmp_path / "cnn.pdiparams").write_bytes((PADDLE_2 / "cnn.pdiparams").read_bytes()[:-3])
    with pytest.raises(ValueError, match=r"cnn\.pdiparams.*cut short"):
        load_and_run(tmp_path / "cnn")


@pytest.mark.parametrize("how", ["load", "set_program_state", "folder"])
def test_training_resumes_exactly(static, tmp_path, how):
    *_, y = trained(static)
    program, path = paddle.static.default_main_program(), tmp_path / "step"
    io.save_vars(None, path, program) if how == "folder" else io.save(program, path)
    expected = [static(y, x=ROWS) for _ in range(3)]
    if how == "set_program_state":
        io.set_program_state(program, io.load_program_state(path))
    else:
        io.load(program, path)
    np.testing.assert_array_equal([static(y, x=ROWS) for _ in range(3)], expected)


def test_state_that_does_not_fit_changes_nothing(static, tmp_path):
    trained(static)
    program = paddle.static.default_main_program()
    io.save(program, tmp_path / "before")
    wrong = {"linear_0.b_0": np.zeros(3, "float32"), "linear_1.b_0": np.zeros(3, "float32")}
    with pytest.raises(AssertionError, match=r"linear_1\.b_0 is float32\[2\]"):
        io.set_program_state(program, wrong)
    kept = paddle.static.global_scope().find_var("linear_0.b_0").get_tensor()
    np.testing.assert_array_equal(kept, io.load_program_state(tmp_path / "before")["linear_0.b_0"])
    assert io.load_program_state(tmp_path / "before")["learning_rate_0"] == np.float32(0.1)
    (tmp_path / "before.pdopt").unlink()
    with pytest.raises(AssertionError, match="moment1"):
        io.load(program, tmp_path / "before")
