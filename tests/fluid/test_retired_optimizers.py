"""The optimisers that only `fluid` has, against three steps of Paddle 2.6.2's operators."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddleshim as paddle
from paddleshim import fluid
from paddleshim.fluid import optimizer as O

LARS = partial(O.LarsMomentum, 0.1, 0.9, 0.5, 0.01)
CASES = {
    "decayed": (partial(O.DecayedAdagrad, 0.1, 0.9), [0.3272502, -1.3164635, -0.1699433]),
    "ftrl": (partial(O.Ftrl, 0.1, 0.6, 0.2), [0.7197981, -1.7403359, -0.0361106]),
    "ftrl power": (partial(O.Ftrl, 0.1, 0.6, 0.2, -0.7), [0.7737308, -1.851678, -0.0412225]),
    "lars": (LARS, [0.7626085, -1.4603598, -0.0197084]),
    "lars excluded": (partial(LARS, exclude_from_weight_decay=["w"]), [0.229, -0.3585, -0.2408]),
}


def parameter():
    start = fluid.initializer.NumpyArrayInitializer(np.float32([1, -2, 0.1]))
    return fluid.layers.create_parameter([3], "float32", "w", default_initializer=start)


def loss_of(w):
    return (w * w * paddle.assign(np.float32([1, 2, 3])) + w).sum() / 2


@pytest.mark.parametrize("name", CASES)
def test_eager_steps(name):
    make, wanted = CASES[name]
    w = parameter()
    optimizer = make(parameter_list=[w])
    for _ in range(3):
        loss = loss_of(w)
        loss.backward()
        optimizer.minimize(loss)
        optimizer.clear_gradients()
    assert_allclose(w.numpy(), wanted, atol=1e-6)


def trained(optimizer, steps, after=lambda: None):
    optimizer.minimize(loss_of(parameter()))
    made, executor = after(), fluid.Executor()
    executor.run(fluid.default_startup_program())
    return [executor.run(fetch_list=["w"])[0] for _ in range(steps)], made


@pytest.mark.parametrize("name", CASES)
def test_recorded_steps(static, name):
    make, wanted = CASES[name]
    assert_allclose(trained(O.RecomputeOptimizer(make()), 3)[0][-1], wanted, atol=1e-6)


def test_model_average_takes_its_windows_second(static):
    history, average = trained(O.SGD(0.1), 3, lambda: O.ModelAverage(1.0, 5, 10))
    with average.apply(fluid.Executor()):
        found = np.array(fluid.global_scope().find_var("w").get_tensor())
    assert_allclose(found, np.mean(history, 0), atol=1e-6)


def test_plateau_moves_only_when_given_a_loss():
    schedule = fluid.dygraph.ReduceLROnPlateau(1.0, decay_rate=0.5, patience=0)
    optimizer, rates = O.SGD(schedule, parameter_list=[w := parameter()]), []
    for loss in (3.0, 2.0, 2.5, 1.0):
        schedule.step(paddle.to_tensor([loss]))
        optimizer.minimize(w.sum())
        rates.append(optimizer.current_step_lr())
    assert rates == [1, 1, 0.5, 0.5]
    resumed = fluid.dygraph.ReduceLROnPlateau(1.0)
    resumed.set_dict(schedule.state_dict())
    assert resumed().item() == 0.5


def test_backward_reaches_a_constant_that_asks_for_it(static):
    x = fluid.layers.fill_constant([1], "float32", 3)
    x.stop_gradient = False
    doubled = x * 2
    fluid.backward.append_backward(doubled * doubled)
    assert static([x.grad_name, doubled.grad_name]) == [24, 12]
