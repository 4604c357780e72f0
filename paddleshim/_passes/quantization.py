"""Making a saved model round the operands of some of its nodes, as integer hardware would."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from paddleshim._core.arguments import map_tree
from paddleshim._core.kernel import assign
from paddleshim._ir.editor import Editor
from paddleshim._ir.node import Node, Value
from paddleshim._ir.variable import handle
from paddleshim._kernels import fake_quantization as kernels
from paddleshim._passes.constants import new_state


def _redirect(edit: Editor, node: Node, old: Value, new: Value) -> None:
    arguments = map_tree(lambda value: new if value is old else value, node.arguments, Value)
    edit.update(node, arguments=arguments)


class Taps:
    """Copies of activations, which are first fetched to find scales and then become rounding."""

    def __init__(self, edit: Editor) -> None:
        self._edit = edit
        #: The copy of each value, which all the nodes that round the value share.
        self.copies: dict[Value, Value] = {}

    def add(self, node: Node, operand: Value) -> None:
        """Have a node read an operand through its tap. Nodes must come in the block's order."""
        if operand not in self.copies:
            with self._edit.inserting_before(node):
                self.copies[operand] = assign(handle(operand)).value
        _redirect(self._edit, node, operand, self.copies[operand])

    def round(self, operand: Value, scale: float | None, bits: int, to_even: bool) -> None:
        """Turn a tap into rounding. With no `scale`, each run takes the largest magnitude."""
        edit, tap = self._edit, self.copies[operand].node
        assert tap is not None
        scale_of: Callable[[Any], Any] = kernels.abs_max
        if scale is not None:
            held = torch.tensor([scale], dtype=operand.spec.dtype, device="cpu")
            stored = handle(new_state(edit, held, f"{operand.name}.scale"))
            scale_of = lambda _: stored  # noqa: E731

        def rounded(x: Any, *_: Any) -> Any:
            if not to_even:
                return kernels.fake_quantize(x, scale_of(x), bits)
            how = scale_of(x), -1, 2 ** (bits - 1) - 1
            return kernels.dequantize_linear(kernels.quantize_linear(x, *how), *how)

        edit.replace(tap, rounded)


def round_weight(
    edit: Editor, node: Node, operand: Value, weight: torch.Tensor, axis: int, bits: int
) -> None:
    """Have a node read a weight's levels, with a scale for each index of `axis`, or one for -1."""
    bound = 2 ** (bits - 1) - 1
    rows = weight.reshape(1, -1) if axis < 0 else weight.movedim(axis, 0)
    scale = rows.reshape(len(rows), -1).abs().amax(1)
    spread = scale.reshape([-1 if at == axis else 1 for at in range(weight.ndim)])
    levels = (weight / spread.clamp(min=1e-30) * bound).round()
    stored = new_state(edit, levels, f"{operand.name}.levels")
    scales = new_state(edit, scale, f"{operand.name}.scale")
    with edit.inserting_before(node):
        restored = kernels.dequantize_linear(handle(stored), handle(scales), axis, bound)
    _redirect(edit, node, operand, restored.value)
