"""Loading a checkpoint's blocks into tensors of any layout."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._core.place import current_device
from paddleshim._core.tensor import wrap
from paddleshim._formats.aoa import Conversion, split_key
from paddleshim._formats.whole_state import layouts
from paddleshim._job.group import Group, _or_world
from paddleshim._job.sharded_weight import ShardedWeight
from paddleshim.distributed.checkpoint._reader import Checkpoint
from paddleshim.distributed.checkpoint.utils import _block, flatten_state_dict


def _check_shape(key: str, target: ShardedWeight, stored: Sequence[int]) -> None:
    if tuple(stored) != tuple(target.global_shape):
        raise ValueError(
            f"{key} is {list(target.global_shape)}, but {list(stored)} in the checkpoint"
        )


def _load_as_stored(targets: Mapping[str, ShardedWeight], checkpoint: Checkpoint) -> None:
    copies = []
    for key, target in targets.items():
        if key not in checkpoint.blocks:
            errors.warn(f"the checkpoint has no {key}, which keeps its values")
            continue
        _check_shape(key, target, checkpoint.shape(key))
        pieces = checkpoint.pieces(key, target.global_offset, target.local_shape)
        copies += [(target.local_tensor._t.data[span], piece) for span, piece in pieces]
    for part, piece in copies:
        part.copy_(piece)


def _conversion(
    checkpoint: Checkpoint, config: Mapping[str, Any], targets: Mapping[str, int] | None = None
) -> Conversion:
    sources = {key: (checkpoint.shape(key), len(b)) for key, b in checkpoint.blocks.items()}
    return Conversion(config, sources, checkpoint.whole, targets)


def _load_converted(
    targets: Mapping[str, ShardedWeight],
    checkpoint: Checkpoint,
    config: Mapping[str, Any],
    group: Group,
) -> None:
    blocks = {key: len(layout.blocks) for key, layout in layouts(targets, group).items()}
    conversion, copies = _conversion(checkpoint, config, blocks), []
    for key, target in targets.items():
        if found := conversion.find(key):
            _check_shape(key, target, found[0])
            stem, suffix = split_key(key)
            if (stored := conversion.recipes[stem].origin + suffix) not in checkpoint.blocks:
                raise KeyError(f"the checkpoint has no {stored}")
            copies.append((target, found[1]))
    for target, compute in copies:
        box = zip(target.global_offset, target.local_shape, strict=True)
        target.local_tensor._t.data.copy_(compute()[tuple(slice(at, at + n) for at, n in box)])


def load_state_dict(
    state_dict: Mapping[str, Any],
    path: str,
    process_group: Group | None = None,
    coordinator_rank: int = 0,
    unique_id: int | None = None,
    offload: bool = False,
    mw_name_compatibility: bool = True,
    aoa_config: Mapping[str, Any] | None = None,
    safetensors: bool = False,
    worker_groups: Any = None,
    comm_method: str = "broadcast",
) -> None:
    """Overwrite the state's tensors, in whatever layout they have, or else none of them.

    With `safetensors`, the folder may be a Hugging Face checkpoint. `aoa_config` says how the
    state's tensors are made from the stored ones; every process must then make this call. Each
    process reads what it needs for itself, so the options about who reads are hints.
    """
    checkpoint = Checkpoint(path, unique_id, safetensors)
    targets = {key: _block(key, item) for key, item in flatten_state_dict(state_dict)[0].items()}
    if aoa_config:
        _load_converted(targets, checkpoint, aoa_config, _or_world(process_group))
    else:
        _load_as_stored(targets, checkpoint)


def load_merged_state_dict(
    path: str,
    prefix: str | None = None,
    unique_id: int | None = None,
    offload: bool = False,
    aoa_config: Mapping[str, Any] | None = None,
    safetensors: bool = False,
) -> dict[str, Any]:
    """The whole tensors under `prefix`, by the rest of their keys. `offload` means the CPU."""
    checkpoint, state = Checkpoint(path, unique_id, safetensors), {}
    conversion = _conversion(checkpoint, aoa_config) if aoa_config else None
    for key in checkpoint.blocks:
        if key.startswith(prefix or ""):
            found = conversion and conversion.find(key)
            whole = found[1]() if found else checkpoint.whole(key)
            copy = whole.to("cpu" if offload else current_device(), copy=True).contiguous()
            state[key[len(prefix) + 1 :] if prefix else key] = wrap(copy)
    return state


export(globals())
