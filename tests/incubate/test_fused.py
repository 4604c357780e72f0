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
    levels, _ = fused.fused_rms_norm(x, weight, -weight, 0.5, 2, weight, x, 0.2, 1, 127, -127)
    assert levels.dtype == paddle.int8
    np.testing.assert_array_equal(levels, np.clip(np.round(y.numpy() * 25.4), -127, 127))


def test_swiglu_halves_one_operand():
    expected = X[..., :2] / (1 + np.exp(-X[..., :2])) * X[..., 2:]
    np.testing.assert_allclose(fused.swiglu(paddle.to_tensor(X)), expected)


@pytest.mark.parametrize("transposed", [False, True])
def test_fused_linear(transposed):
    bias = paddle.nn.initializer.Constant(2.0)
    layer = paddle.incubate.nn.FusedLinear(4, 5, None, bias, transposed).double()
    weight = layer.weight.numpy().T if transposed else layer.weight.numpy()
    np.testing.assert_allclose(layer(paddle.to_tensor(X)), X @ weight + 2)


def test_layer_norms_give_their_statistics():
    x, weight = paddle.to_tensor(X, "float32"), paddle.full([4], 2.0)
    y, total, mean, variance = fused.fused_layer_norm(x, weight, None, 0.5, 2.0, 3, weight, x)
    np.testing.assert_allclose(total, 3 * X + 2, atol=1e-5)
    np.testing.assert_allclose(variance, 9 * X.var(3).ravel(), rtol=1e-5)
    again, same_mean, inverse = fused.fast_ln(total, weight, None, 0.5)
    np.testing.assert_allclose(
        y, 2 * (total - mean.reshape([2, 3, 2, 1])) * inverse[..., None], 1e-4
    )
    np.testing.assert_array_equal(again, y)
    np.testing.assert_array_equal(same_mean.flatten(), mean)


def test_an_activation_between_integers():
    x, ones = paddle.to_tensor([[-8, 1, 5, 600]], "int32"), paddle.ones([4])
    arguments = x, ones, ones / 2, -ones, ones * 2, "relu", "fp32", 0.5 / 127
    assert fused.fused_bias_act(*arguments, 0, 127, -127).tolist() == [[-1, 0, 2, 127]]
    assert fused.fused_bias_act(*arguments, 1, 127, -127).tolist() == [[-1, 1, 3, 127]]


def test_gradients_computed_by_hand_are_the_automatic_ones():
    x, probs, seed = paddle.randn([3, 4]), paddle.rand([3, 1]), paddle.randn([3, 2])
    x.stop_gradient = probs.stop_gradient = False
    y = fused.swiglu(x) * probs
    expected = *paddle.grad(y, [x, probs], seed), y
    for pair in zip(fused.fused_swiglu_weighted_bwd(x, seed, probs), expected, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-6)

    label, F = paddle.to_tensor([[1], [-100], [1]]), paddle.nn.functional
    losses, softmax = F.softmax_with_cross_entropy(x, label, return_softmax=True)
    found = fused.cross_entropy_with_softmax_bwd_w_downcast(label, softmax, probs)
    np.testing.assert_allclose(found.astype("float32"), paddle.grad(losses, x, probs)[0], atol=4e-3)

    total = paddle.ones([2, 2])
    fused.embedding_grad_add_to_(paddle.to_tensor([1, 1, 0]), total, seed)
    np.testing.assert_allclose(total, paddle.stack([seed[2], seed[:2].sum(0)]) + 1, atol=1e-6)


def test_first_choices_fill_an_expert_first():
    x, gates = (
        paddle.to_tensor([[1.0], [2], [3]]),
        paddle.to_tensor([[5.0, 4, 0], [1, 2, 0], [0, 7, 6]]),
    )
    y, weights, rows, totals, ids = fused.moe_gate_dispatch(x, gates, None, 2, 2, True)
    assert y.flatten().tolist() == [1, 2, 2, 3, 3, 0]
    assert (weights.tolist(), rows.tolist()) == ([[5, 0], [2, 1], [7, 6]], [[0, 2, 3], [0, 1, 4]])
    assert totals.tolist() == fused.int_bincount(ids, 0, 3).cumsum().tolist() == [2, 5, 6]
    assert fused.moe_combine(y, weights, rows.T).flatten().tolist() == [5, 6, 39]
    loss, tokens, _ = fused.cal_aux_loss(
        gates, paddle.to_tensor([2, 3, 1]), None, None, 3, False, 2, 0
    )
    assert (loss.item(), tokens.item()) == (pytest.approx((12 + 39 + 6) / 3), 3)


def test_experts_among_ranks():
    x, gates = paddle.arange(4.0).unsqueeze(1), paddle.eye(4)
    y, *_ = fused.moe_gate_dispatch_permute(x, gates, None, 1, 1, 2)
    assert y.tolist() == [[[0], [2]], [[1], [3]]]
    found = fused.build_src_rank_and_local_expert_id(
        paddle.to_tensor([1, 2, 0, 1]), [1, 2, 0, 1], 2
    )
    assert [each.tolist() for each in found] == [[0, 0, 0, 1], [0, 1, 1, 1]]
    assert fused.expand_modality_expert_id(paddle.to_tensor([[1, 1]]), 2, 2, 1, True).tolist() == [
        [3, 7]
    ]


@pytest.mark.parametrize("packed", [False, True])
def test_float8_keeps_three_bits_in_every_block(packed):
    x = paddle.randn([4, 200]) * paddle.to_tensor([[1e-6], [1], [1e6], [0]])
    levels, scale = fused.fp8_quant_blockwise(
        x, output_scale_transpose=False, using_ue8m0_scale=packed
    )
    assert scale.shape == [4, 1 if packed else 2]
    error = (fused.fused_act_dequant(levels, scale).astype("float32") - x).abs()
    assert (error <= x.abs() / 16 + x.abs().max(1, keepdim=True) * 1e-5).all()


def test_a_product_of_float8_matrices():
    a, b, out = paddle.randn([4, 256]), paddle.randn([256, 128]), paddle.ones([4, 128])
    left, right = fused.fp8_quant_blockwise(a), fused.fused_stack_transpose_quant([b])
    fused.fp8_gemm_blockwise(*left, *right, "float32", out, accumulate=True, is_b_1d_scaled=False)
    assert (out - 1 - a @ b).norm() < 0.05 * (a @ b).norm()
    parts, scales = fused.fused_transpose_split_quant(b, None, [128, 0, 128])
    assert [part.shape[1] for part in parts] == [128, 0, 128]
    np.testing.assert_allclose(parts[2].astype("float32").T * scales[2], b[128:], 0.07, 1e-4)
    by_rank = b.reshape([2, 2, 64, 128]).transpose([1, 0, 2, 3])
    assert fused.fused_transpose_wlch_split_quant(by_rank, [128, 128])[1][1].equal_all(scales[2])
