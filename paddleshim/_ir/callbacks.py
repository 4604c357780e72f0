"""Kernels that call back into Python while a program runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core import convert
from paddleshim._core.arguments import Tensors, Tree, map_tree
from paddleshim._core.kernel import kernel
from paddleshim._core.mode import mode
from paddleshim._core.place import current_device
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import describe, wrap
from paddleshim._ir.scope import DenseTensor


def _call(
    function: Callable[..., Any], tensors: Sequence[torch.Tensor], specs: Sequence[Spec]
) -> list[Any]:
    """Call a function of arrays, and check what it returns."""
    results = function(*map(DenseTensor.copy_of, tensors))
    if not specs:
        return []
    results = list(results) if isinstance(results, (list, tuple)) else [results]
    name = getattr(function, "__name__", "the function")
    if len(results) != len(specs):
        raise ValueError(f"py_func: {name} must return {len(specs)} arrays, not {len(results)}")
    outputs = [
        None if result is None else convert.from_data(np.asarray(result), None, current_device())
        for result in results
    ]
    for output, spec in zip(outputs, specs, strict=True):
        if output is not None and not (spec.admits(output.shape) and output.dtype is spec.dtype):
            raise ValueError(f"py_func: {name} returned {describe(output)} for {describe(spec)}")
    for at, (result, output) in enumerate(zip(results, outputs, strict=True)):
        if type(result) is DenseTensor and output is not None:
            outputs[at] = result.grouping(output, f"a result of {name}")
    return outputs


class _PyFunc(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, functions: Any, specs: Any, skipped: Any, *inputs: torch.Tensor) -> Any:
        outputs = _call(functions[0], inputs, specs)
        ctx.function, ctx.device = functions[1], current_device()
        ctx.specs = [Spec(tuple(x.shape), x.dtype) for x in inputs]
        ctx.save_for_backward(*(t for at, t in enumerate([*inputs, *outputs]) if at not in skipped))
        return tuple(outputs)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *grads: torch.Tensor) -> Any:
        return None, None, None, *_call(ctx.function, [*ctx.saved_tensors, *grads], ctx.specs)


@kernel(
    name="py_func",
    effect=True,
    infer=lambda x, func, backward_func, specs, skipped: list(specs),
    amp_casts=0,
    lod="itself",
)
def py_func(x: Tensors, func: Any, backward_func: Any, specs: Any, skipped: Any) -> list[Any]:
    if backward_func is None:
        return _call(func, x, specs)
    return list(_PyFunc.apply((func, backward_func), specs, skipped, *x))


@kernel(name="print", effect=True, infer=lambda x, forward, backward: x.bare(), amp_casts=0)
def print_(x: torch.Tensor, forward: Any, backward: Any) -> torch.Tensor:
    result = x.clone()
    if forward is not None:
        forward(x)
    if backward is not None and result.requires_grad:
        result.register_hook(lambda grad: None if grad is None else backward(grad))
    return result


def _augment_spec(x: Spec, transform: Any) -> Spec:
    return x.with_shape([*x.shape[:-2], *(transform._result_size() or x.shape[-2:])])


@kernel(infer=_augment_spec)
def augment_image(x: torch.Tensor, transform: Any) -> torch.Tensor:
    """Apply a transform eagerly, so that each run of a program draws new numbers."""
    with mode.using(recorder=None):
        return transform._apply_image(wrap(x.clone()))._t


def call_with_state(module: torch.nn.Module, state: dict[str, Any], args: Any, kwargs: Any) -> Any:
    """Call a torch module as though its parameters and buffers were those of `state`."""
    own = dict(module.named_parameters()) | dict(module.named_buffers())
    other = {name: tensor for name, tensor in state.items() if own.get(name) is not tensor}
    return (
        torch.func.functional_call(module, other, args, kwargs)
        if other
        else module(*args, **kwargs)
    )


@kernel
def torch_module(module: Any, names: Any, state: Tensors, args: Tree, training: bool) -> Any:
    """A torch module as one operator of a program."""
    flags = {part: part.training for part in module.modules()}
    try:
        if not training:
            module.eval()
        results = call_with_state(module, dict(zip(names, state, strict=True)), args, {})
    finally:
        for part, flag in flags.items():
            part.training = flag
    return map_tree(lambda tensor: tensor.view_as(tensor), results, torch.Tensor)
