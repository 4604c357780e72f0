"""MobileNetV3 (Howard et al., 2019)."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.vision.models._parts import classify, conv_unit, rounded
from paddleshim.vision.models._weights import finished

_RE, _HS = nn.ReLU, nn.Hardswish
#: Tables 1 and 2 of the paper: kernel size, expanded and output channels, whether the block has
#: squeeze and excitation, activation and stride.
_LARGE = [
    (3, 16, 16, False, _RE, 1),
    (3, 64, 24, False, _RE, 2),
    (3, 72, 24, False, _RE, 1),
    (5, 72, 40, True, _RE, 2),
    *[(5, 120, 40, True, _RE, 1)] * 2,
    (3, 240, 80, False, _HS, 2),
    (3, 200, 80, False, _HS, 1),
    *[(3, 184, 80, False, _HS, 1)] * 2,
    (3, 480, 112, True, _HS, 1),
    (3, 672, 112, True, _HS, 1),
    (5, 672, 160, True, _HS, 2),
    *[(5, 960, 160, True, _HS, 1)] * 2,
]
_SMALL = [
    (3, 16, 16, True, _RE, 2),
    (3, 72, 24, False, _RE, 2),
    (3, 88, 24, False, _RE, 1),
    (5, 96, 40, True, _HS, 2),
    *[(5, 240, 40, True, _HS, 1)] * 2,
    (5, 120, 48, True, _HS, 1),
    (5, 144, 48, True, _HS, 1),
    (5, 288, 96, True, _HS, 2),
    *[(5, 576, 96, True, _HS, 1)] * 2,
]
_norm = functools.partial(nn.BatchNorm2D, momentum=0.99, epsilon=0.001)
_unit = functools.partial(conv_unit, norm_layer=_norm)


class _SqueezeExcitation(nn.Sequential):
    def __init__(self, channels: int) -> None:
        narrow = rounded(channels // 4)
        super().__init__(
            ("avgpool", nn.AdaptiveAvgPool2D(1)),
            ("fc1", nn.Conv2D(channels, narrow, 1)),
            ("activation", nn.ReLU()),
            ("fc2", nn.Conv2D(narrow, channels, 1)),
            ("scale_activation", nn.Hardsigmoid()),
        )

    def forward(self, input: TensorLike) -> TensorLike:
        return super().forward(input) * input


class _InvertedResidual(nn.Sequential):
    def __init__(self, inputs: int, row: Sequence[Any], scale: float) -> None:
        super().__init__()
        size, wide, outputs, excited, activation, stride = row
        wide, self.outputs = rounded(wide * scale), rounded(outputs * scale)
        self.use_res_connect = (stride, inputs) == (1, self.outputs)
        if wide != inputs:
            self.expand_conv = _unit(inputs, wide, 1, activation=activation)
        self.bottleneck_conv = _unit(wide, wide, size, stride, wide, activation)
        if excited:
            self.mid_se = _SqueezeExcitation(wide)
        self.linear_conv = _unit(wide, self.outputs, 1, activation=None)

    def forward(self, input: TensorLike) -> Any:
        y = super().forward(input)
        return input + y if self.use_res_connect else y


class _MobileNetV3(nn.Layer):
    _rows: Sequence[Sequence[Any]]
    _hidden: int

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        channels, self.last_channel = rounded(16 * scale), rounded(self._hidden * scale)
        self.conv, blocks = _unit(3, channels, 3, 2, activation=_HS), []
        for row in self._rows:
            blocks.append(_InvertedResidual(channels, row, scale))
            channels = blocks[-1].outputs
        self.blocks, self.lastconv_out_channels = nn.Sequential(*blocks), 6 * channels
        self.lastconv = _unit(channels, 6 * channels, 1, activation=_HS)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            hidden = nn.Linear(6 * channels, self.last_channel), _HS(), nn.Dropout(0.2)
            self.classifier = nn.Sequential(*hidden, nn.Linear(self.last_channel, num_classes))

    def forward(self, x: TensorLike) -> TensorLike:
        return classify(self, self.lastconv(self.blocks(self.conv(x))), "avgpool", "classifier")


class MobileNetV3Small(_MobileNetV3):
    """Eleven inverted residual blocks, with `scale` times the usual channels."""

    _rows, _hidden = _SMALL, 1024


class MobileNetV3Large(_MobileNetV3):
    """Fifteen inverted residual blocks, with `scale` times the usual channels."""

    _rows, _hidden = _LARGE, 1280


def mobilenet_v3_small(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> Any:
    """A `MobileNetV3Small`. Keywords are passed on to it."""
    model = MobileNetV3Small(scale, **kwargs)
    return finished(model, f"mobilenet_v3_small_x{float(scale)}", pretrained)


def mobilenet_v3_large(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> Any:
    """A `MobileNetV3Large`. Keywords are passed on to it."""
    model = MobileNetV3Large(scale, **kwargs)
    return finished(model, f"mobilenet_v3_large_x{float(scale)}", pretrained)


export(globals())
