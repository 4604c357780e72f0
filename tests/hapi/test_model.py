"""`Model`, its callbacks, `summary` and `flops`."""

import io
import json
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hapi import scenarios
from hapi.scenarios import dataset, model

import paddleshim as paddle
from paddleshim._core import autocast as _policy
from paddleshim.hapi.progressbar import ProgressBar

ANSWERS = json.loads(Path(scenarios.__file__).with_suffix(".json").read_text())
DECIMAL = re.compile(r"\d\.\d+(?:e-\d+)?")


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_figures_and_logs_are_paddles(name):
    got, expected = scenarios.SCENARIOS[name](paddle), ANSWERS[name]
    np.testing.assert_allclose(got["figures"], expected["figures"], rtol=1e-3, atol=1e-4)
    ours, theirs = ("\n".join(run["lines"]) for run in (got, expected))
    assert DECIMAL.sub("#", ours).splitlines() == DECIMAL.sub("#", theirs).splitlines()
    printed = [np.array(DECIMAL.findall(text), float) for text in (ours, theirs)]
    np.testing.assert_allclose(*printed, atol=1e-3)


def test_static_mode_trains_resumes_and_exports_as_eager_mode_does(tmp_path):
    eager = model(paddle)
    for _ in range(2):
        eager.fit(dataset(paddle), batch_size=8, shuffle=False, verbose=0)
    expected = scenarios.results(paddle, eager)
    paddle.enable_static()
    for resuming in (False, True):
        programs = paddle.static.program_guard(paddle.static.Program(), paddle.static.Program())
        scope = paddle.static.scope_guard(paddle.static.Scope())
        with programs, scope, paddle.utils.unique_name.guard():
            static = model(paddle)
            if resuming:
                static.load(tmp_path / "final")
            static.fit(dataset(paddle), batch_size=8, shuffle=False, save_dir=tmp_path, verbose=0)
            got = scenarios.results(paddle, static)
            static.save(tmp_path / "exported", training=False)
    np.testing.assert_allclose(got, expected, atol=1e-4)
    paddle.disable_static()
    scores = paddle.jit.load(tmp_path / "exported")(dataset(paddle, 3)[:][0])
    np.testing.assert_allclose(scores.flatten(), expected[3:], atol=1e-4)


def test_inputs_for_inference_come_from_the_first_batch(tmp_path):
    bare, x = paddle.Model(paddle.nn.Linear(4, 2)), dataset(paddle)[:3][0]
    with pytest.raises(RuntimeError, match="inputs"):
        bare.save(tmp_path / "m", training=False)
    (expected,) = bare.predict_batch(x)
    with pytest.warns(UserWarning, match=r"\[3, 4\]"):
        bare.save(tmp_path / "m", training=False)
    loaded = paddle.Model(paddle.jit.load(tmp_path / "m"))
    np.testing.assert_allclose(loaded.predict([[x]], verbose=0)[0][0], expected, atol=1e-6)


def test_a_mismatched_checkpoint_changes_nothing_unless_skipped(tmp_path):
    model(paddle).save(tmp_path / "v1.0")
    net = paddle.nn.Sequential(paddle.nn.Linear(4, 5), paddle.nn.Tanh(), paddle.nn.Linear(5, 7))
    before = [layer.weight.clone() for layer in (net[0], net[2])]
    with pytest.raises(ValueError, match=r"2\.weight has the shape \[5, 3\]"):
        paddle.Model(net).load(tmp_path / "v1.0")
    assert net[0].weight.equal_all(before[0])
    with pytest.warns(UserWarning, match="Skip loading"):
        paddle.Model(net).load(tmp_path / "v1.0.pdparams", skip_mismatch=True)
    assert not net[0].weight.equal_all(before[0]) and net[2].weight.equal_all(before[1])


def test_evaluation_uses_up_no_iterations_and_a_stop_lasts_one_fit():
    trained, seen = model(paddle), mock.Mock(spec=paddle.callbacks.Callback)
    data = dataset(paddle), dataset(paddle, 9)
    trained.fit(*data, batch_size=8, num_iters=7, verbose=0, callbacks=seen)
    assert seen.on_train_batch_end.call_count == 7
    trained.fit(*data, epochs=3, verbose=0, callbacks=paddle.callbacks.EarlyStopping(verbose=0))
    seen.reset_mock()
    trained.fit(data[0], batch_size=22, epochs=2, verbose=0, callbacks=seen)
    assert seen.on_epoch_end.call_count == 2


@pytest.mark.parametrize("is_static", [False, True])
@pytest.mark.parametrize("level", ["O1", "O2"])
def test_mixed_precision_learns(level, is_static, monkeypatch, tmp_path):
    monkeypatch.setattr(_policy, "accelerated", lambda: True)
    if is_static:
        paddle.enable_static()
    trained = model(paddle, amp_configs={"level": level, "init_loss_scaling": 8.0})
    trained.fit(dataset(paddle), batch_size=11, epochs=20, verbose=0)
    assert trained.evaluate(dataset(paddle), 22, verbose=0)["acc_top1"] > 0.9
    trained.save(tmp_path / "m")
    assert is_static or paddle.load(tmp_path / "m.pdscaler")["scale"] <= 8
    trained.load(tmp_path / "m")


def test_dashboards_get_each_step_and_evaluation(monkeypatch):
    visualdl, wandb = mock.Mock(), mock.Mock(run=None)
    monkeypatch.setitem(sys.modules, "visualdl", visualdl)
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    callbacks = [paddle.callbacks.VisualDL("logs"), paddle.callbacks.WandbCallback(project="p")]
    model(paddle).fit(dataset(paddle), dataset(paddle, 9), 11, verbose=0, callbacks=callbacks)
    writer, run = visualdl.LogWriter.return_value, wandb.init.return_value
    scalars = [(call.kwargs["tag"], call.kwargs["step"]) for call in writer.add_scalar.mock_calls]
    assert scalars[::3] == [("train/loss", 1), ("train/loss", 2), ("eval/loss", 0)]
    assert list(run.log.call_args.args[0])[:2] == ["epoch", "eval/loss"]
    assert writer.close.call_count == run.finish.call_count == 1


def test_the_bar_redraws_one_line():
    bar = ProgressBar(4, width=8, file=(file := io.StringIO()))
    bar.update(2, [("loss", [0.5, 1e-5])])
    bar.update(4)
    half, whole = file.getvalue().split("\r")[1:]
    assert half.startswith("step 2/4 [===>....] - loss: 0.5000 1.0000e-05 - ETA: ")
    assert whole.startswith("step 4/4 [========] - ") and whole.endswith("\n")


def test_a_program_counts_one_sample(static):
    x = paddle.static.data("x", [None, 2, 5, 5])
    paddle.nn.Linear(3, 7)(paddle.nn.Conv2D(2, 4, 3)(x))
    assert paddle.flops(paddle.static.default_main_program(), None) == 36 * 19 + 84 * 4


def test_bad_input():
    bare = paddle.Model(paddle.nn.Linear(4, 2))
    with pytest.raises(AssertionError, match="prepare"):
        bare.fit(dataset(paddle), verbose=0)
    with pytest.raises(ValueError, match="use_pure_fp16"):
        bare.prepare(amp_configs={"use_pure_fp16": True})
    with pytest.raises(ValueError, match="name"):
        paddle.Model(bare.network, paddle.static.InputSpec([None, 4]))
    with pytest.raises(AssertionError, match=r"absent\.pdparams"):
        bare.load("absent")
    with pytest.raises(ValueError, match="only the batch"):
        paddle.summary(bare.network, (None, None, 4))
