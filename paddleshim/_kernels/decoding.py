"""Attention for serving language models: against caches of keys and values. It has no gradient."""

from __future__ import annotations

import torch
import torch.nn.functional as F

from paddleshim._core.kernel import kernel
from paddleshim._kernels.activation import like_first
from paddleshim._kernels.partial_attention import attend, band
from paddleshim._kernels.update import no_results


def rotated(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, parts: int) -> torch.Tensor:
    """Turn adjacent pairs of the last axis, or else the two halves of each of its `parts`."""
    pairs = x.unflatten(-1, (parts, 2, -1)) if parts else x.unflatten(-1, (-1, 2, 1))
    turned = torch.stack([-pairs[..., 1, :], pairs[..., 0, :]], -2).flatten(-3)
    return (x * cos + turned * sin).to(x.dtype)


@kernel(infer=like_first)
def rotate_by_table(x: torch.Tensor, table: torch.Tensor, parts: int) -> torch.Tensor:
    """Turn `[batch, heads, length, size]` by cosines and sines `[2, batch, ..., size]`."""
    cos, sin = table.reshape(2, table.shape[1], 1, -1, x.shape[3])[:, :, :, : x.shape[2]]
    return rotated(x, cos, sin, parts)


@kernel(infer=no_results, writes=("cache",))
def fill_cache_(cache: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> None:
    """Start a cache `[2, batch, heads, room, size]` with the keys and values of a prompt."""
    if key.shape[2] > cache.shape[3]:
        raise ValueError(f"a cache with room for {cache.shape[3]} cannot hold {key.shape[2]} keys")
    cache.data[:, :, :, : key.shape[2]] = torch.stack([key, value]).detach()


@kernel(infer=like_first, writes=("cache",))
def cached_attention_(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    cache: torch.Tensor,
    steps: torch.Tensor | None,
    mask: torch.Tensor | None,
) -> torch.Tensor:
    """Put one key and value of each sequence in the cache at its step, and attend up to there.

    Without `steps`, the step is the last that `mask` has. A negative one marks a finished sequence.
    """
    if steps is None and mask is None:
        raise ValueError("the step must be given, by the sequences' lengths or by the mask's")
    batch = torch.arange(len(query), device=query.device)
    if steps is None:
        steps = torch.full_like(batch, mask.shape[-1] - 1)  # type: ignore[union-attr]
    steps = steps.to(batch).flatten().expand_as(batch)
    length, live = int(steps.max()) + 1, steps >= 0
    if length > cache.shape[3]:
        raise ValueError(
            f"the cache has room for {cache.shape[3]} steps, but this is step {length}"
        )
    new = torch.stack([key, value], 1).detach().squeeze(3)
    cache.data[:, batch[live], :, steps[live]] = new[live].to(cache.dtype)
    seen = (torch.arange(length, device=query.device) <= steps.unsqueeze(1))[:, None, None]
    bias = None if mask is None else F.pad(mask, (0, length - mask.shape[-1]))
    keys, values = cache.detach()[:, :, :, :length].masked_fill(~seen.mT, 0)
    return attend(query.detach(), keys, values, query.shape[3] ** -0.5, seen, bias)[0].to(
        query.dtype
    )


@kernel(infer=lambda query, key, value, *_: query.with_shape((*query.shape[:3], value.shape[3])))
def padded_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    query_lengths: torch.Tensor,
    key_lengths: torch.Tensor,
    mask: torch.Tensor | None,
    scale: float,
    causal: bool,
    prefix: int,
) -> torch.Tensor:
    """Attention of padded `[batch, heads, length, size]`, whose keys have a `prefix` in front."""
    rows = torch.arange(query.shape[2], device=query.device).unsqueeze(1)
    columns = torch.arange(key.shape[2], device=query.device) - prefix
    seen = (rows < query_lengths.view(-1, 1, 1, 1)) & (columns < key_lengths.view(-1, 1, 1, 1))
    seen = seen & (columns <= rows) if causal else seen
    bias = None if mask is None else mask[..., : len(rows), : len(columns)]
    return attend(query, key, value, scale, seen, bias)[0].to(query.dtype)


@kernel(infer=like_first, writes=("key_cache", "value_cache"))
def paged_attention_(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    key_cache: torch.Tensor,
    value_cache: torch.Tensor,
    block_tables: torch.Tensor,
    prompt_lengths: torch.Tensor,
    past_lengths: torch.Tensor,
    new_lengths: torch.Tensor,
    prefix: torch.Tensor | None,
    rotation: torch.Tensor | None,
    halves: bool,
    prompt_mask: torch.Tensor | None,
    step_mask: torch.Tensor | None,
) -> torch.Tensor:
    """Causal attention of packed `[tokens, heads, size]` with caches `[blocks, heads, room, size]`.

    A sequence with a prompt length starts afresh, after its `prefix` of keys and values.
    """
    room, size, results = key_cache.shape[2], query.shape[2], [query.detach()[:0]]
    prefixed, counts = 0 if prefix is None else prefix.shape[3], new_lengths.flatten().tolist()
    lengths = zip(prompt_lengths.flatten().tolist(), past_lengths.flatten().tolist(), strict=True)
    parts = zip(
        *(x.detach().transpose(0, 1).split(counts, 1) for x in (query, key, value)), strict=True
    )
    for at, ((prompt, past), (q, k, v)) in enumerate(zip(lengths, parts, strict=True)):
        start, count = 0 if prompt else past, q.shape[1]
        if not count:
            continue
        if rotation is not None:
            table = rotation[:, at % rotation.shape[1], start : start + count, 0]
            if table.shape[-1] != size:
                table = table.tile(2) if halves else table.repeat_interleave(2, -1)
            q, k = (rotated(x, table[0], table[1], int(halves)) for x in (q, k))
        places = torch.arange(prefixed + start + count, device=query.device)
        blocks, slots = block_tables[at][places // room], places % room
        if bool((blocks < 0).any()):
            raise ValueError(f"sequence {at} has too few blocks for its {len(places)} keys")
        history = []
        for kind, (cache, new) in enumerate(((key_cache, k), (value_cache, v))):
            new = torch.cat([prefix[kind, at], new], 1) if prompt and prefix is not None else new
            cache.data[blocks[-new.shape[1] :], :, slots[-new.shape[1] :]] = new.transpose(0, 1)
            history.append(cache.detach()[blocks, :, slots].transpose(0, 1))
        mask = prompt_mask if prompt else step_mask
        bias = None if mask is None else mask[at % len(mask), :, :count, : len(places)]
        seen = None if prompt and mask is not None else band(count, len(places), -1, 0, q.device)
        y, _ = attend(q, history[0], history[1], size**-0.5, seen, bias)
        results.append(y.transpose(0, 1).to(query.dtype))
    return torch.cat(results)
