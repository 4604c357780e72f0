"""Saving a state in blocks.

A folder has `RANK_N.distcp` or `RANK_N.safetensors`, the blocks that a process wrote, and
`N.metadata`, which is written last. `N` numbers the versions.
"""

from __future__ import annotations

import math
import os
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paddleshim._core import convert, errors
from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim._core.tensor import wrap
from paddleshim._job.group import Group, _or_world, get_rank
from paddleshim._unsupported import refuse_given
from paddleshim.distributed.checkpoint import metadata
from paddleshim.distributed.checkpoint.metadata import LocalTensorIndex, LocalTensorMetadata
from paddleshim.distributed.checkpoint.utils import _block, _latest, flatten_state_dict
from paddleshim.distributed.objects import all_gather_object
from paddleshim.framework.io import save


def _plan(held: list[Any], ranks: list[int], ending: str) -> metadata.Metadata:
    """Each block is written by the first process that has it."""
    plan, sums = metadata.Metadata({}, {}, {}), dict[LocalTensorIndex, int]()
    for rank, blocks in zip(ranks, held, strict=True):
        for path, block, checksum in blocks:
            key = ".".join(path)
            index = LocalTensorIndex(key, block.global_offset, local_shape=block.local_shape)
            if index not in sums:
                plan.state_dict_metadata.setdefault(key, []).append(block)
                plan.storage_metadata[index] = f"{rank}_{ending}"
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
    refuse_given(save_replicas=save_replicas)
    group, folder, arrays, own = _or_world(process_group), Path(path), {}, []
    if coordinator_rank not in group.ranks:
        raise ValueError(f"coordinator_rank must be among {group.ranks}, not {coordinator_rank}")
    entries, paths = flatten_state_dict(state_dict)
    for key, item in entries.items():
        block = _block(key, item)
        tensor = block.local_tensor._t
        if tensor.numel() or not math.prod(block.global_shape):
            arrays[key] = convert.to_numpy(tensor)
            shapes = tuple(block.global_offset), tuple(block.local_shape)
            entry = LocalTensorMetadata(
                *shapes, dtype_name(tensor.dtype), tuple(block.global_shape)
            )
            own.append((paths[key], entry, zlib.crc32(arrays[key].tobytes())))
    latest = _latest(folder)
    version = latest + 1 if unique_id is None else unique_id
    all_gather_object(held := list[Any](), own, group)
    ending = f"{version}.{'safetensors' if safetensors else 'distcp'}"
    plan, name = _plan(held, group.ranks, ending), f"{get_rank()}_{ending}"
    keys = (index.tensor_key for index, file in plan.storage_metadata.items() if file == name)
    blocks = {k: wrap(convert.view_numpy(arrays[k])) if safetensors else arrays[k] for k in keys}
    save(blocks, str(folder / name), safetensors=safetensors)
    all_gather_object([], None, group)  # every block is written
    if get_rank() == coordinator_rank:
        metadata.write(plan, folder / f"{version}.metadata")
        if unique_id is None and latest >= 0:
            outdated = re.compile(rf"\d+_{latest}\.(distcp|safetensors)")
            for file in (f"{latest}.metadata", *filter(outdated.fullmatch, os.listdir(folder))):
                (folder / file).unlink()
    all_gather_object([], None, group)


export(globals())
