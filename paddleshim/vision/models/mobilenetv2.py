"""MobileNetV2 (Sandler et al., 2018)."""

from __future__ import annotations

import functools
from typing import Any

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.vision.models._parts import classify, conv_unit, rounded
from paddleshim.vision.models._weights import finished

#: Table 2 of the paper: expansion, channels, repeats, and the stride of the first repeat.
_STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]
_unit = functools.partial(conv_unit, activation=nn.ReLU6)


class _InvertedResidual(nn.Layer):
    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int) -> None:
        super().__init__()
        self.use_res_connect, wide = (stride, inputs) == (1, outputs), inputs * expansion
        self.conv = nn.Sequential(
            *([_unit(inputs, wide, 1)] if expansion > 1 else []),
            _unit(wide, wide, 3, stride, wide),
            nn.Conv2D(wide, outputs, 1, bias_attr=False),
            nn.BatchNorm2D(outputs),
        )

    def forward(self, x: TensorLike) -> Any:
        return x + self.conv(x) if self.use_res_connect else self.conv(x)


class MobileNetV2(nn.Layer):
    """Inverted residual blocks, with `scale` times the usual channels."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        channels, self.last_channel = rounded(32 * scale), rounded(1280 * max(scale, 1))
        blocks: list[nn.Layer] = [_unit(3, channels, 3, 2)]
        for expansion, width, repeats, first_stride in _STAGES:
            for stride in [first_stride] + [1] * (repeats - 1):
                inputs, channels = channels, rounded(width * scale)
                blocks.append(_InvertedResidual(inputs, channels, stride, expansion))
        self.features = nn.Sequential(*blocks, _unit(channels, self.last_channel, 1))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Dropout(0.2), nn.Linear(self.last_channel, num_classes)
            )

    def forward(self, x: TensorLike) -> TensorLike:
        return classify(self, self.features(x), "pool2d_avg", "classifier")


def mobilenet_v2(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> Any:
    """A `MobileNetV2`. Keywords are passed on to it."""
    return finished(MobileNetV2(scale, **kwargs), f"mobilenet_v2_x{float(scale)}", pretrained)


export(globals())
