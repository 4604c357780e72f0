"""Operations that the processes of a group do together.

Each has finished when it returns, so `sync_op=False` is a hint. A process that is not in the
group does nothing. No gradient flows through the public ones. `src` and `dst` are global ranks.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from paddleshim._core import errors
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.tensor import describe
from paddleshim._core.versions import release
from paddleshim._job.group import Group, ReduceOp, _or_world, get_rank
from paddleshim._job.group import _get_global_group as _get_global_group
from paddleshim._job.group import new_group as new_group
from paddleshim._job.transfers import Finished
from paddleshim._kernels import collective as kernels
from paddleshim._kernels.model_parallel import Step, add, copy, exchange, join, split


def _check_rank(name: str, rank: int, group: Group) -> None:
    if rank not in group.ranks:
        raise ValueError(f"{name} must be one of the ranks {group.ranks}, but received {rank}")


def _check_op(op: int) -> None:
    errors.check_choice("op", op, range(ReduceOp.AVG + 1))


def _check_list(name: str, tensors: Any, group: Group, may_be_empty: bool = False) -> None:
    counts = (0, group.nranks) if may_be_empty else (group.nranks,)
    if not isinstance(tensors, (list, tuple)) or len(tensors) not in counts:
        raise ValueError(f"{name} must be a list of {' or '.join(map(str, counts))} tensors")


def _check_parts(parts: Sequence[Any], target: Any) -> None:
    for part in parts:
        if part.dtype != target.dtype or not target._spec.admits(part.shape):
            raise ValueError(f"each part must be {describe(target)}, but one is {describe(part)}")


def _fill(targets: list[Any], results: Sequence[Any]) -> None:
    for target, result in zip(targets, results, strict=False):
        target._receive(result)
    if not targets:
        targets += results


def all_reduce(
    tensor: TensorLike, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Finished:
    """Replace every process's `tensor` with the combination of all."""
    _check_op(op)
    if (group := _or_world(group)).is_member():
        tensor._overwrite(kernels.all_reduce(tensor, op, group))
    return Finished()


def reduce(
    tensor: Any, dst: int, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Finished:
    """Replace the `tensor` of the process `dst` with the combination of all."""
    _check_op(op)
    if (group := _or_world(group)).is_member():
        _check_rank("dst", dst, group)
        tensor._overwrite(kernels.reduce(tensor, dst, op, group))
    return Finished()


def reduce_scatter(
    tensor: TensorLike,
    tensor_list: Sequence[Any],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Finished:
    """Replace the `tensor` of the group's process `i` with the combination of every item `i`."""
    _check_op(op)
    if (group := _or_world(group)).is_member():
        _check_list("tensor_list", tensor_list, group)
        _check_parts(tensor_list, tensor)
        tensor._overwrite(kernels.reduce_scatter(tensor_list, op, group))
    return Finished()


def broadcast(tensor: Any, src: int, group: Group | None = None, sync_op: bool = True) -> Finished:
    """Replace every process's `tensor` with that of the process `src`."""
    if (group := _or_world(group)).is_member():
        _check_rank("src", src, group)
        tensor._overwrite(kernels.broadcast(tensor, src, group))
    return Finished()


def all_gather(
    tensor_list: list[Any], tensor: TensorLike, group: Group | None = None, sync_op: bool = True
) -> Finished:
    """Put every process's `tensor` in `tensor_list`, which is empty or has a tensor for each."""
    if (group := _or_world(group)).is_member():
        _check_list("tensor_list", tensor_list, group, may_be_empty=True)
        _fill(tensor_list, kernels.all_gather(tensor, group))
    return Finished()


def gather(
    tensor: TensorLike,
    gather_list: list[Any] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Finished:
    """`all_gather`, into the `gather_list` of the process `dst` only."""
    if (group := _or_world(group)).is_member():
        _check_rank("dst", dst, group)
        targets: Any = gather_list if get_rank() == dst else []
        _check_list("gather_list", targets, group, may_be_empty=True)
        _fill(targets, kernels.gather(tensor, dst, group))
    return Finished()


def scatter(
    tensor: TensorLike,
    tensor_list: Sequence[Any] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Finished:
    """Replace the `tensor` of the group's process `i` with item `i` of the list of `src`."""
    if (group := _or_world(group)).is_member():
        _check_rank("src", src, group)
        parts: Any = []
        if get_rank() == src:
            _check_list("tensor_list", parts := tensor_list, group)
            _check_parts(parts, tensor)
        tensor._overwrite(kernels.scatter(tensor, parts, src, group))
    return Finished()


def _input_first_in_paddle_2(function: Callable[..., Finished]) -> Callable[..., Finished]:
    output, input = list(inspect.signature(function).parameters)[:2]

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Finished:
        if release.version.startswith("2."):
            both = {**dict(zip((input, output), args, strict=False)), **kwargs}
            args, kwargs = (both.pop(output), both.pop(input), *args[2:]), both
        return function(*args, **kwargs)

    return call


@_input_first_in_paddle_2
def alltoall(
    out_tensor_list: list[Any],
    in_tensor_list: Sequence[Any],
    group: Group | None = None,
    sync_op: bool = True,
) -> Finished:
    """Send item `i` to the group's process `i`, and put what arrives in `out_tensor_list`."""
    if (group := _or_world(group)).is_member():
        _check_list("in_tensor_list", in_tensor_list, group)
        _check_list("out_tensor_list", out_tensor_list, group, may_be_empty=True)
        like = out_tensor_list or in_tensor_list
        _fill(out_tensor_list, kernels.all_to_all_list(like, in_tensor_list, group))
    return Finished()


def _check_runs(tensor: Any, sizes: Sequence[int] | None, group: Group) -> list[int]:
    rows = tensor.shape[0]
    fits = (len(sizes), sum(sizes)) == (group.nranks, rows) if sizes else rows % group.nranks == 0
    if rows >= 0 and not fits:
        how = f"as {list(sizes)}" if sizes else "evenly"
        raise ValueError(f"{rows} rows cannot be split {how} among {group.nranks} process(es)")
    return list(sizes or ())


@_input_first_in_paddle_2
def alltoall_single(
    out_tensor: TensorLike,
    in_tensor: TensorLike,
    in_split_sizes: Sequence[int] | None = None,
    out_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
) -> Finished:
    """`alltoall` on runs of rows, which have equal lengths unless the sizes say otherwise."""
    if (group := _or_world(group)).is_member():
        if out_tensor.dtype != in_tensor.dtype:
            raise ValueError(f"cannot exchange {describe(in_tensor)} for {describe(out_tensor)}")
        taken = _check_runs(out_tensor, out_split_sizes, group)
        given = _check_runs(in_tensor, in_split_sizes, group)
        out_tensor._overwrite(kernels.all_to_all(out_tensor, in_tensor, taken, given, group))
    return Finished()


def barrier(group: Group | None = None) -> None:
    """Wait until every process has come here."""
    kernels.barrier(_or_world(group))


def wait(tensor: TensorLike, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Nothing is left to wait for: a collective operation has finished when it returns."""


def _along_last_axis(tensor: Any, there: Step, back: Step, group: Group | None) -> Any:
    group = _or_world(group)
    return exchange(tensor, there, back, -1, group) if group.is_member() else None


def _c_identity(
    tensor: Any, group: Group | None = None, skip_c_identity_dynamic: bool = False
) -> Any:
    """A replicated tensor, for work that the processes share out: their gradients add up."""
    return _along_last_axis(tensor, copy, add, group)


def _c_concat(tensor: Any, group: Group | None = None) -> Any:
    """Every process's tensor, joined along the last axis."""
    return _along_last_axis(tensor, join, split, group)


def _c_split(tensor: Any, group: Group | None = None) -> Any:
    """This process's part of the last axis of a replicated tensor."""
    return _along_last_axis(tensor, split, join, group)


def _mp_allreduce(
    tensor: Any,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    use_calc_stream: bool = True,
    use_model_parallel: bool = True,
    skip_c_identity_dynamic: bool = False,
) -> Any:
    """The sum of every process's tensor, as a new one. The three flags are hints."""
    if op != ReduceOp.SUM:
        raise AssertionError(f"op must be ReduceOp.SUM, but received {op}")
    return _along_last_axis(tensor, add, copy, group)


export(globals())
