"""Operations that the processes of a group do together.

Each has finished when it returns, so `sync_op=False` is a hint. A process that is not in the
group does nothing. No gradient flows through the public ones. `src` and `dst` are global ranks.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

from paddleshim._core import errors
from paddleshim._core.arguments import Tensors
from paddleshim._core.kernel import kernel
from paddleshim._core.namespace import export
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import describe
from paddleshim._core.versions import release
from paddleshim._job.group import Group, _or_world, get_rank
from paddleshim._job.group import _get_global_group as _get_global_group
from paddleshim._job.group import new_group as new_group
from paddleshim._kernels.model_parallel import Step, add, copy, exchange, join, split


class ReduceOp:
    """How `all_reduce` combines tensors."""

    SUM, MAX, MIN, PROD, AVG = range(5)


class _Finished:
    """Paddle's handle on an operation in flight."""

    def wait(self) -> bool:
        return True

    is_completed = wait


_TORCH_OPS = ("SUM", "MAX", "MIN", "PRODUCT", "SUM")


def _like_first(x: Spec, *_: Any) -> Spec:
    return x.bare()


def _one_each(x: Spec, group: Group) -> list[Spec]:
    return [x.bare()] * group.nranks


def _torch_op(op: int) -> Any:
    return getattr(dist.ReduceOp, _TORCH_OPS[op])


def _averaged(total: torch.Tensor, op: int, group: Group) -> torch.Tensor:
    if op == ReduceOp.AVG:
        total.div_(group.nranks, rounding_mode=None if total.is_floating_point() else "trunc")
    return total


@kernel(name="all_reduce", infer=_like_first, effect=True)
def _all_reduce(x: torch.Tensor, op: int, group: Group) -> torch.Tensor:
    result = copy(x)
    if group.nranks > 1:
        group._call(dist.all_reduce, result, _torch_op(op))
    return _averaged(result, op, group)


@kernel(name="c_reduce", infer=_like_first, effect=True)
def _reduce(x: torch.Tensor, dst: int, op: int, group: Group) -> torch.Tensor:
    result = copy(x)
    if group.nranks > 1:
        group._call(dist.reduce, result, dst, _torch_op(op))
    return _averaged(result, op, group) if get_rank() == dst else copy(x)


@kernel(name="reduce_scatter", infer=lambda parts, *_: parts[0].bare(), effect=True)
def _reduce_scatter(parts: Tensors, op: int, group: Group) -> torch.Tensor:
    result = copy(parts[0])
    if group.nranks > 1:
        group._call(dist.reduce_scatter, result, list(map(copy, parts)), _torch_op(op))
    return _averaged(result, op, group)


@kernel(name="broadcast", infer=_like_first, effect=True)
def _broadcast(x: torch.Tensor, src: int, group: Group) -> torch.Tensor:
    result = copy(x)
    if group.nranks > 1:
        group._call(dist.broadcast, result, src)
    return result


@kernel(name="all_gather", infer=_one_each, effect=True)
def _all_gather(x: torch.Tensor, group: Group) -> list[torch.Tensor]:
    results = [copy(x) for _ in group.ranks]
    if group.nranks > 1:
        group._call(dist.all_gather, results, x.detach().contiguous())
    return results


def _gathered_specs(x: Spec, dst: int, group: Group) -> list[Spec]:
    return _one_each(x, group) if get_rank() == dst else []


@kernel(name="c_gather", infer=_gathered_specs, effect=True)
def _gather(x: torch.Tensor, dst: int, group: Group) -> list[torch.Tensor]:
    results = [copy(x) for _ in group.ranks if get_rank() == dst]
    if group.nranks > 1:
        group._call(dist.gather, x.detach().contiguous(), results or None, dst)
    return results


@kernel(name="c_scatter", infer=_like_first, effect=True)
def _scatter(like: torch.Tensor, parts: Tensors, src: int, group: Group) -> torch.Tensor:
    result = copy(parts[0] if parts else like)
    if group.nranks > 1:
        group._call(dist.scatter, result, list(map(copy, parts)) or None, src)
    return result


@kernel(name="all_to_all", infer=_like_first, effect=True)
def _all_to_all(
    like: torch.Tensor, x: torch.Tensor, taken: list[int], given: list[int], group: Group
) -> torch.Tensor:
    """Runs of the rows of `x` go to each process. The lists have their lengths, unless equal."""
    if group.nranks == 1:
        return copy(x).reshape(like.shape)
    result = x.new_empty(like.shape)
    group._call(dist.all_to_all_single, result, x.detach().contiguous(), taken, given)
    return result


@kernel(name="all_to_all_list", infer=lambda like, *_: [x.bare() for x in like], effect=True)
def _all_to_all_list(like: Tensors, parts: Tensors, group: Group) -> list[torch.Tensor]:
    taken, given = ([x.numel() for x in tensors] for tensors in (like, parts))
    flat = torch.cat([part.flatten() for part in parts])
    flat = _all_to_all.kernel.function(flat.new_empty(sum(taken)), flat, taken, given, group)  # type: ignore[attr-defined]
    return [copy(run.view(x.shape)) for run, x in zip(flat.split(taken), like, strict=True)]


@kernel(name="barrier", infer=lambda group: (), effect=True)
def _barrier(group: Group) -> tuple[()]:
    if group.nranks > 1:
        group._call(dist.barrier)
    return ()


def _check_rank(name: str, rank: int, group: Group) -> None:
    if rank not in group.ranks:
        raise ValueError(f"{name} must be one of the ranks {group.ranks}, but received {rank}")


def _check_op(op: int) -> None:
    errors.check_choice("op", op, range(len(_TORCH_OPS)))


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
    tensor: Any, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> _Finished:
    """Replace every process's `tensor` with the combination of all."""
    _check_op(op)
    if (group := _or_world(group)).is_member():
        tensor._overwrite(_all_reduce(tensor, op, group))
    return _Finished()


def reduce(
    tensor: Any, dst: int, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> _Finished:
    """Replace the `tensor` of the process `dst` with the combination of all."""
    _check_op(op)
    if (group := _or_world(group)).is_member():
        _check_rank("dst", dst, group)
        tensor._overwrite(_reduce(tensor, dst, op, group))
    return _Finished()


def reduce_scatter(
    tensor: Any,
    tensor_list: Sequence[Any],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> _Finished:
    """Replace the `tensor` of the group's process `i` with the combination of every item `i`."""
    _check_op(op)
    if (group := _or_world(group)).is_member():
        _check_list("tensor_list", tensor_list, group)
        _check_parts(tensor_list, tensor)
        tensor._overwrite(_reduce_scatter(tensor_list, op, group))
    return _Finished()


def broadcast(tensor: Any, src: int, group: Group | None = None, sync_op: bool = True) -> _Finished:
    """Replace every process's `tensor` with that of the process `src`."""
    if (group := _or_world(group)).is_member():
        _check_rank("src", src, group)
        tensor._overwrite(_broadcast(tensor, src, group))
    return _Finished()


def all_gather(
    tensor_list: list[Any], tensor: Any, group: Group | None = None, sync_op: bool = True
) -> _Finished:
    """Put every process's `tensor` in `tensor_list`, which is empty or has a tensor for each."""
    if (group := _or_world(group)).is_member():
        _check_list("tensor_list", tensor_list, group, may_be_empty=True)
        _fill(tensor_list, _all_gather(tensor, group))
    return _Finished()


def gather(
    tensor: Any,
    gather_list: list[Any] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> _Finished:
    """`all_gather`, into the `gather_list` of the process `dst` only."""
    if (group := _or_world(group)).is_member():
        _check_rank("dst", dst, group)
        targets: Any = gather_list if get_rank() == dst else []
        _check_list("gather_list", targets, group, may_be_empty=True)
        _fill(targets, _gather(tensor, dst, group))
    return _Finished()


def scatter(
    tensor: Any,
    tensor_list: Sequence[Any] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> _Finished:
    """Replace the `tensor` of the group's process `i` with item `i` of the list of `src`."""
    if (group := _or_world(group)).is_member():
        _check_rank("src", src, group)
        parts: Any = []
        if get_rank() == src:
            _check_list("tensor_list", parts := tensor_list, group)
            _check_parts(parts, tensor)
        tensor._overwrite(_scatter(tensor, parts, src, group))
    return _Finished()


def _input_first_in_paddle_2(function: Callable[..., _Finished]) -> Callable[..., _Finished]:
    output, input = list(inspect.signature(function).parameters)[:2]

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> _Finished:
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
) -> _Finished:
    """Send item `i` to the group's process `i`, and put what arrives in `out_tensor_list`."""
    if (group := _or_world(group)).is_member():
        _check_list("in_tensor_list", in_tensor_list, group)
        _check_list("out_tensor_list", out_tensor_list, group, may_be_empty=True)
        like = out_tensor_list or in_tensor_list
        _fill(out_tensor_list, _all_to_all_list(like, in_tensor_list, group))
    return _Finished()


def _check_runs(tensor: Any, sizes: Sequence[int] | None, group: Group) -> list[int]:
    rows = tensor.shape[0]
    fits = (len(sizes), sum(sizes)) == (group.nranks, rows) if sizes else rows % group.nranks == 0
    if rows >= 0 and not fits:
        how = f"as {list(sizes)}" if sizes else "evenly"
        raise ValueError(f"{rows} rows cannot be split {how} among {group.nranks} process(es)")
    return list(sizes or ())


@_input_first_in_paddle_2
def alltoall_single(
    out_tensor: Any,
    in_tensor: Any,
    in_split_sizes: Sequence[int] | None = None,
    out_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
) -> _Finished:
    """`alltoall` on runs of rows, which have equal lengths unless the sizes say otherwise."""
    if (group := _or_world(group)).is_member():
        if out_tensor.dtype != in_tensor.dtype:
            raise ValueError(f"cannot exchange {describe(in_tensor)} for {describe(out_tensor)}")
        taken = _check_runs(out_tensor, out_split_sizes, group)
        given = _check_runs(in_tensor, in_split_sizes, group)
        out_tensor._overwrite(_all_to_all(out_tensor, in_tensor, taken, given, group))
    return _Finished()


def barrier(group: Group | None = None) -> None:
    """Wait until every process has come here."""
    _barrier(_or_world(group))


def wait(tensor: Any, group: Group | None = None, use_calc_stream: bool = True) -> None:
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
