"""Attention on tensors of shape `[batch, length, heads, size]`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.place import current_device
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import attention
from paddleshim._unsupported import refuse_given
from paddleshim.tensor.manipulation import flatten, squeeze, transpose, unsqueeze

_SWAP_HEADS_AND_LENGTH = [0, 2, 1, 3]


def _heads_first(*tensors: TensorBase) -> list[Any]:
    query, key, value = tensors
    if {tensor.ndim for tensor in tensors} != {4}:
        shapes = [list(tensor.shape) for tensor in tensors]
        raise ValueError(f"query, key and value must be 4-D, but their shapes are {shapes}")
    heads, shared = query.shape[2], key.shape[2]
    if shared != value.shape[2] or (min(heads, shared) > 0 and heads % shared):
        raise AssertionError(
            f"{heads} query heads cannot share {shared} key heads and {value.shape[2]} value heads"
        )
    return [transpose(tensor, _SWAP_HEADS_AND_LENGTH) for tensor in tensors]


def _flash_alignment(causal: bool) -> str | None:
    """Where a causal mask lines up sequences of two lengths. In Paddle it depends on the device."""
    if not causal:
        return None
    return "start" if current_device().type == "cpu" else "end"


@public
def scaled_dot_product_attention(
    query: TensorBase,
    key: TensorBase,
    value: TensorBase,
    attn_mask: TensorBase | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> TensorLike:
    """`softmax(query @ key.T * scale + attn_mask) @ value`, with or without the batch axis.

    A bool mask hides where it is false. `backend` is a hint: torch picks the implementation.
    """
    batched = query.ndim != 3
    operands = _heads_first(*(x if batched else unsqueeze(x, 0) for x in (query, key, value)))
    if not enable_gqa and query.shape[-2] != key.shape[-2]:
        raise AssertionError("query and key need as many heads as each other without enable_gqa")
    causal = "start" if is_causal else None
    result = attention.scaled_dot_product_attention(
        *operands, attn_mask, dropout_p, not training, causal, scale
    )
    result = transpose(result, _SWAP_HEADS_AND_LENGTH)
    return result if batched else squeeze(result, 0)


@public
def flash_attention(
    query: TensorBase,
    key: TensorBase,
    value: TensorBase,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: TensorBase | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
) -> Any:
    """The attention's result, and its weights if `return_softmax` or else None."""
    refuse_given(fixed_seed_offset=fixed_seed_offset)
    options = None, dropout, not training, _flash_alignment(causal), softmax_scale, rng_name
    operands = _heads_first(query, key, value)
    if return_softmax:
        result, weights = attention.attention_with_weights(*operands, *options)
    else:
        result, weights = attention.scaled_dot_product_attention(*operands, *options), None
    return transpose(result, _SWAP_HEADS_AND_LENGTH), weights


@public
def flash_attn_qkvpacked(
    qkv: TensorBase,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: TensorBase | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> Any:
    """`flash_attention` of `[batch, length, groups + 2, heads, size]`: queries, keys, values."""
    operands = flatten(qkv[:, :, :-2], 2, 3), qkv[:, :, -2], qkv[:, :, -1]
    randomness: dict[str, Any] = {
        "fixed_seed_offset": fixed_seed_offset,
        "rng_name": rng_name,
        "training": training,
    }
    return flash_attention(*operands, dropout, causal, return_softmax, **randomness)


@public
def flash_attn_unpadded(
    query: TensorBase,
    key: TensorBase,
    value: TensorBase,
    cu_seqlens_q: TensorBase,
    cu_seqlens_k: TensorBase,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: TensorBase | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> Any:
    """Attention within each of the sequences that lie end to end in `[tokens, heads, size]`.

    They start at the offsets `cu_seqlens_*`. The `max_seqlen_*` are hints.
    """
    refuse_given(return_softmax=return_softmax, fixed_seed_offset=fixed_seed_offset)
    options = dropout, not training, "end" if causal else None, scale, rng_name
    bounds = cu_seqlens_q, cu_seqlens_k
    return attention.flash_attn_unpadded(query, key, value, *bounds, *options), None


@public
def flashmask_attention(
    query: TensorBase,
    key: TensorBase,
    value: TensorBase,
    startend_row_indices: TensorBase | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    window_size: int | tuple[int, int] | None = None,
    return_softmax_lse: bool = False,
    return_seed_offset: bool = False,
    fixed_seed_offset: TensorBase | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
    block_mask: TensorBase | None = None,
) -> TensorLike:
    """Attention in which each key is hidden from ranges of queries, or from all beyond a window."""
    refuse_given(
        return_softmax_lse=return_softmax_lse,
        return_seed_offset=return_seed_offset,
        fixed_seed_offset=fixed_seed_offset,
        block_mask=block_mask,
    )
    operands, mask = _heads_first(query, key, value), None
    if window_size is not None:
        if startend_row_indices is not None:
            raise AssertionError("window_size and startend_row_indices cannot both be given")
        reach = (window_size, window_size) if isinstance(window_size, int) else window_size
        mask = attention.window_mask(*operands[:2], *reach)
    elif startend_row_indices is not None:
        mask = attention.flashmask_to_dense(operands[0], startend_row_indices, bool(causal))
    result = attention.scaled_dot_product_attention(
        *operands, mask, dropout, not training, "end" if causal else None, softmax_scale, rng_name
    )
    if mask is not None:  # here a query that sees no key gives zeros, on the CPU too
        result = result * mask.any(-1, keepdim=True).astype(result.dtype)
    return transpose(result, _SWAP_HEADS_AND_LENGTH)


@contextlib.contextmanager
def sdp_kernel(
    enable_math: bool = False, enable_flash: bool = True, enable_mem_efficient: bool = True
) -> Iterator[None]:
    """A hint about which implementations of attention to use. Torch picks one regardless."""
    if not (enable_math or enable_flash or enable_mem_efficient):
        raise ValueError("at least one implementation of attention must be enabled")
    yield


export(globals())
