"""Weights that a hook computes from other parameters before each call of their layer."""

from __future__ import annotations

from typing import Any

from paddleshim._core.kernel import assign
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import norm as kernels
from paddleshim.nn.initializer import Normal
from paddleshim.nn.layer.common import Linear
from paddleshim.nn.layer.conv import _ConvTranspose
from paddleshim.nn.layer.layers import Layer


class _Hook:
    def __init__(self, layer: Layer, name: str) -> None:
        if self.find(layer, name) is not None:
            raise RuntimeError(f"{name!r} has this normalisation already")
        if layer._parameters.get(name) is None:
            raise ValueError(f"{type(layer).__name__} has no parameter {name!r}")
        if mode.recorder is not None:
            raise NotImplementedError("weights can be reparametrised only in eager mode")
        self.name = name

    @classmethod
    def find(cls, layer: Layer, name: str) -> int | None:
        """The key of the layer's hook of this class for a weight."""
        hooks = layer._forward_pre_hooks.items()
        return next((key for key, hook in hooks if type(hook) is cls and hook.name == name), None)

    def parts(self, layer: Layer, *suffixes: str) -> list[Any]:
        return [getattr(layer, f"{self.name}_{suffix}") for suffix in suffixes]

    def weight(self, layer: Layer) -> TensorBase:
        raise NotImplementedError

    def __call__(self, layer: Layer, inputs: Any) -> None:
        setattr(layer, self.name, self.weight(layer))


class _WeightNorm(_Hook):
    dim: int | None

    def weight(self, layer: Layer) -> TensorBase:
        return kernels.weight_norm(*self.parts(layer, "v", "g"), self.dim)


class _SpectralNorm(_Hook):
    options: tuple[int, int, float]

    def weight(self, layer: Layer) -> TensorBase:
        return kernels.tracked_spectral_norm(
            *self.parts(layer, "orig", "u", "v"), *self.options, layer.training
        )


def _add_copy(layer: Layer, name: str, values: TensorBase) -> None:
    parameter = layer.create_parameter(values.shape, dtype=values.dtype)
    parameter._overwrite(values)
    layer.add_parameter(name, parameter)


def weight_norm(layer: Layer, name: str = "weight", dim: int | None = 0) -> Layer:
    """Learn a weight as a direction `NAME_v`, and a length `NAME_g` for each index along `dim`.

    With a `dim` of None or -1, the whole weight has one length.
    """
    hook = _WeightNorm(layer, name)
    weight = layer._parameters[name]
    if dim is not None and not -weight.ndim <= dim < weight.ndim:
        raise AssertionError(f"a weight of shape {list(weight.shape)} has no axis {dim}")
    hook.dim = None if dim is None or dim == -1 else dim % weight.ndim
    delattr(layer, name)
    _add_copy(layer, f"{name}_v", weight)
    _add_copy(layer, f"{name}_g", kernels.norm_except(weight, hook.dim))
    hook(layer, ())
    layer.register_forward_pre_hook(hook)
    return layer


def remove_weight_norm(layer: Layer, name: str = "weight") -> Layer:
    """Undo `weight_norm`, keeping the weight's present value."""
    key = _WeightNorm.find(layer, name)
    if key is None:
        raise ValueError(f"weight_norm was not applied to {name!r}")
    weight = layer._forward_pre_hooks.pop(key).weight(layer)
    for suffix in ("", "_g", "_v"):
        delattr(layer, name + suffix)
    _add_copy(layer, name, weight)
    return layer


def spectral_norm(
    layer: Layer,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> Layer:
    """Divide a weight by its largest singular value, whose estimate each training call refines.

    `dim` is the axis of the outputs. The parameter is renamed `NAME_orig`.
    """
    hook = _SpectralNorm(layer, name)
    if n_power_iterations < 1:
        raise ValueError(f"n_power_iterations must be positive, but is {n_power_iterations}")
    dim = int(isinstance(layer, (Linear, _ConvTranspose))) if dim is None else dim
    hook.options = dim, n_power_iterations, eps
    weight = layer._parameters.pop(name)
    layer.add_parameter(f"{name}_orig", weight)
    setattr(layer, name, assign(weight))
    for suffix, size in (("u", weight.shape[dim]), ("v", weight.size // weight.shape[dim])):
        start = layer.create_parameter([size], None, weight.dtype, default_initializer=Normal())
        layer.register_buffer(f"{name}_{suffix}", kernels.normalize(start.detach(), 2, 0, eps))
    layer.register_forward_pre_hook(hook)
    return layer


export(globals())
