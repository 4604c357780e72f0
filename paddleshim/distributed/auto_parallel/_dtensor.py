"""Torch's `DTensor`, which holds the shards and moves them. Gradients flow through all of this.

A plain tensor counts as replicated. Only jobs of several processes import this module.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

from paddleshim._core import errors
from paddleshim._core.place import current_device
from paddleshim._job.group import _or_world, get_rank
from paddleshim._job.meeting import patience
from paddleshim.distributed.auto_parallel import placement_type as ours
from paddleshim.distributed.auto_parallel.process_mesh import ProcessMesh, _tiles
from paddleshim.distributed.objects import all_gather_object

Placements = Sequence[Placement]

_REDUCTIONS = {"kRedSum": "sum", "kRedAvg": "sum", "kRedMax": "max", "kRedMin": "min"}
#: The mesh that each of torch's was first made for.
MESHES: dict[DeviceMesh, ProcessMesh] = {}


@functools.cache
def share_random_state() -> bool:
    """Give every process the first one's random state, and say whether any had another.

    What is replicated must come out the same everywhere, dropout masks included.
    """
    generators = [torch, torch.cuda] if current_device().type == "cuda" else [torch]
    all_gather_object(states := list[Any](), [module.get_rng_state() for module in generators])
    for module, state in zip(generators, states[0], strict=True):
        module.set_rng_state(state)
    return not all(all(map(torch.equal, other, states[0])) for other in states)


@functools.cache
def _connect(tiles: tuple[ProcessMesh, ...]) -> DeviceMesh:
    if len(tiles) > 1:
        errors.warn(
            f"a mesh has {tiles[0].size} of the job's processes, and the others repeat its work: "
            "meshes do not make pipeline stages"
        )
    share_random_state()
    own = next(tile for tile in tiles if tile.contains(get_rank()))
    lines = ([line for tile in tiles for line in tile._lines(axis)] for axis in range(own.ndim))
    groups = [dist.new_subgroups_by_enumeration(each, patience())[0] for each in lines]
    names = tuple(f"axis{axis}" for axis in range(own.ndim))
    grid = own.mesh.tolist()
    mesh = DeviceMesh.from_group(groups, current_device().type, grid, mesh_dim_names=names)
    MESHES[mesh] = own
    return mesh


@functools.cache
def device_mesh(mesh: ProcessMesh) -> DeviceMesh:
    """Torch's mesh for one of ours. The first call connects the job."""
    if any(line != sorted(line) for axis in range(mesh.ndim) for line in mesh._lines(axis)):
        raise NotImplementedError("the ranks of a mesh must rise along each of its axes")
    return _connect(tuple(_tiles(mesh)))


def to_torch(placement: ours.Placement) -> Placement:
    if isinstance(placement, ours.Partial):
        if (name := placement.reduce_type().name) not in _REDUCTIONS:
            raise NotImplementedError(f"paddleshim does not implement {placement}")
        return Partial(_REDUCTIONS[name])
    return Shard(placement.dim) if isinstance(placement, ours.Shard) else Replicate()


def from_torch(placement: Placement) -> ours.Placement:
    if isinstance(placement, Partial):
        return ours.Partial(ours.ReduceType[f"kRed{placement.reduce_op.title()}"])
    return ours.Shard(placement.dim) if isinstance(placement, Shard) else ours.Replicate()


def replicated(mesh: DeviceMesh) -> list[Placement]:
    return [Replicate()] * mesh.ndim


def resolved(placements: Placements) -> list[Placement]:
    return [Replicate() if placement.is_partial() else placement for placement in placements]


def spread(
    part: torch.Tensor, mesh: DeviceMesh, placements: Placements, shape: Sequence[int] | None = None
) -> DTensor:
    """The tensor of which this process has `part`. The parts are equal unless `shape` is given."""
    if shape is None:
        return DTensor.from_local(part, mesh, placements)
    strides = torch.empty(shape, device="meta").stride()
    return DTensor.from_local(part, mesh, placements, shape=torch.Size(shape), stride=strides)


def part(
    x: torch.Tensor, mesh: DeviceMesh, placements: Placements, gradient: Placements | None = None
) -> torch.Tensor:
    """This process's part of `x`, laid out so. `gradient` is how the part's gradient will lie."""
    if not isinstance(x, DTensor) or x.device_mesh != mesh:
        x = spread(whole(x), mesh, replicated(mesh))
    # Even if nothing moves, this gives the gradient the layout of `x` on its way back.
    with _or_world(None)._explaining("an exchange of shards"):
        return x.redistribute(mesh, placements).to_local(grad_placements=gradient)


def whole(x: torch.Tensor) -> torch.Tensor:
    """All of the elements, as a plain tensor."""
    return part(x, x.device_mesh, replicated(x.device_mesh)) if isinstance(x, DTensor) else x


def first_only(x: torch.Tensor, mesh: DeviceMesh, axes: Sequence[int]) -> torch.Tensor:
    """A replicated tensor as a term of its own sum over these axes of the mesh."""
    is_first = not any(mesh.get_local_rank(axis) for axis in axes)
    return x.masked_fill(x.new_full((), not is_first, dtype=torch.bool), 0)


def place(x: torch.Tensor, mesh: DeviceMesh, placements: Placements, copy: bool = False) -> DTensor:
    """`x` in another layout."""
    sums = [axis for axis, placement in enumerate(placements) if placement == Partial("sum")]
    gradient = [Partial() if axis in sums else p for axis, p in enumerate(resolved(placements))]
    local = part(x, mesh, resolved(placements), gradient)
    local = first_only(local, mesh, sums) if sums else local.clone() if copy else local
    return spread(local, mesh, placements, x.shape)


def conform(x: torch.Tensor, like: torch.Tensor) -> Any:
    """`x` in the layout of `like`, which may be plain."""
    return place(x, like.device_mesh, like.placements) if isinstance(like, DTensor) else whole(x)
