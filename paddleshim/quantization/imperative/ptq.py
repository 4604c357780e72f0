"""Post-training quantisation of a layer, by watching its sublayers' inputs."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim import nn
from paddleshim._core.namespace import export
from paddleshim.nn.layer.layers import Layer
from paddleshim.nn.quant import quant_layers
from paddleshim.quantization.imperative import _surgery, ptq_quantizer
from paddleshim.quantization.imperative.ptq_quantizer import BaseQuantizer


class PTQConfig:
    """How to find the scales of activations, and those of weights."""

    def __init__(
        self, activation_quantizer: BaseQuantizer, weight_quantizer: BaseQuantizer
    ) -> None:
        for given, known in (
            (activation_quantizer, ptq_quantizer.SUPPORT_ACT_QUANTIZERS),
            (weight_quantizer, ptq_quantizer.SUPPORT_WT_QUANTIZERS),
        ):
            if not isinstance(given, tuple(known)):
                raise AssertionError(f"{given!r} is none of {[kind.__name__ for kind in known]}")
        self.in_act_quantizer = copy.deepcopy(activation_quantizer)
        self.wt_quantizer = copy.deepcopy(weight_quantizer)
        self.quant_hook_handle: Any = None


default_ptq_config = PTQConfig(
    ptq_quantizer.KLQuantizer(), ptq_quantizer.PerChannelAbsmaxQuantizer()
)


def _sample(layer: Any, inputs: Sequence[Any], outputs: Any) -> None:
    layer._quant_config.in_act_quantizer.sample_data(layer, inputs[:1])


def _rounding(layer: Any) -> Layer | None:
    """A watched layer as one that rounds, with the scale that its samples give."""
    if (config := getattr(layer, "_quant_config", None)) is None:
        return None
    inputs, weights = config.in_act_quantizer, config.wt_quantizer
    config.quant_hook_handle.remove()
    inputs.cal_thresholds()
    if not inputs.thresholds:  # the samples never reached it
        return layer
    by_channel = isinstance(weights, ptq_quantizer.PerChannelAbsmaxQuantizer)
    kind = quant_layers.QuantizedLinear
    rounding: Any = (kind if isinstance(layer, nn.Linear) else quant_layers.QuantizedConv2D)(
        layer,
        weights.quant_bits,
        inputs.quant_bits,
        weight_quantize_type="channel_wise_abs_max" if by_channel else "abs_max",
        activation_quantize_type="moving_average_abs_max",
    )
    rounding._fake_quant_input._scale.set_value(np.array(inputs.thresholds, "float32"))
    rounding.eval()
    return rounding


class ImperativePTQ:
    """Call `quantize`, run sample data through its result, and then `save_quantized_model`."""

    def __init__(self, quant_config: PTQConfig = default_ptq_config) -> None:
        if not isinstance(quant_config, PTQConfig):
            raise AssertionError(f"quant_config must be a PTQConfig, not {quant_config!r}")
        self._quant_config = quant_config

    def quantize(
        self,
        model: Layer,
        inplace: bool = False,
        fuse: bool = False,
        fuse_list: Sequence[Sequence[str]] | None = None,
    ) -> Layer:
        """The model, or a copy, with each `Conv2D` and `Linear` watched unless it has `skip_quant`.

        With `fuse`, it is always a copy, in which each pair of paths in `fuse_list`, a layer's and
        its batch normalisation's, has become one layer.
        """
        _surgery.check_model(model)
        model = model if inplace and not fuse else copy.deepcopy(model)
        if fuse:
            model.eval()
            for pair in fuse_list or ():
                _surgery.fuse(model, *pair)
        for layer in model.sublayers():
            is_skipped = getattr(layer, "skip_quant", False) is True or layer.sublayers()
            if isinstance(layer, (nn.Conv2D, nn.Linear)) and not is_skipped:
                layer._quant_config = config = copy.deepcopy(self._quant_config)
                config.quant_hook_handle = layer.register_forward_post_hook(_sample)
        return model

    def save_quantized_model(
        self, model: Layer, path: str, input_spec: Any = None, **config: Any
    ) -> None:
        """Make the watched layers round, in place, and export the model as `jit.save` does."""
        _surgery.check_model(model)
        _surgery.replace_layers(model, _rounding)
        _surgery.save(model, path, input_spec, **config)


export(globals())
