"""Operators whose numbers changed in Paddle 3. The figures are those of 2.6.2 and 3.3.1."""

import numpy as np
import pytest

import paddleshim as paddle

# The gradient at [0, 0, 1, 2, 2], before Paddle 3 and since.
TIES = {
    "max": (paddle.max, [0, 0, 0, 1, 1], [0, 0, 0, 0.5, 0.5]),
    "min": (lambda x: x.min(0, keepdim=True), [1, 1, 0, 0, 0], [0.5, 0.5, 0, 0, 0]),
    "amax": (paddle.amax, [0, 0, 0, 0.5, 0.5], [0, 0, 0, 0.5, 0.5]),
    "maximum": (lambda x: x.maximum(paddle.ones([5])), [0, 0, 0, 1, 1], [0, 0, 0.5, 1, 1]),
    "minimum": (lambda y: paddle.ones([5]).minimum(y), [1, 1, 1, 0, 0], [1, 1, 0.5, 0, 0]),
    "clip": (lambda x: x.clip(0, 2), [0, 0, 1, 0, 0], [1, 1, 1, 1, 1]),
}


@pytest.mark.parametrize("version", ["2.6", "3.3"])
@pytest.mark.parametrize("name", TIES)
def test_gradients_at_ties(paddle_version, version, name):
    function, old, new = TIES[name]
    x = paddle.to_tensor([0.0, 0, 1, 2, 2], stop_gradient=False)
    value = function(x).tolist()
    paddle_version(version)
    y = function(x)
    y.backward()
    assert (y.tolist(), x.grad.tolist()) == (value, old if version == "2.6" else new)


def test_extremes_that_are_not_finite_in_2_6(paddle_version):
    paddle_version("2.6")
    x, one = paddle.to_tensor([np.inf, np.nan], stop_gradient=False), paddle.ones([2])
    for y in (x.reshape([2, 1]).max(1), one.maximum(x)):
        np.testing.assert_array_equal(y.numpy(), [np.inf, np.nan])


@pytest.mark.parametrize(("version", "left"), [("2.6", 1), ("3.3", 0)])
def test_astype_always_copied(paddle_version, version, left):
    paddle_version(version)
    x = paddle.ones([1])
    x.astype("float32").zero_()
    assert float(x) == left


@pytest.mark.parametrize(
    ("version", "filled", "limit"), [("2.6", paddle.float32, 1), ("3.3", paddle.bool, 1.5)]
)
def test_the_dtype_that_a_number_chooses(paddle_version, version, filled, limit):
    paddle_version(version)
    assert paddle.full([1], True).dtype == filled
    assert paddle.to_tensor([-2, 3]).clip(-1.5, 1.5).tolist() == [-limit, limit]


def test_an_array_took_the_dtype_of_the_tensor(paddle_version):
    paddle_version("2.6")
    array, floats, integers = np.array([1.5, 2.5]), paddle.ones([2]), paddle.to_tensor([3, 2])
    assert (array + integers).tolist() == (integers + array).tolist() == [4, 4]
    assert (array / integers).tolist() == [0.5, 1.25]
    assert ((array / floats).dtype, (array * floats).dtype) == (paddle.float32, paddle.float64)
