"""Collective operations with a choice of stream. torch chooses, so `use_calc_stream` is a hint."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim.distributed import collective
from paddleshim.distributed.collective import ReduceOp, _Finished
from paddleshim.distributed.group import Group
from paddleshim.tensor import concat, reshape


def _check_stream(sync_op: bool, use_calc_stream: bool) -> None:
    if use_calc_stream and not sync_op:
        raise RuntimeError("use_calc_stream=True needs sync_op=True")


def all_reduce(
    tensor: Any,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> _Finished:
    """Replace every process's `tensor` with the combination of all."""
    _check_stream(sync_op, use_calc_stream)
    return collective.all_reduce(tensor, op, group)


def all_gather(
    tensor_or_tensor_list: Any,
    tensor: Any,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> _Finished:
    """Put every process's `tensor` in a list, or one after another in a tensor that fits them."""
    _check_stream(sync_op, use_calc_stream)
    if group is not None and not group.is_member():
        raise RuntimeError(f"this process is not among the ranks {group.ranks}")
    target, parts = tensor_or_tensor_list, list[Any]()
    if not isinstance(target, TensorBase):
        return collective.all_gather(target, tensor, group)
    if target.dtype != tensor.dtype:
        raise ValueError(f"cannot gather {tensor.dtype} into a tensor of {target.dtype}")
    task = collective.all_gather(parts, reshape(tensor, [-1]), group)
    target._overwrite(reshape(concat(parts), target.shape))
    return task


export(globals())
