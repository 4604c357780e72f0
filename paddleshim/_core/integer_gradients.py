"""Gradients of integer tensors, which Paddle has and torch lacks.

An integer tensor whose `stop_gradient` is cleared gets a float64 shadow in torch's graph. An
operator on it runs a second time on the shadows, and the gradient is rounded towards zero at the
end. Other tensors pay nothing for this.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch

from paddleshim._core.arguments import Kind, leaves, map_tree
from paddleshim._core.dtype import differentiable
from paddleshim._core.tensor import Tensor, TensorBase, wrap

if TYPE_CHECKING:
    from paddleshim._core.kernel import Kernel

#: Whether any tensor has had a shadow.
in_use = False

_DATA_PARAMETERS = frozenset({"x", "y", "input", "inputs", "arr", "value", "values"})


def counts(dtype: torch.dtype) -> bool:
    """Whether this is an integer dtype."""
    return not differentiable(dtype) and dtype is not torch.bool


def on_floats(kernel: Kernel, values: Sequence[Any], as_floats: Callable[[Any], Any]) -> Any:
    """The results of a call when its integer data are `as_floats`, or None if it has none such."""
    if not (kernel.elementwise or kernel.moves or kernel.integer_gradient):
        return None

    def converted(x: TensorBase) -> Any:
        return as_floats(x) if counts(x._spec.dtype) else x

    arguments = list(values)
    for at, (name, kind, _) in enumerate(kernel.parameters):
        if name in _DATA_PARAMETERS:
            arguments[at] = map_tree(converted, values[at], TensorBase)
        elif kind is Kind.DTYPE and values[at] is not None and counts(values[at]):
            arguments[at] = torch.float64
    try:
        return kernel.dispatch(arguments)
    except TypeError:  # it is defined for integers only, as `&` is
        return None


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

    def __getitem__(self, index: Any) -> Any:
        return TensorBase.__getitem__(self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        TensorBase.__setitem__(self, index, value)

    def _rebind(self, tensor: torch.Tensor) -> None:
        super()._rebind(tensor)
        del self._shadow
        self.__class__ = Tensor  # type: ignore[assignment]

    def _update(self, compute: Callable[[Any], Any], rebind: bool = False) -> None:
        result, own = compute(self), self._shadow
        super()._update(lambda _: wrap(result._t), rebind)
        if isinstance(result, _Shadowed) and not own.is_leaf:
            own._rebind(result._shadow._t)
            _attach(self, own)


def _attach(x: Any, shadow: Tensor) -> None:
    x._shadow, x.__class__ = shadow, _Shadowed


def track(x: Tensor) -> None:
    """Make an integer tensor a leaf that takes gradients."""
    global in_use
    if type(x) is Tensor and counts(x._t.dtype) and x._t.layout is torch.strided:
        in_use = True
        _attach(x, wrap(x._t.double().requires_grad_()))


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
    shadow = x._shadow._t if isinstance(x, _Shadowed) else None
    return wrap(x._t.double() if shadow is None else x._t + (shadow - shadow.detach()))


def follow(kernel: Kernel, values: Sequence[Any], results: Any) -> None:
    """Connect the results of an eager call to the shadows of its operands."""
    data = [v for p, v in zip(kernel.parameters, values, strict=True) if p.name in _DATA_PARAMETERS]
    if not torch.is_grad_enabled() or next(leaves(data, _Shadowed), None) is None:
        return
    shadows = leaves(on_floats(kernel, values, _as_floats), Tensor)
    for result, shadow in zip(leaves(results, Tensor), shadows, strict=False):
        if shadow._t.requires_grad and counts(result._t.dtype):
            _attach(result, shadow)
        elif shadow._t.requires_grad and differentiable(result._t.dtype):
            result._t = shadow._t.to(result._t.dtype)
