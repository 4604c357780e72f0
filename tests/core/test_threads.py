"""What a user sets reaches every thread, and what paddleshim sets for its own work reaches none."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim import inference, nn, static
from paddleshim._core import unique_name
from paddleshim._core.mode import mode
from paddleshim._core.settings import Override, Settings
from paddleshim._runtime import compiling

X = np.full([1, 2, 2, 2], 1.001, "float32")
SPEC = [static.InputSpec([None, 2, 2, 2], name="x")]


def model(weight):
    """Its parameters have the same names whatever their values."""
    with unique_name.private():
        constant = nn.initializer.Constant(weight)
        layers = nn.Conv2D(2, 2, 1, weight_attr=constant), nn.BatchNorm2D(2, epsilon=0.0)
        return nn.Sequential(*layers, nn.Dropout(), nn.Flatten(), nn.Linear(8, 1, constant))


def answer(weight):
    return pytest.approx(16 * 1.001 * weight**2, rel=1e-5)


def by_predictor(path, layer):
    predictor = inference.create_predictor(inference.Config(path + ".json", path + ".pdiparams"))
    return predictor.clone().run([paddle.to_tensor(X)])[0]


def by_loaded_layer(path, layer):
    return paddle.jit.load(path)(paddle.to_tensor(X))


def by_saving(path, layer):
    paddle.jit.save(layer, own := f"{path}-{threading.get_ident()}", SPEC)
    return by_predictor(own, layer)


def by_converting(path, layer):
    own = f"{path}-{threading.get_ident()}"
    files = [stem + suffix for stem in (path, own) for suffix in (".json", ".pdiparams")]
    half, cpu = inference.PrecisionType.Bfloat16, inference.PlaceType.CPU
    inference.convert_to_mixed_precision(*files, half, cpu)
    return by_predictor(path, layer)


def by_executor(path, layer):
    program = paddle.jit.to_static(layer.forward, SPEC).concrete_program.main_program
    assert "conv2d" in str(program)
    return static.Executor().run(program, {"x": X}, program.fetch_names, scope=static.Scope())[0]


def by_checkpoint(path, layer):
    paddle.save(layer.state_dict(), own := f"{path}-{threading.get_ident()}.pdparams")
    (twin := model(0.0)).set_state_dict(paddle.load(own))
    paddle.utils.run_check()
    return twin.eval()(paddle.to_tensor(X))


ENTRY_POINTS = [by_predictor, by_loaded_layer, by_saving, by_converting, by_executor, by_checkpoint]


@pytest.fixture
def models(tmp_path):
    found = {weight: (str(tmp_path / f"m{weight}"), model(weight)) for weight in (1.0, 2.0)}
    for path, layer in found.values():
        paddle.jit.save(layer, path, SPEC)
    return found


@pytest.fixture
def restless():
    """Threads change places as often as they can."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def visible(layer):
    programs = static.default_main_program(), static.default_startup_program()
    modes = paddle.in_dynamic_mode(), mode.device, mode.autocast, layer[2].training
    return *programs, static.global_scope(), unique_name._names.generator, *modes


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_each_thread_gets_its_own_model_and_others_see_nothing(entry_point, models, restless):
    layer, weights = models[1.0][1], [1.0, 2.0] * 3
    before = visible(layer)
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(entry_point, *models[weight]) for weight in weights]
        while not all(future.done() for future in futures):
            assert visible(layer) == before
    assert [future.result().item() for future in futures] == [*map(answer, weights)]
    assert visible(layer) == before


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
@pytest.mark.parametrize(
    "surroundings", [lambda: torch.autocast("cpu"), lambda: torch.device("meta")]
)
def test_torchs_own_settings_change_nothing(entry_point, surroundings, models):
    with surroundings():
        result = entry_point(*models[2.0])
    assert result.item() == answer(2.0)


def test_torchs_autocast_leaves_gradients_alone():
    x = paddle.to_tensor(X[0, 0], stop_gradient=False)
    with torch.autocast("cpu"):
        (x @ x).sum().backward()
    np.testing.assert_allclose(x.grad, 4 * X[0, 0], rtol=1e-6)


@pytest.mark.parametrize("entry_point", [by_predictor, by_saving])
def test_an_interrupt_leaves_no_setting_changed(entry_point, models, monkeypatch):
    """The interrupt comes just after each change of a setting in turn."""
    changes, stop_at = 0, -1

    def interrupting(changed):
        def call(self):
            nonlocal changes
            changed(self)
            changes += 1
            if changes == stop_at and isinstance(sys._getframe(1).f_locals["self"], Override):
                raise KeyboardInterrupt

        return call

    for owner in Settings, type(mode):
        monkeypatch.setattr(owner, "_changed", interrupting(owner._changed))
    path, layer = models[1.0]
    before = visible(layer)
    entry_point(path, layer)
    for stop_at in range(1, changes, 1 + changes // 25):  # noqa: B007
        changes = 0
        try:
            entry_point(path, layer)
        except KeyboardInterrupt:
            assert visible(layer) == before
    assert not vars(mode)


def test_static_mode_reaches_every_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(paddle.in_dynamic_mode).result()
        paddle.enable_static()
        x = pool.submit(lambda: paddle.ones([1]) + 1).result()
    assert x.block.program is static.default_main_program()


def test_only_one_thread_replays_cuda_graphs():
    with ThreadPoolExecutor(1) as pool:
        assert compiling.may_replay() and not pool.submit(compiling.may_replay).result()
