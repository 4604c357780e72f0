"""Joining a product and the addition of its bias, which a model file holds apart."""

from __future__ import annotations

from paddleshim._core.spec import UNKNOWN
from paddleshim._ir.editor import editing
from paddleshim._ir.node import Value
from paddleshim._ir.program import Program
from paddleshim._kernels.dense import linear


def join_linears(program: Program) -> None:
    """Make each such pair one `linear`, as it was in the layer that was saved."""
    with editing(program.global_block()) as edit:
        for node in edit.nodes("matmul"):
            x, weight, *transposed = node.arguments
            add = edit.only_user(node.returns)
            if not add or add.kernel.name != "add" or not isinstance(bias := add["y"], Value):
                continue
            fits = weight.spec.ndim == 2 and bias.spec.shape == weight.spec.shape[1:] != (UNKNOWN,)
            if (
                fits
                and add["x"] is node.returns
                and not (any(transposed) or add["x"].stop_gradient)
            ):
                edit.become(add, linear, x, weight, bias)
                edit.erase(node)
