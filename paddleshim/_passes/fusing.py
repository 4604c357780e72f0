"""Fusing a residual addition and an activation into the convolution before them, on the CPU."""

from __future__ import annotations

from paddleshim._ir.node import Node, Value
from paddleshim._kernels import torch_private
from paddleshim._kernels.fused import ACTIVATIONS, PackedConvolution, fused_conv2d
from paddleshim._passes.constants import Rewriter
from paddleshim._passes.folding import weights_of


def _fuse(edit: Rewriter, conv: Node) -> None:
    weights = weights_of(edit, conv)
    if not weights or conv["padding_algorithm"] != "EXPLICIT" or len(conv["paddings"]) != 2:
        return
    last, residual, activation = conv, None, None
    reader = edit.only_reader(conv.returns)
    if reader and reader.kernel.name == "add":
        other = reader["y" if reader["x"] is conv.returns else "x"]
        if isinstance(other, Value) and other.spec.bare() == conv.returns.spec.bare():
            last, residual, reader = reader, other, edit.only_reader(reader.returns)
    if reader and reader.kernel.name in (("relu",) if residual else ACTIVATIONS):
        activation = reader.kernel.name
        edit.absorb(last, reader)
    geometry = conv["paddings"], conv["strides"], conv["dilations"], conv["groups"]
    # The node stands where the addition did, by when the residual is there.
    x = conv["input"]
    edit.become(last, fused_conv2d, x, residual, PackedConvolution(*weights, *geometry), activation)
    if last is not conv:
        edit.remove(conv)


def fuse(edit: Rewriter) -> None:
    """Give each convolution to oneDNN, where torch has that."""
    if edit.device.type == "cpu" and torch_private.has_onednn():
        for conv in edit.nodes("conv2d"):
            _fuse(edit, conv)
