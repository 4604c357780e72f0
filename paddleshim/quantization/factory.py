"""Quanters and observers, and the factories that make one for each layer."""

from __future__ import annotations

import abc
import sys
from collections.abc import Callable
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.nn.layer.layers import Layer


class BaseQuanter(Layer, metaclass=abc.ABCMeta):
    """A layer that imitates the quantisation of a tensor, and finds the scales for it."""

    def __init__(self) -> None:
        super().__init__()

    @abc.abstractmethod
    def forward(self, input: TensorLike) -> Any:
        """The tensor to use in place of `input`."""

    @abc.abstractmethod
    def scales(self) -> Any:
        """The magnitudes that the highest level stands for."""

    @abc.abstractmethod
    def zero_points(self) -> Any:
        """The levels that stand for zero, or None."""

    @abc.abstractmethod
    def quant_axis(self) -> Any:
        """The axis with a scale at each index, or -1 for one scale."""

    @abc.abstractmethod
    def bit_length(self) -> Any:
        """The bits of a level."""


class BaseObserver(BaseQuanter):
    """A quanter that only watches the tensors that pass."""

    @abc.abstractmethod
    def cal_thresholds(self) -> None:
        """Work out the scales from what has been seen."""


class QuanterFactory(metaclass=abc.ABCMeta):
    """A class of quanter and its arguments, but for the first: the layer that it is for."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.args, self.kwargs = args, kwargs

    @abc.abstractmethod
    def _get_class(self) -> Any: ...

    def _instance(self, layer: Layer) -> BaseQuanter:
        return self._get_class()(layer, *self.args, **self.kwargs)

    def __repr__(self) -> str:
        shown = [*map(str, self.args), *(f"{key}={value}" for key, value in self.kwargs.items())]
        return f"{type(self).__name__}({','.join(shown)})"


ObserverFactory = QuanterFactory


def quanter(class_name: str) -> Callable[[type], type]:
    """Decorates a quanter class, to define its factory as `class_name` in the caller's module."""

    def define_factory(target: type) -> type:
        scope = sys._getframe(1).f_globals
        members = {"_get_class": lambda self: target, "__module__": scope.get("__name__")}
        scope[class_name] = type(class_name, (QuanterFactory,), members)
        if isinstance(scope.get("__all__"), list):
            scope["__all__"].append(class_name)
        return target

    return define_factory


export(globals())
