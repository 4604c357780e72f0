"""GoogLeNet (Szegedy et al., 2015)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.nn.functional import relu
from paddleshim.tensor.manipulation import concat, flatten
from paddleshim.vision.models._parts import chain, classic_dropout, uniform
from paddleshim.vision.models._weights import variant

#: Table 1 of the paper: the channels of 1x1, 3x3 reduce, 3x3, 5x5 reduce, 5x5 and pool projection.
_BLOCKS = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}


def _conv(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Layer:
    return chain(_conv=nn.Conv2D(inputs, outputs, size, stride, size // 2, bias_attr=False))


class _Inception(nn.Layer):
    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        one, before_three, three, before_five, five, pooled = widths
        self.outputs = one + three + five + pooled
        self._conv1 = _conv(inputs, one, 1)
        self._conv3r, self._conv3 = _conv(inputs, before_three, 1), _conv(before_three, three, 3)
        self._conv5r, self._conv5 = _conv(inputs, before_five, 1), _conv(before_five, five, 5)
        self._pool, self._convprj = nn.MaxPool2D(3, 1, 1), _conv(inputs, pooled, 1)

    def forward(self, x: TensorLike) -> TensorLike:
        wide = self._conv3(self._conv3r(x)), self._conv5(self._conv5r(x))
        return relu(concat([self._conv1(x), *wide, self._convprj(self._pool(x))], 1))


class GoogLeNet(nn.Layer):
    """The first Inception network. It gives its own scores and those of two earlier heads."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self._conv, self._pool = _conv(3, 64, 7, 2), nn.MaxPool2D(3, 2)
        self._conv_1, self._conv_2 = _conv(64, 64, 1), _conv(64, 192, 3)
        channels = 192
        for name, widths in _BLOCKS.items():
            channels = self.add_sublayer(f"_ince{name}", _Inception(channels, widths)).outputs
        if with_pool:
            self._pool_5 = nn.AdaptiveAvgPool2D(1)
            self._pool_o1, self._pool_o2 = nn.AvgPool2D(5, 3), nn.AvgPool2D(5, 3)
        if num_classes > 0:
            self._drop = classic_dropout(0.4)
            self._fc_out = nn.Linear(1024, num_classes, uniform(1024 / 3))
            self._conv_o1, self._fc_o1, self._drop_o1, self._out1 = self._early_head(512)
            self._conv_o2, self._fc_o2, self._drop_o2, self._out2 = self._early_head(528)

    def _early_head(self, inputs: int) -> tuple[Any, Any, Any, Any]:
        hidden = _conv(inputs, 128, 1), nn.Linear(1152, 1024, uniform(2048 / 3))
        return *hidden, classic_dropout(0.7), nn.Linear(1024, self.num_classes, uniform(1024 / 3))

    def forward(self, inputs: TensorLike) -> Sequence[TensorLike]:
        x, seen = self._conv_2(self._conv_1(self._pool(self._conv(inputs)))), {}
        for name in _BLOCKS:
            x = seen[name] = getattr(self, f"_ince{name}")(self._pool(x) if "a" in name else x)
        first, second = seen["4a"], seen["4d"]
        if self.with_pool:
            x, first, second = self._pool_5(x), self._pool_o1(first), self._pool_o2(second)
        if self.num_classes > 0:
            x = self._fc_out(flatten(self._drop(x), 1))
            # As in Paddle, only the first head has an activation.
            first = self._out1(self._drop_o1(relu(self._fc_o1(flatten(self._conv_o1(first), 1)))))
            second = self._out2(self._drop_o2(self._fc_o2(flatten(self._conv_o2(second), 1))))
        return x, first, second


googlenet = variant("googlenet", GoogLeNet)

export(globals())
