"""Exchanging Python objects. They travel pickled, so the processes must trust each other."""

from __future__ import annotations

from typing import Any

import torch.distributed as dist

from paddleshim._core.namespace import export
from paddleshim._job.group import Group, _or_world, get_rank
from paddleshim.distributed.collective import _check_rank


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Add every process's `obj` to `object_list`, or fill a slot for each."""
    if (group := _or_world(group)).is_member():
        results = [obj] * group.nranks
        if group.nranks > 1:
            group._call(dist.all_gather_object, results, obj)
        start = 0 if len(object_list) == group.nranks else len(object_list)
        object_list[start:] = results


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    """Replace the items of every process's `object_list` with those of the process `src`."""
    if (group := _or_world(group)).nranks > 1:
        _check_rank("src", src, group)
        box = [object_list]
        group._call(dist.broadcast_object_list, box, src)
        object_list[:] = box[0]


def scatter_object_list(
    out_object_list: list[Any],
    in_object_list: list[Any] | None = None,
    src: int = 0,
    group: Group | None = None,
) -> None:
    """Leave item `i` of the list of `src` alone in the `out_object_list` of the process `i`."""
    if not (group := _or_world(group)).is_member():
        return
    _check_rank("src", src, group)
    given = list(in_object_list or ()) if get_rank() == src else None
    if given is not None and len(given) != group.nranks:
        raise ValueError(f"in_object_list must have {group.nranks} item(s), not {len(given)}")
    box = (given or [None])[:1]
    if group.nranks > 1:
        group._call(dist.scatter_object_list, box, given, src)
    out_object_list[:] = box


def _peer(name: str, rank: int | None, index: int | None, group: Group) -> int:
    if rank is not None and index is not None:
        raise ValueError(f"give {name} or {name}_in_group, not both")
    rank = (rank or 0) if index is None else group.get_global_rank(index)
    _check_rank(name, rank, group)
    return rank


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Group | None = None,
    dst_in_group: int | None = None,
) -> None:
    """Send objects to the process that has this global rank, or this index in the group."""
    if not object_list:
        raise ValueError("object_list cannot be empty")
    if (group := _or_world(group)).is_member():
        group._call(dist.send_object_list, [object_list], _peer("dst", dst, dst_in_group, group))


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group | None = None,
    src_in_group: int | None = None,
) -> None:
    """Fill the slots of `object_list` from another process's `send_object_list`."""
    if not object_list:
        raise ValueError("object_list must have a slot for each object")
    if (group := _or_world(group)).is_member():
        box: list[Any] = [None]
        group._call(dist.recv_object_list, box, _peer("src", src, src_in_group, group))
        if len(box[0]) != len(object_list):
            raise ValueError(f"{len(box[0])} objects arrived for {len(object_list)} slots")
        object_list[:] = box[0]


export(globals())
