"""A place in a model at which quantisation may observe a tensor."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.nn.layer.layers import Layer
from paddleshim.nn.quant.base import through


class Stub(Layer):
    """Passes its input on, until quantisation puts `observer`, or the configured one, there."""

    def __init__(self, observer: Any = None) -> None:
        super().__init__()
        self._observer = observer

    def forward(self, input: TensorLike) -> TensorLike:
        return input


class QuanterStub(Layer):
    """What a `Stub` becomes."""

    def __init__(self, layer: Stub, q_config: Any) -> None:
        super().__init__()
        factory = layer._observer or q_config.activation
        self._observer = factory and factory._instance(layer)

    def forward(self, input: TensorLike) -> TensorLike:
        return through(input, self._observer)


export(globals())
