"""The attention of a language model that is generating text."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._kernels import decoding
from paddleshim._kernels.joining import stack
from paddleshim._ops.fused.steps import Quantizer, dequantized, plus
from paddleshim._unsupported import refuse_given


def _unpacked(qkv: Any, bias: Any, shared: int, size: int) -> list[Any]:
    """`[tokens, heads, size]` of queries, and of `shared` heads of keys and of values."""
    packed = plus(qkv.flatten(1), None if bias is None else bias.flatten())
    return packed.unflatten(1, [packed.shape[1] // size, size]).split([-1, shared, shared], 1)


def variable_length_memory_efficient_attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    seq_lens: TensorLike,
    kv_seq_lens: TensorLike,
    mask: TensorLike = None,
    scale: float | None = None,
    causal: bool = False,
    pre_cache_length: int = 0,
) -> TensorLike:
    """Attention of padded `[batch, heads, length, size]`. The padding gives zeros."""
    options = mask, query.shape[3] ** -0.5 if scale is None else scale, causal, pre_cache_length
    return decoding.padded_attention(query, key, value, seq_lens, kv_seq_lens, *options)


def masked_multihead_attention(
    x: TensorLike,
    cache_kv: TensorLike = None,
    bias: TensorLike = None,
    src_mask: TensorLike = None,
    cum_offsets: TensorLike = None,
    sequence_lengths: TensorLike = None,
    rotary_tensor: TensorLike = None,
    beam_cache_offset: Any = None,
    qkv_out_scale: TensorLike = None,
    out_shift: TensorLike = None,
    out_smooth: TensorLike = None,
    seq_len: int = 1,
    rotary_emb_dims: int = 0,
    use_neox_rotary_style: bool = False,
    compute_dtype: str = "default",
    out_scale: float = -1,
    quant_round_type: int = 1,
    quant_max_bound: float = 127.0,
    quant_min_bound: float = -127.0,
) -> tuple[Any, Any, None]:
    """One step of decoding: the result, and `cache_kv` with this token's key and value in it.

    The step is `sequence_lengths`, or the last that `src_mask` has. `seq_len` is a hint.
    """
    refuse_given(cum_offsets=cum_offsets, beam_cache_offset=beam_cache_offset)
    if cache_kv is None or cache_kv.ndim != 5:
        raise ValueError("cache_kv must be given, as [2, batch, heads, room, size]")
    x = dequantized(x.flatten(1), qkv_out_scale, compute_dtype)
    q, k, v = (part.unsqueeze(2) for part in _unpacked(x, bias, *cache_kv.shape[2::2]))
    if rotary_emb_dims:
        parts = rotary_emb_dims if use_neox_rotary_style else 0
        q, k = (decoding.rotate_by_table(part, rotary_tensor, parts) for part in (q, k))
    y = decoding.cached_attention_(q, k, v, cache_kv, sequence_lengths, src_mask).flatten(1)
    quantize = Quantizer(out_scale, quant_round_type, quant_max_bound, quant_min_bound)
    return quantize(y, out_shift, out_smooth), cache_kv, None


def blha_get_max_len(seq_lens_encoder: Any, seq_lens_decoder: Any, batch_size: Any) -> Any:
    """The longest of each kind of length, among as many sequences as `batch_size` is long."""
    lengths = (
        each.flatten()[: batch_size.shape[0]] for each in (seq_lens_encoder, seq_lens_decoder)
    )
    return tuple(each.max(0, keepdim=True) for each in lengths)


def block_multihead_attention(
    qkv: TensorLike,
    key_cache: TensorLike,
    value_cache: TensorLike,
    seq_lens_encoder: TensorLike,
    seq_lens_decoder: TensorLike,
    seq_lens_this_time: TensorLike,
    padding_offsets: TensorLike,
    cum_offsets: TensorLike,
    cu_seqlens_q: TensorLike,
    cu_seqlens_k: TensorLike,
    block_tables: TensorLike,
    pre_key_cache: TensorLike = None,
    pre_value_cache: TensorLike = None,
    cache_k_quant_scales: TensorLike = None,
    cache_v_quant_scales: TensorLike = None,
    cache_k_dequant_scales: TensorLike = None,
    cache_v_dequant_scales: TensorLike = None,
    qkv_out_scale: TensorLike = None,
    qkv_bias: TensorLike = None,
    out_shift: TensorLike = None,
    out_smooth: TensorLike = None,
    max_enc_len_this_time: TensorLike = None,
    max_dec_len_this_time: TensorLike = None,
    rope_emb: TensorLike = None,
    mask: TensorLike = None,
    tgt_mask: TensorLike = None,
    max_seq_len: int = -1,
    block_size: int = 64,
    use_neox_style: bool = False,
    use_dynamic_cachekv_quant: bool = False,
    quant_round_type: int = 1,
    quant_max_bound: float = 127.0,
    quant_min_bound: float = -127.0,
    out_scale: float = -1,
    compute_dtype: str = "default",
    rope_theta: float = 10000.0,
) -> tuple[Any, Any, Any, Any]:
    """Causal attention of packed tokens, with caches in blocks. Also gives `qkv` and the caches.

    The offsets and the greatest lengths follow from the three `seq_lens_*`, and are hints. So is
    `rope_theta`, since the angles come from `rope_emb`.
    """
    scales = (
        cache_k_quant_scales,
        cache_v_quant_scales,
        cache_k_dequant_scales,
        cache_v_dequant_scales,
    )
    if use_dynamic_cachekv_quant or any(scale is not None for scale in scales):
        raise NotImplementedError("paddleshim does not implement quantised caches")
    if key_cache.shape[2] != block_size:
        raise ValueError(f"block_size is {block_size}, but the cache is {list(key_cache.shape)}")
    parts = _unpacked(
        dequantized(qkv, qkv_out_scale, compute_dtype), qkv_bias, *key_cache.shape[1::2]
    )
    lengths = seq_lens_encoder, seq_lens_decoder, seq_lens_this_time
    prefix = None if pre_key_cache is None else stack([pre_key_cache, pre_value_cache])
    options = prefix, rope_emb, use_neox_style, mask, tgt_mask
    y = decoding.paged_attention_(*parts, key_cache, value_cache, block_tables, *lengths, *options)
    quantize = Quantizer(out_scale, quant_round_type, quant_max_bound, quant_min_bound)
    return quantize(y.flatten(1), out_shift, out_smooth), qkv, key_cache, value_cache


export(globals())
