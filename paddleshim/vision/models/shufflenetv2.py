"""ShuffleNetV2 (Ma et al., 2018)."""

from __future__ import annotations

from typing import Any

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.nn.functional import channel_shuffle
from paddleshim.tensor.manipulation import concat, split
from paddleshim.vision.models._parts import classify, conv_unit
from paddleshim.vision.models._weights import variant

#: For each scale: the channels of the three stages, and of the last convolution.
_CHANNELS = {
    0.25: (24, 48, 96, 512),
    0.33: (32, 64, 128, 512),
    0.5: (48, 96, 192, 1024),
    1.0: (116, 232, 464, 1024),
    1.5: (176, 352, 704, 1024),
    2.0: (224, 488, 976, 2048),
}
_REPEATS = 4, 8, 4
_ACTIVATIONS = {"relu": nn.ReLU, "swish": nn.Swish, None: None}


def _branch(inputs: int, outputs: int, stride: int, activation: Any) -> tuple[Any, Any, Any]:
    return (
        conv_unit(inputs, outputs, 1, activation=activation),
        conv_unit(outputs, outputs, 3, stride, outputs, None),
        conv_unit(outputs, outputs, 1, activation=activation),
    )


class _Unit(nn.Layer):
    def __init__(self, half: int, activation: Any) -> None:
        super().__init__()
        self._conv_pw, self._conv_dw, self._conv_linear = _branch(half, half, 1, activation)

    def forward(self, x: TensorLike) -> TensorLike:
        left, right = split(x, 2, 1)
        right = self._conv_linear(self._conv_dw(self._conv_pw(right)))
        return channel_shuffle(concat([left, right], 1), 2)


class _Downsampling(nn.Layer):
    def __init__(self, inputs: int, half: int, activation: Any) -> None:
        super().__init__()
        self._conv_dw_1 = conv_unit(inputs, inputs, 3, 2, inputs, None)
        self._conv_linear_1 = conv_unit(inputs, half, 1, activation=activation)
        self._conv_pw_2, self._conv_dw_2, self._conv_linear_2 = _branch(inputs, half, 2, activation)

    def forward(self, x: TensorLike) -> TensorLike:
        left = self._conv_linear_1(self._conv_dw_1(x))
        right = self._conv_linear_2(self._conv_dw_2(self._conv_pw_2(x)))
        return channel_shuffle(concat([left, right], 1), 2)


class ShuffleNetV2(nn.Layer):
    """Units that work on half of the channels and then shuffle them."""

    def __init__(
        self,
        scale: float = 1.0,
        act: str | None = "relu",
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__()
        if act not in _ACTIVATIONS:
            raise RuntimeError(f"act must be one of {list(_ACTIVATIONS)}, not {act!r}")
        if scale not in _CHANNELS:
            raise NotImplementedError(f"scale must be one of {list(_CHANNELS)}, not {scale}")
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        activation, channels, (*widths, last) = _ACTIVATIONS[act], 24, _CHANNELS[scale]
        self._conv1 = conv_unit(3, channels, 3, 2, activation=activation)
        self._max_pool, self._block_list = nn.MaxPool2D(3, 2, 1), []
        for stage, (width, count) in enumerate(zip(widths, _REPEATS, strict=True), start=2):
            units: list[nn.Layer] = [_Downsampling(channels, width // 2, activation)]
            units += [_Unit(width // 2, activation) for _ in range(count - 1)]
            for number, unit in enumerate(units, start=1):
                self._block_list.append(self.add_sublayer(f"{stage}_{number}", unit))
            channels = width
        self._last_conv = conv_unit(channels, last, 1, activation=activation)
        if with_pool:
            self._pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self._fc = nn.Linear(last, num_classes)

    def forward(self, inputs: TensorLike) -> TensorLike:
        for layer in (self._conv1, self._max_pool, *self._block_list, self._last_conv):
            inputs = layer(inputs)
        return classify(self, inputs, "_pool2d_avg", "_fc")


shufflenet_v2_x0_25 = variant("shufflenet_v2_x0_25", ShuffleNetV2, 0.25)
shufflenet_v2_x0_33 = variant("shufflenet_v2_x0_33", ShuffleNetV2, 0.33)
shufflenet_v2_x0_5 = variant("shufflenet_v2_x0_5", ShuffleNetV2, 0.5)
shufflenet_v2_x1_0 = variant("shufflenet_v2_x1_0", ShuffleNetV2, 1.0)
shufflenet_v2_x1_5 = variant("shufflenet_v2_x1_5", ShuffleNetV2, 1.5)
shufflenet_v2_x2_0 = variant("shufflenet_v2_x2_0", ShuffleNetV2, 2.0)
shufflenet_v2_swish = variant("shufflenet_v2_swish", ShuffleNetV2, 1.0, "swish")

export(globals())
