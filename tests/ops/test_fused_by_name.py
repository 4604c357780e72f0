"""Operators that keep state, and those that `_C_ops` shares with a public function."""

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim import _C_ops, _legacy_C_ops
from paddleshim._core.spec import Spec
from paddleshim._formats.program_desc import BlockDesc, OpDesc, VarDesc, encode
from paddleshim._formats.tensors import encode_tensors
from paddleshim._ops.builders import build_legacy
from paddleshim.incubate.nn import functional as fused
from paddleshim.nn import functional as F
from paddleshim.nn import quant

MODE = "downgrade_in_infer"


def same(found, expected):
    found, expected = (
        [x for x in paddle.utils.flatten([results]) if x is not None]
        for results in (found, expected)
    )
    assert found
    for x, y in zip(found, expected, strict=True):
        assert x.dtype == y.dtype
        np.testing.assert_allclose(x.astype("float32"), y.astype("float32"), rtol=1e-5, atol=1e-6)


def quantizer(operator, state, outputs, **attributes):
    """Append an operator whose state is kept in the scope. Gives its result and the state."""
    block = paddle.static.default_main_program().global_block()
    kept = {
        slot: paddle.static.create_global_var([len(value)], value[0], np.asarray(value).dtype, True)
        for slot, value in state.items()
    }
    y = block.create_var(dtype="float32")
    inputs = {"X": paddle.static.data("x", [2])} | {s: x for s, x in kept.items() if "Out" not in s}
    written = {"Out": y} | {slot: kept[source] for slot, source in outputs.items()}
    block.append_op(operator, inputs, written, attributes)
    paddle.static.Executor().run(paddle.static.default_startup_program())
    return y, kept


def test_a_moving_scale_is_updated_in_training_only(static):
    one = np.float32([1])
    y, kept = quantizer(
        "fake_quantize_dequantize_moving_average_abs_max",
        {"InScale": one, "InAccum": one, "InState": one},
        {"OutScale": "InScale", "OutAccum": "InAccum", "OutState": "InState"},
        moving_rate=0.5,
    )
    training = paddle.static.default_main_program()
    testing, executor = training.clone(for_test=True), paddle.static.Executor()
    steps = [(training, 4), (testing, 9), (training, 3), (testing, 9)]
    found = [executor.run(p, {"x": np.float32([x, 0])}, [y])[0][0] for p, x in steps]
    np.testing.assert_allclose(found, [3, 3, 3, 3], rtol=1e-6)
    assert np.array(kept["InState"].get_value()).tolist() == [1.75]


def test_a_scale_falls_when_its_magnitude_leaves_the_window(static):
    _, kept = quantizer(
        "fake_quantize_range_abs_max",
        {"InScale": np.float32([0]), "Iter": np.int64([0]), "OutScales": np.float32([0, 0, 0])},
        {"OutScale": "InScale", "OutScales": "OutScales"},
        window_size=3,
    )
    paddle.increment(kept["Iter"])
    run = paddle.static.Executor().run
    scales = [
        run(feed={"x": np.float32([x, 0])}, fetch_list=[kept["InScale"]]) for x in (5, 3, 1, 2, 1)
    ]
    assert np.ravel(scales).tolist() == [5, 5, 5, 3, 2]


def test_eager_quantisation_fills_its_state_and_passes_the_gradient():
    x = paddle.to_tensor([4.0, 0.3], stop_gradient=False)
    y, scale, accum, state = paddle.Tensor(), paddle.ones([1]), paddle.ones([1]), paddle.ones([1])
    tensors = x, scale, accum, state, y, scale, state, accum
    _legacy_C_ops.fake_quantize_dequantize_moving_average_abs_max(*tensors, "moving_rate", 0.5)
    y.sum().backward()
    assert (scale.item(), accum.item(), state.item(), x.grad.tolist()) == (3, 4.5, 1.5, [1, 1])
    with pytest.raises(ValueError, match="InAccum"):
        _C_ops.fake_quantize_moving_average_abs_max(x, scale, None, None)


def test_a_scale_that_a_model_file_never_reads_is_not_written():
    inputs, outputs = {"X": [paddle.ones([2])]}, {"Out": ["y"], "OutScale": ["scale"]}
    written = build_legacy("fake_quantize_dequantize_abs_max", inputs, outputs, {}, {"y": 1}.get)
    assert [name for name, _ in written] == ["y"]


def test_a_padded_weight_that_an_optimised_file_does_not_describe(static, tmp_path):
    rows, padded = np.float32([[1, 2]]), np.arange(30, dtype="float32").reshape(6, 5)
    variables = [
        VarDesc("x", Spec((-1, 2), torch.float32)),
        VarDesc("w", Spec((), torch.bool), persistable=True),
        VarDesc("y", Spec((-1, 1), torch.float32)),
    ]
    column = {"col": ("int", 0)}
    operators = [
        OpDesc("feed", {"X": ["feed"]}, {"Out": ["x"]}, column),
        OpDesc(
            "fc", {"Input": ["x"], "W": ["w"]}, {"Out": ["y"]}, {"padding_weights": ("bool", True)}
        ),
        OpDesc("fetch", {"X": ["y"]}, {"Out": ["fetch"]}, column),
    ]
    (tmp_path / "m.pdmodel").write_bytes(encode([BlockDesc(variables, operators)]))
    (tmp_path / "m.pdiparams").write_bytes(encode_tensors([torch.from_numpy(padded)]))
    executor = paddle.static.Executor()
    program, _, fetches = paddle.static.load_inference_model(str(tmp_path / "m"), executor)
    assert executor.run(program, {"x": rows}, fetches)[0].tolist() == [[10]]


def test_packed_weights():
    x, weight = paddle.randn([2, 64], "float16"), paddle.randn([64, 16], "float16")
    packed, scale = _C_ops.weight_quantize(weight, "weight_only_int4", 80, -1)
    same((packed, scale), quant.weight_quantize(weight, "weight_only_int4"))
    restored = _C_ops.weight_dequantize(packed, scale, "weight_only_int4", -1)
    same(_C_ops.weight_only_linear(x, packed, None, scale, "int4"), F.linear(x, restored))
    packed, scale = _C_ops.weight_quantize(weight, "llm.int8")
    same(
        _C_ops.llm_int8_linear(x, packed, None, scale),
        quant.llm_int8_linear(x, packed, None, scale),
    )


def test_steps_of_language_models():
    x, y, (a, b, c) = paddle.randn([2, 3, 4]), paddle.randn([2, 3, 4]), paddle.randn([3, 4])
    same(
        _C_ops.fused_bias_residual_layernorm(x, c, y, a, b, 1e-3, 0.5, 2),
        fused.fused_layer_norm(x, a, b, 1e-3, 0.5, 2, c, y),
    )
    same(
        _C_ops.fused_rms_norm_quant(x, c, y, a, b, 1e-3, 2),
        fused.fused_rms_norm(x, a, b, 1e-3, 2, c, y),
    )
    same(
        _C_ops.fused_bias_dropout_residual_layer_norm(x, y, c, a, b, 0.25, True),
        F.layer_norm((x + c) * 0.75 + y, [4], a, b),
    )
    same(_C_ops.fused_dropout_add(x, y, None, 0.25, True, MODE), x * 0.75 + y)
    same(_C_ops.fused_bias_act(x, a, None, None, None, "swiglu"), F.swiglu(x + a))
    same(_C_ops.fast_ln(x, a, b, 1e-3), fused.fast_ln(x, a, b, 1e-3))
    q = x.unsqueeze(2)
    same(_C_ops.fused_rotary_position_embedding(q, q), fused.fused_rotary_position_embedding(q, q))


def test_sublayers():
    x, (u, v), (a, b, c, d) = paddle.randn([2, 3, 4]), paddle.randn([2, 4, 4]), paddle.randn([4, 4])
    qkv, options = paddle.randn([3, 2, 2, 4]), {"training": False, "mode": "downscale_in_infer"}
    dropouts = 0.25, True, False, 0, MODE, 0.5, False, 0, MODE
    found = _C_ops.fused_attention(
        x, a, b, qkv, *[None] * 3, u, c, None, None, 2, 0, 1, 1e-3, *dropouts
    )
    attention = {"pre_ln_epsilon": 1e-3, "linear_bias": c, "attn_dropout_rate": 0.25}
    same(found, fused.fused_multi_head_attention(x, qkv, u, True, a, b, **attention, **options))
    norms = None, None, c, d
    found = _C_ops.fused_feedforward(
        x, None, None, u, a, v, b, *norms, False, 1e-5, 1e-5, "relu", 0.25, 0.5, MODE, MODE, True
    )
    same(found, fused.fused_feedforward(x, u, v, a, b, *norms, 0.25, **options))

    layers = [a], None, [qkv], None, [u], None, [b], None, [v], None, [u], None
    caches = [[paddle.zeros([2, 2, 2, 5, 2])] for _ in range(2)]
    found = _C_ops.fused_multi_transformer_(
        x, *layers[:4], caches[0], *[None] * 6, *layers[4:], True, 1e-5, 1.0, 0.0
    )
    same(found[::-1], fused.fused_multi_transformer(x, *layers, cache_kvs=caches[1]))
    step, lengths = paddle.randn([2, 12]), paddle.to_tensor([3, 3])
    same(
        _C_ops.masked_multihead_attention_(step, caches[0][0], None, None, None, lengths),
        fused.masked_multihead_attention(step, caches[1][0], sequence_lengths=lengths),
    )


def test_packed_attention():
    qkv, bounds = paddle.randn([2, 3, 4, 1, 2]), paddle.to_tensor([0, 2, 5], "int32")
    same(_C_ops.flash_attn_qkvpacked(qkv)[0], F.flash_attn_qkvpacked(qkv))
    rows, options = qkv.flatten(0, 1), (3, 3, 0.3, 0.0, True)
    same(
        _C_ops.flash_attn_varlen_qkvpacked(rows, bounds, bounds, None, None, *options),
        F.flash_attn_varlen_qkvpacked(rows, bounds, bounds, *options),
    )
    q, hidden = qkv[:, :, :, 0], paddle.to_tensor([[[[1], [3], [2]]]] * 2, "int32")
    same(
        _C_ops.flashmask_attention(q, q, q, hidden, None, 0.0, True)[0],
        F.flashmask_attention(q, q, q, hidden, causal=True),
    )
    with pytest.raises(NotImplementedError, match="fixed seed"):
        _C_ops.flash_attn(q, q, q, bounds[:2], None, 0.5)


def test_experts_in_8_bits():
    x, gates = paddle.randn([128, 128], "bfloat16"), paddle.rand([128, 4])
    y, weights, places, *_ = found = _C_ops.moe_gate_dispatch(x, gates, None, 2, 64, True)
    same(found, fused.moe_gate_dispatch(x, gates, None, 2, 64, True))
    same(_C_ops.moe_combine_auto(y, weights, places.T), fused.moe_combine(y, weights, places.T))
    levels, scale, *_ = _C_ops.fp8_quant_blockwise(x, 0.0, True, False, True)
    same((levels, scale), fused.fp8_quant_blockwise(x))
    same(_C_ops.fused_stack_quant([x]), fused.fused_stack_transpose_quant([x], False))
    blocks, nothing = fused.fused_stack_transpose_quant([x]), paddle.empty([0])
    out, options = paddle.zeros([128, 128]), (True, False, False, False, True, 0, False, True)
    _C_ops.fp8_gemm_blockwise_(*blocks, levels, scale, out, nothing, nothing, nothing, *options)
    same(out, fused.fp8_gemm_blockwise(levels, scale, *blocks, "float32", is_b_1d_scaled=False))


def test_sparse_batch_norm_takes_the_stored_values():
    x = paddle.to_tensor([[[1.0], [0.0], [3.0]]]).to_sparse_coo(2)
    mean, one = paddle.zeros([1]), paddle.ones([1])
    options = False, 0.5, 0.0, "NHWC", False, False
    y, *_ = _C_ops.sparse_batch_norm_(x, mean, one.clone(), one, one * 0, *options)
    assert (y.to_dense().flatten().tolist(), mean.item()) == ([-1, 0, 1], 1)


def test_a_group_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="id 7"):
        _C_ops.all_reduce(paddle.ones([1]), 7, 0)
    with pytest.raises(ValueError, match="1 ranks, not 2"):
        _C_ops.c_split(paddle.ones([2]), 0, 2)
