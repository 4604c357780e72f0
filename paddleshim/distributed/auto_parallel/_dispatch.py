"""Running kernels on sharded operands. Each runs as it is, on plain tensors: this process's parts.

Results are never left partial, and a gradient arrives in the layout of its tensor.
"""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

from paddleshim._core.arguments import Kind, leaves, map_tree
from paddleshim._core.kernel import Kernel
from paddleshim._kernels.gradient_lists import _norms
from paddleshim.distributed.auto_parallel import _dtensor
from paddleshim.distributed.auto_parallel._dtensor import part, replicated, spread, whole
from paddleshim.distributed.auto_parallel._rules import Axes, Labels, axes_of


def _tensors(tree: Any, function: Any) -> Any:
    return map_tree(function, tree, torch.Tensor)


def _store(target: torch.Tensor, local: torch.Tensor, mesh: DeviceMesh, placements: Any) -> None:
    """Put what a kernel wrote into `local` back in `target`, unless that is its memory already."""
    if isinstance(target, DTensor) or placements != replicated(mesh):
        local = _local(_dtensor.conform(spread(local, mesh, placements, target.shape), target))
    if (own := _local(target)).data_ptr() != local.data_ptr():
        own.data.copy_(local)


def _on_whole(kernel: Kernel, arguments: Sequence[Any], mesh: DeviceMesh) -> Any:
    plain, everywhere = _tensors(list(arguments), whole), replicated(mesh)
    result = kernel.function(*plain)
    with torch.no_grad():
        for parameter, given, used in zip(kernel.parameters, arguments, plain, strict=True):
            pairs = zip(leaves(given, torch.Tensor), leaves(used, torch.Tensor), strict=True)
            for target, local in pairs if parameter.name in kernel.writes else ():
                _store(target, local, mesh, everywhere)
    return _tensors(result, lambda x: spread(x, mesh, everywhere))


def _shards(x: torch.Tensor) -> int:
    return sum(p.is_shard() for p in x.placements) if isinstance(x, DTensor) else -1


@torch.no_grad()
def _itemwise(kernel: Kernel, arguments: Sequence[Any], mesh: DeviceMesh) -> Any:
    """Run a kernel on lists whose items never meet, each in its most sharded tensor's layout."""
    lists = [
        at for at, p in enumerate(kernel.parameters) if p.kind is Kind.TENSORS and arguments[at]
    ]
    local = [list(x) if at in lists else _tensors(x, whole) for at, x in enumerate(arguments)]
    layouts, written = [], []
    for item, first in enumerate(arguments[lists[0]]):
        alike = [at for at in lists if kernel.parameters[at].name not in kernel.on_host]
        lead = max((arguments[at][item] for at in alike), key=_shards)
        layout = (
            (lead.device_mesh, _dtensor.resolved(lead.placements)) if _shards(lead) >= 0 else None
        )
        layouts.append((*layout, first.shape) if layout else None)
        for at in lists:
            given = arguments[at][item]
            chosen = layout if layout and at in alike else None
            local[at][item] = part(given, *chosen) if chosen else whole(given)
            if kernel.parameters[at].name in kernel.writes:
                written.append((given, local[at][item], *(chosen or (mesh, replicated(mesh)))))
    results = kernel.function(*local)
    for entry in written:
        _store(*entry)
    if not isinstance(results, list):
        return results
    return [spread(x, *layout) if layout else x for x, layout in zip(results, layouts, strict=True)]


def _local(x: torch.Tensor) -> torch.Tensor:
    return x.to_local() if isinstance(x, DTensor) else x


def _sum_over_shards(terms: torch.Tensor, tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """The sum of a number for each tensor's local part, over the tensors and their shards."""
    members: dict[Any, list[int]] = defaultdict(list)
    for at, x in enumerate(tensors):
        shards = isinstance(x, DTensor) and (x.device_mesh, *(p.is_shard() for p in x.placements))
        members[shards].append(at)
    total = terms.new_zeros(())
    for shards, chosen in members.items():
        term = terms[chosen].sum()
        if shards:
            placements = [Partial() if is_shard else Replicate() for is_shard in shards[1:]]
            term = whole(spread(term, shards[0], placements))
        total += term
    return total


@torch.no_grad()
def _clip(kernel: Kernel, grads: Sequence[torch.Tensor], clip_norm: float) -> Any:
    squares = torch.cat([_norms([_local(grad)]) for grad in grads]).square()
    factor = clip_norm / _sum_over_shards(squares, grads).sqrt().clamp(min=clip_norm)
    grads = grads if kernel.writes else [grad.clone() for grad in grads]
    for grad in grads:
        _local(grad).data.mul_(factor)
    return None if kernel.writes else grads


@torch.no_grad()
def _unscale(kernel: Kernel, grads: Sequence[torch.Tensor], scale: torch.Tensor) -> torch.Tensor:
    found = kernel.function(list(map(_local, grads)), whole(scale))
    return (_sum_over_shards(found.float().expand(len(grads)), grads) > 0).reshape(1)


def _dropout(kernel: Kernel, x: torch.Tensor, *options: Any) -> torch.Tensor:
    """The mask is drawn whole, so it is the one that a single process would draw."""
    if not isinstance(x, DTensor):
        return kernel.function(x, *_tensors(options, whole))
    mesh, placements = x.device_mesh, _dtensor.resolved(x.placements)
    ones = torch.ones((), dtype=x.dtype, device=x.device).expand(x.shape)
    mask = part(kernel.function(ones, *_tensors(options, whole)), mesh, placements)
    return spread(part(x, mesh, placements) * mask, mesh, placements, x.shape)


def _describe(kernel: Kernel, x: torch.Tensor) -> torch.Tensor:
    return kernel.function(torch.empty((), dtype=x.dtype, device=x.device).expand(x.shape))


_SPECIAL: dict[str, Any] = {"global_norm": _clip, "unscale": _unscale, "dropout": _dropout}


def _labels(x: torch.Tensor, given: Labels) -> list[Hashable]:
    """One for each axis. An axis of size 1 broadcasts."""
    padded = [*given, *[None] * x.ndim]
    return [label if size != 1 else None for label, size in zip(padded, x.shape, strict=False)]


def _choose(operands: list[tuple[Any, list[Hashable]]], axes: Axes, mesh: DeviceMesh) -> list[Any]:
    """The label that each axis of the mesh splits: one that is split already, in equal runs."""
    sizes: dict[Hashable, int] = defaultdict(int)
    shapes = [(x.shape, labels) for x, labels in operands] + [(axes.shape or (), axes.result)]
    for shape, labels in shapes:
        for size, label in zip(shape, labels, strict=False):
            sizes[label] = math.gcd(sizes[label], size)
    chosen = []
    for axis, count in enumerate(mesh.shape):
        split = (
            labels[placement.dim]
            for x, labels in operands
            if isinstance(x, DTensor) and x.device_mesh == mesh
            if isinstance(placement := x.placements[axis], Shard)
        )
        label = next((s for s in split if s is not None and sizes[s] % count == 0), None)
        sizes[label] //= count
        chosen.append(label)
    return chosen


def _placements(labels: Labels, chosen: Labels, lacking: Placement) -> list[Placement]:
    return [
        Replicate() if label is None else Shard(labels.index(label)) if label in labels else lacking
        for label in chosen
    ]


def _on_parts(kernel: Kernel, arguments: Sequence[Any], axes: Axes, mesh: DeviceMesh) -> Any:
    named = dict(zip(kernel.signature.parameters, arguments, strict=True))
    operands = [
        (x, _labels(x, labels))
        for name, labels in axes.operands.items()
        for x in leaves(named[name], torch.Tensor)
    ]
    chosen = _choose(operands, axes, mesh)
    placements = _placements(axes.result, chosen, Partial())
    summed = [axis for axis, placement in enumerate(placements) if placement.is_partial()]

    def local(name: str, x: torch.Tensor) -> torch.Tensor:
        labels = _labels(x, axes.operands.get(name, ()))
        layout, gradient = (_placements(labels, chosen, p) for p in (Replicate(), Partial()))
        x = part(x, mesh, layout, gradient)
        return _dtensor.first_only(x, mesh, summed) if summed and name == axes.addend else x

    def finished(result: torch.Tensor) -> DTensor:
        if summed and axes.averages:
            result = result / math.prod(mesh.size(axis) for axis in summed)
        if result._base is None:  # as `dispatch` would, which cannot tell a DTensor's views
            result = result.contiguous()
        return spread(result, mesh, placements).redistribute(mesh, _dtensor.resolved(placements))

    parts = [_tensors(x, functools.partial(local, name)) for name, x in named.items()]
    if axes.shape is None:
        return _tensors(kernel.function(*parts), finished)
    shape = list(axes.shape)
    for placement, count in zip(placements, mesh.shape, strict=True):
        if isinstance(placement, Shard):
            shape[placement.dim] //= count
    return finished(parts[0].reshape(shape))


def run(kernel: Kernel, *arguments: Any) -> Any:
    """What the kernel would give for the whole operands, some of which may be DTensors."""
    meshes = [x.device_mesh for x in leaves(arguments, DTensor)]
    if not meshes or kernel.shards == "itself":  # it takes DTensors, or hands them to a sub-block
        return kernel.function(*arguments)
    mesh = max(meshes, key=DeviceMesh.size)
    if special := _describe if kernel.measures else _SPECIAL.get(kernel.shards):
        return special(kernel, *arguments)
    if kernel.shards == "items":
        return _itemwise(kernel, arguments, mesh)
    axes = axes_of(kernel, arguments)
    return _on_parts(kernel, arguments, axes, mesh) if axes else _on_whole(kernel, arguments, mesh)
