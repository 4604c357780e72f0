"""The base classes of quantising layers."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from paddleshim._core import errors, unique_name
from paddleshim._core.aliases import DTypeLike
from paddleshim._core.mode import mode
from paddleshim._job.group import ReduceOp, _or_world
from paddleshim._kernels import fake_quantization as kernels
from paddleshim._kernels.collective import all_reduce
from paddleshim.framework.param_attr import ParamAttr
from paddleshim.nn.initializer import Constant
from paddleshim.nn.layer.layers import Layer


def statistic(layer: Layer, name: str, value: float, shape: Sequence[int], dtype: DTypeLike) -> Any:
    """A parameter that is measured, and not trained."""
    attr = ParamAttr(unique_name.generate(name), Constant(value), trainable=False)
    return layer.create_parameter(shape, attr, dtype)


class Scaled(Layer):
    """A layer with a `_scale`. With `reduce_type="max"`, eager processes use the largest one."""

    _reduce_type: str | None = None

    def _share_scale(self) -> None:
        errors.check_choice("reduce_type", self._reduce_type, (None, "max"))
        if self._reduce_type and self._scale is not None and mode.recorder is None:
            self._scale._overwrite(all_reduce(self._scale, ReduceOp.MAX, _or_world(None)))


class MovingScale(Scaled):
    """A layer whose scale is a moving average of the largest magnitude of its training inputs."""

    def _declare(self, prefix: str, rate: float, dtype: Any, scale: float, count: float) -> None:
        self._moving_rate = rate
        self._scale = statistic(self, f"{prefix}.scale", scale, [1], dtype)
        self._state = statistic(self, f"{prefix}.state", count, [1], dtype)
        self._accum = statistic(self, f"{prefix}.accum", count, [1], dtype)

    def _follow(self, x: Any) -> Any:
        self._share_scale()
        if self.training:
            kernels.moving_abs_max_(self._scale, self._accum, self._state, x, self._moving_rate)
        return self._scale


class Reweighted(Layer):
    """Takes over a layer's weight and bias, and runs that layer with a weight made from them."""

    def _take_over(self, layer: Layer) -> None:
        self.weight, self.bias = layer.weight, layer.bias
        vars(self)["_shell"] = _holding(layer, None, None)  # not registered as a sublayer

    def _run(self, x: Any, weight: Any, *more: Any) -> Any:
        return _holding(self._shell, weight, self.bias).forward(x, *more)


def _holding(layer: Layer, weight: Any, bias: Any) -> Layer:
    twin = copy.copy(layer)
    vars(twin).update(_parameters={}, _buffers={}, weight=weight, bias=bias)
    return twin


def through(x: Any, *layers: Layer | None) -> Any:
    """`x` after each of the layers that is not None."""
    for layer in layers:
        x = x if layer is None else layer(x)
    return x
