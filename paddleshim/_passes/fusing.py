"""Giving a loaded model's convolutions to oneDNN, with what follows them, on the CPU."""

from __future__ import annotations

import torch

from paddleshim._ir.editor import Editor, editing
from paddleshim._ir.node import Node, Value
from paddleshim._ir.program import Program
from paddleshim._kernels import fused, torch_private
from paddleshim._kernels.axes import listed
from paddleshim._kernels.fused import ACTIVATIONS, Convolution
from paddleshim._passes.constants import absorb, constant, free_unread
from paddleshim._passes.folding import is_image, weights_of
from paddleshim._passes.linears import join_linears

#: With AVX2, oneDNN's depthwise convolutions over 3 wide are twice as fast in its own layout.
BLOCKS_CHANNELS = torch.backends.cpu.get_cpu_capability() == "AVX2"


def _absorb_activation(edit: Editor, node: Node, only_relu: bool = False) -> str | None:
    """Erase the activation that follows `node`, if oneDNN has it, and return its name."""
    reader = edit.only_user(node.returns)
    if not reader or reader.kernel.name not in (("relu",) if only_relu else ACTIVATIONS):
        return None
    absorb(edit, node, reader)
    return reader.kernel.name


def _addition_after(edit: Editor, node: Node) -> tuple[Node, object] | None:
    """The addition that alone reads the result of `node`, and what it adds to that."""
    add = edit.only_user(node.returns)
    if not add or add.kernel.name != "add":
        return None
    return add, add["y" if add["x"] is node.returns else "x"]


def _pack(edit: Editor, conv: Node) -> None:
    """Make one node of a convolution and its activation."""
    weights = weights_of(conv)
    if not weights or conv["padding_algorithm"] != "EXPLICIT" or len(conv["paddings"]) != 2:
        return
    geometry = conv["paddings"], conv["strides"], conv["dilations"], conv["groups"]
    packed = Convolution(*weights, _absorb_activation(edit, conv), *geometry)
    replaced = conv.operands
    edit.become(conv, fused.fused_conv2d, conv["input"], None, packed)
    free_unread(edit, replaced)


def _add_residual(edit: Editor, conv: Node) -> None:
    """Make one node of a packed convolution, a residual addition and a ReLU."""
    packed = conv["convolution"]
    if packed.activation or not (found := _addition_after(edit, conv)):
        return
    add, residual = found
    if isinstance(residual, Value) and residual.spec.bare() == conv.returns.spec.bare():
        packed.activation = _absorb_activation(edit, add, only_relu=True)
        # The node stands where the addition did, by when the residual is there.
        edit.become(add, fused.fused_conv2d, conv["x"], residual, packed)
        edit.erase(conv)


def _pack_tiling(edit: Editor, conv: Node) -> None:
    """Make a transposed convolution whose windows tile its result a `tiling_conv2d`."""
    if not (weights := weights_of(conv)):
        return
    (filter, bias), window = weights, list(weights[0].shape[2:])
    extras = *conv["paddings"], *(conv["output_padding"] or ()), conv["output_size"]
    tiles = list(conv["strides"]) == window and list(conv["dilations"]) == [1, 1]
    if not tiles or any(extras) or conv["groups"] > 1 or conv["padding_algorithm"] == "SAME":
        return
    pointwise = filter.permute(2, 3, 1, 0).reshape(-1, len(filter), 1, 1).contiguous()
    biases = bias.repeat(window[0] * window[1])
    x, replaced = conv["x"], conv.operands
    convolutions = [Convolution(pointwise, biases, _absorb_activation(edit, conv))]
    before = x.node
    if before and before.kernel.name == "tiling_conv2d" and edit.only_user(x) is conv:
        convolutions[:0], windows = before["convolutions"], [*before["windows"], window]
        edit.become(conv, fused.tiling_conv2d, before["x"], convolutions, windows)
        edit.erase(before)
    else:
        edit.become(conv, fused.tiling_conv2d, x, convolutions, [window])
    free_unread(edit, replaced)


def _suits_blocks(node: Node) -> bool:
    if node.kernel.name != "fused_conv2d":
        return node.kernel.name == "channel_affine"
    return node["convolution"].groups == 1 or node["convolution"].is_depthwise()


def _as_convolution(node: Node) -> Convolution:
    if node.kernel.name == "fused_conv2d":
        return node["convolution"]
    factor, offset = constant(node["factor"]), constant(node["offset"])
    assert factor is not None and offset is not None
    return Convolution(factor.unsqueeze(1), offset.flatten(), groups=len(factor))


def _block(edit: Editor, first: Node) -> None:
    """Make one node of a run of convolutions that gains more from blocks than it pays for them."""
    run: list[Node] = []
    node: Node | None = first
    while node and _suits_blocks(node):
        run.append(node)
        node = edit.only_user(node.returns)
    convolutions = [node["convolution"] for node in run if node.kernel.name == "fused_conv2d"]
    widths = [each.filter.shape[3] for each in convolutions if each.is_depthwise()]
    if len(convolutions) < 2 or max(widths, default=0) <= 3:
        return
    replaced = [value for node in run for value in node.operands]
    edit.become(run[-1], fused.blocked_conv2d, first["x"], list(map(_as_convolution, run)))
    for node in reversed(run[:-1]):
        edit.erase(node)
    free_unread(edit, replaced)


def _exact_factor(resize: Node) -> int | None:
    """How many times a `nearest_interp` repeats each pixel each way, if that is all it does.

    Only for a power of two is that certain, since it finds its pixels in float32.
    """
    plain = resize["data_format"] == "NCHW" and not (resize["size"] or resize["align_corners"])
    factors = set(listed(resize["scale"])) if plain and len(resize.operands) == 1 else None
    return next((factor for factor in (2, 4, 8, 16) if factors == {factor}), None)


def _add_upsampled(edit: Editor, resize: Node) -> None:
    """Make one node of an enlargement and the addition that follows it."""
    if not ((found := _addition_after(edit, resize)) and (factor := _exact_factor(resize))):
        return
    add, fine = found
    if is_image(fine) and is_image(resize["x"]):
        edit.become(add, fused.upsampled_add, fine, resize["x"], factor, False)
        edit.erase(resize)


def _overwrite_input(edit: Editor, node: Node) -> None:
    """Let a node work in the memory of a fused kernel's result that only it reads."""
    source = node["x"].node
    is_fresh = source and (source.kernel.opaque or source.kernel.name == "multiply_add")
    if is_fresh and edit.only_user(node["x"]):
        edit.set(node, in_place=True)


def _join_addition(edit: Editor, product: Node) -> None:
    """Make one node of a product of images and the addition that follows it."""
    if not (found := _addition_after(edit, product)):
        return
    add, addend = found
    operands = *product.arguments, addend
    if all(isinstance(x, Value) and x.spec.dtype is torch.float32 for x in operands):
        edit.become(add, fused.multiply_add, *operands)
        edit.erase(product)


def fuse(program: Program) -> None:
    """Fuse what can be fused in a model that `fold` has seen, where torch has oneDNN."""
    if not torch_private.has_onednn():
        return
    join_linears(program)
    steps = [
        ("conv2d", _pack),
        ("conv2d_transpose", _pack_tiling),
        *([("fused_conv2d", _block)] if BLOCKS_CHANNELS else []),
        ("fused_conv2d", _add_residual),
        ("nearest_interp", _add_upsampled),
        ("multiply", _join_addition),
        ("channel_affine", _overwrite_input),
        ("upsampled_add", _overwrite_input),
    ]
    with editing(program.global_block()) as edit:
        for name, step in steps:
            for node in edit.nodes(name):
                step(edit, node)
