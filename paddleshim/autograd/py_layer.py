"""Operators with a gradient of the user's own, and hooks on what the tape keeps."""

from __future__ import annotations

import inspect
import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch

from paddleshim._core import nest
from paddleshim._core.aliases import TensorOrList
from paddleshim._core.arguments import Tensors, leaves, map_tree
from paddleshim._core.kernel import Kernel
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor, TensorBase, flagged, wrap
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._ops.lowering import Lowering, lowers
from paddleshim._unsupported import refuse, require


class _MissingBackwardError(NotImplementedError, OSError):
    """Paddle's engine reports what `backward` raises as OSError."""


class PyLayerContext:
    """What `forward` hands to `backward`. Any attribute may be set on it."""

    def __init__(self) -> None:
        self._saved: Callable[[], tuple[Any, ...]] = tuple
        self._non_differentiable: tuple[Tensor, ...] = ()
        self._materialize_grads = True

    def save_for_backward(self, *tensors: Any) -> None:
        """Keep tensors for `saved_tensor`."""
        self._saved = lambda: tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given: the same objects, with their attributes."""
        return self._saved()

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        return self._saved()

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """These outputs have no gradient."""
        self._non_differentiable = args

    def mark_not_inplace(self, *args: Tensor) -> None:
        """These inputs may be returned as new outputs. That is so for all inputs already."""

    def set_grad_in_dtype_consistent(self, flag: bool) -> None:
        """A hint. `backward` always gets its gradients in the dtypes of the outputs."""

    def set_materialize_grads(self, value: bool) -> None:
        """Whether `backward` gets zeros, or None, for an output that was not used."""
        self._materialize_grads = value


class _Bridge(torch.autograd.Function):
    """Runs a `_Call` as one node of torch's tape."""

    @staticmethod
    def forward(node: Any, call: _Call, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        context = call.context
        call.returned = call.layer.forward(context, *call.args, **call.kwargs)
        saved = context._saved()
        node.save_for_backward(*(tensor._t for tensor in leaves(saved, Tensor)))
        node.mark_non_differentiable(*(tensor._t for tensor in context._non_differentiable))
        node.set_materialize_grads(context._materialize_grads)
        node.saved_layout = map_tree(_Slot, saved, Tensor)
        context._saved, context._non_differentiable = tuple, ()
        node.layer, node.context, node.sizes = call.layer, context, call.sizes
        return tuple(tensor._t for tensor in leaves(call.returned, Tensor))

    @staticmethod
    def backward(node: Any, *grads: torch.Tensor | None) -> tuple[Any, ...]:
        remaining = iter(node.saved_tensors)
        saved = map_tree(lambda slot: slot.restore(next(remaining)), node.saved_layout, _Slot)
        node.context._saved = lambda: saved
        try:
            returned = node.layer.backward(
                node.context, *(g if g is None else wrap(g) for g in grads)
            )
        finally:
            node.context._saved = tuple
        return None, *_input_gradients(node.layer.__name__, returned, node.sizes)


class _Packing(threading.local):
    #: How many `saved_tensors_hooks` this thread is within.
    depth = 0


_packing = _Packing()


class _Slot:
    """Stands where a saved tensor was.

    Only torch may hold the elements: it frees them after the backward pass, and a node that held
    its own output would never be freed. So the Tensor is held weakly. If nothing else kept it, or
    if hooks packed it, one with the same attributes takes its place.
    """

    def __init__(self, tensor: Tensor) -> None:
        self._original = None if _packing.depth else weakref.ref(tensor)
        self._kind, self._attributes = type(tensor), tensor._attributes()

    def restore(self, elements: torch.Tensor) -> Tensor:
        tensor = None if self._original is None else self._original()
        if tensor is None:
            tensor = object.__new__(self._kind)
            tensor._t = elements
            vars(tensor).update(self._attributes)
        return tensor


def _input_gradients(name: str, returned: Any, sizes: list[int]) -> list[Any]:
    """A gradient for each input tensor, from one for each argument that holds any."""
    grads = list(returned) if isinstance(returned, (list, tuple)) else [returned]
    if len(grads) != sum(sizes) and len(grads) != len(sizes):
        raise ValueError(
            f"(InvalidArgument) {name}.backward must return {len(sizes)} gradients, one for each "
            f"tensor argument of forward, but returned {len(grads)}"
        )
    if len(grads) == len(sizes):
        pairs = zip(grads, sizes, strict=True)
        grads = [g for grad, size in pairs for g in nest.listed(grad) or [None] * size]
    for grad in grads:
        if grad is not None and not isinstance(grad, Tensor):
            raise ValueError(f"{name}.backward must return tensors, not {type(grad).__name__}")
    return [None if grad is None else grad._t for grad in grads]


class _Call:
    def __init__(self, layer: Any, args: Any, kwargs: dict[str, Any]) -> None:
        self.layer, self.args, self.kwargs = layer, args, kwargs
        self.context = PyLayerContext()
        self.returned: Any = None
        groups = [list(leaves(item, Tensor)) for item in (*args, *kwargs.values())]
        self.inputs = [tensor._t for group in groups for tensor in group]
        self.sizes = [len(group) for group in groups if group]

    def run(self) -> Any:
        outputs = iter(_Bridge.apply(self, *self.inputs))
        if not list(leaves(self.returned, Tensor)):
            raise ValueError(f"{self.layer.__name__}.forward must return at least one tensor")

        def result(returned: Tensor) -> Tensor:
            """Torch gives a new tensor only for an input that was passed through."""
            output = next(outputs)
            return returned if output is returned._t else wrap(output)

        return map_tree(result, self.returned, Tensor)


@lowers("pylayer")
def _saved(to: Lowering, x: Any) -> Any:
    """A model's file holds the operators of `forward`."""
    require(to.is_saved, "showing the operators of a PyLayer")
    try:
        return to.inline(vars(to.step.kernel.function)["forward"], x=x)
    except KeyError:
        refuse("a PyLayer that reads tensors other than its arguments")


def _record(layer: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """One node, which applies the layer eagerly when the program runs."""
    given = (args, list(kwargs.items()))

    def run(x: Tensors) -> Any:
        remaining = iter(x)
        inner, keywords = map_tree(lambda _: wrap(next(remaining)), given, TensorBase)
        with mode.using(recorder=None):
            result = _Call(layer, inner, dict(keywords)).run()
        return map_tree(lambda tensor: tensor._t, result, Tensor)

    def forward(x: list[TensorBase]) -> Any:
        remaining = iter(x)
        inner, keywords = map_tree(lambda _: next(remaining), given, TensorBase)
        return layer.forward(PyLayerContext(), *inner, **dict(keywords))

    vars(run)["forward"] = forward
    return Kernel("pylayer", run, inspect.signature(run)).dispatch(
        [list(leaves(given, TensorBase))]
    )


class PyLayer:
    """An operator given by static methods `forward(ctx, ...)` and `backward(ctx, *grads)`.

    `backward` returns a gradient for each tensor argument of `forward`. Call it as `apply`.
    """

    @staticmethod
    def forward(ctx: PyLayerContext, *args: Any, **kwargs: Any) -> TensorOrList:
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: PyLayerContext, *args: Any) -> TensorOrList:
        raise _MissingBackwardError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and make `backward` its gradient."""
        return _Call(cls, args, kwargs).run() if in_dynamic_mode() else _record(cls, args, kwargs)


Function = PyLayer


class saved_tensors_hooks(torch.autograd.graph.saved_tensors_hooks):
    """Within it, the tape keeps `pack_hook(tensor)`, and gets the tensor back by `unpack_hook`."""

    def __init__(
        self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
    ) -> None:
        def pack(tensor: torch.Tensor) -> Any:
            return pack_hook((flagged if tensor.requires_grad else wrap)(tensor.detach()))

        super().__init__(pack, lambda packed: unpack_hook(packed)._t)

    def __enter__(self) -> None:
        super().__enter__()
        _packing.depth += 1

    def __exit__(self, *args: object) -> None:
        _packing.depth -= 1
        super().__exit__(*args)


export(globals())
