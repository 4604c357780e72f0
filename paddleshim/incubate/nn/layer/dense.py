"""Linear and dropout layers."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._ops.fused.dense import fused_dropout_add, fused_linear
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.layer.common import Dropout
from paddleshim.nn.layer.function_layer import FunctionLayer
from paddleshim.nn.layer.layers import Layer


class FusedLinear(Layer):
    """`nn.Linear`, whose weight is `[out, in]` with `transpose_weight`."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        transpose_weight: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        shape = [out_features, in_features] if transpose_weight else [in_features, out_features]
        self.weight = self.create_parameter(shape, weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)
        self.transpose_weight, self.name = transpose_weight, name

    def forward(self, input: TensorLike) -> TensorLike:
        """`input @ weight + bias`."""
        return fused_linear(input, self.weight, self.bias, self.transpose_weight)


class FusedDropoutAdd(FunctionLayer):
    """`dropout(x) + y`."""

    def __init__(
        self, p: float = 0.5, mode: str = "upscale_in_train", name: str | None = None
    ) -> None:
        super().__init__(name, p=p, mode=mode)

    def forward(self, x: TensorLike, y: TensorLike) -> TensorLike:
        return fused_dropout_add(x, y, self.p, self.training, self.mode)


class FusedDropout(Dropout):
    """`nn.Dropout`."""

    def __init__(
        self,
        p: float = 0.5,
        axis: Any = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__(p=p, axis=axis, mode=mode, name=name)


export(globals())
