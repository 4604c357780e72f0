"""MobileNet (Howard et al., 2017)."""

from __future__ import annotations

from typing import Any

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.vision.models._parts import classify, conv_unit
from paddleshim.vision.models._weights import finished

#: The output channels of each stage's blocks. From stage 2 to 5, the last block halves the size.
_STAGES = {2: [64, 128], 3: [128, 256], 4: [256, 512], 5: [512] * 5 + [1024], 6: [1024]}


class _DepthwiseSeparable(nn.Layer):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self._depthwise_conv = conv_unit(inputs, inputs, 3, stride, inputs)
        self._pointwise_conv = conv_unit(inputs, outputs, 1)

    def forward(self, x: TensorLike) -> TensorLike:
        return self._pointwise_conv(self._depthwise_conv(x))


class MobileNetV1(nn.Layer):
    """Depthwise separable convolutions, with `scale` times the usual channels."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        channels = int(32 * scale)
        self.conv1 = conv_unit(3, channels, 3, 2)
        self.dwsl = []
        for stage, widths in _STAGES.items():
            for number, width in enumerate(widths, start=1):
                name = f"conv{stage}_{number}" if stage < 6 else "conv6"
                stride = 2 if stage < 6 and number == len(widths) else 1
                block = _DepthwiseSeparable(channels, int(width * scale), stride)
                self.dwsl.append(self.add_sublayer(name, block))
                channels = int(width * scale)
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.fc = nn.Linear(channels, num_classes)

    def forward(self, x: TensorLike) -> TensorLike:
        for block in (self.conv1, *self.dwsl):
            x = block(x)
        return classify(self, x, "pool2d_avg", "fc")


def mobilenet_v1(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> Any:
    """A `MobileNetV1`. Keywords are passed on to it."""
    return finished(MobileNetV1(scale, **kwargs), f"mobilenetv1_{float(scale)}", pretrained)


export(globals())
