"""Attention in which each query sees only some keys: of its own sequence, or of a pattern."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec

#: Queries whose scores are held at once, where only sums of them are wanted.
_BLOCK = 256


def attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    scale: float,
    seen: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    softcap: float = 0.0,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Of `[..., heads, length, size]`: the result, and each row's log-sum-exp, in float32 or more.

    Key heads may be shared. A query that has `seen` no key gives zeros.
    """
    dtype = torch.float64 if query.dtype is torch.float64 else torch.float32
    group = query.shape[-3] // max(key.shape[-3], 1)
    key, value = (x.to(dtype).repeat_interleave(group, -3) for x in (key, value))
    scores = query.to(dtype) @ key.mT * scale
    scores = softcap * torch.tanh(scores / softcap) if softcap else scores
    scores = scores if bias is None else scores + bias
    if seen is None:
        return scores.softmax(-1) @ value, scores.logsumexp(-1)
    blind = ~seen.any(-1, keepdim=True)
    scores = scores.masked_fill(~(seen | blind), -math.inf)
    result = (scores.softmax(-1) @ value).masked_fill(blind, 0)
    return result, scores.logsumexp(-1).masked_fill(blind.squeeze(-1), -math.inf)


def band(rows: int, columns: int, before: int, after: int, device: torch.device) -> torch.Tensor:
    """The keys near each query, with the two ends lined up. A reach of -1 has no limit."""
    seen, shift = torch.ones(rows, columns, dtype=torch.bool, device=device), columns - rows
    seen = seen if before < 0 else seen.triu(shift - before)
    return seen if after < 0 else seen.tril(shift + after)


def _spans(bounds: torch.Tensor, used: torch.Tensor | None) -> Iterator[slice]:
    pairs = list(itertools.pairwise(bounds.tolist()))
    lengths = [stop - start for start, stop in pairs] if used is None else used.tolist()
    return (slice(start, start + length) for (start, _), length in zip(pairs, lengths, strict=True))


def _result_dtype(dtype: torch.dtype) -> torch.dtype:
    return torch.bfloat16 if dtype.itemsize == 1 else dtype


def _varlen_spec(query: Spec, key: Spec, value: Spec, *_: Any) -> tuple[Spec, Spec]:
    tokens, heads, _size = query.shape
    result = Spec((tokens, heads, value.shape[2]), _result_dtype(query.dtype))
    return result, Spec((heads, tokens), torch.float32)


@kernel(infer=_varlen_spec)
def flash_attn_v3_varlen(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    query_bounds: torch.Tensor,
    key_bounds: torch.Tensor,
    queries_used: torch.Tensor | None,
    keys_used: torch.Tensor | None,
    query_descale: torch.Tensor | None,
    key_descale: torch.Tensor | None,
    value_descale: torch.Tensor | None,
    scale: float,
    reach: tuple[int, int],
    softcap: float,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Attention within sequences that lie end to end, and the log-sum-exp `[heads, tokens]`."""

    def part(x: torch.Tensor, span: slice, descale: torch.Tensor | None, at: int) -> torch.Tensor:
        x = x[span].transpose(0, 1)
        if descale is None:
            return x
        return x.float() * descale[at].repeat_interleave(len(x) // descale.shape[1])[:, None, None]

    result = query.new_zeros((*query.shape[:2], value.shape[2]), dtype=_result_dtype(query.dtype))
    lse = query.new_zeros((query.shape[1], len(query)), dtype=torch.float32)
    spans = zip(_spans(query_bounds, queries_used), _spans(key_bounds, keys_used), strict=True)
    for at, (rows, columns) in enumerate(spans):
        q, k = part(query, rows, query_descale, at), part(key, columns, key_descale, at)
        seen = band(q.shape[1], k.shape[1], *reach, query.device)
        y, sums = attend(q, k, part(value, columns, value_descale, at), scale, seen, None, softcap)
        result[rows], lse[:, rows] = y.transpose(0, 1), sums.detach()
    return result, lse


@kernel(infer=lambda padded, bounds: Spec((padded.shape[0],), torch.int64))
def unpadding_order(padded: torch.Tensor, bounds: torch.Tensor) -> torch.Tensor:
    """The rows of equally padded sequences: first those that hold tokens, then the padding."""
    lengths = bounds.diff()
    if len(padded) % len(lengths):
        raise ValueError(f"{len(padded)} rows are not {len(lengths)} sequences of one length")
    steps = torch.arange(len(padded) // len(lengths), device=padded.device)
    return (steps >= lengths.unsqueeze(1)).flatten().argsort(stable=True)


@kernel(infer=lambda query, *_: query.bare())
def sparse_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    offset: torch.Tensor,
    columns: torch.Tensor,
    key_padding_mask: torch.Tensor | None = None,
    attn_mask: torch.Tensor | None = None,
) -> torch.Tensor:
    """Attention of `[batch, heads, length, size]` at the entries of a CSR pattern for each head.

    The two masks hide where they are zero.
    """
    batch, heads, length, size = query.shape
    if offset.shape != (batch, heads, length + 1) or columns.shape[:-1] != (batch, heads):
        raise ValueError(
            f"the offsets must be {[batch, heads, length + 1]} and the columns "
            f"[{batch}, {heads}, nnz], but they are {list(offset.shape)} and {list(columns.shape)}"
        )
    entries = torch.arange(columns.shape[-1], device=query.device).expand_as(columns).contiguous()
    rows = torch.searchsorted(offset[..., 1:].long().contiguous(), entries, right=True)
    seen = query.new_zeros((batch, heads, (length + 1) * length), dtype=torch.bool)
    seen = seen.scatter(-1, rows * length + columns, True).unflatten(-1, (-1, length))[:, :, :-1]
    if key_padding_mask is not None:
        seen = seen & (key_padding_mask != 0)[:, None, None]
    if attn_mask is not None:
        seen = seen & (attn_mask != 0)
    return attend(query, key, value, size**-0.5, seen)[0].to(query.dtype)


def _score_blocks(
    query: torch.Tensor, key: torch.Tensor, scale: float | None
) -> Iterator[tuple[slice, torch.Tensor]]:
    """The float32 scores of `[batch, heads, length, size]`, a few hundred queries at a time."""
    keys = key.detach().float().repeat_interleave(query.shape[1] // max(key.shape[1], 1), 1).mT
    for start in range(0, max(query.shape[2], 1), _BLOCK):
        rows = slice(start, start + _BLOCK)
        yield rows, query.detach()[:, :, rows].float() @ keys * (scale or query.shape[3] ** -0.5)


@kernel
def attention_log_sum_exp(
    query: torch.Tensor,
    key: torch.Tensor,
    mask: torch.Tensor | None,
    causal: bool,
    scale: float | None,
    multiple: int,
) -> torch.Tensor:
    """The log-sum-exp of each query's scores, padded to a `multiple` of queries with infinity.

    As in FlashAttention, a query that sees no key has infinity too. It has no gradient.
    """
    length, keys, sums = query.shape[2], torch.arange(key.shape[2], device=key.device), []
    last_seen = torch.arange(length, device=key.device).unsqueeze(1) + len(keys) - length
    for rows, scores in _score_blocks(query, key, scale):
        if mask is not None:
            part = mask.detach().expand(*mask.shape[:-2], length, -1)[..., rows, :]
            scores = scores + (part.float().log() if part.dtype is torch.bool else part)
        if causal:
            scores = scores.masked_fill(keys > last_seen[rows], -math.inf)
        sums.append(scores.logsumexp(-1).float())
    found = torch.cat(sums, -1).nan_to_num(math.nan, math.inf, math.inf)
    return torch.nn.functional.pad(found, (0, -length % multiple), value=math.inf)


@kernel
def attention_received(query: torch.Tensor, key: torch.Tensor, sums: torch.Tensor) -> torch.Tensor:
    """The total weight of each key, given the log-sum-exp of each query's scores."""
    sums, blocks = sums.detach()[..., : query.shape[2], None], _score_blocks(query, key, None)
    parts = [(scores - sums[:, :, rows]).exp().sum(2, keepdim=True) for rows, scores in blocks]
    return torch.stack(parts).sum(0)
