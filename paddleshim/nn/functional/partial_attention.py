"""Attention within packed sequences, and at the entries of a sparse pattern."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import partial_attention as kernels
from paddleshim._unsupported import refuse_given
from paddleshim.nn.functional.flash_attention import flash_attn_unpadded
from paddleshim.tensor import argsort, flatten, index_select


@public
def flash_attn_varlen_qkvpacked(
    qkv: TensorLike,
    cu_seqlens_q: TensorLike,
    cu_seqlens_k: TensorLike,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: TensorLike = None,
    rng_name: str = "",
    varlen_padded: bool = True,
    training: bool = True,
    name: str | None = None,
) -> Any:
    """`flash_attn_unpadded` of `[tokens, groups + 2, heads, size]`: queries, keys and values.

    With `varlen_padded`, every sequence is padded to one length, in the input and in the result.
    """
    if varlen_padded:
        order = kernels.unpadding_order(qkv, cu_seqlens_q)
        qkv = index_select(qkv, order)
    operands: Any = flatten(qkv[:, :-2], 1, 2), qkv[:, -2], qkv[:, -1]
    bounds: Any = cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k
    options: Any = scale, dropout, causal, return_softmax, fixed_seed_offset, rng_name, training
    result, weights = flash_attn_unpadded(*operands, *bounds, *options)
    return index_select(result, argsort(order)) if varlen_padded else result, weights


@public
def flash_attention_v3_varlen(
    query: TensorLike,
    key: TensorLike,
    value: Any,
    cu_seqlens_q: Any,
    cu_seqlens_k: Any,
    max_seqlen_q: int,
    max_seqlen_k: int,
    seqused_q: Any = None,
    seqused_k: Any = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    qv: Any = None,
    q_descale: Any = None,
    k_descale: Any = None,
    v_descale: Any = None,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    num_splits: int = 1,
    pack_gqa: bool | None = None,
    sm_margin: int = 0,
) -> Any:
    """Attention within packed sequences, and the log-sum-exp of the scores, `[heads, tokens]`.

    Only the first `seqused_*` tokens of a sequence take part. A query sees `window_size` keys to
    its left and right, and scores are squashed below `softcap`. The last three are hints.
    """
    refuse_given(qv=qv)
    scale = query.shape[-1] ** -0.5 if softmax_scale is None else softmax_scale
    reach = window_size[0], 0 if causal else window_size[1]
    spans = cu_seqlens_q, cu_seqlens_k, seqused_q, seqused_k
    descales = q_descale, k_descale, v_descale
    return kernels.flash_attn_v3_varlen(query, key, value, *spans, *descales, scale, reach, softcap)


@public
def sparse_attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    sparse_csr_offset: TensorLike,
    sparse_csr_columns: TensorLike,
    key_padding_mask: TensorLike = None,
    attn_mask: TensorLike = None,
    name: str | None = None,
) -> TensorLike:
    """Attention of `[batch, heads, length, size]` at the entries of a CSR pattern for each head.

    The masks, `[batch, length]` and `[length, length]`, hide where they are zero.
    """
    pattern = sparse_csr_offset, sparse_csr_columns
    return kernels.sparse_attention(query, key, value, *pattern, key_padding_mask, attn_mask)


export(globals())
