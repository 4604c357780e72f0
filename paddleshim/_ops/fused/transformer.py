"""The sublayers of a transformer, each as one function of its weights."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._kernels import attention, decoding
from paddleshim._kernels.dense import linear
from paddleshim._kernels.joining import concat, stack
from paddleshim._kernels.norm import layer_norm
from paddleshim._ops.fused import steps
from paddleshim._ops.fused.dense import fused_linear
from paddleshim._ops.fused.norm import (
    fused_bias_dropout_residual_layer_norm,  # noqa: F401
    fused_rms_norm,
)
from paddleshim._unsupported import refuse_given

_SWAP_HEADS_AND_LENGTH = [0, 2, 1, 3]


def _layer_norm(x: Any, scale: Any, bias: Any, epsilon: float) -> Any:
    return layer_norm(x, scale, bias, epsilon, x.ndim - 1)


def _rms_norm(x: Any, scale: Any, bias: Any, epsilon: float) -> Any:
    return fused_rms_norm(x, scale, bias, epsilon, -1)[0]


def _project(x: Any, weight: Any, bias: Any, inputs_last: bool, size: int, shared: int) -> Any:
    """The queries, keys and values, as `[batch, heads, length, size]`.

    There are `shared` heads of keys and of values if that is positive, or else as many as queries'.
    """
    matrix = weight.flatten(0, -2) if inputs_last else weight.flatten(1)
    packed = fused_linear(x, matrix, None if bias is None else bias.flatten(), inputs_last)
    heads = packed.unflatten(-1, [packed.shape[-1] // size, size]).transpose(_SWAP_HEADS_AND_LENGTH)
    return heads.split([-1, shared, shared] if shared > 0 else 3, 1)


def _attend(q: Any, k: Any, v: Any, mask: Any, p: float, training: bool, mode: str) -> Any:
    mask = steps.as_bias(mask, q)
    y = attention.scaled_dot_product_attention(q, k, v, mask, p, not training)
    return y * (1 - p) if steps.dropout_mode(mode) == "downscale_in_infer" else y


def _merged(heads: Any) -> Any:
    return heads.transpose(_SWAP_HEADS_AND_LENGTH).flatten(2)


def fused_feedforward(
    x: TensorLike,
    linear1_weight: TensorLike,
    linear2_weight: TensorLike,
    linear1_bias: TensorLike = None,
    linear2_bias: TensorLike = None,
    ln1_scale: TensorLike = None,
    ln1_bias: TensorLike = None,
    ln2_scale: TensorLike = None,
    ln2_bias: TensorLike = None,
    dropout1_rate: float = 0.5,
    dropout2_rate: float = 0.5,
    activation: str = "relu",
    ln1_epsilon: float = 1e-05,
    ln2_epsilon: float = 1e-05,
    pre_layer_norm: bool = False,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    name: str | None = None,
) -> TensorLike:
    """`x + dropout2(linear2(dropout1(act(linear1(x)))))`, with norm 1 before or norm 2 after."""
    steps.in_one_process(ring_id)
    drop = functools.partial(steps.drop, training=training, mode=mode)
    y = _layer_norm(x, ln1_scale, ln1_bias, ln1_epsilon) if pre_layer_norm else x
    y = drop(steps.activate(linear(y, linear1_weight, linear1_bias), activation), dropout1_rate)
    y = drop(linear(y, linear2_weight, linear2_bias), dropout2_rate)
    y = x + y if add_residual else y
    return y if pre_layer_norm else _layer_norm(y, ln2_scale, ln2_bias, ln2_epsilon)


def fused_multi_head_attention(
    x: TensorLike,
    qkv_weight: TensorLike,
    linear_weight: TensorLike,
    pre_layer_norm: bool = False,
    pre_ln_scale: TensorLike = None,
    pre_ln_bias: TensorLike = None,
    ln_scale: TensorLike = None,
    ln_bias: TensorLike = None,
    pre_ln_epsilon: float = 1e-05,
    qkv_bias: TensorLike = None,
    linear_bias: TensorLike = None,
    cache_kv: TensorLike = None,
    attn_mask: TensorLike = None,
    dropout_rate: float = 0.5,
    attn_dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-05,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    num_heads: int = -1,
    transpose_qkv_wb: bool = False,
    name: str | None = None,
) -> TensorLike:
    """`x + dropout(linear(self_attention(x)))`, with a layer norm before or after.

    `qkv_weight` is `[3, heads, size, embed]`, or `[embed, 3 * embed]` with `transpose_qkv_wb`.
    Given earlier keys and values as `cache_kv`, it also returns those with the new ones added.
    """
    steps.in_one_process(ring_id)
    if x.ndim != 3:
        raise ValueError(f"x must be [batch, length, embed], but its shape is {list(x.shape)}")
    if qkv_weight.ndim != (2 if transpose_qkv_wb else 4) or (transpose_qkv_wb and num_heads < 1):
        raise AssertionError(
            "qkv_weight must be [3, heads, size, embed], or with transpose_qkv_wb and num_heads "
            f"[embed, 3 * embed], but its shape is {list(qkv_weight.shape)}"
        )
    size = qkv_weight.shape[1] // (3 * num_heads) if transpose_qkv_wb else qkv_weight.shape[2]
    y = _layer_norm(x, pre_ln_scale, pre_ln_bias, pre_ln_epsilon) if pre_layer_norm else x
    q, k, v = _project(y, qkv_weight, qkv_bias, not transpose_qkv_wb, size, -1)
    if cache_kv is not None:
        k, v = concat([cache_kv[0], k], 2), concat([cache_kv[1], v], 2)
    y = _merged(_attend(q, k, v, attn_mask, attn_dropout_rate, training, mode))
    y = linear(y, linear_weight, linear_bias)
    y = steps.drop(y, dropout_rate, training=training, mode=mode)
    y = x + y if add_residual else y
    y = y if pre_layer_norm else _layer_norm(y, ln_scale, ln_bias, ln_epsilon)
    return y if cache_kv is None else (y, stack([k, v]))


def fused_multi_transformer(
    x: TensorLike,
    ln_scales: Sequence[Any],
    ln_biases: Sequence[Any] | None,
    qkv_weights: Sequence[Any],
    qkv_biases: Sequence[Any] | None,
    linear_weights: Sequence[Any],
    linear_biases: Sequence[Any] | None,
    ffn_ln_scales: Sequence[Any],
    ffn_ln_biases: Sequence[Any] | None,
    ffn1_weights: Sequence[Any],
    ffn1_biases: Sequence[Any] | None,
    ffn2_weights: Sequence[Any],
    ffn2_biases: Sequence[Any] | None,
    pre_layer_norm: bool = True,
    epsilon: float = 1e-05,
    residual_alpha: float = 1.0,
    cache_kvs: Sequence[Any] | None = None,
    beam_offset: Sequence[TensorLike] | None = None,
    pre_caches: Sequence[Any] | None = None,
    seq_lens: TensorLike = None,
    rotary_embs: TensorLike = None,
    time_step: TensorLike = None,
    attn_mask: TensorLike = None,
    dropout_rate: float = 0.0,
    rotary_emb_dims: int = 0,
    activation: str = "gelu",
    training: bool = False,
    mode: str = "upscale_in_train",
    trans_qkvw: bool = True,
    ring_id: int = -1,
    norm_type: str = "layernorm",
    use_neox_rotary_style: bool = False,
    gqa_group_size: int = -1,
    name: str | None = None,
) -> Any:
    """A stack of transformer layers, with a list for each kind of weight.

    A prompt fills `cache_kvs`, after any `pre_caches`. With `time_step`, `x` is one further token,
    which goes there or at `seq_lens`. If there are caches, they are returned too.
    """
    steps.in_one_process(ring_id)
    refuse_given(beam_offset=beam_offset)
    check_choice("norm_type", norm_type, ("layernorm", "rmsnorm"))
    if time_step is not None and (cache_kvs is None or x.shape[1] not in (1, -1)):
        raise ValueError("with time_step there must be cache_kvs, and one token of each sequence")
    normalise = _layer_norm if norm_type == "layernorm" else _rms_norm
    drop = functools.partial(steps.drop, p=dropout_rate, training=training, mode=mode)

    def nth(tensors: Sequence[Any] | None, at: int) -> Any:
        return tensors[at] if tensors else None

    def attend(x: Any, at: int) -> Any:
        weight, cache, prefix = qkv_weights[at], nth(cache_kvs, at), nth(pre_caches, at)
        size = weight.shape[-2 if trans_qkvw else -1]
        q, k, v = _project(x, weight, nth(qkv_biases, at), trans_qkvw, size, gqa_group_size)
        if rotary_emb_dims:
            parts = rotary_emb_dims if use_neox_rotary_style else 0
            q, k = (decoding.rotate_by_table(each, rotary_embs, parts) for each in (q, k))
        mask = steps.as_bias(attn_mask, q)
        if time_step is not None:
            written = time_step if seq_lens is None else seq_lens
            return decoding.cached_attention_(q, k, v, cache, written, mask)
        if prefix is not None:
            k, v = concat([prefix[0], k], 2), concat([prefix[1], v], 2)
        if cache is not None:
            decoding.fill_cache_(cache, k, v)
        if seq_lens is None:
            return _attend(q, k, v, mask, dropout_rate, training, mode)
        options = mask, size**-0.5, False, 0 if prefix is None else prefix.shape[3]
        return decoding.padded_attention(q, k, v, seq_lens, seq_lens, *options)

    def attention_sublayer(x: Any, at: int) -> Any:
        return linear(_merged(attend(x, at)), linear_weights[at], nth(linear_biases, at))

    def feedforward_sublayer(x: Any, at: int) -> Any:
        hidden = steps.activate(linear(x, ffn1_weights[at], nth(ffn1_biases, at)), activation)
        return linear(drop(hidden), ffn2_weights[at], nth(ffn2_biases, at))

    for at in range(len(qkv_weights)):
        for sublayer, scales, biases in (
            (attention_sublayer, ln_scales, ln_biases),
            (feedforward_sublayer, ffn_ln_scales, ffn_ln_biases),
        ):
            norm = scales[at], nth(biases, at), epsilon
            change = drop(sublayer(normalise(x, *norm) if pre_layer_norm else x, at))
            x = (x if residual_alpha == 1 else x * residual_alpha) + change
            x = x if pre_layer_norm else normalise(x, *norm)
    return x if cache_kvs is None else (x, cache_kvs)


export(globals())
