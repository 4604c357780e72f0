"""Operators that call back into Python while a program runs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core import convert, nest
from paddleshim._core.arguments import Tensors
from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.namespace import export
from paddleshim._core.place import as_place, current_device
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir.scope import DenseTensor


def _call(
    function: Callable[..., Any], tensors: Sequence[torch.Tensor], specs: Sequence[Spec]
) -> list[Any]:
    """Call a function of arrays, and check what it returns."""
    results = function(*(DenseTensor(tensor.detach().clone()) for tensor in tensors))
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
)
def _py_func(x: Tensors, func: Any, backward_func: Any, specs: Any, skipped: Any) -> list[Any]:
    if backward_func is None:
        return _call(func, x, specs)
    return list(_PyFunc.apply((func, backward_func), specs, skipped, *x))


def py_func(
    func: Callable[..., Any],
    x: Any,
    out: Any,
    backward_func: Callable[..., Any] | None = None,
    skip_vars_in_backward_input: Any = None,
) -> Any:
    """Compute `out`, which gives the shapes and dtypes, by calling `func` on arrays.

    `backward_func` gets the inputs, the outputs and the outputs' gradients, less those skipped,
    and returns the inputs' gradients. Without it no gradient flows.
    """
    inputs, outputs = nest.listed(x), nest.listed(out)
    known = [*inputs, *outputs]
    if not all(isinstance(item, TensorBase) for item in known):
        raise TypeError("x and out must be variables, or lists of them")
    skipped = {id(item) for item in nest.listed(skip_vars_in_backward_input)}
    if not skipped <= set(map(id, known)):
        raise ValueError("skip_vars_in_backward_input must be among x and out")
    positions = frozenset(at for at, item in enumerate(known) if id(item) in skipped)
    specs = tuple(output._spec.bare() for output in outputs)
    results = _py_func(inputs, func, backward_func, specs, positions)
    for output, result in zip(outputs, results, strict=True):
        output._receive(result)
    return out


@kernel(name="print", effect=True, infer=lambda x, forward, backward: x.bare(), amp_casts=0)
def _print(x: torch.Tensor, forward: Any, backward: Any) -> torch.Tensor:
    result = x.clone()
    if forward is not None:
        forward(x)
    if backward is not None and result.requires_grad:
        result.register_hook(lambda grad: None if grad is None else backward(grad))
    return result


def Print(
    input: TensorBase,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Any:
    """A copy of `input` that prints it, and its gradient, on the `first_n` runs or on all."""
    phase = print_phase.lower()
    check_choice("print_phase", phase, ("forward", "backward", "both"))

    def printer(name: str) -> Callable[[torch.Tensor], None]:
        runs = itertools.count()

        def show(tensor: torch.Tensor) -> None:
            if 0 < first_n <= next(runs):
                return
            elements = tensor.detach().flatten()[: None if summarize < 0 else summarize].tolist()
            data = " ".join(f"{e:g}" if isinstance(e, float) else str(e) for e in elements)
            lines = [
                (print_tensor_name, f"Variable: {name}"),
                (message, f"  - message: {message}"),
                (print_tensor_lod, "  - lod: {}"),
                (True, f"  - place: {as_place(tensor.device)}"),
                (print_tensor_shape, f"  - shape: {list(tensor.shape)}"),
                (print_tensor_layout, "  - layout: NCHW"),
                (print_tensor_type, f"  - dtype: {dtype_name(tensor.dtype)}"),
                (True, f"  - data: [{data}]"),
            ]
            print("\n".join(line for wanted, line in lines if wanted))

        return show

    if not isinstance(input, TensorBase):
        raise TypeError(f"Print takes a variable, but received {type(input).__name__}")
    forward = None if phase == "backward" else printer(input.name)
    return _print(input, forward, None if phase == "forward" else printer(f"{input.name}@GRAD"))


export(globals())
