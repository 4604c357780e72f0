"""The layers that `paddle.quantization` puts in place of `Linear` and `Conv2D`."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.nn.quant.base import Reweighted, through
from paddleshim.nn.quant.format import ConvertibleQuantedLayer


class _Quanted(Reweighted, ConvertibleQuantedLayer):
    def __init__(self, layer: Any, q_config: Any) -> None:
        super().__init__()
        self._take_over(layer)
        self.weight_quanter = q_config.weight and q_config.weight._instance(layer)
        self.activation_quanter = q_config.activation and q_config.activation._instance(layer)

    def forward(self, input: TensorLike) -> Any:
        input = through(input, self.activation_quanter)
        return self._run(input, through(self.weight, self.weight_quanter))

    def weights_to_quanters(self) -> list[tuple[str, str]]:
        return [("weight", "weight_quanter")]

    def activation_quanters(self) -> list[str]:
        return ["activation_quanter"]


class QuantedLinear(_Quanted):
    """A `Linear` with the quanters of a configuration on its input and weight."""


class QuantedConv2D(_Quanted):
    """A `Conv2D` with the quanters of a configuration on its input and filters."""


export(globals())
