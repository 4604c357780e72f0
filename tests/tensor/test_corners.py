"""Uncommon arguments of tensors and their functions, with Paddle's answers."""

import math

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import to_tensor
from paddleshim.base import core


@pytest.mark.parametrize(
    ("dtype", "angle", "error"), [("float32", 0.57, 1e-6), ("float64", 0.049, 1e-15)]
)
def test_the_exponential_of_a_small_matrix_has_full_precision(dtype, angle, error):
    cos, sin = math.cos(angle), math.sin(angle)
    result = paddle.linalg.matrix_exp(to_tensor([[0, angle], [-angle, 0]], dtype))
    np.testing.assert_allclose(result, [[cos, sin], [-sin, cos]], rtol=0, atol=error)


def test_gcd_takes_floats():
    assert paddle.gcd(to_tensor([7.5, 0, -6]), to_tensor([2.5, 3, 4])).tolist() == [2.5, 3, 2]


@pytest.mark.parametrize("repeat", [paddle.expand, paddle.broadcast_to, paddle.tile])
def test_a_float_tensor_as_a_size_is_truncated(repeat):
    assert repeat(to_tensor([1.0]), [to_tensor(2.7)]).shape == [2]


def test_strides_that_are_left_out_or_of_nothing():
    assert paddle.arange(6).as_strided([3, 2], [2]).tolist() == [[0, 0], [2, 2], [4, 4]]
    assert paddle.zeros([3, 0, 4]).strides == [3, 0, 4]
    assert paddle.ones([3, 4])[:0].strides == [4, 1]


def test_the_constructor_takes_options_by_position():
    array = np.ones(2)
    x = paddle.Tensor(array, paddle.CPUPlace(), True, True, "x", False)
    array[0] = 5
    assert (x.tolist(), x.name, x.persistable, x.stop_gradient) == ([5, 1], "x", True, False)
    assert paddle.Tensor(x, paddle.CPUPlace(), "y").name == "y"
    kinds = core.VarDesc.VarType
    z = paddle.Tensor(kinds.INT32, [2, 3], "z", kinds.DENSE_TENSOR, True)
    assert (z.shape, z.dtype, z.name, z.persistable) == ([2, 3], paddle.int32, "z", True)


def test_contents_pass_through_dlpack_and_can_be_freed():
    x = to_tensor([1, 2])
    assert np.array(core.from_dlpack(x.get_tensor()._to_dlpack())).tolist() == [1, 2]
    x._clear()
    assert repr(x) == "Tensor(Not initialized)"
    assert "shape=[0]" in repr(x.set_())


def test_an_unused_part_of_split_keeps_a_gradient_of_zeros():
    x = to_tensor([1.0, 2.0], stop_gradient=False)
    used, unused = paddle.split(x, 2)
    used.retain_grads()
    unused.retain_grads()
    used.backward()
    assert (used.grad.tolist(), unused.grad.tolist()) == ([1], [0])


def leaf(dtype):
    return to_tensor([1, 2], dtype, stop_gradient=False)


@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_a_leaf_can_be_incremented(dtype):
    assert paddle.increment(to_tensor([1], dtype, stop_gradient=False)).item() == 2


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: leaf("float32").set_(to_tensor([1.0]))),
        (ValueError, lambda: leaf("float32").resize_([1])),
        (ValueError, lambda: leaf("int32").add_(to_tensor([1, 1], "int32"))),
        (ValueError, lambda: paddle.bitwise_and(to_tensor([1]), to_tensor([1], "int32"))),
        (ValueError, lambda: paddle.heaviside(to_tensor([1.0]), to_tensor([1.0], "float64"))),
        (ValueError, lambda: paddle.ones([2, 2]).item(4)),
        (ValueError, lambda: paddle.quantile(paddle.ones([2]), 0.5, axis=0.4)),
        (TypeError, lambda: paddle.hypot(to_tensor([1.0]), 2.0)),
        (TypeError, lambda: paddle.sgn(to_tensor([1]))),
        (TypeError, lambda: paddle.zeros([to_tensor(True), 2])),
        (RuntimeError, lambda: paddle.real(to_tensor([1.0]))),
        (RuntimeError, lambda: paddle.linalg.cov(to_tensor([1j, 2]))),
        (RuntimeError, lambda: paddle.select_scatter(paddle.ones([2, 3]), paddle.ones([1]), 1, 1)),
        (RuntimeError, lambda: paddle.searchsorted(paddle.ones([2, 3]), paddle.ones([3, 3]))),
    ],
)
def test_what_paddle_refuses(error, call):
    with pytest.raises(error):
        call()
