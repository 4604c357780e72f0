"""State that outlives a step: parameters, running statistics and optimiser accumulators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddleshim._core import heap
from paddleshim._core.dtype import as_torch
from paddleshim._core.mode import mode
from paddleshim._core.place import current_device
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import Tensor, TensorBase, wrap


class ParameterBase(TensorBase):
    """What optimisers read from a parameter, in either mode."""

    __slots__ = ()

    optimize_attr: dict[str, Any]
    regularizer: Any = None
    need_clip = True
    do_model_average: bool | None = None
    is_distributed = False

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        if not isinstance(trainable, bool):
            raise ValueError(f"trainable must be a bool, but received {trainable!r}")
        self.stop_gradient = not trainable


class EagerParamBase(Tensor, ParameterBase):
    """A parameter in eager mode."""

    persistable = True

    def __init__(
        self,
        shape: Sequence[int],
        dtype: Any,
        *,
        name: str | None = None,
        trainable: bool = True,
        optimize_attr: dict[str, Any] | None = None,
        regularizer: Any = None,
        need_clip: bool = True,
        do_model_average: bool | None = None,
        is_distributed: bool = False,
    ) -> None:
        self._t = heap.lasting_zeros(shape, as_torch(dtype), current_device())
        self._name = name
        self.trainable = trainable
        self.optimize_attr = optimize_attr or {"learning_rate": 1.0}
        self.regularizer = regularizer
        self.need_clip = need_clip
        self.do_model_average = do_model_average
        self.is_distributed = is_distributed

    @classmethod
    def from_tensor(cls, tensor: Tensor, **options: Any) -> EagerParamBase:
        """A parameter that shares a tensor's memory."""
        parameter = cls([], tensor.dtype, **options)
        parameter._swap_memory(tensor._t.detach())
        return parameter

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


def persistent(
    name: str,
    shape: Sequence[int],
    dtype: Any,
    initializer: Callable[[Any], object],
    parameter: bool = False,
) -> Any:
    """New named state, filled by `initializer(tensor)`: now, or when the startup program runs."""
    spec = Spec(tuple(int(size) for size in shape), as_torch(dtype))
    if min(spec.shape, default=0) < 0:
        raise ValueError(f"every size of {name} must be known, but its shape is {list(spec.shape)}")
    if mode.recorder is not None:
        return mode.recorder.persistent(name, spec, initializer, parameter)
    if parameter:
        tensor: Tensor = EagerParamBase(spec.shape, spec.dtype, name=name)
    else:
        tensor = wrap(heap.lasting_zeros(spec.shape, spec.dtype, current_device()))
        tensor.name, tensor.persistable = name, True
    with mode.using(autocast=None):
        initializer(tensor)
    return tensor
