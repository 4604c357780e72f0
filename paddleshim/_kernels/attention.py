"""Scaled dot-product attention. Operands are `[batch, heads, length, size]`."""

from __future__ import annotations

import itertools
import math
from typing import Any

import torch
import torch.nn.functional as F

from paddleshim._core.arguments import DType
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec, broadcast
from paddleshim._core.tensor import describe
from paddleshim._kernels import attention_dropout, logits
from paddleshim._kernels.dropout import dropped
from paddleshim._kernels.higher_order import any_order, just_runs, transformed

#: The fused backward rebuilds the weights from a row's log-sum-exp. Where a mask pushes a whole
#: row below this, as it does for a padded query, that has too few digits left.
_LOWEST_FUSED_ROW = -100.0
#: Added to a row of scores, this rounds their differences away.
_DROWNING = -1e30


@kernel(elementwise=True)
def attention_bias(mask: torch.Tensor, dtype: DType) -> torch.Tensor:
    """A mask that can be added to scores. One of bools or integers hides where it is zero."""
    return mask.to(dtype, copy=True) if mask.is_floating_point() else (mask.to(dtype) - 1) * 1e9


def _bias(
    query: torch.Tensor, key: torch.Tensor, mask: torch.Tensor | None, causal: str | None
) -> torch.Tensor | None:
    """What to add to the scores. A causal mask lines the sequences up at their "start" or "end"."""
    if mask is not None and mask.dtype is torch.bool:
        mask = query.new_zeros(()).masked_fill(~mask, -math.inf)
    if causal:
        rows, columns = query.shape[-2], key.shape[-2]
        first_hidden = 1 + (columns - rows if causal == "end" else 0)
        future = query.new_full((rows, columns), -math.inf).triu(first_hidden)
        mask = future if mask is None else mask + future
    return None if mask is None else torch.atleast_2d(mask.to(query.dtype))


def _with_even_rows(query: torch.Tensor, key: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """A mask under which a query that may see no key weighs all of them equally."""
    if not mask.numel():
        return mask
    hidden = False if mask.dtype is torch.bool else -math.inf
    blind = mask.detach().amax(-1, keepdim=True) == hidden
    if just_runs(mask) and not blind.any():
        return mask
    bias: Any = _bias(query, key, mask, None)
    return bias.masked_fill(blind, _DROWNING)


def _for_each_head(shared: torch.Tensor, query: torch.Tensor) -> torch.Tensor:
    """Keys or values, repeated for each query head of their group."""
    if shared.shape[1] in (query.shape[1], 0):
        return shared
    return shared.repeat_interleave(query.shape[1] // shared.shape[1], 1)


def _scores(
    query: torch.Tensor, key: torch.Tensor, bias: torch.Tensor | None, scale: float
) -> torch.Tensor:
    scores = (query * scale) @ _for_each_head(key, query).mT
    return scores if bias is None else scores + bias


def _default_scale(query: torch.Tensor, scale: float | None) -> float:
    return scale or max(query.shape[-1], 1) ** -0.5


def _attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    causal: str | None,
    scale: float | None,
    p: float,
    rng_name: str | None = None,
) -> torch.Tensor:
    """The weights stay inside, so Paddle's floor of 2e-28 on them would be lost in rounding."""
    if mask is not None and not causal and logits.spreads_hidden_rows(query, key.shape[2]):
        mask = _with_even_rows(query, key, mask)
    factor = _default_scale(query, scale)
    unmasked = causal is not None and mask is None
    built_in = unmasked and bool(causal == "start" or query.shape[2] == key.shape[2])

    def composite(query: Any, key: Any, value: Any, mask: Any, kept: Any = None) -> torch.Tensor:
        weights = _scores(query, key, _bias(query, key, mask, causal), factor).softmax(-1)
        if p:
            weights = dropped(weights, p, rng_name=rng_name) if kept is None else weights * kept
        return weights @ _for_each_head(value, query)

    def fused(query: Any, key: Any, value: Any, mask: Any) -> torch.Tensor:
        bias = None if built_in else _bias(query, key, mask, causal)
        grouped = key.shape[1] != query.shape[1]
        return F.scaled_dot_product_attention(
            query, key, value, bias, p, is_causal=built_in, scale=factor, enable_gqa=grouped
        )

    operands = query, key, value, mask
    if not (query.numel() and key.numel()) or _loses_digits(*operands):
        return composite(*operands)
    if not p:
        return any_order(fused, composite, *operands)
    if 0 < p < 1 and not rng_name and attention_dropout.fuses_dropout(query):
        return attention_dropout.attend_with_dropout(fused, composite, p, *operands)
    return composite(*operands)


def _loses_digits(query: Any, key: Any, value: Any, mask: torch.Tensor | None) -> bool:
    if mask is None or mask.dtype is torch.bool or transformed() or not torch.is_grad_enabled():
        return False
    tracked = query.requires_grad or key.requires_grad or value.requires_grad
    # Looking at the mask would make a GPU's step wait, and stop a trace.
    if not (tracked and mask.is_cpu and just_runs(mask)):
        return tracked
    return bool(mask.detach().amax(-1).min() < _LOWEST_FUSED_ROW)


def _attention_spec(query: Spec, key: Spec, value: Spec, *_: Any) -> Spec:
    if (
        {query.ndim, key.ndim, value.ndim} != {4}
        or not query.with_shape(query.shape[3:]).admits(key.shape[3:])
        or not key.with_shape(key.shape[1:3]).admits(value.shape[1:3])
    ):
        shown = ", ".join(map(describe, (query, key, value)))
        raise ValueError(f"(InvalidArgument) the query, key and value do not fit: {shown}")
    batch = broadcast(query.shape[:1], key.shape[:1], value.shape[:1])
    return query.with_shape((*batch, *query.shape[1:3], value.shape[3]))


@kernel(infer=_attention_spec, amp="white", stands_for="flash_attn", shards="attention")
def scaled_dot_product_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None = None,
    dropout: float = 0.0,
    is_test: bool = False,
    causal: str | None = None,
    scale: float | None = None,
    rng_name: str | None = None,
) -> torch.Tensor:
    """`softmax(query @ key.T * scale + mask) @ value`. A bool mask hides where it is false."""
    return _attend(query, key, value, mask, causal, scale, 0 if is_test else dropout, rng_name)


@kernel(amp="white", stands_for="matmul", shards="attention")
def attention_with_weights(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None = None,
    dropout: float = 0.0,
    is_test: bool = False,
    causal: str | None = None,
    scale: float | None = None,
    rng_name: str | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """As `scaled_dot_product_attention`, and the weights after dropout."""
    scores = _scores(query, key, _bias(query, key, mask, causal), _default_scale(query, scale))
    weights = logits.softmax(scores, -1)
    if dropout and not is_test and not weights.is_meta:
        weights = dropped(weights, dropout, rng_name=rng_name)
    return weights @ _for_each_head(value, query), weights


@kernel(
    infer=lambda query, key, value, *_: query.with_shape((*query.shape[:2], value.shape[2])),
    amp="white",
    stands_for="flash_attn",
)
def flash_attn_unpadded(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    query_bounds: torch.Tensor,
    key_bounds: torch.Tensor,
    dropout: float,
    is_test: bool,
    causal: str | None,
    scale: float | None,
    rng_name: str | None,
) -> torch.Tensor:
    """Attention within each of the sequences that lie end to end in `[tokens, heads, size]`."""

    def sequences(x: torch.Tensor, bounds: torch.Tensor) -> tuple[torch.Tensor, ...]:
        sizes = [stop - start for start, stop in itertools.pairwise(bounds.tolist())]
        return x[: sum(sizes)].transpose(0, 1).unsqueeze(0).split(sizes, 2)

    parts = sequences(query, query_bounds), sequences(key, key_bounds), sequences(value, key_bounds)
    p = 0 if is_test else dropout
    results = [_attend(*qkv, None, causal, scale, p, rng_name) for qkv in zip(*parts, strict=True)]
    result = torch.cat(results, 2)[0].transpose(0, 1)
    return F.pad(result, (0, 0, 0, 0, 0, len(query) - len(result)))


@kernel
def flashmask_to_dense(
    query: torch.Tensor, row_indices: torch.Tensor, causal: bool
) -> torch.Tensor:
    """A bool mask, from the bounds of the ranges of queries that may not see each key."""
    rows = torch.arange(query.shape[2], device=query.device).unsqueeze(1)
    reached = [rows >= bound for bound in _for_each_head(row_indices, query)[:, :, None].unbind(-1)]
    match causal, reached:
        case True, [start]:
            return ~start
        case True, [start, stop]:
            return ~start | stop
        case False, [start, upper_stop]:
            return ~start & upper_stop
        case False, [start, stop, upper_start, upper_stop]:
            return (~start | stop) & (~upper_start | upper_stop)
    raise ValueError(
        f"the last size of startend_row_indices must be {'1 or 2' if causal else '2 or 4'}, "
        f"but the shape is {list(row_indices.shape)}"
    )


@kernel
def window_mask(query: torch.Tensor, key: torch.Tensor, before: int, after: int) -> torch.Tensor:
    """A bool mask that lets each query see the keys from `before` to `after` places from it."""
    ones = query.new_ones((query.shape[2], key.shape[2]), dtype=torch.bool)
    return ones.triu(-before).tril(after)
