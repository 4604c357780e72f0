"""Gradients of integer tensors, which Paddle has and torch lacks.

An integer tensor gets a float64 shadow in torch's graph if its `stop_gradient` is cleared, or if it
is a cast of floats that take gradients. An operator on it runs a second time on the shadows, and
the gradient is cast to the integers' dtype at each step. Other tensors pay nothing for this.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import torch

from paddleshim._core.arguments import Kind, leaves, map_tree, wrap_tree
from paddleshim._core.dtype import differentiable
from paddleshim._core.mode import mode
from paddleshim._core.tensor import HookHandle, Tensor, TensorBase, wrap

if TYPE_CHECKING:
    from paddleshim._core.kernel import Kernel

#: Whether any tensor has had a shadow.
in_use = False

_DATA_PARAMETERS = frozenset({"x", "y", "input", "inputs", "arr", "value", "values"})


def counts(dtype: torch.dtype) -> bool:
    """Whether this is an integer dtype."""
    return not differentiable(dtype) and dtype is not torch.bool


def data_of(kernel: Kernel, values: Sequence[Any]) -> list[Any]:
    """The arguments of a call from which it passes on integer gradients: not indices or masks."""
    if not (kernel.elementwise or kernel.moves or kernel.integer_gradient):
        return []
    return [v for p, v in zip(kernel.parameters, values, strict=True) if p.name in _DATA_PARAMETERS]


def on_floats(kernel: Kernel, values: Sequence[Any], as_floats: Callable[[Any], Any]) -> Any:
    """The results of a call when its integer data are `as_floats`, or None if it has none such."""
    if not data_of(kernel, values):
        return None

    def converted(x: TensorBase) -> Any:
        return x if differentiable(x._spec.dtype) else as_floats(x)

    arguments = list(values)
    for at, (name, kind, _) in enumerate(kernel.parameters):
        if name in _DATA_PARAMETERS:
            arguments[at] = map_tree(converted, values[at], TensorBase)
        elif kind is Kind.DTYPE and values[at] is not None and not differentiable(values[at]):
            arguments[at] = torch.float64
    try:
        return kernel.dispatch(arguments)
    except (TypeError, ValueError, RuntimeError, OSError):  # the last is a C++ operator's
        return None  # it is defined for integers only, as `&` is


class _Shadowed(Tensor):
    """An integer tensor that takes gradients."""

    __slots__ = ()
    _shadow: Tensor
    _quick = property()  # unreadable, so every call is dispatched

    @property
    def stop_gradient(self) -> bool:
        return False

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        if stop:
            self._rebind(self._t)

    @property
    def is_leaf(self) -> bool:
        return self._shadow.is_leaf

    @property
    def grad(self) -> Tensor | None:
        return as_gradient_of(self, self._shadow.grad)

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        self._shadow.grad = None if grad is None else wrap(grad._t.double())

    def backward(self, *args: Any, **kwargs: Any) -> None:
        self._shadow.backward(*args, **kwargs)

    def clear_gradient(self, set_to_zero: bool = True) -> None:
        self._shadow.clear_gradient(set_to_zero)

    clear_grad = clear_gradient

    def retain_grads(self) -> None:
        self._shadow.retain_grads()

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> HookHandle:
        dtype = self._t.dtype

        def call(gradient: Tensor) -> Tensor | None:
            result = hook(wrap(gradient._t.to(dtype)))
            return None if result is None else wrap(result._t.double())

        return self._shadow.register_hook(call)

    def __getitem__(self, index: Any) -> Any:
        return TensorBase.__getitem__(self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        TensorBase.__setitem__(self, index, value)

    def _rebind(self, tensor: torch.Tensor) -> None:
        super()._rebind(tensor)
        del self._shadow
        self.__class__ = Tensor  # type: ignore[assignment]

    def _update(self, compute: Callable[[Any], Any], rebind: bool = False) -> None:
        if torch.is_grad_enabled() and self.is_leaf:
            self._refuse_write()
        result = compute(self)
        super()._update(lambda _: result, rebind)

    def _bequeath(self, heir: Tensor) -> None:
        if not isinstance(heir, _Shadowed):
            _attach(heir, self._shadow)
        elif not heir.is_leaf:
            heir._shadow._rebind(self._shadow._t)


def _attach(x: Any, shadow: Tensor) -> None:
    global in_use
    if type(x) is Tensor:
        vars(x)["_shadow"], x.__class__, in_use = shadow, _Shadowed, True


def track(x: Tensor) -> None:
    """Make an integer tensor a leaf that takes gradients."""
    if type(x) is Tensor and counts(x._t.dtype) and x._t.layout is torch.strided:
        _attach(x, wrap(x._t.double().requires_grad_()))


def after_cast(x: Any, result: Any) -> Any:
    """`result`, which is a cast of `x`. If floats became integers, gradients now pass back."""
    lost = type(result) is Tensor and x._t.requires_grad and not result._t.requires_grad
    if lost and torch.is_grad_enabled():
        _attach(result, wrap(x._t.real.double().nan_to_num()))
    return result


def in_graph(x: Any) -> Any:
    """The tensor that stands for `x` in torch's graph."""
    return x._shadow if isinstance(x, _Shadowed) else x


def as_gradient_of(x: Tensor, gradient: Tensor | None) -> Tensor | None:
    """The gradient of `in_graph(x)`, in the dtype of `x`."""
    if gradient is None or not isinstance(x, _Shadowed):
        return gradient
    return wrap(gradient._t.detach().to(x._t.dtype))


def _as_floats(x: Tensor) -> Tensor:
    """The elements as they are now, even after `set_value`, with the shadow's gradient."""
    if not isinstance(x, _Shadowed):
        return wrap(x._t.double())
    shadow, dtype = x._shadow._t, x._t.dtype
    floats = x._t + (shadow - shadow.detach())
    if floats.requires_grad:
        floats.register_hook(lambda g: g if g is None else g + (g.to(dtype).double() - g).detach())
    return wrap(floats)


def follow(kernel: Kernel, values: Sequence[Any], results: Any) -> None:
    """Connect the results of an eager call to the shadows of its operands."""
    shadowed = next(leaves(data_of(kernel, values), _Shadowed), None)
    if shadowed is None or not torch.is_grad_enabled():
        return
    shadows = leaves(on_floats(kernel, values, _as_floats), Tensor)
    for result, shadow in zip(leaves(results, Tensor), shadows, strict=False):
        if shadow._t.requires_grad and not differentiable(result._t.dtype):
            _attach(result, shadow)
        elif shadow._t.requires_grad:
            result._t = shadow._t.to(result._t.dtype)


def carrying(kernel: Kernel) -> Kernel:
    """The kernel for a run of a program, where a torch tensor has its shadow as an attribute."""

    def wrapped(tensor: torch.Tensor) -> Tensor:
        x = wrap(tensor)
        if "shadow" in vars(tensor):
            _attach(x, vars(tensor)["shadow"])
        return x

    def unwrapped(x: Tensor) -> torch.Tensor:
        if isinstance(x, _Shadowed):
            vars(x._t)["shadow"] = x._shadow
        return x._t

    def run(*arguments: Any) -> Any:
        values = map_tree(wrapped, arguments, torch.Tensor)
        results = wrap_tree(kernel.function(*arguments))
        with mode.using(recorder=None, autocast=None):
            follow(kernel, values, results)
        if kernel.name == "cast":
            after_cast(values[0], results)
        return map_tree(unwrapped, results, Tensor)

    return replace(kernel, function=run)
