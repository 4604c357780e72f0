"""What saving and loading share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from paddleshim._core.tensor import Tensor, wrap
from paddleshim._job.sharded_weight import ShardedWeight, build_sharded_state_dict


def _entries(state: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(state, Mapping):
        for key, item in state.items():
            yield from _entries(item, (*path, key))
    elif path and isinstance(state, (Tensor, ShardedWeight)):
        yield path, state
    else:
        raise ValueError(f"a state holds tensors and dicts, but {'.'.join(path)!r} is {state!r}")


def flatten_state_dict(state_dict: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The entries of nested dicts by their dotted keys, and the path of each."""
    entries = list(_entries(state_dict))
    return {".".join(p): item for p, item in entries}, {".".join(p): p for p, _ in entries}


def _block(key: str, item: Any) -> ShardedWeight:
    """What this process holds of an entry."""
    block = item if isinstance(item, ShardedWeight) else build_sharded_state_dict({key: item})[key]
    if block.is_flattened:
        raise NotImplementedError(f"{key} is a flattened block, which paddleshim does not handle")
    tensor = block.local_tensor._t
    if not hasattr(tensor, "placements"):
        return block
    if any(placement.is_partial() for placement in tensor.placements):
        raise NotImplementedError(f"{key} is partial; reshard it first")
    sizes, offset = list(tensor.shape), [0] * tensor.ndim
    for axis, placement in enumerate(tensor.placements):
        if placement.is_shard():  # in runs of one length, until the elements run out
            dim, mesh = placement.dim, tensor.device_mesh
            run = -(-sizes[dim] // mesh.size(axis))
            start = min(run * mesh.get_local_rank(axis), sizes[dim])
            sizes[dim], offset[dim] = min(run, sizes[dim] - start), offset[dim] + start
    local = wrap(tensor.detach().to_local())
    return ShardedWeight(key, local, tuple(sizes), tuple(tensor.shape), tuple(offset))


def _latest(folder: Path) -> int:
    return max((int(file.stem) for file in folder.glob("[0-9]*.metadata")), default=-1)
