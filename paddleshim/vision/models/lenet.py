"""LeNet (LeCun et al., 1998)."""

from __future__ import annotations

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.tensor.manipulation import flatten


class LeNet(nn.Layer):
    """A classifier of 28x28 images of one channel. With no classes it gives features."""

    def __init__(self, num_classes: int = 10) -> None:
        super().__init__()
        self.num_classes = num_classes
        first = nn.Conv2D(1, 6, 3, padding=1), nn.ReLU(), nn.MaxPool2D(2, 2)
        self.features = nn.Sequential(*first, nn.Conv2D(6, 16, 5), nn.ReLU(), nn.MaxPool2D(2, 2))
        if num_classes > 0:
            self.fc = nn.Sequential(*map(nn.Linear, (400, 120, 84), (120, 84, num_classes)))

    def forward(self, inputs: TensorLike) -> TensorLike:
        features = self.features(inputs)
        return self.fc(flatten(features, 1)) if self.num_classes > 0 else features


export(globals())
