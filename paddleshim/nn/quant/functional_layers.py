"""Functions as layers, so that quantisation can find and wrap their calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim import tensor
from paddleshim._core.namespace import export
from paddleshim.nn.layer.layers import Layer


class FloatFunctionalLayer(Layer):
    """A layer that is one function."""

    def __init__(self) -> None:
        super().__init__()


def _layer_of(function: Callable[..., Any]) -> Any:
    members = {"forward": staticmethod(function), "__module__": __name__}
    members["__doc__"] = f"`paddle.{function.__name__}`, as a layer."
    return type(function.__name__, (FloatFunctionalLayer,), members)


add = _layer_of(tensor.add)
subtract = _layer_of(tensor.subtract)
multiply = _layer_of(tensor.multiply)
divide = _layer_of(tensor.divide)
matmul = _layer_of(tensor.matmul)
reshape = _layer_of(tensor.reshape)
transpose = _layer_of(tensor.transpose)
concat = _layer_of(tensor.concat)
flatten = _layer_of(tensor.flatten)

export(globals())
