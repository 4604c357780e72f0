"""Control flow, schedules, training and files, as `fluid` scripts write them."""

import importlib
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddleshim as paddle
from paddleshim import fluid
from paddleshim.fluid import layers as L

X = np.random.default_rng(0).normal(size=(4, 3)).astype("float32")


def test_declaring_data_switches_to_static_mode_except_under_a_guard():
    with fluid.dygraph.guard(), pytest.raises(AssertionError, match="static mode"):
        fluid.data("x", [1])
    assert paddle.in_dynamic_mode()
    assert L.data("x", [3]).shape == (-1, 3)
    assert L.data("y", [3, -1]).shape == (3, -1)
    assert not paddle.in_dynamic_mode()


@pytest.mark.parametrize(
    "path",
    [
        "layers.nn.fc",
        "layers.rnn.rnn",
        "layers.utils.flatten",
        "dygraph.base.guard",
        "compiler.CompiledProgram",
        "clip.GradientClipByNorm",
        "unique_name.guard",
    ],
)
def test_deep_paths_import(path):
    module, _, name = f"paddleshim.fluid.{path}".rpartition(".")
    assert callable(getattr(importlib.import_module(module), name))


def test_while_repeats_and_has_a_gradient(static):
    x = L.data("x", [3], stop_gradient=False)
    count, limit, power = L.zeros([1], "int64"), L.fill_constant([1], "int64", 2), L.assign(x)
    running = L.less_than(count, limit)
    with L.While(running).block():
        L.assign(power * x, power)
        L.less_than(L.increment(count), limit, cond=running)
    found, grad = static([power, *fluid.gradients(power, x)], x=X)
    assert_allclose(found, X**3, rtol=1e-5)
    assert_allclose(grad, 3 * X**2, rtol=1e-5)


def test_switch_takes_the_first_case_that_holds(static):
    x, result = fluid.data("x", [1]), L.fill_constant([1], "float32", -1)
    with L.Switch() as switch:
        for limit in (1, 2):
            with switch.case(x < limit):
                L.fill_constant([1], "float32", limit, out=result)
    assert [static(result, x=np.float32([x]))[0] for x in (0, 1, 2)] == [1, 2, -1]


def test_static_rnn_carries_its_memory(static):
    x, rnn = fluid.data("x", [4, None, 1]), L.StaticRNN()
    with rnn.step():
        now = rnn.step_input(x)
        total = rnn.memory(shape=[-1, 1], batch_ref=now, init_value=1.0)
        rnn.update_memory(total, total + now)
        rnn.output(total + now)
    assert_allclose(static(rnn(), x=X[..., None])[..., 0], X.cumsum(0) + 1, atol=1e-5)


SCHEDULES = {
    "exponential": (lambda: L.exponential_decay(1.0, 2, 0.5, True), lambda t: 0.5 ** (t // 2)),
    "natural": (lambda: L.natural_exp_decay(1.0, 2, 0.5), lambda t: math.exp(-t / 4)),
    "inverse": (lambda: L.inverse_time_decay(1.0, 2, 0.5), lambda t: 1 / (1 + t / 4)),
    "cycle": (
        lambda: L.polynomial_decay(1.0, 2, 0.0, cycle=True),
        [1, 0.5, 0, 0.25, 0].__getitem__,
    ),
    "piecewise": (lambda: L.piecewise_decay([1, 3], [3, 2, 1]), [3, 2, 2, 1, 1].__getitem__),
    "cosine": (lambda: L.cosine_decay(2.0, 2, 4), lambda t: math.cos(t // 2 * math.pi / 4) + 1),
    "noam": (lambda: L.noam_decay(1, 4), lambda t: min((t + 1) ** -0.5, (t + 1) / 8)),
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_advances_with_each_step_in_both_modes(static, name):
    make, formula = SCHEDULES[name]
    wanted = -np.cumsum([formula(step) for step in range(5)])
    weight = L.create_parameter([1], "float32", is_bias=True)
    fluid.optimizer.SGD(make()).minimize(L.mean(weight))
    assert_allclose([static(weight.name)[0] for _ in range(5)], wanted, rtol=1e-5)
    with fluid.dygraph.guard():
        weight = L.create_parameter([1], "float32", is_bias=True)
        optimizer = fluid.optimizer.SGD(make(), parameter_list=[weight])
        for value in wanted:
            loss = L.mean(weight)
            loss.backward()
            optimizer.minimize(loss)
            optimizer.clear_gradients()
            assert float(weight) == pytest.approx(value, rel=1e-5)


def test_an_epoch_schedule_changes_only_when_told():
    schedule = fluid.dygraph.MultiStepDecay(1.0, [1, 3], 0.5)
    optimizer = fluid.optimizer.SGD(schedule, fluid.dygraph.Linear(1, 1).parameters())
    assert [float(schedule()), float(schedule())] == [1, 1]
    schedule.epoch(3)
    assert optimizer.current_step_lr() == 0.25


def test_schedules_share_a_counter_that_test_clones_leave_alone(static):
    x = L.ones([1], "float32")
    rate = L.linear_lr_warmup(L.piecewise_decay([3], [5, 4]), 2, 0, 1)
    evaluation, found = fluid.default_main_program().clone(for_test=True), []
    for _ in range(4):
        found.append(static(rate)[0])
        fluid.Executor().run(evaluation, fetch_list=[x])
    assert found == [0, 0.5, 5, 4]


@pytest.mark.parametrize(
    "name", ["SGD", "Momentum", "Adagrad", "Adam", "Adamax", "Adadelta", "RMSProp", "Lamb"]
)
def test_optimizers_step_as_the_current_ones(name):
    options = {"momentum": 0.9} if name == "Momentum" else {}
    old, new = (paddle.nn.Parameter(paddle.to_tensor(X)) for _ in range(2))
    rate = 1.0 if name == "Adadelta" else 0.1
    for weight, optimizer in [
        (old, getattr(fluid.optimizer, name)(0.1, parameter_list=[old], **options)),
        (new, getattr(paddle.optimizer, name)(rate, parameters=[new], **options)),
    ]:
        loss = weight.square().sum()
        loss.backward()
        optimizer.minimize(loss)
    assert (old.numpy() != X).all()
    assert_allclose(old.numpy(), new.numpy())


@pytest.mark.parametrize("filename", [None, "together"])
def test_state_and_models_come_back_from_folders(static, tmp_path, filename):
    y, executor, folder = L.fc(L.data("x", [3]), 2, act="tanh"), fluid.Executor(), str(tmp_path)
    fluid.optimizer.Adam(0.1).minimize(L.mean(y))
    static(y, x=X)
    fluid.io.save_persistables(executor, folder + "/state", filename=filename)
    fluid.io.save_inference_model(folder + "/model", "x", y, executor, params_filename=filename)
    wanted = [static(y, x=X) for _ in range(2)]
    with fluid.scope_guard(fluid.Scope()):
        fluid.io.load_persistables(executor, folder + "/state", filename=filename)
        assert_allclose([static(y, x=X) for _ in range(2)], wanted)
        program, _, fetches = fluid.io.load_inference_model(
            folder + "/model", executor, None, filename
        )
        assert_allclose(executor.run(program, {"x": X}, fetches)[0], wanted[0], atol=1e-6)


def test_a_reader_feeds_a_parallel_executor_until_it_ends(static):
    reader = L.py_reader(2, [[-1, 3]], ["float32"])
    total = L.reduce_sum(L.read_file(reader))
    reader.decorate_paddle_reader(fluid.io.batch(lambda: ([row] for row in X), 4))
    executor = fluid.ParallelExecutor(use_cuda=False)
    reader.start()
    assert_allclose(executor.run([total.name])[0], [X.sum()], rtol=1e-5)
    with pytest.raises(fluid.core.EOFException):
        executor.run([total.name])


def test_an_eager_model_comes_back_from_a_checkpoint(tmp_path):
    def build():
        D = fluid.dygraph
        return D.Sequential(
            D.Conv2D(1, 2, 2), D.BatchNorm(2), D.Conv2DTranspose(2, 2, 2), D.PRelu("channel", 2),
            D.GroupNorm(2, 1), D.InstanceNorm(2), D.Pool2D(2), D.Flatten(), D.LayerNorm(12),
            D.Dropout(0.0), D.Linear(12, 3, act="softmax"),
        )  # fmt: skip

    with fluid.dygraph.guard():
        first, second, x = build(), build(), fluid.dygraph.to_variable(X[None, None])
        fluid.save_dygraph(first.state_dict(), str(tmp_path / "model"))
        state, absent = fluid.load_dygraph(str(tmp_path / "model"))
        second.set_dict(state)
        assert absent is None
        assert float(first(x).sum()) == pytest.approx(1)
        assert_allclose(second(x).numpy(), first(x).numpy())


def test_the_example_convnet_learns():
    pytest.importorskip("sklearn")
    script = Path(__file__).parents[2] / "docs/examples/fluid_convnet.py"
    command = [sys.executable, "-m", "paddleshim", "run", script, "--epochs", "3"]
    options = {"capture_output": True, "text": True, "env": os.environ | {"OMP_NUM_THREADS": "1"}}
    last = subprocess.run(command, check=True, **options).stdout.split()[-1]
    assert float(last.rstrip("%")) > 93


def test_an_unchecked_feed_is_converted_unless_that_changes_it(static):
    x, ids = fluid.layers.data("x", [1]), fluid.layers.data("ids", [1], dtype="int32")
    assert static([x / 2, ids], x=np.array([[3]]), ids=np.array([[4.0]])) == [1.5, 4]
    with pytest.raises(ValueError, match="must be 'int32'"):
        static(ids, ids=np.array([[2**40]]))


def test_plain_tensors_and_parameters_have_no_sequence_levels(static):
    block = fluid.default_main_program().global_block()
    assert block.create_parameter([2], "float32", "w", lod_level=0).shape == (2,)
    feeder = fluid.DataFeeder([fluid.layers.data("x", [1])], fluid.CPUPlace())
    assert feeder.feed([([1],)])["x"].recursive_sequence_lengths() == []


def test_batch_norm_takes_its_momentum_from_a_variable(static):
    x, momentum = fluid.data("x", [None, 1]), fluid.data("momentum", [1])
    fluid.layers.batch_norm(x, momentum=momentum, moving_mean_name="mean")
    assert static("mean", x=np.float32([[2], [6]]), momentum=np.float32([0.25])) == 3
