"""Fusing a residual addition and an activation into the convolution before them, on the CPU."""

from __future__ import annotations

from paddleshim._ir.editor import Editor, editing
from paddleshim._ir.node import Node, Value
from paddleshim._ir.program import Program
from paddleshim._kernels import torch_private
from paddleshim._kernels.fused import ACTIVATIONS, PackedConvolution, fused_conv2d
from paddleshim._passes.constants import absorb, free_unread
from paddleshim._passes.folding import weights_of


def _fuse(edit: Editor, conv: Node) -> None:
    weights = weights_of(conv)
    if not weights or conv["padding_algorithm"] != "EXPLICIT" or len(conv["paddings"]) != 2:
        return
    last, residual, activation = conv, None, None
    reader = edit.only_user(conv.returns)
    if reader and reader.kernel.name == "add":
        other = reader["y" if reader["x"] is conv.returns else "x"]
        if isinstance(other, Value) and other.spec.bare() == conv.returns.spec.bare():
            last, residual, reader = reader, other, edit.only_user(reader.returns)
    if reader and reader.kernel.name in (("relu",) if residual else ACTIVATIONS):
        activation = reader.kernel.name
        absorb(edit, last, reader)
    geometry = conv["paddings"], conv["strides"], conv["dilations"], conv["groups"]
    # The node stands where the addition did, by when the residual is there.
    x, replaced = conv["input"], conv.operands
    edit.become(last, fused_conv2d, x, residual, PackedConvolution(*weights, *geometry), activation)
    if last is not conv:
        edit.erase(conv)
    free_unread(edit, replaced)


def fuse(program: Program) -> None:
    """Give each convolution of a loaded model to oneDNN, where torch has that."""
    with editing(program.global_block()) as edit:
        for conv in edit.nodes("conv2d") if torch_private.has_onednn() else ():
            _fuse(edit, conv)
