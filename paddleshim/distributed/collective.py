"""Operations that the processes of a group do together.

Each has finished when it returns, so `sync_op=False` is a hint. A process that is not in the
group does nothing. No gradient flows through the public ones.
"""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed as dist

from paddleshim._core import errors
from paddleshim._core.kernel import kernel
from paddleshim._core.namespace import export
from paddleshim._core.spec import Spec
from paddleshim.distributed._exchange import Step, add, copy, exchange, join, split
from paddleshim.distributed.group import Group, _or_world


class ReduceOp:
    """How `all_reduce` combines tensors."""

    SUM, MAX, MIN, PROD, AVG = range(5)


class _Finished:
    """Paddle's handle on an operation in flight."""

    def wait(self) -> bool:
        return True

    is_completed = wait


_TORCH_OPS = ("SUM", "MAX", "MIN", "PRODUCT", "SUM")


@kernel(name="all_reduce", infer=lambda x, *_: x.bare(), effect=True)
def _all_reduce(x: torch.Tensor, op: int, group: Group) -> torch.Tensor:
    result = copy(x)
    if group.nranks > 1:
        dist.all_reduce(result, getattr(dist.ReduceOp, _TORCH_OPS[op]), group._connected())
    if op == ReduceOp.AVG:
        result.div_(group.nranks, rounding_mode=None if result.is_floating_point() else "trunc")
    return result


@kernel(name="broadcast", infer=lambda x, *_: x.bare(), effect=True)
def _broadcast(x: torch.Tensor, src: int, group: Group) -> torch.Tensor:
    result = copy(x)
    if group.nranks > 1:
        dist.broadcast(result, src, group._connected())
    return result


def _one_each(x: Spec, group: Group) -> list[Spec]:
    return [x.bare()] * group.nranks


@kernel(name="all_gather", infer=_one_each, effect=True)
def _all_gather(x: torch.Tensor, group: Group) -> list[torch.Tensor]:
    results = [copy(x) for _ in group.ranks]
    if group.nranks > 1:
        dist.all_gather(results, x.detach().contiguous(), group._connected())
    return results


@kernel(name="barrier", infer=lambda group: (), effect=True)
def _barrier(group: Group) -> tuple[()]:
    if group.nranks > 1:
        dist.barrier(group._connected())
    return ()


def _check_source(src: int, group: Group) -> None:
    if src not in group.ranks:
        raise ValueError(f"src must be one of the ranks {group.ranks}, but received {src}")


def all_reduce(
    tensor: Any, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> _Finished:
    """Replace every process's `tensor` with the combination of all."""
    errors.check_choice("op", op, range(len(_TORCH_OPS)))
    if (group := _or_world(group)).is_member():
        tensor._overwrite(_all_reduce(tensor, op, group))
    return _Finished()


def broadcast(tensor: Any, src: int, group: Group | None = None, sync_op: bool = True) -> _Finished:
    """Replace every process's `tensor` with that of the process whose global rank is `src`."""
    if (group := _or_world(group)).is_member():
        _check_source(src, group)
        tensor._overwrite(_broadcast(tensor, src, group))
    return _Finished()


def all_gather(
    tensor_list: list[Any], tensor: Any, group: Group | None = None, sync_op: bool = True
) -> _Finished:
    """Put every process's `tensor` in `tensor_list`, which is empty or has a tensor for each."""
    if (group := _or_world(group)).is_member():
        if not isinstance(tensor_list, list) or len(tensor_list) not in (0, group.nranks):
            raise ValueError(f"tensor_list must be a list of 0 or {group.nranks} tensors")
        results = _all_gather(tensor, group)
        for target, result in zip(tensor_list, results, strict=False):
            target._receive(result)
        tensor_list[:] = tensor_list or results
    return _Finished()


def barrier(group: Group | None = None) -> None:
    """Wait until every process has come here."""
    _barrier(_or_world(group))


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Add every process's picklable `obj` to `object_list`, or fill a slot for each."""
    if (group := _or_world(group)).is_member():
        results = [obj] * group.nranks
        if group.nranks > 1:
            dist.all_gather_object(results, obj, group._connected())
        start = 0 if len(object_list) == group.nranks else len(object_list)
        object_list[start:] = results


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    """Replace the items of every process's `object_list` with those of the process `src`."""
    if (group := _or_world(group)).nranks > 1:
        _check_source(src, group)
        box = [object_list]
        dist.broadcast_object_list(box, src, group._connected())
        object_list[:] = box[0]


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
