"""The fused steps of language models that Paddle has for GPUs. `_ops/fused` computes them."""

from __future__ import annotations

from typing import Any

from paddleshim._ops.builders import builds, k
from paddleshim._ops.fused import dense, norm, rotary, steps
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, longs, verbatim
from paddleshim._unsupported import require

_QUANTIZED = {
    "quant_scale": -1.0,
    "quant_round_type": 1,
    "quant_max_bound": 127.0,
    "quant_min_bound": -127.0,
}

define("fast_ln:", "x scale bias -> y mean invvar", epsilon=1e-5)
define(
    "fused_bias_residual_layernorm",
    verbatim("x bias? residual? norm_weight? norm_bias? -> out residual_out? mean variance"),
    "x -> out mean variance",
    epsilon=1e-5,
    residual_alpha=1.0,
    begin_norm_axis=1,
    **_QUANTIZED,
)
define(
    "fused_rms_norm_quant:",
    "x bias? residual? norm_weight norm_bias? -> out residual_out? inv_var~",
    epsilon=1e-5,
    begin_norm_axis=1,
    **_QUANTIZED,
)
define(
    "fused_bias_dropout_residual_layer_norm",
    "x residual bias? ln_scale? ln_bias? "
    "-> y bias_dropout_residual_out~ dropout_mask_out~ ln_mean~ ln_variance~",
    dropout_rate=0.5,
    is_test=False,
    dropout_fix_seed=True,
    dropout_seed=1,
    dropout_implementation="downgrade_in_infer",
    ln_epsilon=1e-5,
)
define(
    "fused_dropout_add",
    verbatim("x y seed_tensor? -> out seed_offset?"),
    p=A(0.5, tensor="PTensor"),
    is_test=False,
    mode="upscale_in_train",
    seed=0,
    fix_seed=False,
)
define(
    "fused_bias_act",
    verbatim("x bias? dequant_scales? shift? smooth? -> out"),
    act_method="gelu",
    compute_dtype="default",
    **_QUANTIZED,
)
define(
    "fused_rotary_position_embedding",
    verbatim("q k? v? sin? cos? position_ids? -> out_q out_k? out_v?"),
    "q -> out_q",
    use_neox_rotary_style=True,
    time_major=False,
    rotary_emb_base=10000.0,
)
define(
    "batched_gemm:",
    "lhs rhs -> output",
    batch_sizes=longs([]),
    trans_lhs=False,
    trans_rhs=False,
)
define("cross_entropy_with_softmax_bwd_w_downcast:", "label softmax loss_grad -> input_grad")
define("fused_partial_rope:", "x cos sin")
define("fused_swiglu_weighted_bwd:", "o1 do2_s unzipped_probs -> do1 probs_grad o2_s")

builds("fast_ln")(norm.fast_ln)
builds("fused_bias_residual_layernorm")(norm.fused_layer_norm)
builds("fused_rms_norm_quant")(norm.fused_rms_norm)
builds("fused_bias_act")(dense.fused_bias_act)
builds("fused_rotary_position_embedding")(rotary.fused_rotary_position_embedding)
builds("fused_partial_rope")(rotary.fused_partial_rope)
builds("batched_gemm")(dense.batched_gemm)
builds("cross_entropy_with_softmax_bwd_w_downcast")(dense.cross_entropy_with_softmax_bwd_w_downcast)
builds("fused_swiglu_weighted_bwd")(dense.fused_swiglu_weighted_bwd)


@builds("fused_bias_dropout_residual_layer_norm")
def _dropped_and_normed(x: Any, residual: Any, bias: Any, is_test: bool, **how: Any) -> Any:
    seed = how["dropout_seed"] if how["dropout_fix_seed"] else 0
    options = how["dropout_rate"], not is_test, how["dropout_implementation"], seed
    total = k.add(residual, steps.drop(steps.plus(x, bias), *options))
    return k.layer_norm(
        total, how["ln_scale"], how["ln_bias"], how["ln_epsilon"], x.ndim - 1
    ), total


@builds("fused_dropout_add")
def _dropped(x: Any, y: Any, seed_tensor: Any, p: Any, is_test: bool, mode: str, **how: Any) -> Any:
    require(seed_tensor is None or is_test, "dropout with a seed that is a tensor")
    return k.add(steps.drop(x, p, not is_test, mode, how["seed"] if how["fix_seed"] else 0), y)
