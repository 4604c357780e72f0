"""VGG (Simonyan and Zisserman, 2014)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.vision.models._parts import classify
from paddleshim.vision.models._weights import finished


class VGG(nn.Layer):
    """Three dense layers on top of `features`, which must give 512 channels."""

    def __init__(self, features: Any, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.features, self.num_classes, self.with_pool = features, num_classes, with_pool
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((7, 7))
        if num_classes > 0:
            hidden: list[nn.Layer] = []
            for inputs in (512 * 7 * 7, 4096):
                hidden += [nn.Linear(inputs, 4096), nn.ReLU(), nn.Dropout()]
            self.classifier = nn.Sequential(*hidden, nn.Linear(4096, num_classes))

    def forward(self, x: TensorLike) -> TensorLike:
        return classify(self, self.features(x), "avgpool", "classifier")


def make_layers(cfg: Sequence[Any], batch_norm: bool = False) -> Any:
    """A 3x3 convolution for each number of channels in `cfg`, and a pooling for each "M"."""
    layers: list[nn.Layer] = []
    channels = 3
    for step in cfg:
        if step == "M":
            layers.append(nn.MaxPool2D(2, 2))
        else:
            layers.append(nn.Conv2D(channels, step, 3, padding=1))
            layers += [nn.BatchNorm2D(step), nn.ReLU()] if batch_norm else [nn.ReLU()]
            channels = step
    return nn.Sequential(*layers)


def _variant(*counts: int) -> Callable[..., VGG]:
    stages = zip(counts, (64, 128, 256, 512, 512), strict=True)
    steps = [step for count, width in stages for step in (*[width] * count, "M")]

    def make(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
        name = f"{make.__name__}_bn" if batch_norm else make.__name__
        return finished(VGG(make_layers(steps, batch_norm), **kwargs), name, pretrained)

    make.__name__ = make.__qualname__ = f"vgg{sum(counts) + 3}"
    make.__doc__ = f"A `VGG` of {sum(counts)} convolutions. Keywords are passed on to it."
    return make


vgg11 = _variant(1, 1, 2, 2, 2)
vgg13 = _variant(2, 2, 2, 2, 2)
vgg16 = _variant(2, 2, 3, 3, 3)
vgg19 = _variant(2, 2, 4, 4, 4)

export(globals())
