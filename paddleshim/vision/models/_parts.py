"""What the classifiers share. Sublayers have Paddle's names, which are a checkpoint's keys."""

from __future__ import annotations

from typing import Any

from paddleshim import nn
from paddleshim.framework.param_attr import ParamAttr
from paddleshim.tensor.manipulation import flatten
from paddleshim.vision.ops import ConvNormActivation


def classify(model: Any, x: Any, pool: str, head: str) -> Any:
    """Apply the model's layers named `pool` and `head`, where its options ask for them."""
    x = getattr(model, pool)(x) if model.with_pool else x
    return getattr(model, head)(flatten(x, 1)) if model.num_classes > 0 else x


def chain(**layers: nn.Layer) -> Any:
    """These layers one after another, under these names."""
    return nn.Sequential(*layers.items())


def conv_unit(
    inputs: int,
    outputs: int,
    size: Any,
    stride: int = 1,
    groups: int = 1,
    activation: Any = nn.ReLU,
    **options: Any,
) -> Any:
    """A convolution that keeps the size at stride 1, batch normalisation and an activation."""
    options.update(groups=groups, activation_layer=activation)
    return ConvNormActivation(inputs, outputs, size, stride, **options)


def uniform(fan_in: float) -> ParamAttr:
    """Start a parameter within `1 / sqrt(fan_in)` of 0."""
    return ParamAttr(initializer=nn.initializer.Uniform(-(fan_in**-0.5), fan_in**-0.5))


def classic_dropout(p: float) -> nn.Layer:
    """Dropout as first published, which scales at test time."""
    return nn.Dropout(p, mode="downscale_in_infer")


def rounded(channels: float) -> int:
    """The nearest multiple of 8 that loses at most a tenth."""
    nearest = max(int(channels + 4) // 8, 1) * 8
    return nearest if nearest >= 0.9 * channels else nearest + 8
