"""How a tensor lies along one axis of a mesh."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from paddleshim._core.namespace import export

ReduceType = enum.IntEnum(
    "ReduceType", "kRedSum kRedMax kRedMin kRedProd kRedAvg kRedAny kRedAll", start=0
)


class Placement:
    """The base class."""

    def is_shard(self, dim: int | None = None) -> bool:
        return isinstance(self, Shard) and dim in (None, self.dim)

    def is_replicated(self) -> bool:
        return isinstance(self, Replicate)

    def is_partial(self) -> bool:
        return isinstance(self, Partial)


@dataclass(frozen=True)
class Shard(Placement):
    """Each process holds a run along the tensor's axis `dim`."""

    dim: int

    def get_dim(self) -> int:
        return self.dim


@dataclass(frozen=True)
class Replicate(Placement):
    """Each process holds all of it."""


class Partial(Placement):
    """Each process holds a term, and the tensor is their sum or another reduction."""

    def __init__(self, reduce_type: ReduceType = ReduceType.kRedSum) -> None:
        self._type = ReduceType(reduce_type)

    def reduce_type(self) -> ReduceType:
        return self._type

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Partial) and other._type is self._type

    def __hash__(self) -> int:
        return hash(self._type)

    def __repr__(self) -> str:
        return f"Partial(reduce_type={self._type.name.removeprefix('kRed').upper()})"


def _checked(placements: Sequence[Any], mesh_axes: int, ndim: int) -> tuple[Placement, ...]:
    """One for each axis of the mesh, with no negative `dim`."""
    if not all(isinstance(placement, Placement) for placement in placements):
        raise TypeError(f"placements are Shard, Replicate and Partial, not {list(placements)}")
    if len(placements) > mesh_axes:
        raise ValueError(f"there are {len(placements)} placements for {mesh_axes} mesh axes")
    for placement in placements:
        if isinstance(placement, Shard) and not -ndim <= placement.dim < ndim:
            raise ValueError(f"{placement} does not fit a tensor of {ndim} axes")
    given = [Shard(p.dim % ndim) if isinstance(p, Shard) else p for p in placements]
    return (*given, *[Replicate()] * (mesh_axes - len(given)))


def _from_mapping(dims_mapping: Sequence[int], mesh_axes: int) -> list[Placement]:
    """The older form: for each axis of the tensor, the mesh axis that splits it, or -1."""
    used = [axis for axis in dims_mapping if axis != -1]
    if len(set(used)) < len(used) or not set(used) <= set(range(mesh_axes)):
        raise AssertionError(
            f"{list(dims_mapping)} must name each of {mesh_axes} mesh axes once at most"
        )
    dims = list(dims_mapping)
    return [Shard(dims.index(axis)) if axis in used else Replicate() for axis in range(mesh_axes)]


export(globals())
