"""Folding biases, scales and batch normalisation into convolutions. Only the rounding changes."""

from __future__ import annotations

from typing import NamedTuple

import torch

from paddleshim._core.spec import UNKNOWN
from paddleshim._ir.editor import Editor, editing
from paddleshim._ir.node import Node, Value
from paddleshim._ir.program import Program
from paddleshim._kernels.fused import channel_affine
from paddleshim._passes.constants import absorb, constant, free_unread, is_frozen_norm, new_state


class _Affine(NamedTuple):
    """`y * factor + offset`, with one of each for each channel, in float64."""

    factor: torch.Tensor
    offset: torch.Tensor

    def then(self, other: _Affine) -> _Affine:
        return _Affine(self.factor * other.factor, self.offset * other.factor + other.offset)


def is_image(y: object) -> bool:
    """Whether it is a value of four axes, in float32, with a known number of channels."""
    return (
        isinstance(y, Value)
        and (y.spec.ndim, y.spec.dtype) == (4, torch.float32)
        and y.spec.shape[1] != UNKNOWN
    )


def _per_channel(operand: object, y: Value) -> torch.Tensor | None:
    """A constant as one number for each channel of `y`, if that is how it broadcasts."""
    tensor, channels = constant(operand), y.spec.shape[1]
    if tensor is None or tensor.dtype is not torch.float32 or tensor.ndim > 4:
        return None
    if (1,) * (4 - tensor.ndim) + tuple(tensor.shape) not in ((1, 1, 1, 1), (1, channels, 1, 1)):
        return None
    return tensor.flatten().double().expand(channels)


def _affine(node: Node, y: Value) -> _Affine | None:
    """What `node` does to the image `y`, if that is all that it does."""
    if not is_image(y):
        return None
    name, one = node.kernel.name, torch.ones(y.spec.shape[1], dtype=torch.float64, device="cpu")
    found = None
    if name in ("add", "multiply"):
        other = _per_channel(node["y" if node["x"] is y else "x"], y)
        if other is not None:
            found = _Affine(one, other) if name == "add" else _Affine(other, 0 * one)
    elif name == "scale" and node.operands == [y]:
        factor, bias = node["scale"], node["bias"]
        found = _Affine(one * factor, one * (bias if node["bias_after_scale"] else bias * factor))
    elif is_frozen_norm(node) and node["data_format"] == "NCHW" and node["x"] is y:
        given = [constant(node[name]) for name in ("mean", "variance", "scale", "bias")]
        known = [tensor.double() for tensor in given if tensor is not None]
        if len(known) == 4 and not any(after.users for _, after in node.written):
            mean, variance, scale, bias = known
            factor = scale * torch.rsqrt(variance + node["epsilon"])
            found = _Affine(factor, bias - mean * factor)
    return found if found and all(part.isfinite().all() for part in found) else None


def _absorb_readers(edit: Editor, node: Node, so_far: _Affine) -> _Affine:
    """Erase the affine nodes that follow `node`, and return `so_far` composed with their maps."""
    while (reader := edit.only_user(node.returns)) and (step := _affine(reader, node.returns)):
        so_far = so_far.then(step)
        absorb(edit, node, reader)
    return so_far


def weights_of(conv: Node) -> tuple[torch.Tensor, torch.Tensor] | None:
    """The filter and bias of a float32 convolution in NCHW, if both are constant."""
    filter = constant(conv["filter"])
    if filter is None or conv["data_format"] != "NCHW" or not is_image(conv.returns):
        return None
    channels = conv.returns.spec.shape[1]
    bias = filter.new_zeros(channels) if conv["bias"] is None else constant(conv["bias"])
    return None if bias is None or bias.shape != (channels,) else (filter, bias.float())


def _reweigh(edit: Editor, conv: Node, filter: torch.Tensor, bias: torch.Tensor) -> None:
    # Activations follow the filter's layout, and are not reordered for every convolution.
    filter = filter.to(torch.float32, memory_format=torch.channels_last)
    replaced = conv.operands
    edit.set(conv, filter=new_state(edit, filter), bias=new_state(edit, bias.float()))
    free_unread(edit, replaced)


def _fold_backwards(edit: Editor, conv: Node) -> None:
    """Move the affine nodes that follow a convolution into its weights."""
    transposed = conv.kernel.name == "conv2d_transpose"
    if (weights := weights_of(conv)) and not (transposed and conv["groups"] > 1):
        filter, bias = weights
        affine = _absorb_readers(edit, conv, _Affine(torch.ones_like(bias).double(), bias.double()))
        factor = affine.factor.reshape((1, -1, 1, 1) if transposed else (-1, 1, 1, 1))
        _reweigh(edit, conv, filter * factor, affine.offset)


def _is_pointwise(conv: Node) -> bool:
    """Whether it multiplies each pixel by one matrix, and neither adds nor drops any."""
    moves = any(conv["paddings"]) or list(conv["strides"]) != [1, 1]
    return conv["filter"].spec.shape[2:] == (1, 1) and conv["groups"] == 1 and not moves


def _fold_pointwise(edit: Editor, conv: Node) -> None:
    """Move a 1x1 convolution into the one before it, if that takes fewer multiplications."""
    after = edit.only_user(conv.returns)
    if not after or after.kernel.name != "conv2d" or conv["groups"] > 1:
        return
    if not ((first := weights_of(conv)) and (second := weights_of(after)) and _is_pointwise(after)):
        return
    (filter, bias), matrix = first, second[0].flatten(1).double()
    if len(matrix) * filter[0].numel() < filter.numel() + matrix.numel():
        joined = torch.tensordot(matrix, filter.double(), 1)
        _reweigh(edit, conv, joined, matrix @ bias.double() + second[1])
        absorb(edit, conv, after)


def _fold_forwards(edit: Editor, node: Node, x: Value, affine: _Affine) -> bool:
    """Move a node into the convolution that reads it, unless that one pads its input."""
    conv = edit.only_user(node.returns)
    if not conv or conv.kernel.name != "conv2d" or not (weights := weights_of(conv)):
        return False
    if conv["groups"] > 1 or any(conv["paddings"]) or conv["padding_algorithm"] == "SAME":
        return False
    filter, bias = weights
    bias = bias + filter.double().sum((2, 3)) @ affine.offset
    _reweigh(edit, conv, filter * affine.factor.reshape(1, -1, 1, 1), bias)
    edit.set(conv, input=x)
    edit.erase(node)
    return True


def _fold_remaining(edit: Editor, node: Node) -> None:
    """Move a run of affine nodes into the convolution that follows it, or else into one node."""
    for x in node.operands:
        if first := _affine(node, x):
            affine = _absorb_readers(edit, node, first)
            if not _fold_forwards(edit, node, x, affine):
                parts = (new_state(edit, part.float().reshape(-1, 1, 1)) for part in affine)
                edit.become(node, channel_affine, x, *parts, False)
            return


def fold(program: Program) -> None:
    """Fold the per-channel affine nodes of a loaded model, and free the weights that they had."""
    with editing(program.global_block()) as edit:
        for conv in edit.nodes("conv2d", "conv2d_transpose"):
            _fold_backwards(edit, conv)
        for node in edit.nodes("add", "multiply", "scale", "batch_norm"):
            _fold_remaining(edit, node)
        for conv in edit.nodes("conv2d"):
            _fold_pointwise(edit, conv)
        free_unread(edit, [variable.value for variable in edit.block.vars.values()])
