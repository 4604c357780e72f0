"""Derivatives of any order for fused torch kernels that have only a first one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from paddleshim._kernels.torch_private import forward_mode_active, transforms_active

Form = Callable[..., Any]


def transformed() -> bool:
    """Whether forward mode or a `torch.func` transform is on."""
    return transforms_active() or forward_mode_active()


def just_runs(x: torch.Tensor) -> bool:
    """Whether operators on a CPU tensor just run: nothing traces, transforms or casts them."""
    traced = type(x) is not torch.Tensor or torch.compiler.is_compiling() or torch.jit.is_tracing()
    return not (traced or transformed() or torch.is_autocast_enabled("cpu"))


def any_order(fused: Form, composite: Form, *operands: torch.Tensor | None) -> Any:
    """`fused(*operands)`, differentiable wherever `composite(*operands)` is.

    Both must be deterministic and give the same float tensor, or the same tuple of them. Ordinary
    training runs only `fused` and its backward. `composite` takes over for a backward pass that is
    itself recorded, for forward mode, and under `torch.func`.
    """
    if transformed():
        return composite(*operands)
    result = fused(*operands)
    single = isinstance(result, torch.Tensor)
    outputs = (result,) if single else result
    if not any(output.requires_grad for output in outputs):
        return result
    outputs = _Switch.apply(composite, len(operands), *operands, *outputs)
    return outputs[0] if single else outputs


class _Switch(torch.autograd.Function):
    """The identity on a fused kernel's outputs, whose backward may go round that kernel."""

    @staticmethod
    def forward(ctx: Any, composite: Form, count: int, *tensors: Any) -> tuple[torch.Tensor, ...]:
        ctx.composite = composite
        ctx.save_for_backward(*tensors[:count])
        ctx.set_materialize_grads(False)
        ctx.count = count
        return tuple(output.detach() for output in tensors[count:])

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        if not torch.is_grad_enabled():
            return (None,) * (2 + ctx.count) + grads
        # Fresh aliases keep a repeated operand's gradients apart, and its hooks from firing twice.
        operands = [None if x is None else x.view_as(x) for x in ctx.saved_tensors]
        result = ctx.composite(*operands)
        outputs = (result,) if isinstance(result, torch.Tensor) else result
        pairs = [
            (output, grad)
            for output, grad in zip(outputs, grads, strict=True)
            if grad is not None and output.requires_grad
        ]
        wanted = {i: x for i, x in enumerate(operands) if x is not None and x.requires_grad}
        found = {}
        if pairs:
            ys, seeds = zip(*pairs, strict=True)
            xs = list(wanted.values())
            results = torch.autograd.grad(ys, xs, seeds, create_graph=True, allow_unused=True)
            found = dict(zip(wanted, results, strict=True))
        return None, None, *map(found.get, range(ctx.count)), *(None for _ in grads)
