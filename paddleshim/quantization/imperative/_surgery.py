"""Replacing a model's layers, and saving the result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from paddleshim import nn
from paddleshim._lazy import load as _load
from paddleshim._unsupported import require
from paddleshim.nn.layer.layers import Layer


def check_model(model: object) -> None:
    """Raise unless it is a layer."""
    if not isinstance(model, Layer):
        raise AssertionError(f"the model must be a Layer, not {type(model).__name__}")


def put(model: Layer, path: str, layer: Layer) -> None:
    """Put a layer at a dotted path in a model."""
    parents = {"": model, **dict(model.named_sublayers())}
    parent, _, name = path.rpartition(".")
    parents[parent]._sub_layers[name] = layer


def replace_layers(model: Layer, replacement: Callable[[Layer], Layer | None]) -> None:
    """Swap each sublayer for its `replacement`, or look inside it where there is none.

    As in Paddle, a layer that the model has in several places is swapped only in the first.
    """
    seen: set[Layer] = set()

    def visit(parent: Layer) -> None:
        for name, child in parent._sub_layers.items():
            if child is not None and child not in seen:
                seen.add(child)
                if (new := replacement(child)) is None:
                    visit(child)
                else:
                    parent._sub_layers[name] = new

    visit(model)


def fuse(model: Layer, first: str, second: str) -> None:
    """Fold the batch normalisation at one path into the convolution or `Linear` at another."""
    layers: dict[str, Any] = dict(model.named_sublayers())
    layer, norm = layers[first], layers[second]
    pairs = ((nn.Conv2D, nn.BatchNorm2D), (nn.Linear, nn.BatchNorm1D))
    require((type(layer), type(norm)) in pairs, f"fusing {first} with {second}")
    with torch.no_grad():
        factor = torch.rsqrt(norm._variance._t + norm._epsilon)
        factor = factor if norm.weight is None else factor * norm.weight._t
        if layer.bias is None:
            layer.bias = layer.create_parameter([len(factor)], is_bias=True)
        bias = (layer.bias._t - norm._mean._t) * factor
        layer.bias._t.copy_(bias if norm.bias is None else bias + norm.bias._t)
        layer.weight._t.mul_(factor.reshape(-1, 1, 1, 1) if type(layer) is nn.Conv2D else factor)
    put(model, second, nn.Identity())


def save(model: Layer, path: str, input_spec: Any, **config: Any) -> None:
    """`jit.save`, which is built on this package and so is looked up late."""
    check_model(model)
    _load("jit").save(model, path, input_spec, **config)
