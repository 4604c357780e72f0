"""`Block.append_op`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from paddleshim._core.arguments import leaves
from paddleshim._core.public import without_zero_dim
from paddleshim._core.tensor import Tensor, TensorBase, describe
from paddleshim._core.versions import release
from paddleshim._ir.block import Block
from paddleshim._ir.recorder import recording
from paddleshim._ir.variable import Variable
from paddleshim._ops.builders import build_legacy
from paddleshim._ops.views import Operation, node_operations


def _slots(block: Block, slots: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {
        slot: [
            block._var_recursive(item) if isinstance(item, str) else item
            for item in leaves(given, (str, TensorBase))
        ]
        for slot, given in slots.items()
    }


def store(target: TensorBase, result: TensorBase) -> None:
    """Leave a result in the variable or tensor that was given for its output slot."""
    if target is result:
        return
    if isinstance(target, Variable) and target in target.block.shapeless:
        target.block.shapeless.remove(target)
        target.versions[0].spec = result._spec.bare()
    fits = target._spec.admits(result._spec.shape) and target.dtype == result.dtype
    if not target.persistable:
        target._receive(result)
    elif fits:
        target._overwrite(result)
    else:
        raise ValueError(f"{target.name} is {describe(target)}, and cannot take {describe(result)}")


def as_released(result: Any, operands: Any) -> Any:
    """A result in the shape that the selected release gives it."""
    return result if release.zero_dim else without_zero_dim(result, operands)


def append_op(
    block: Block,
    type: str,
    inputs: Mapping[str, Any] | None = None,
    outputs: Mapping[str, Any] | None = None,
    attrs: Mapping[str, Any] | None = None,
    stop_gradient: bool = False,
) -> Operation | None:
    """Record an operator, given by its legacy type, slots and attributes.

    If its outputs are eager tensors, it runs at once instead.
    """
    operator, inputs, outputs, attributes = type, inputs or {}, outputs or {}, attrs or {}
    targets = _slots(block, outputs)
    eager = any(isinstance(target, Tensor) for slot in targets.values() for target in slot)
    operands, last = _slots(block, inputs), None
    with nullcontext() if eager else recording(block):
        for target, result in build_legacy(operator, operands, targets, attributes):
            store(target, as_released(result, list(operands.values())))
            last = last or block.latest  # the nodes of extra outputs come after it
            if stop_gradient and not target.persistable:
                target.stop_gradient = True
        last = last or block.latest
    return None if eager or last is None else node_operations(block, last)[-1]
