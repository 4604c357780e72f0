"""Putting quanters into a model, and fixing their scales afterwards."""

from __future__ import annotations

import abc
import copy
from collections.abc import Callable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim.nn.layer.layers import Layer
from paddleshim.nn.quant.format import ConvertibleQuantedLayer, LinearQuanterDequanter
from paddleshim.quantization.config import QuantConfig
from paddleshim.quantization.factory import BaseQuanter


class ObserveWrapper(Layer):
    """A layer with an observer on its first input, or on its result."""

    def __init__(self, observer: Any, observed: Layer, observe_input: bool = True) -> None:
        super().__init__()
        self._observer, self._observed, self._observe_input = observer, observed, observe_input

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._observe_input:
            return self._observed(self._observer(inputs[0]), *inputs[1:], **kwargs)
        return self._observer(self._observed(*inputs, **kwargs))


def _replace(model: Layer, replacement: Callable[[Any], Layer | None]) -> Layer:
    """Swap each layer for its `replacement`, or look inside it where there is none."""
    swapped = {child: replacement(child) for child in model.children()}
    for child, new in swapped.items():
        if new is None:
            _replace(child, replacement)
    for name, child in model._sub_layers.items():
        if swapped.get(child) is not None:
            model._sub_layers[name] = swapped[child]
    return model


class Quantization(metaclass=abc.ABCMeta):
    """What `QAT` and `PTQ` share."""

    def __init__(self, config: QuantConfig) -> None:
        self._config = copy.deepcopy(config)

    @abc.abstractmethod
    def quantize(self, model: Layer, inplace: bool = False) -> Layer:
        """The model, or a copy of it, with the configured quanters."""

    def _equip(self, model: Layer, inplace: bool) -> Layer:
        model, config = model if inplace else copy.deepcopy(model), self._config
        config._specify(model)

        def equipped(layer: Layer) -> Layer | None:
            setting: Any = config._get_config_by_layer(layer)
            if setting is not None and type(layer) in config.qat_layer_mappings:
                return config.qat_layer_mappings[type(layer)](layer, setting)
            if config._need_observe(layer):
                return ObserveWrapper(setting.activation._instance(layer), layer)
            return layer if type(layer) in config.qat_layer_mappings.values() else None

        return _replace(model, equipped)

    def convert(self, model: Layer, inplace: bool = False, remain_weight: bool = False) -> Layer:
        """Fix the scales, for export. The weights become levels, unless `remain_weight`."""

        def converted(layer: Layer) -> Layer | None:
            if isinstance(layer, BaseQuanter):
                return LinearQuanterDequanter.from_quanter(layer)
            if not isinstance(layer, ConvertibleQuantedLayer):
                return None
            if not layer.converted:
                quanters = [getattr(layer, name, None) for _, name in layer.weights_to_quanters()]
                if all(each is None or each.scales() is not None for each in quanters):
                    layer._convert(remain_weight)
            return layer

        return _replace(model if inplace else copy.deepcopy(model), converted)

    def __repr__(self) -> str:
        return self._config.details()


class QAT(Quantization):
    """Quantisation-aware training: the model trains with its tensors rounded."""

    def quantize(self, model: Layer, inplace: bool = False) -> Layer:
        if not model.training:
            raise AssertionError("QAT needs a model in training mode; call model.train() first")
        return self._equip(model, inplace)


class PTQ(Quantization):
    """Post-training quantisation: observers find the scales while the model sees sample data."""

    def quantize(self, model: Layer, inplace: bool = False) -> Layer:
        if model.training:
            raise AssertionError("PTQ needs a model in evaluation mode; call model.eval() first")
        return self._equip(model, inplace)


export(globals())
