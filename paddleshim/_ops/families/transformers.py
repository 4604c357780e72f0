"""Whole sublayers of a transformer as single operators. `_ops/fused` computes them.

The many outputs that only Paddle's gradient operators read are not computed.
"""

from __future__ import annotations

from typing import Any

from paddleshim._ir.program import defaults
from paddleshim._ops.builders import builds
from paddleshim._ops.fused import serving, transformer
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, verbatim
from paddleshim._unsupported import require

_MODE = "downgrade_in_infer"
_IN_8_BITS = {"quant_round_type": 1, "quant_max_bound": 127.0, "quant_min_bound": -127.0}
_ATTENTION_WORKSPACE = (
    "ln_mean? ln_var:LnVariance? ln_out? qkv_out:QKVOut? qkv_bias_out:QKVBiasOut? "
    "transpose_out_2? qk_out:QKOut? qktv_out:QKTVOut? softmax_out? attn_dropout_mask_out? "
    "attn_dropout_out? src_mask_out? fmha_out:FMHAOut? out_linear_out? dropout_mask_out? "
    "ln_mean_2:Ln2Mean? ln_var_2:Ln2Variance? bias_dropout_residual_out?"
)

define(
    "fused_attention",
    "x ln_scale=pre_ln_scale? ln_bias=pre_ln_bias? qkv_weight:QKVW qkv_bias:QKVBias? "
    "cache_kv:CacheKV? src_mask=attn_mask? out_linear_weight:OutLinearW=linear_weight "
    "out_linear_bias=linear_bias? ln_scale_2:Ln2Scale=ln_scale? ln_bias_2:Ln2Bias=ln_bias? "
    f"-> {_ATTENTION_WORKSPACE} cache_kv_out:CacheKVOut? out:Y",
    num_heads=-1,
    transpose_qkv_wb=False,
    pre_layer_norm=False,
    epsilon=A(1e-5, parameter="pre_ln_epsilon"),
    attn_dropout_rate=0.5,
    is_test=False,
    attn_dropout_fix_seed=False,
    attn_dropout_seed=0,
    attn_dropout_implementation=_MODE,
    dropout_rate=0.5,
    dropout_fix_seed=False,
    dropout_seed=0,
    dropout_implementation=_MODE,
    ln_epsilon=1e-5,
    add_residual=True,
    ring_id=-1,
)
define(
    "fused_feedforward",
    "x dropout1_seed=seed1? dropout2_seed=seed2? linear1_weight linear1_bias? linear2_weight "
    "linear2_bias? ln1_scale? ln1_bias? ln2_scale? ln2_bias? "
    "-> out dropout1_mask? dropout2_mask? ln1_mean? ln1_variance? ln2_mean? ln2_variance? "
    "linear1_out? ln1_out? dropout1_out? dropout2_out?",
    pre_layer_norm=False,
    ln1_epsilon=1e-5,
    ln2_epsilon=1e-5,
    act_method=A("gelu", parameter="activation"),
    dropout1_prob=A(0.5, "dropout1_rate", parameter="dropout1_rate"),
    dropout2_prob=A(0.5, "dropout2_rate", parameter="dropout2_rate"),
    dropout1_implementation=_MODE,
    dropout2_implementation=_MODE,
    is_test=False,
    dropout1_fix_seed=False,
    dropout2_fix_seed=False,
    dropout1_seed_val=A(0, "dropout1_seed", parameter="dropout1_seed"),
    dropout2_seed_val=A(0, "dropout2_seed", parameter="dropout2_seed"),
    add_residual=True,
    ring_id=-1,
)
define(
    "fused_multi_transformer_:",
    "x ln_scales* ln_biases*? qkv_weights* qkv_biases*? cache_kvs*? pre_caches*? "
    "rotary_tensor=rotary_embs? beam_offset? time_step? seq_lengths=seq_lens? "
    "src_mask=attn_mask? out_linear_weights=linear_weights* out_linear_biases=linear_biases*? "
    "ffn_ln_scales* ffn_ln_biases*? ffn1_weights* ffn1_biases*? ffn2_weights* ffn2_biases*? "
    "-> cache_kv_outs@cache_kvs*? out",
    pre_layer_norm=True,
    epsilon=1e-5,
    residual_alpha=1.0,
    dropout_rate=0.5,
    rotary_emb_dims=0,
    is_test=False,
    dropout_implementation=A(_MODE, parameter="mode"),
    act_method=A("gelu", parameter="activation"),
    trans_qkvw=True,
    ring_id=-1,
    norm_type="layernorm",
    use_neox_rotary_style=True,
    gqa_group_size=-1,
)
define(
    "masked_multihead_attention_:masked_multihead_attention",
    verbatim(
        "x cache_kv bias? src_mask? cum_offsets? sequence_lengths? rotary_tensor? "
        "beam_cache_offset? qkv_out_scale? out_shift? out_smooth? "
        "-> out cache_kv_out@cache_kv beam_cache_offset_out@beam_cache_offset?"
    ),
    seq_len=1,
    rotary_emb_dims=0,
    use_neox_rotary_style=False,
    compute_dtype="default",
    out_scale=-1.0,
    **_IN_8_BITS,
)
define(
    "block_multihead_attention_:block_multihead_attention",
    verbatim(
        "qkv key_cache value_cache seq_lens_encoder seq_lens_decoder seq_lens_this_time "
        "padding_offsets cum_offsets cu_seqlens_q cu_seqlens_k block_tables pre_key_cache? "
        "pre_value_cache? rope_emb? mask? tgt_mask? cache_k_quant_scales? cache_v_quant_scales? "
        "cache_k_dequant_scales? cache_v_dequant_scales? qkv_out_scale? qkv_bias? out_shift? "
        "out_smooth? max_enc_len_this_time? max_dec_len_this_time? "
        "-> fmha_out qkv_out@qkv key_cache_out@key_cache value_cache_out@value_cache"
    ),
    max_seq_len=-1,
    block_size=64,
    use_neox_style=False,
    dynamic_cachekv_quant=A(False, parameter="use_dynamic_cachekv_quant"),
    **_IN_8_BITS,
    out_scale=-1.0,
    compute_dtype="default",
    rope_theta=10000.0,
)
define(
    "variable_length_memory_efficient_attention",
    verbatim("query key value seq_lens kv_seq_lens mask? -> out"),
    scale=1.0,
    causal=False,
    pre_cache_length=0,
)
define(
    "blha_get_max_len:",
    "seq_lens_encoder seq_lens_decoder batch_size -> max_enc_len_this_time max_dec_len_this_time",
)

builds("masked_multihead_attention_")(serving.masked_multihead_attention)
builds("block_multihead_attention_")(serving.block_multihead_attention)
builds("blha_get_max_len")(serving.blha_get_max_len)
builds("variable_length_memory_efficient_attention")(
    serving.variable_length_memory_efficient_attention
)


def _take_dropouts(arguments: dict[str, Any], *dropouts: str) -> dict[str, Any]:
    """Remove what the arguments say about each dropout, and give the options that all share."""
    training = not arguments.pop("is_test")
    modes = {arguments.pop(f"{name}_implementation") for name in dropouts}
    require(len(modes) == 1, "a fused layer with two kinds of dropout")
    for name in dropouts:
        is_fixed, seed = arguments.pop(f"{name}_fix_seed"), arguments.pop(f"{name}_seed")
        matters = training and is_fixed and arguments[f"{name}_rate"]
        require(not matters or seed == defaults.main.random_seed, "a seed other than the program's")
    return {"training": training, "mode": modes.pop()}


@builds("fused_attention")
def _attention(**arguments: Any) -> Any:
    dropping = _take_dropouts(arguments, "attn_dropout", "dropout")
    results = transformer.fused_multi_head_attention(**arguments, **dropping)
    y, cache = results if isinstance(results, tuple) else (results, None)
    return *[None] * len(_ATTENTION_WORKSPACE.split()), cache, y


@builds("fused_feedforward")
def _feedforward(seed1: Any, seed2: Any, **arguments: Any) -> Any:
    dropping = _take_dropouts(arguments, "dropout1", "dropout2")
    is_seeded = seed1 is not None or seed2 is not None
    require(not (is_seeded and dropping["training"]), "dropout with a seed that is a tensor")
    return transformer.fused_feedforward(**arguments, **dropping)


@builds("fused_multi_transformer_")
def _layers(is_test: bool, cache_kvs: Any, **arguments: Any) -> Any:
    caches = cache_kvs or None
    y = transformer.fused_multi_transformer(training=not is_test, cache_kvs=caches, **arguments)
    return (caches, y[0]) if caches else ([], y)
