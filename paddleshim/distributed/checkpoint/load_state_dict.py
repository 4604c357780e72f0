"""Loading a checkpoint's blocks into tensors of any layout."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from paddleshim._core import convert, errors
from paddleshim._core.dtype import as_torch
from paddleshim._core.namespace import export
from paddleshim._core.place import current_device
from paddleshim._core.tensor import wrap
from paddleshim._job.group import Group
from paddleshim._job.sharded_weight import ShardedWeight
from paddleshim._unsupported import Unsupported, refuse_given
from paddleshim.distributed.checkpoint import metadata
from paddleshim.distributed.checkpoint.metadata import LocalTensorMetadata
from paddleshim.distributed.checkpoint.utils import _block, _latest, flatten_state_dict
from paddleshim.framework.io import load

_load_state_dict = get_rank_to_read_files = Unsupported("Paddle's loader", "use load_state_dict")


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
            if (stored := read(key, offset)).shape != tuple(sizes):
                raise ValueError(f"a block of {key} does not have the shape in the metadata")
            pairs.append((part, stored[tuple(there)]))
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
    refuse_given(aoa_config=aoa_config or None, safetensors=safetensors)
    (plan, read), pairs = _open(path, unique_id), []
    for key, item in flatten_state_dict(state_dict)[0].items():
        if key in plan.state_dict_metadata:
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
    load_state_dict(
        state, path, None, 0, unique_id, aoa_config=aoa_config or None, safetensors=safetensors
    )
    return {key[len(prefix) + 1 :] if prefix else key: item for key, item in state.items()}


export(globals())
