import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddleshim as paddle
from paddleshim.static import gradients

X = np.array([0.5, 2.0])


@pytest.fixture
def x(static):
    x = paddle.static.data("x", [2], "float64")
    x.stop_gradient = False
    return x


def test_gradients_nest(static, x):
    orders = [x**4]
    for _ in range(5):
        orders += gradients(orders[-1], x)
    assert_allclose(static(orders[1:], x=X), [4 * X**3, 12 * X**2, 24 * X, 24 + 0 * X, 0 * X])


def test_each_gradient_keeps_the_flags_that_it_was_recorded_with(static, x):
    hidden = x * 3
    y = hidden * x
    (before,) = gradients(y, x)
    hidden.stop_gradient = True
    (cut,) = gradients(y, x)
    hidden.stop_gradient = False
    (after,) = gradients(y, x)
    (excluded,) = gradients(y, x, no_grad_set={hidden.name})
    assert_allclose(static([before, cut, after, excluded], x=X), [6 * X, 3 * X, 6 * X, 3 * X])


def test_no_grad_and_detach_stop_gradients(static, x):
    with paddle.no_grad():
        frozen = x * 3
    assert_allclose(static(gradients(frozen * x + x.detach() * x, x), x=X), [4 * X])


def test_no_path_gives_none(static, x):
    stopped, unused = paddle.static.data("s", [2], "float64"), x * 2
    assert gradients(x * stopped, [stopped, unused]) == [None, None]


def test_an_intermediate_and_its_source(static, x):
    hidden = x * x
    assert_allclose(static(gradients(hidden * x, [hidden, x]), x=X), [X, 3 * X**2])


def test_a_seed_of_the_wrong_shape_names_both(x):
    with pytest.raises(ValueError, match=r"float64\[2\].*float64\[3\]"):
        gradients(x * 2, x, paddle.ones([3], "float64"))


def test_dropout_keeps_its_mask(static):
    x = paddle.static.data("x", [100])
    x.stop_gradient = False
    y = paddle.nn.functional.dropout(x)
    got, grad = static([y, *gradients(y, x)], x=np.ones(100, "float32"))
    assert_array_equal(got, grad)
    assert 0 < np.count_nonzero(got) < 100


def test_a_test_clone_keeps_the_gradients_that_the_model_uses(static, x):
    w = paddle.create_parameter([1], "float64", is_bias=True)
    (slope,) = gradients(x * x * (w + 1), x)
    loss = slope.sum()
    paddle.optimizer.SGD(1.0).minimize(loss)
    test = paddle.static.default_main_program().clone(for_test=True)
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    assert [executor.run(test, {"x": X}, [loss]) for _ in range(2)] == [[5], [5]]


def test_a_parameter_assigned_before_use_is_counted_once(static):
    w = paddle.create_parameter([1], "float32", is_bias=True)
    paddle.assign(w.clip(1, 2) + w, w)
    assert static(gradients(w * 3, w)) == [3]


def test_persistable_variables_have_gradients_but_are_not_trained(static, x):
    w = paddle.create_parameter([2], "float64", is_bias=True)
    y = paddle.static.data("y", [2], "float64")
    x.persistable, y.persistable, y.stop_gradient = True, True, False
    loss = (x * w + y).sum()
    assert [v.name for v, _ in paddle.static.append_backward(loss)] == [w.name, "x", "y"]
    assert [v.name for v, _ in paddle.optimizer.SGD().minimize(loss)[1]] == [w.name]


def test_the_gradient_of_a_tensor_array_is_an_array(static, x):
    array = paddle.tensor.create_array("float64", [x, x])
    (grads,) = gradients(array[1] * 3, array)
    assert_array_equal(static(grads, x=X), [[0, 0], [3, 3]])


@pytest.mark.parametrize(("release", "slots"), [("3.3", ["b_0", "w_0"]), ("2.6", ["w_0", "b_0"])])
def test_the_order_of_minimizes_pairs(static, paddle_version, release, slots):
    paddle_version(release)
    with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        loss = paddle.nn.Linear(2, 1)(paddle.static.data("x", [1, 2])).mean()
        _, pairs = paddle.optimizer.SGD().minimize(loss)
    assert [parameter.name.rpartition(".")[2] for parameter, _ in pairs] == slots
