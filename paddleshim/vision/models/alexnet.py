"""AlexNet (Krizhevsky et al., 2012)."""

from __future__ import annotations

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.nn.functional import relu
from paddleshim.tensor.manipulation import flatten
from paddleshim.vision.models._parts import chain, classic_dropout, uniform
from paddleshim.vision.models._weights import variant


def _conv(inputs: int, outputs: int, size: int, stride: int, padding: int) -> nn.Layer:
    start = {name: uniform(inputs * size * size) for name in ("weight_attr", "bias_attr")}
    return nn.Conv2D(inputs, outputs, size, stride, padding, **start)


def _pooled(conv: nn.Layer) -> nn.Layer:
    return chain(_conv=conv, relu=nn.ReLU(), _pool=nn.MaxPool2D(3, 2))


class AlexNet(nn.Layer):
    """Five convolutions and three dense layers, for images of 224x224."""

    def __init__(self, num_classes: int = 1000) -> None:
        super().__init__()
        self.num_classes = num_classes
        self._conv1 = _pooled(_conv(3, 64, 11, 4, 2))
        self._conv2 = _pooled(_conv(64, 192, 5, 1, 2))
        self._conv3, self._conv4 = _conv(192, 384, 3, 1, 1), _conv(384, 256, 3, 1, 1)
        self._conv5 = _pooled(_conv(256, 256, 3, 1, 1))
        if num_classes > 0:
            features = 256 * 6 * 6
            self._drop1, self._drop2 = classic_dropout(0.5), classic_dropout(0.5)
            self._fc6, self._fc7, self._fc8 = (
                nn.Linear(*sizes, uniform(features), uniform(features))
                for sizes in ((features, 4096), (4096, 4096), (4096, num_classes))
            )

    def forward(self, inputs: TensorLike) -> TensorLike:
        x = self._conv2(self._conv1(inputs))
        x = self._conv5(relu(self._conv4(relu(self._conv3(x)))))
        if self.num_classes <= 0:
            return x
        x = relu(self._fc6(self._drop1(flatten(x, 1))))
        return self._fc8(relu(self._fc7(self._drop2(x))))


alexnet = variant("alexnet", AlexNet)

export(globals())
