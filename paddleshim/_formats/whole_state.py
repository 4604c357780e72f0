"""Whole tensors from the blocks that a job's processes hold."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch
import torch.distributed as dist

from paddleshim._core.place import current_device
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._formats.aoa import Conversion, split_key
from paddleshim._job.group import Group, _or_world, get_rank
from paddleshim._job.sharded_weight import ShardedWeight
from paddleshim._unsupported import check_options, refuse_given, require


class Layout(NamedTuple):
    """How a tensor is spread over the processes."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    #: By its offset, each block's shape and the ranks that hold it.
    blocks: dict[tuple[int, ...], tuple[tuple[int, ...], list[int]]]


def layouts(state: Mapping[str, ShardedWeight], group: Group) -> dict[str, Layout]:
    """The layout of every tensor that any process has. All of the group must make this call."""
    own = [
        (
            key,
            *map(tuple, (b.global_shape, b.global_offset, b.local_shape)),
            b.local_tensor._t.dtype,
        )
        for key, b in state.items()
    ]
    held: list[Any] = [own] * group.nranks
    if group.nranks > 1:
        group._call(dist.all_gather_object, held, own)
    found: dict[str, Layout] = {}
    for rank, entries in zip(group.ranks, held, strict=True):
        for key, shape, offset, sizes, dtype in entries:
            blocks = found.setdefault(key, Layout(shape, dtype, {})).blocks
            blocks.setdefault(offset, (sizes, []))[1].append(rank)
    return found


def _assemble(key: str, layout: Layout, own: ShardedWeight | None, group: Group) -> torch.Tensor:
    if sum(math.prod(sizes) for sizes, _ in layout.blocks.values()) != math.prod(layout.shape):
        raise ValueError(f"the blocks that the ranks {group.ranks} hold do not make up {key}")
    if own and all(len(ranks) == group.nranks for _, ranks in layout.blocks.values()):
        local = own.local_tensor._t.detach()
        return local.full_tensor() if hasattr(local, "placements") else local
    whole = torch.empty(layout.shape, dtype=layout.dtype, device=current_device())
    for offset, (sizes, (holder, *_)) in layout.blocks.items():
        block = whole.new_empty(sizes)
        if own and holder == get_rank():
            block.copy_(own.local_tensor._t.detach())
        group._call(dist.broadcast, block.view(-1).view(torch.uint8), holder)
        whole[tuple(slice(at, at + size) for at, size in zip(offset, sizes, strict=True))] = block
    return whole


def full_param(
    sharded_state_dict: Mapping[str, ShardedWeight],
    aoa_config: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Iterator[tuple[str, Tensor]]:
    """Each tensor of a state by sorted name, made whole and converted as `aoa_config` says.

    Every process of `process_group`, by default the job, must take all of them. One is made at a
    time, so `memory_growth_threshold` is a hint.
    """
    honoured = "process_group h_group v_group num_splits shard_idx"
    check_options("full_param", kwargs, honoured, "memory_growth_threshold")
    refuse_given(h_group=kwargs.get("h_group"), v_group=kwargs.get("v_group"))
    require(not any(b.is_flattened for b in sharded_state_dict.values()), "a flattened block")
    group = _or_world(kwargs.get("process_group"))
    found = layouts(sharded_state_dict, group)

    def read(key: str) -> torch.Tensor:
        return _assemble(key, found[key], sharded_state_dict.get(key), group)

    sources = {key: (layout.shape, len(layout.blocks)) for key, layout in found.items()}
    if not aoa_config:
        return ((key, wrap(read(key))) for key in sorted(found))
    conversion = Conversion(aoa_config, sources, read)
    suffixes: dict[str, list[str]] = {}
    for stem, suffix in map(split_key, found):
        suffixes.setdefault(stem, []).append(suffix)
    keys = (n + end for n in conversion.results for end in suffixes[conversion.recipes[n].origin])
    plans = ((key, conversion.find(key)) for key in sorted(keys))
    return ((key, wrap(plan[1]().contiguous())) for key, plan in plans if plan)
