"""Which layers of a model are quantised, and by what."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Any

from paddleshim._core import nest
from paddleshim._core.namespace import export
from paddleshim.nn import AvgPool2D, Conv2D, Layer, Linear, ReLU
from paddleshim.nn.quant.qat import QuantedConv2D, QuantedLinear
from paddleshim.nn.quant.stub import QuanterStub, Stub

DEFAULT_QAT_LAYER_MAPPINGS: dict[type, type] = {
    Stub: QuanterStub,
    Linear: QuantedLinear,
    Conv2D: QuantedConv2D,
}
DEFAULT_LEAVES = [ReLU, AvgPool2D]


@dataclass(frozen=True)
class SingleLayerConfig:
    """The factories of a layer's two quanters. Either may be None."""

    activation: Any
    weight: Any

    def __str__(self) -> str:
        return f"activation: {self.activation}\nweight: {self.weight}"


def _layer_class(given: Any, error: type[Exception]) -> type:
    if not (isinstance(given, type) and issubclass(given, Layer)):
        raise error(f"expected a subclass of Layer, but received {given!r}")
    return given


class QuantConfig:
    """A layer's setting is that for its name, else its class, else its parent's, else this one."""

    def __init__(self, activation: Any, weight: Any) -> None:
        given = activation is not None or weight is not None
        self.global_config = SingleLayerConfig(activation, weight) if given else None
        self.default_qat_layer_mapping = DEFAULT_QAT_LAYER_MAPPINGS
        self.qat_layer_mappings = dict(DEFAULT_QAT_LAYER_MAPPINGS)
        self.customized_leaves: list[type] = []
        self._prefix2config: dict[str, SingleLayerConfig] = {}
        self._type2config: dict[type, SingleLayerConfig] = {}
        self._layer2config: dict[Layer, SingleLayerConfig] = {}
        self._model: Layer | None = None

    def add_layer_config(self, layer: Any, activation: Any = None, weight: Any = None) -> None:
        """Give a layer, or each in a list, a setting of its own."""
        layers = layer if isinstance(layer, list) else [layer]
        self.add_name_config([each.full_name() for each in layers], activation, weight)

    def add_name_config(self, layer_name: Any, activation: Any = None, weight: Any = None) -> None:
        """The same, by `full_name()`."""
        for name in nest.listed(layer_name):
            self._prefix2config[name] = SingleLayerConfig(activation, weight)

    def add_type_config(self, layer_type: Any, activation: Any = None, weight: Any = None) -> None:
        """The same, for all the layers of a class."""
        for kind in nest.listed(layer_type):
            self._type2config[_layer_class(kind, TypeError)] = SingleLayerConfig(activation, weight)

    def add_qat_layer_mapping(self, source: type, target: type) -> None:
        """Replace each layer of the class `source` by `target(layer, setting)`."""
        source, target = (_layer_class(kind, AssertionError) for kind in (source, target))
        self.qat_layer_mappings[source] = target

    def add_customized_leaf(self, layer_type: type) -> None:
        """Observe the input of each layer of this class, and not those of its sublayers."""
        self.customized_leaves.append(layer_type)

    def _specify(self, model: Layer) -> None:
        """Work out the setting of every layer below `model`."""
        self._model = model
        for parent in model.sublayers(include_self=True):
            inherited = self._layer2config.get(parent, self.global_config)
            for child in parent.children():
                by_class = self._type2config.get(type(child), inherited)
                if setting := self._prefix2config.get(child.full_name(), by_class):
                    self._layer2config[child] = setting

    def _get_config_by_layer(self, layer: Layer) -> SingleLayerConfig | None:
        return self._layer2config.get(layer)

    def _is_quantifiable(self, layer: Layer) -> bool:
        return layer in self._layer2config

    def _is_leaf(self, layer: Layer) -> bool:
        return not layer._sub_layers or type(layer) in (*DEFAULT_LEAVES, *self.customized_leaves)

    def _need_observe(self, layer: Layer) -> bool:
        setting = self._get_config_by_layer(layer)
        return self._is_leaf(layer) and setting is not None and setting.activation is not None

    def details(self) -> str:
        """The setting of each layer of the model that was last quantised."""
        return str(self) if self._model is None else self._described(self._model)

    def _described(self, layer: Layer) -> str:
        lines = "".join(
            f"({name}): {self._described(child)}, {self._layer2config[child]}\n"
            for name, child in layer.named_children()
            if child in self._layer2config
        )
        body = "\n" + textwrap.indent(lines, "  ") if lines else ""
        return f"{type(layer).__name__}({body})"

    def __str__(self) -> str:
        special = {"Layer type": self._type2config, "Layer prefix": self._prefix2config}
        shown = {"Global": self.global_config, **{key: by for key, by in special.items() if by}}
        return "".join(f"{title} config:\n{setting}\n" for title, setting in shown.items())


export(globals())
