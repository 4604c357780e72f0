"""Saving a state in blocks, and loading it into any other layout.

A folder has `RANK_N.distcp`, the blocks that a process wrote, and `N.metadata`, which is written
last. `N` numbers the versions.
"""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from paddleshim._core import convert, errors
from paddleshim._core.dtype import as_torch, dtype_name
from paddleshim._core.namespace import export
from paddleshim._core.place import current_device
from paddleshim._core.tensor import Tensor, wrap
from paddleshim.distributed.checkpoint import metadata
from paddleshim.distributed.checkpoint.metadata import LocalTensorIndex, LocalTensorMetadata
from paddleshim.distributed.checkpoint.sharded_weight import ShardedWeight, build_sharded_state_dict
from paddleshim.distributed.group import Group, _or_world, get_rank
from paddleshim.distributed.objects import all_gather_object
from paddleshim.framework.io import load, save


def _entries(state: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(state, Mapping):
        for key, item in state.items():
            yield from _entries(item, (*path, key))
    elif path and isinstance(state, (Tensor, ShardedWeight)):
        yield path, state
    else:
        raise ValueError(f"a state holds tensors and dicts, but {'.'.join(path)!r} is {state!r}")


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


def _refuse(**options: Any) -> None:
    for name, value in options.items():
        if value:
            raise NotImplementedError(f"paddleshim's sharded checkpoints do not take {name}")


def _plan(held: list[Any], ranks: list[int], version: int) -> metadata.Metadata:
    """Each block is written by the first process that has it."""
    plan, sums = metadata.Metadata({}, {}, {}), dict[LocalTensorIndex, int]()
    for rank, blocks in zip(ranks, held, strict=True):
        for path, block, checksum in blocks:
            key = ".".join(path)
            index = LocalTensorIndex(key, block.global_offset, local_shape=block.local_shape)
            if index not in sums:
                plan.state_dict_metadata.setdefault(key, []).append(block)
                plan.storage_metadata[index] = f"{rank}_{version}.distcp"
                plan.flat_mapping[key] = path
            if sums.setdefault(index, checksum) != checksum:
                errors.warn(f"the processes hold different values of {key}; the first's is saved")
    return plan


def save_state_dict(
    state_dict: Mapping[str, Any],
    path: str,
    process_group: Group | None = None,
    coordinator_rank: int = 0,
    unique_id: int | None = None,
    async_save: bool = False,
    safetensors: bool = False,
    save_replicas: bool = False,
) -> None:
    """Write a state into a folder that every process sees. All of them must make this call.

    With no `unique_id`, the folder's latest version is replaced once the new one is complete. The
    files are written before this returns, so `async_save` is a hint.
    """
    _refuse(safetensors=safetensors, save_replicas=save_replicas)
    group, folder, arrays, own = _or_world(process_group), Path(path), {}, []
    if coordinator_rank not in group.ranks:
        raise ValueError(f"coordinator_rank must be among {group.ranks}, not {coordinator_rank}")
    for names, item in _entries(state_dict):
        block = _block(key := ".".join(names), item)
        tensor = block.local_tensor._t
        if tensor.numel() or not math.prod(block.global_shape):
            arrays[key] = convert.to_numpy(tensor)
            shapes = tuple(block.global_offset), tuple(block.local_shape)
            entry = LocalTensorMetadata(
                *shapes, dtype_name(tensor.dtype), tuple(block.global_shape)
            )
            own.append((names, entry, zlib.crc32(arrays[key].tobytes())))
    latest = _latest(folder)
    version = latest + 1 if unique_id is None else unique_id
    all_gather_object(held := list[Any](), own, group)
    plan, name = _plan(held, group.ranks, version), f"{get_rank()}_{version}.distcp"
    keys = (index.tensor_key for index, file in plan.storage_metadata.items() if file == name)
    save({key: arrays[key] for key in keys}, str(folder / name))
    all_gather_object([], None, group)  # every block is written
    if get_rank() == coordinator_rank:
        metadata.write(plan, folder / f"{version}.metadata")
        if unique_id is None and latest >= 0:
            for file in (folder / f"{latest}.metadata", *folder.glob(f"*_{latest}.distcp")):
                file.unlink()
    all_gather_object([], None, group)


def _open(path: str, unique_id: int | None) -> tuple[metadata.Metadata, Callable[..., Any]]:
    """A checkpoint's metadata, and a function that reads a block."""
    file = Path(path, f"{_latest(Path(path)) if unique_id is None else unique_id}.metadata")
    if not file.exists():
        raise AssertionError(f"{path} holds no complete checkpoint, or not that version")
    plan = metadata.read(file)
    if any(index.is_flattened for index in plan.storage_metadata):
        raise NotImplementedError(f"{path} has flattened blocks, which paddleshim does not handle")
    files = {(i.tensor_key, tuple(i.global_offset)): f for i, f in plan.storage_metadata.items()}

    @functools.cache
    def arrays(name: str) -> Any:
        return load(str(Path(path, Path(name).name)), return_numpy=True)

    return plan, lambda key, offset: convert.view_numpy(arrays(files[key, offset])[key])


def _whole_shape(blocks: list[LocalTensorMetadata]) -> tuple[int, ...]:
    ends = (map(sum, zip(b.global_offset, b.local_shape, strict=True)) for b in blocks)
    return tuple(blocks[0].global_shape or map(max, zip(*ends, strict=True)))


def _overlaps(
    key: str, target: ShardedWeight, blocks: list[LocalTensorMetadata], read: Callable[..., Any]
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Pairs of a part of the target and the elements that belong there."""
    if (shape := _whole_shape(blocks)) != tuple(target.global_shape):
        raise ValueError(
            f"{key} is {list(target.global_shape)}, but {list(shape)} in the checkpoint"
        )
    pairs = []
    for offset, sizes in {tuple(b.global_offset): b.local_shape for b in blocks}.items():
        here, there = [], []
        axes = zip(target.global_offset, target.local_shape, offset, sizes, strict=True)
        for own_start, own_size, start, size in axes:
            low = max(own_start, start)
            high = max(low, min(own_start + own_size, start + size))
            here.append(slice(low - own_start, high - own_start))
            there.append(slice(low - start, high - start))
        if (part := target.local_tensor._t.data[tuple(here)]).numel():
            pairs.append((part, read(key, offset)[tuple(there)]))
    if sum(part.numel() for part, _ in pairs) != math.prod(target.local_shape):
        raise ValueError(f"the checkpoint's blocks do not make up {key}")
    return pairs


def load_state_dict(
    state_dict: Mapping[str, Any],
    path: str,
    process_group: Group | None = None,
    coordinator_rank: int = 0,
    unique_id: int | None = None,
    offload: bool = False,
    mw_name_compatibility: bool = True,
    aoa_config: Any = None,
    safetensors: bool = False,
    worker_groups: Any = None,
    comm_method: str = "broadcast",
) -> None:
    """Overwrite the state's tensors, in whatever layout they have, or else none of them.

    Each process reads what it needs for itself, so the options about who reads are hints.
    """
    _refuse(aoa_config=aoa_config, safetensors=safetensors)
    (plan, read), pairs = _open(path, unique_id), []
    for names, item in _entries(state_dict):
        if (key := ".".join(names)) in plan.state_dict_metadata:
            pairs += _overlaps(key, _block(key, item), plan.state_dict_metadata[key], read)
        else:
            errors.warn(f"the checkpoint has no {key}, which keeps its values")
    for part, elements in pairs:
        part.copy_(elements)


def load_merged_state_dict(
    path: str,
    prefix: str | None = None,
    unique_id: int | None = None,
    offload: bool = False,
    aoa_config: Any = None,
    safetensors: bool = False,
) -> dict[str, Any]:
    """The whole tensors under `prefix`, by the rest of their keys. `offload` means the CPU."""
    device, state = "cpu" if offload else current_device(), {}
    for key, blocks in _open(path, unique_id)[0].state_dict_metadata.items():
        if key.startswith(prefix or ""):
            dtype = as_torch(blocks[0].dtype)
            state[key] = wrap(torch.empty(_whole_shape(blocks), dtype=dtype, device=device))
    load_state_dict(state, path, None, 0, unique_id, aoa_config=aoa_config, safetensors=safetensors)
    return {key[len(prefix) + 1 :] if prefix else key: item for key, item in state.items()}


export(globals())
