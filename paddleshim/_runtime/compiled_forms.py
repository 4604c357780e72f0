"""Lets compiled code multiply and convolve on the CPU as plain code does, where that is quicker."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._kernels import cpu_images, cpu_products, torch_private
from paddleshim._kernels.cpu_images import Geometry

_aten = torch.ops.aten


@torch.library.custom_op("paddleshim::product", mutates_args=(), tags=(torch.Tag.flexible_layout,))
def _product(x: torch.Tensor, y: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    with torch.no_grad():
        return cpu_products.matmul(x, y) if bias is None else cpu_products.affine(x, y, bias)


@_product.register_fake
def _product_shape(x: torch.Tensor, y: torch.Tensor, _: torch.Tensor | None) -> torch.Tensor:
    return x.new_empty(x.shape[0], y.shape[1])


@torch.library.custom_op("paddleshim::convolution_gradients", mutates_args=())
def _gradients(
    grad: torch.Tensor,
    x: torch.Tensor,
    filter: torch.Tensor,
    strides: list[int],
    paddings: list[int],
    groups: int,
    wanted: list[bool],
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    how = Geometry(strides, paddings, [1, 1], groups)
    form = cpu_images.form_by_size(x, filter, how)
    assert form is not None
    found = form.gradients(grad, x, filter, how, wanted)
    return tuple(x.new_empty(0) if g is None else g.contiguous() for g in found)  # type: ignore[return-value]


@_gradients.register_fake
def _gradients_shapes(_: torch.Tensor, x: torch.Tensor, filter: torch.Tensor, *rest: Any) -> Any:
    shapes = zip((x.shape, filter.shape, filter.shape[:1]), rest[-1], strict=True)
    return tuple(x.new_empty(shape if wanted else 0) for shape, wanted in shapes)


def _have_known_sizes(*tensors: torch.Tensor) -> bool:
    return all(type(size) is int for tensor in tensors for size in tensor.shape)


def _divert_product(node: Any) -> None:
    *bias, x, y = node.args
    factors = x.meta["val"], y.meta["val"]
    if _have_known_sizes(*factors) and not node.kwargs and cpu_products.is_large(*factors):
        node.target = torch.ops.paddleshim.product.default
        node.args = x, y, bias[0] if bias else None


def _divert_gradients(node: Any) -> None:
    *operands, _, strides, paddings, dilations, transposed, _, groups, wanted = node.args
    _, x, filter = tensors = [operand.meta["val"] for operand in operands]
    plain = x.is_cpu and x.ndim == 4 and x.dtype is torch.float32 and not transposed
    if not (plain and _have_known_sizes(*tensors) and x.is_contiguous()):
        return
    if cpu_images.form_by_size(x, filter, Geometry(strides, paddings, list(dilations), groups)):
        node.target = torch.ops.paddleshim.convolution_gradients.default
        node.args = *operands, strides, paddings, groups, wanted


def _divert(graph: torch.fx.Graph) -> None:
    for node in graph.nodes:
        if node.target in (_aten.mm.default, _aten.addmm.default) and cpu_products.SLOW_BLAS:
            _divert_product(node)
        elif node.target is _aten.convolution_backward.default:
            _divert_gradients(node)


PASS = torch_private.inductor_pass(_divert, (__file__, cpu_images.__file__, cpu_products.__file__))
