"""What the classifiers share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim import nn
from paddleshim.tensor.manipulation import flatten


def refuse_pretrained(pretrained: bool) -> None:
    """paddleshim downloads nothing."""
    if pretrained:
        raise NotImplementedError(
            "pretrained=True is not supported: fetch the .pdparams file yourself, and load it "
            "with model.set_state_dict(paddle.load(path))"
        )


def classify(model: Any, x: Any, pool: str, head: str) -> Any:
    """Apply the model's layers named `pool` and `head`, where its options ask for them."""
    x = getattr(model, pool)(x) if model.with_pool else x
    return getattr(model, head)(flatten(x, 1)) if model.num_classes > 0 else x


class ConvNormActivation(nn.Sequential):
    """A convolution that keeps the size at stride 1, batch normalisation and an activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int,
        stride: int = 1,
        groups: int = 1,
        activation: Callable[[], nn.Layer] = nn.ReLU,
    ) -> None:
        conv = nn.Conv2D(inputs, outputs, size, stride, size // 2, groups=groups, bias_attr=False)
        super().__init__(conv, nn.BatchNorm2D(outputs), activation())
