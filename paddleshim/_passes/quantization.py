"""Making a saved model round the operands of some of its nodes, as integer hardware would."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import torch

from paddleshim._core.arguments import map_tree
from paddleshim._core.kernel import assign
from paddleshim._ir.editor import Editor
from paddleshim._ir.node import Node, Value
from paddleshim._ir.variable import handle
from paddleshim._kernels import fake_quantization as kernels
from paddleshim._passes.constants import constant, new_state


def _redirect(edit: Editor, node: Node, old: Value, new: Value) -> None:
    arguments = map_tree(lambda value: new if value is old else value, node.arguments, Value)
    edit.update(node, arguments=arguments)


class Taps:
    """Copies of activations, which are first fetched to find scales and then become rounding."""

    def __init__(self, edit: Editor) -> None:
        self._edit = edit
        #: The copy of each value for each number of bits, which the nodes that read it share.
        self.copies: dict[tuple[Value, int], Value] = {}

    def add(self, node: Node, operand: Value, bits: int) -> None:
        """Have a node read an operand through its tap. Nodes must come in the block's order."""
        if (operand, bits) not in self.copies:
            with self._edit.inserting_before(node):
                self.copies[operand, bits] = assign(handle(operand)).value
        _redirect(self._edit, node, operand, self.copies[operand, bits])

    def round(self, scales: Mapping[Value, float], to_even: bool) -> None:
        """Turn every tap into rounding."""
        for (operand, bits), copy in self.copies.items():
            held = torch.tensor([scales[operand]], dtype=operand.spec.dtype, device="cpu")
            scale = handle(new_state(self._edit, held, f"{operand.name}.scale"))
            rounding = partial(rounded, scale=scale, bits=bits, to_even=to_even)
            self._edit.replace(cast(Node, copy.node), rounding)


def rounded(x: Any, *, scale: Any, bits: int, to_even: bool, axis: int = -1) -> Any:
    """`x` at its nearest level. As in ONNX, `to_even` also allows one more negative level."""
    if not to_even:
        return kernels.fake_quantize(x, scale, bits, axis)
    how = scale, axis, 2 ** (bits - 1) - 1
    return kernels.dequantize_linear(kernels.quantize_linear(x, *how), *how)


def round_weight(edit: Editor, node: Node, operand: Value, axis: int, bits: int) -> None:
    """Have a node read a weight's levels, with a scale for each index of `axis`, or one for -1."""
    weight, bound = cast(torch.Tensor, constant(operand)).detach(), 2 ** (bits - 1) - 1
    rows = weight.reshape(1, -1) if axis < 0 else weight.movedim(axis, 0)
    scale = rows.reshape(len(rows), -1).abs().amax(1)
    spread = scale.reshape([-1 if at == axis else 1 for at in range(weight.ndim)])
    levels = (weight / spread.clamp(min=1e-30) * bound).round()
    stored = new_state(edit, levels, f"{operand.name}.levels")
    scales = new_state(edit, scale, f"{operand.name}.scale")
    with edit.inserting_before(node):
        restored = kernels.dequantize_linear(handle(stored), handle(scales), axis, bound)
    _redirect(edit, node, operand, restored.value)
