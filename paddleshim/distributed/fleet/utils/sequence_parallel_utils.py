"""Sequence parallelism: between split layers, activations are split along their first axis."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import torch

from paddleshim._core.namespace import export
from paddleshim._job.group import Group, get_world_size
from paddleshim._job.hybrid import _or_model_group
from paddleshim._kernels.model_parallel import Step, add, add_and_split, exchange, join, split
from paddleshim.distributed.fleet.layers.mpu import ColumnParallelLinear, RowParallelLinear


class _SequenceOp:
    _steps: tuple[Step, Step]

    @classmethod
    def apply(cls, input: Any) -> Any:
        """Run the operator in the job's model group."""
        return exchange(input, *cls._steps, 0, _or_model_group(None))


class ScatterOp(_SequenceOp):
    """This process's part of a replicated sequence."""

    _steps = split, join


class GatherOp(_SequenceOp):
    """The whole sequence, for work that every process repeats."""

    _steps = join, split


class AllGatherOp(_SequenceOp):
    """The whole sequence, for work that the processes share out: their gradients add up."""

    _steps = join, add_and_split


class ReduceScatterOp(_SequenceOp):
    """This process's part of the sum of every process's sequence."""

    _steps = add_and_split, join


def mark_as_sequence_parallel_parameter(parameter: Any) -> None:
    """Say that a replicated parameter sees only this process's part of the sequence."""
    parameter.sequence_parallel = True


def is_sequence_parallel_parameter(parameter: Any) -> bool:
    """Whether the parameter has been marked."""
    return getattr(parameter, "sequence_parallel", False)


def _add_when_due(due: Iterator[bool], group: Group, leaf: torch.Tensor) -> None:
    if next(due) and leaf.grad is not None:
        leaf.grad.data.copy_(add(leaf.grad, 0, group))


def register_sequence_parallel_allreduce_hooks(
    model: Any, accumulation_steps: int, fuse_sequence_parallel_allreduce: bool
) -> None:
    """Sum marked parameters' gradients over the model group, every `accumulation_steps` passes.

    `fuse_sequence_parallel_allreduce` is a hint.
    """
    if accumulation_steps <= 0 or get_world_size() == 1:
        return
    group = _or_model_group(None)
    for param in model.parameters():
        if group.nranks > 1 and is_sequence_parallel_parameter(param) and not param.stop_gradient:
            due = (done % accumulation_steps == 0 for done in itertools.count(1))
            hook = functools.partial(_add_when_due, due, group)
            param._t.register_post_accumulate_grad_hook(hook)


class ColumnSequenceParallelLinear(ColumnParallelLinear):
    """A `ColumnParallelLinear` whose input is split by sequence. Pass `gather_output=False`."""

    @functools.wraps(ColumnParallelLinear.__init__, assigned=())  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.gather_output:
            raise AssertionError("sequence parallelism needs gather_output=False")

    def _spread(self, x: Any) -> Any:
        return exchange(x, *AllGatherOp._steps, 0, self.model_parallel_group)


class RowSequenceParallelLinear(RowParallelLinear):
    """A `RowParallelLinear` whose output is split by sequence. Pass `input_is_parallel=True`."""

    @functools.wraps(RowParallelLinear.__init__, assigned=())  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.input_is_parallel:
            raise AssertionError("sequence parallelism needs input_is_parallel=True")
        if self.is_mp and self.bias is not None:
            mark_as_sequence_parallel_parameter(self.bias)

    def _collect(self, partial: Any) -> Any:
        return exchange(partial, *ReduceScatterOp._steps, 0, self.model_parallel_group)


export(globals())
