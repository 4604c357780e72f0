"""Lets compiled code multiply as plain code does, where Inductor would call a slow BLAS."""

from __future__ import annotations

import torch

from paddleshim._kernels import cpu_products, torch_private


@torch.library.custom_op("paddleshim::product", mutates_args=(), tags=(torch.Tag.flexible_layout,))
def _product(x: torch.Tensor, y: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    with torch.no_grad():
        return cpu_products.matmul(x, y) if bias is None else cpu_products.affine(x, y, bias)


@_product.register_fake
def _product_shape(x: torch.Tensor, y: torch.Tensor, _: torch.Tensor | None) -> torch.Tensor:
    return x.new_empty(x.shape[0], y.shape[1])


def _divert(graph: torch.fx.Graph) -> None:
    for operator in (torch.ops.aten.mm.default, torch.ops.aten.addmm.default):
        for node in graph.find_nodes(op="call_function", target=operator):
            *bias, x, y = node.args
            left, right = x.meta["val"], y.meta["val"]
            known = all(type(size) is int for size in (*left.shape, *right.shape))
            if known and not node.kwargs and cpu_products.is_large(left, right):
                node.target = torch.ops.paddleshim.product.default
                node.args = x, y, bias[0] if bias else None


PASS = torch_private.inductor_pass(_divert, sources=(__file__, cpu_products.__file__))
