"""FlashAttention and its kin. Operands are `[batch, length, heads, size]`, or lack the batch.

The state of a GPU's generator, which Paddle's gradient operators take, is not among the results.
"""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._ops.builders import also_gives, as_dtype, builds, k, size_of
from paddleshim._ops.schema import define, hint, verbatim
from paddleshim._unsupported import refuse_given, require

_QKV = "q=query k=key v=value"
_BOUNDS = "cu_seqlens_q cu_seqlens_k"
_MASKED = "fixed_seed_offset? attn_mask?"
_DENSE, _PACKED = (f"-> out softmax softmax_lse{mark} seed_offset{mark}" for mark in ("", "~"))
_FLASH = {
    "dropout": 0.0,
    "causal": False,
    "return_softmax": False,
    "is_test": False,
    "rng_name": "",
}
_LONGEST = {"max_seqlen_q": hint(0, type="long"), "max_seqlen_k": hint(0, type="long")}
_WINDOW = {"window_size_left": -1, "window_size_right": -1, "softcap": 0.0}
_TUNING = {"num_splits": hint(1), "manual_set_pack_gqa": hint(False)}
#: Paddle pads the log-sum-exp of each head to a multiple of this many queries.
_TILE = 128

define(
    "flash_attn", verbatim(f"{_QKV} {_MASKED} -> out softmax? softmax_lse? seed_offset?"), **_FLASH
)
define("flash_attn_qkvpacked:", f"qkv {_MASKED} {_DENSE}", **_FLASH)
define(
    "flashmask_attention:",
    f"{_QKV} startend_row_indices fixed_seed_offset? {_DENSE}",
    **_FLASH,
)
define(
    "flashmask_attention_v2:",
    f"{_QKV} startend_row_indices block_mask? -> out softmax_lse",
    softmax_scale=1.0,
    is_causal=False,
)
define(
    "flash_attn_unpadded",
    verbatim(f"{_QKV} {_BOUNDS} {_MASKED} {_PACKED}"),
    **_LONGEST,
    scale=1.0,
    **_FLASH,
)
define(
    "flash_attn_varlen_qkvpacked:",
    f"qkv {_BOUNDS} {_MASKED} {_PACKED}",
    **_LONGEST,
    scale=1.0,
    **_FLASH,
    varlen_padded=True,
)
define(
    "flash_attn_v3:",
    f"{_QKV} q_v_=qv? q_descale_? k_descale_? v_descale_? -> out softmax_lse",
    softmax_scale=1.0,
    is_causal=False,
    **_WINDOW,
    **_TUNING,
    pack_gqa_=hint(False),
    sm_margin=hint(0),
)
define(
    "flash_attn_v3_varlen:",
    f"{_QKV} {_BOUNDS} seqused_q? seqused_k? qv? q_descale? k_descale? v_descale? "
    "-> out softmax_lse",
    **_LONGEST,
    softmax_scale=1.0,
    causal=False,
    **_WINDOW,
    **_TUNING,
    pack_gqa=hint(False),
    sm_margin=hint(0),
)
define("calc_reduced_attn_scores:", "q=query k=key softmax_lse -> reduced_scores")
define(
    "memory_efficient_attention",
    verbatim(
        "query key value bias? cu_seqlens_q? cu_seqlens_k? causal_diagonal? seqlen_k? "
        "-> output logsumexp? seed_and_offset?"
    ),
    max_seqlen_q=hint(-1.0),
    max_seqlen_k=hint(-1.0),
    causal=False,
    dropout_p=0.0,
    scale=-1.0,
    is_test=False,
)
define(
    "fused_dot_product_attention:",
    f"{_QKV} bias? cu_seqlen_q? cu_seqlen_kv? -> out softmax_out rng_state",
    scaling_factor=1.0,
    dropout_probability=0.0,
    is_training=False,
    mask_type_str="none",
    bias_type_str="none",
)
define("qkv_unpack_mha:", f"{_QKV} src_mask? -> out")
define(
    "sparse_attention",
    "q=query k=key v=value offset columns key_padding_mask? attn_mask? "
    "-> out sparse_dot_sdd~ softmax~",
)


def _swapped(x: Any) -> Any:
    """With the heads before the length, or the other way round."""
    return k.transpose(x, [0, 2, 1, 3])


def _attend(query: Any, key: Any, value: Any, *options: Any, **named: Any) -> Any:
    heads = map(_swapped, (query, key, value))
    return _swapped(k.scaled_dot_product_attention(*heads, *options, **named))


def _unpacked(qkv: Any) -> tuple[Any, Any, Any]:
    """The query, key and value of `[..., group + 2, heads, size]`."""
    query, key, value = k.split(qkv, [-1, 1, 1], -3)
    return k.flatten(query, -3, -2), k.squeeze(key, -3), k.squeeze(value, -3)


def _dropping(
    fixed_seed_offset: Any, dropout: float, is_test: bool, **_: Any
) -> tuple[float, bool]:
    require(fixed_seed_offset is None or is_test or not dropout, "dropout with a fixed seed")
    return dropout, is_test


@builds("flash_attn")
def _flash(query: Any, key: Any, value: Any, attn_mask: Any, causal: bool, **how: Any) -> Any:
    options = attn_mask, *_dropping(**how), "end" if causal else None, None, how["rng_name"]
    if not how["return_softmax"]:
        return _attend(query, key, value, *options)
    y, weights = k.attention_with_weights(*map(_swapped, (query, key, value)), *options)
    return _swapped(y), weights


@also_gives("flash_attn", "softmax_lse")
def _flash_sums(_: Any, query: Any, key: Any, attn_mask: Any, causal: bool, **__: Any) -> Any:
    return k.attention_log_sum_exp(_swapped(query), _swapped(key), attn_mask, causal, None, _TILE)


builds("flash_attn_qkvpacked")(lambda qkv, **how: _flash(*_unpacked(qkv), **how))
also_gives("flash_attn_qkvpacked", "softmax_lse")(
    lambda y, qkv, **how: _flash_sums(y, *_unpacked(qkv)[:2], **how)
)


def _masked(
    qkv: tuple[Any, Any, Any], rows: Any, causal: bool, scale: Any, multiple: int, **how: Any
) -> tuple[Any, Any]:
    """The result, which is zero for a query that sees no key, and the log-sum-exp."""
    query, key, value = map(_swapped, qkv)
    mask, lined_up = k.flashmask_to_dense(query, rows, causal), "end" if causal else None
    y = k.scaled_dot_product_attention(query, key, value, mask, causal=lined_up, scale=scale, **how)
    y = k.multiply(y, as_dtype(k.any(mask, -1, True), y._spec.dtype))
    return _swapped(y), k.attention_log_sum_exp(query, key, mask, causal, scale, multiple)


@builds("flashmask_attention")
def _flashmask(query: Any, key: Any, value: Any, startend_row_indices: Any, **how: Any) -> Any:
    refuse_given(return_softmax=how["return_softmax"])
    _dropping(**how)
    options = {name: how[name] for name in ("dropout", "is_test", "rng_name")}
    y, sums = _masked(
        (query, key, value), startend_row_indices, how["causal"], None, _TILE, **options
    )
    return y, None, sums


@builds("flashmask_attention_v2")
def _flashmask_v2(query: Any, key: Any, value: Any, startend_row_indices: Any, **how: Any) -> Any:
    refuse_given(block_mask=how["block_mask"])
    options = how["is_causal"], how["softmax_scale"], 1
    return _masked((query, key, value), startend_row_indices, *options)


@builds("flash_attn_unpadded")
def _unpadded(query: Any, key: Any, value: Any, causal: bool, scale: float, **how: Any) -> Any:
    refuse_given(attn_mask=how["attn_mask"], return_softmax=how["return_softmax"])
    bounds = how["cu_seqlens_q"], how["cu_seqlens_k"]
    options = *_dropping(**how), "end" if causal else None, scale, how["rng_name"]
    return k.flash_attn_unpadded(query, key, value, *bounds, *options)


@builds("flash_attn_varlen_qkvpacked")
def _packed(qkv: Any, varlen_padded: bool, **how: Any) -> Any:
    if not varlen_padded:
        return _unpadded(*_unpacked(qkv), **how)
    order = k.unpadding_order(qkv, how["cu_seqlens_q"])
    y = _unpadded(*_unpacked(k.index_select(qkv, order)), **how)
    return k.index_select(y, order.argsort())


@builds("flash_attn_v3_varlen")
def _v3_varlen(
    qv: Any,
    softmax_scale: float,
    causal: bool,
    window_size_left: int,
    window_size_right: int,
    softcap: float,
    **tensors: Any,
) -> Any:
    refuse_given(qv=qv)
    order = f"query key value {_BOUNDS} seqused_q seqused_k q_descale k_descale v_descale"
    reach = window_size_left, 0 if causal else window_size_right
    operands = map(tensors.get, order.split())
    return tuple(k.flash_attn_v3_varlen(*operands, softmax_scale, reach, softcap))


@builds("flash_attn_v3")
def _v3(query: Any, key: Any, value: Any, is_causal: bool, **how: Any) -> Any:
    batch = size_of(query, 0)
    steps = k.arange(0, k.add(batch, 1), 1, torch.int64)
    y, sums = _v3_varlen(
        query=k.flatten(query, 0, 1),
        key=k.flatten(key, 0, 1),
        value=k.flatten(value, 0, 1),
        cu_seqlens_q=k.multiply(steps, as_dtype(size_of(query, 1), torch.int64)),
        cu_seqlens_k=k.multiply(steps, as_dtype(size_of(key, 1), torch.int64)),
        causal=is_causal,
        **{name.removesuffix("_"): given for name, given in how.items()},
    )
    sizes = [batch, size_of(query, 1)]
    return k.unflatten(y, 0, sizes), k.transpose(k.unflatten(sums, 1, sizes), [1, 0, 2])


@builds("calc_reduced_attn_scores")
def _received(query: Any, key: Any, softmax_lse: Any) -> Any:
    return k.attention_received(_swapped(query), _swapped(key), softmax_lse)


@builds("memory_efficient_attention")
def _efficient(query: Any, key: Any, value: Any, bias: Any, scale: float, **how: Any) -> Any:
    refuse_given(causal_diagonal=how["causal_diagonal"], seqlen_k=how["seqlen_k"])
    causal = "start" if how["causal"] else None
    options = how["dropout_p"], how["is_test"], causal, scale if scale > 0 else None
    if how["cu_seqlens_q"] is None:
        return _attend(query, key, value, bias, *options)
    require(bias is None, "a bias for sequences that lie end to end")
    tokens = (k.flatten(x, 0, 1) for x in (query, key, value))
    y = k.flash_attn_unpadded(*tokens, how["cu_seqlens_q"], how["cu_seqlens_k"], *options, None)
    return k.unsqueeze(y, 0)


@builds("fused_dot_product_attention")
def _dot_product(query: Any, key: Any, value: Any, bias: Any, **how: Any) -> Any:
    refuse_given(cu_seqlen_q=how["cu_seqlen_q"], cu_seqlen_kv=how["cu_seqlen_kv"])
    masking, biasing = how["mask_type_str"], how["bias_type_str"]
    require(masking in ("none", "causal"), f"the mask type {masking!r}")
    require(biasing in ("none", "post_scale_bias"), f"the bias type {biasing!r}")
    dropping = how["dropout_probability"], not how["is_training"]
    options = "start" if masking == "causal" else None, how["scaling_factor"]
    return _attend(query, key, value, None if biasing == "none" else bias, *dropping, *options)


@builds("qkv_unpack_mha")
def _one_step(query: Any, key: Any, value: Any, src_mask: Any) -> Any:
    refuse_given(src_mask=src_mask)  # Paddle takes it, and never reads it
    return _attend(query, key, value)
