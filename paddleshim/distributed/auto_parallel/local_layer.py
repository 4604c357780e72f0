"""Code that works on each process's own part, inside a model of distributed tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from paddleshim._core import nest
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim.distributed.auto_parallel.api import dtensor_from_local, dtensor_to_local, reshard
from paddleshim.distributed.auto_parallel.process_mesh import ProcessMesh
from paddleshim.nn.layer.layers import Layer


def _is_dist(x: Any) -> bool:
    return isinstance(x, TensorBase) and x.is_dist()


def _joined(outputs: Any, layouts: Sequence[Any]) -> Any:
    items, _ = nest.flatten(outputs)
    if len(items) != len(layouts):
        raise AssertionError(f"there are {len(items)} outputs, but {len(layouts)} layouts for them")
    pairs = zip(items, layouts, strict=True)
    return nest.refill(outputs, [dtensor_from_local(x, *at) if at else x for x, at in pairs])


class LocalLayer(Layer):
    """Its `forward` sees local parts. The arguments have a `(mesh, placements)` for each output,
    and for the gradient of each input, or None if that lies as the input does.
    """

    def __init__(self, out_dist_attrs: Sequence[Any], grad_dist_attrs: Sequence[Any]) -> None:
        super().__init__()
        self.out_dist_attrs, self.grad_dist_attrs = out_dist_attrs, grad_dist_attrs

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if len(inputs) != len(self.grad_dist_attrs):
            raise AssertionError("grad_dist_attrs must have an item for each input")
        pairs = zip(inputs, self.grad_dist_attrs, strict=True)
        parts = [dtensor_to_local(x, *(at or ())) if _is_dist(x) else x for x, at in pairs]
        return _joined(super().__call__(*parts, **kwargs), self.out_dist_attrs)


def local_map(
    func: Callable[..., Any],
    out_placements: Sequence[Any],
    in_placements: Sequence[Any] | None = None,
    process_mesh: ProcessMesh | None = None,
    reshard_inputs: bool = False,
) -> Callable[..., Any]:
    """`func` of local parts, as a function of distributed tensors."""

    def local(x: Any, wanted: Any) -> Any:
        if wanted is not None and x.placements != list(wanted):
            if not reshard_inputs:
                raise ValueError(f"an input is {x.placements}, not {wanted}; set reshard_inputs")
            x = reshard(x, x.process_mesh, wanted)
        return dtensor_to_local(x)

    @functools.wraps(func)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        items, _ = nest.flatten(args)
        if in_placements is not None and len(in_placements) != len(items):
            raise AssertionError("in_placements must have an item for each input")
        pairs = zip(items, in_placements or [None] * len(items), strict=True)
        parts = nest.refill(args, [local(x, at) if _is_dist(x) else x for x, at in pairs])
        mesh = process_mesh or next((x.process_mesh for x in items if _is_dist(x)), None)
        layouts = [mesh and placements and (mesh, placements) for placements in out_placements]
        return _joined(func(*parts, **kwargs), layouts)

    return mapped


export(globals())
