"""`incubate.nn.functional`, against the formulas."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim.incubate.nn import functional as fused

X = np.random.default_rng(0).normal(size=[2, 3, 2, 4])
ANGLES = np.arange(5)[:, None] * 100.0 ** -np.array([0, 0.5])


@pytest.mark.parametrize("adjacent", [True, False])
@pytest.mark.parametrize("tables", [None, [5, 4], [1, 5, 1, 4]])
@pytest.mark.parametrize("positions", [None, [[4, 0, 2], [1, 1, 3]]])
@pytest.mark.parametrize("time_major", [False, True])
def test_rotation_is_multiplication_of_complex_numbers(adjacent, tables, positions, time_major):
    real, imaginary = ([0, 2], [1, 3]) if adjacent else ([0, 1], [2, 3])
    turn = np.exp(1j * ANGLES[np.array(positions or [[0, 1, 2]])])[:, :, None]
    turned, expected = (X[..., real] + 1j * X[..., imaginary]) * turn, np.empty_like(X)
    expected[..., real], expected[..., imaginary] = turned.real, turned.imag
    angles = ANGLES[:, [0, 0, 1, 1] if adjacent else [0, 1, 0, 1]]
    sin, cos = (tables and paddle.to_tensor(f(angles)).reshape(tables) for f in (np.sin, np.cos))
    x = paddle.to_tensor(X.swapaxes(0, int(time_major)))
    ids = positions and paddle.to_tensor(positions)
    q, k, v = fused.fused_rotary_position_embedding(
        x, None, x[:, :, :1], sin, cos, ids, adjacent, time_major, 100.0
    )
    assert k is None
    np.testing.assert_allclose(q.numpy().swapaxes(0, int(time_major)), expected, atol=1e-12)
    np.testing.assert_array_equal(v, q[:, :, :1])


def test_a_table_that_is_too_short_is_refused():
    x, table = paddle.to_tensor(X), paddle.ones([1, 4], "float64")
    with pytest.raises(ValueError, match="sin and cos must be"):
        fused.fused_rotary_position_embedding(x, sin=table, cos=table)


def test_rms_norm_with_a_residual_over_two_axes():
    x, row = paddle.to_tensor(X), np.arange(8.0)
    weight, block = paddle.to_tensor(row), row.reshape(2, 4)
    y, total = fused.fused_rms_norm(x, weight, -weight, 0.5, 2, bias=weight, residual=x)
    wanted = 2 * X + block
    root = np.sqrt((wanted**2).mean((2, 3), keepdims=True) + 0.5)
    np.testing.assert_allclose(total, wanted)
    np.testing.assert_allclose(y, wanted / root * block - block)
    assert fused.fused_rms_norm(x, weight, None, 0.5, 2)[1] is None
    with pytest.raises(NotImplementedError, match="quant_scale"):
        fused.fused_rms_norm(x, weight, None, 0.5, 2, quant_scale=1)


def test_swiglu_halves_one_operand():
    expected = X[..., :2] / (1 + np.exp(-X[..., :2])) * X[..., 2:]
    np.testing.assert_allclose(fused.swiglu(paddle.to_tensor(X)), expected)


@pytest.mark.parametrize("transposed", [False, True])
def test_fused_linear(transposed):
    bias = paddle.nn.initializer.Constant(2.0)
    layer = paddle.incubate.nn.FusedLinear(4, 5, None, bias, transposed).double()
    weight = layer.weight.numpy().T if transposed else layer.weight.numpy()
    np.testing.assert_allclose(layer(paddle.to_tensor(X)), X @ weight + 2)
