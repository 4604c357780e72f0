"""A recorded function with a gradient of the user's own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from paddleshim._core import nest
from paddleshim._core.namespace import export
from paddleshim._core.spec import Spec
from paddleshim._ir import control
from paddleshim._ir.recorder import in_dynamic_mode


class _Attach(torch.autograd.Function):
    """Gives the tensors after the first `count`, with `backward` as their gradient to those."""

    @staticmethod
    def forward(node: Any, backward: Any, count: int, *tensors: torch.Tensor) -> Any:
        node.code, node.outputs = backward, len(tensors) - count
        return tuple(tensor.clone() for tensor in tensors[count:])

    @staticmethod
    def backward(node: Any, *grads: torch.Tensor) -> Any:
        return None, None, *node.code(*grads), *[None] * node.outputs


def static_pylayer(
    forward_fn: Callable[..., Any],
    inputs: Sequence[Any],
    backward_fn: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """`forward_fn(*inputs)`, whose gradient is `backward_fn(*gradients of the results)`.

    Without `backward_fn`, no gradient flows through it.
    """
    if in_dynamic_mode():
        raise AssertionError("static_pylayer() is for static mode; use paddle.autograd.PyLayer")
    if not callable(forward_fn) or not isinstance(inputs, (list, tuple)):
        raise TypeError("static_pylayer() takes a function, and a list of its inputs")
    returned = forward_fn(*inputs)
    outputs = [output.detach() for output in nest.flatten(returned)[0]]
    if backward_fn is None:
        return nest.refill(returned, outputs)
    sources, specs = nest.flatten(inputs)[0], [output._spec.bare() for output in outputs]

    def results(grads: list[Spec]) -> list[Spec]:
        wanted = [source._spec for source in sources]
        if len(grads) != len(wanted) or not all(
            a.dtype is b.dtype and a.admits(b.shape) for a, b in zip(grads, wanted, strict=True)
        ):
            raise ValueError("backward_fn must return a gradient like each of the inputs")
        return specs

    attached = control.record_transform(
        "static_pylayer",
        lambda code, tensors: _Attach.apply(code, len(sources), *tensors),
        lambda *grads: nest.flatten(backward_fn(*grads))[0],
        [*sources, *outputs],
        specs,
        results,
    )
    return nest.refill(returned, attached)


export(globals())
