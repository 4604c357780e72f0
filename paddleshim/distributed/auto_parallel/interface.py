"""`shard_tensor` as `fleet.auto` has it: an annotation, which changes the tensor in place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.distributed.auto_parallel import api
from paddleshim.distributed.auto_parallel.process_mesh import ProcessMesh, get_mesh


def shard_tensor(
    x: Any,
    process_mesh: Any = None,
    shard_spec: Sequence[str | None] | None = None,
    *,
    dist_attr: Any = None,
) -> TensorLike:
    """Shard `x` from here on.

    `shard_spec` names the mesh axis that splits each of its axes, or has None. The older
    `dist_attr` has "process_mesh", and "dims_mapping" with their numbers, or -1.
    """
    if dist_attr is None and isinstance(process_mesh, dict):
        dist_attr = process_mesh
    if dist_attr is None:
        if not isinstance(mesh := process_mesh or get_mesh(), ProcessMesh):
            raise AssertionError(f"process_mesh must be a ProcessMesh, but received {mesh!r}")
        dist_attr = api.DistAttr(mesh, [None] * x.ndim if shard_spec is None else shard_spec)
    return api.shard_tensor(x, dist_attr=dist_attr)


export(globals())
