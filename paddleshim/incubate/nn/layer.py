"""The layers of `paddle.incubate.nn`."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim.incubate.nn.functional.fused import fused_linear
from paddleshim.nn.layer.layers import Layer


class FusedLinear(Layer):
    """`nn.Linear`, whose weight is `[out, in]` with `transpose_weight`."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        transpose_weight: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        shape = [out_features, in_features] if transpose_weight else [in_features, out_features]
        self.weight = self.create_parameter(shape, weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)
        self.transpose_weight, self.name = transpose_weight, name

    def forward(self, input: Any) -> Any:
        """`input @ weight + bias`."""
        return fused_linear(input, self.weight, self.bias, self.transpose_weight)


export(globals())
