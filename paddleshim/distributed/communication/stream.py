"""Operations with a choice of stream. torch chooses, so `use_calc_stream` is a hint.

In place of a list with a tensor for each process, these also take one tensor: the items joined
along the first axis.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike, TensorOrList
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._job.group import Group, _or_world, get_rank
from paddleshim._job.transfers import Finished
from paddleshim.distributed import collective, point_to_point
from paddleshim.distributed.collective import ReduceOp
from paddleshim.tensor import concat, reshape, unbind


def _check_stream(sync_op: bool, use_calc_stream: bool) -> None:
    if use_calc_stream and not sync_op:
        raise RuntimeError("use_calc_stream=True needs sync_op=True")


def _as_list(parts: Any, like: Any, group: Group | None) -> Any:
    group = _or_world(group)
    if not isinstance(parts, TensorBase) or not group.is_member():
        return parts
    return unbind(reshape(parts, [group.nranks, *like.shape]))


def all_reduce(
    tensor: TensorLike,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """Replace every process's `tensor` with the combination of all."""
    _check_stream(sync_op, use_calc_stream)
    return collective.all_reduce(tensor, op, group)


def reduce(
    tensor: TensorLike,
    dst: int = 0,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """Replace the `tensor` of the process `dst` with the combination of all."""
    _check_stream(sync_op, use_calc_stream)
    return collective.reduce(tensor, dst, op, group)


def reduce_scatter(
    tensor: TensorLike,
    tensor_or_tensor_list: TensorOrList,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """Replace the `tensor` of the group's process `i` with the combination of every item `i`."""
    _check_stream(sync_op, use_calc_stream)
    parts = _as_list(tensor_or_tensor_list, tensor, group)
    return collective.reduce_scatter(tensor, parts, op, group)


def broadcast(
    tensor: TensorLike,
    src: int,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """Replace every process's `tensor` with that of the process `src`."""
    _check_stream(sync_op, use_calc_stream)
    return collective.broadcast(tensor, src, group)


def all_gather(
    tensor_or_tensor_list: Any,
    tensor: Any,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """Give every process the `tensor` of each."""
    _check_stream(sync_op, use_calc_stream)
    if group is not None and not group.is_member():
        raise RuntimeError(f"this process is not among the ranks {group.ranks}")
    target, parts = tensor_or_tensor_list, list[Any]()
    if not isinstance(target, TensorBase):
        return collective.all_gather(target, tensor, group)
    if target.dtype != tensor.dtype:
        raise ValueError(f"cannot gather {describe(tensor)} into {describe(target)}")
    task = collective.all_gather(parts, reshape(tensor, [-1]), group)
    target._overwrite(reshape(concat(parts), target.shape))
    return task


def gather(
    tensor: TensorLike,
    gather_list: list[Any] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """Give the process `dst` the `tensor` of each."""
    _check_stream(sync_op, use_calc_stream)
    return collective.gather(tensor, gather_list, dst, group)


def scatter(
    tensor: TensorLike,
    tensor_or_tensor_list: TensorOrList = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """Replace the `tensor` of the group's process `i` with item `i` of those of `src`."""
    _check_stream(sync_op, use_calc_stream)
    parts = _as_list(tensor_or_tensor_list, tensor, group) if get_rank() == src else None
    return collective.scatter(tensor, parts, src, group)


def alltoall(
    out_tensor_or_tensor_list: TensorOrList,
    in_tensor_or_tensor_list: TensorOrList,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """Send item `i` to the group's process `i`, and keep what arrives."""
    _check_stream(sync_op, use_calc_stream)
    target, source = out_tensor_or_tensor_list, in_tensor_or_tensor_list
    if isinstance(target, TensorBase) and isinstance(source, TensorBase):
        return alltoall_single(target, source, group=group)
    if not (isinstance(target, list) and isinstance(source, list)):
        raise RuntimeError("the output and the input must be two tensors or two lists")
    return collective.alltoall(out_tensor_list=target, in_tensor_list=source, group=group)


def alltoall_single(
    out_tensor: TensorLike,
    in_tensor: TensorLike,
    out_split_sizes: Sequence[int] | None = None,
    in_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """`alltoall` on runs of rows. Here the sizes of the output come first."""
    _check_stream(sync_op, use_calc_stream)
    return collective.alltoall_single(
        out_tensor=out_tensor,
        in_tensor=in_tensor,
        in_split_sizes=in_split_sizes,
        out_split_sizes=out_split_sizes,
        group=group,
    )


def send(
    tensor: TensorLike,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """Send `tensor`. With `sync_op=False`, call `wait()` on the result."""
    _check_stream(sync_op, use_calc_stream)
    return point_to_point.send(tensor, dst, group, sync_op)


def recv(
    tensor: TensorLike,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Finished:
    """Overwrite `tensor` with one of its shape and dtype. With `sync_op=False`, `wait()` does."""
    _check_stream(sync_op, use_calc_stream)
    return point_to_point.recv(tensor, src, group, sync_op)


export(globals())
