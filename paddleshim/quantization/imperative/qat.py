"""Quantisation-aware training of a layer, by swapping its sublayers for ones that round."""

from __future__ import annotations

import copy
import functools
from collections.abc import Sequence
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._passes.quantization import rounded
from paddleshim.nn.layer.layers import Layer
from paddleshim.nn.quant import functional_layers, quant_layers
from paddleshim.quantization.imperative import _surgery

#: The layers whose input and weight can be rounded, by name, since fleet is a later package.
_WITH_WEIGHTS = ("Conv2D", "Linear", "Conv2DTranspose", "ColumnParallelLinear", "RowParallelLinear")
_ARITHMETIC = tuple(
    getattr(functional_layers, name) for name in ("add", "subtract", "multiply", "divide", "matmul")
)
_QUANTISERS = (quant_layers.FakeQuantAbsMax, quant_layers.MovingScale)


class _Fixed(Layer):
    """Rounds as ONNX does, with the last scale that a quantiser found."""

    def __init__(self, quantiser: Any, bits: int) -> None:
        super().__init__()
        self._scale, self._bits = quantiser._scale, getattr(quantiser, "_quant_bits", bits)
        self._axis = getattr(quantiser, "_quant_axis", -1)

    def forward(self, x: Any) -> Any:
        return rounded(x, scale=self._scale, bits=self._bits, to_even=True, axis=self._axis)


class ImperativeQuantAware:
    """Makes a model train with the inputs and weights of some kinds of layer rounded.

    A layer whose `skip_quant` is True is left alone. Unless `onnx_format`, the other layers that
    have no sublayers also track the scale of their result; with it, the saved model also
    rounds the results of the quantised layers. In Paddle, `fuse_conv_bn` fuses a copy
    of the model and discards it, so it is a hint.
    """

    def __init__(
        self,
        quantizable_layer_type: Sequence[str | type[Layer]] = _WITH_WEIGHTS,
        weight_quantize_type: str = "abs_max",
        activation_quantize_type: str = "moving_average_abs_max",
        weight_bits: int = 8,
        activation_bits: int = 8,
        moving_rate: float = 0.9,
        fuse_conv_bn: bool = False,
        weight_preprocess_layer: type[Layer] | None = None,
        act_preprocess_layer: type[Layer] | None = None,
        weight_quantize_layer: type[Layer] | None = None,
        act_quantize_layer: type[Layer] | None = None,
        onnx_format: bool = False,
    ) -> None:
        self._kinds = [k if isinstance(k, str) else k.__name__ for k in quantizable_layer_type]
        for kind in self._kinds:
            if kind not in _WITH_WEIGHTS:
                raise AssertionError(f"{kind} cannot be quantised, only {', '.join(_WITH_WEIGHTS)}")
        if weight_quantize_type == "moving_average_abs_max":
            raise AssertionError("weight_quantize_type must be abs_max or channel_wise_abs_max")
        if activation_quantize_type not in ("moving_average_abs_max", "lsq_act"):
            raise AssertionError("activation_quantize_type must be moving_average_abs_max")
        if not all(bits in range(1, 17) for bits in (weight_bits, activation_bits)):
            raise AssertionError("weight_bits and activation_bits must be from 1 to 16")
        self._moving_rate, self._onnx_format = moving_rate, onnx_format
        self._activation_bits = activation_bits
        self._options = (
            *(weight_bits, activation_bits, moving_rate),
            *(weight_quantize_type, activation_quantize_type),
            *(weight_preprocess_layer, act_preprocess_layer),
            *(weight_quantize_layer, act_quantize_layer),
        )

    def quantize(self, model: Layer) -> Layer:
        """Change the model in place, and return it."""
        _surgery.check_model(model)
        _surgery.replace_layers(model, self._with_rounded_inputs)
        _surgery.replace_layers(model, self._with_tracked_output)
        return model

    def _with_rounded_inputs(self, layer: Any) -> Layer | None:
        ours = (k.__name__ for k in type(layer).__mro__ if k.__module__.startswith("paddleshim."))
        kind = next((name for name in ours if name in self._kinds), None)
        if kind is None or getattr(layer, "skip_quant", False) is True:
            return None
        return getattr(quant_layers, f"Quantized{kind}")(layer, *self._options)

    def _with_tracked_output(self, layer: Layer) -> Layer | None:
        tracked = functools.partial(quant_layers.MAOutputScaleLayer, layer, self._moving_rate)
        if isinstance(layer, quant_layers._Quantized):
            return tracked()
        if self._onnx_format or layer.sublayers() or isinstance(layer, _QUANTISERS):
            return None
        if isinstance(layer, _ARITHMETIC):
            return quant_layers.FakeQuantMAOutputScaleLayer(layer)
        return tracked()

    def _fixed(self, layer: Layer) -> Layer | None:
        has_scale = isinstance(layer, _QUANTISERS) and layer._scale is not None
        return _Fixed(layer, self._activation_bits) if has_scale else None

    def save_quantized_model(
        self, layer: Layer, path: str, input_spec: Any = None, **config: Any
    ) -> None:
        """Export the model with its scales as they are now. The arguments are `jit.save`'s."""
        if self._onnx_format:
            _surgery.check_model(layer)
            _surgery.replace_layers(layer := copy.deepcopy(layer), self._fixed)
        _surgery.save(layer, path, input_spec, **config)


export(globals())
