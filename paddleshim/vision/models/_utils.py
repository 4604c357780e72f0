"""`paddle.vision.models._utils`: taking the feature maps of a classifier, to use as a backbone."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping

from paddleshim._core.aliases import TensorLike
from paddleshim.nn.layer.common import Linear
from paddleshim.nn.layer.container import LayerDict
from paddleshim.nn.layer.layers import Layer

__all__ = ["IntermediateLayerGetter"]


def _takes_vectors(layer: Layer) -> bool:
    """Whether it is a `Linear`, or starts with one."""
    return any(isinstance(part, Linear) for part in (layer, *layer.sublayers()[:1]))


class IntermediateLayerGetter(LayerDict):
    """Runs a model's direct children in the order of their creation, and returns some results.

    `return_layers` maps the name of each such child to the key for its result. The children are
    shared with the model, and those after the last one that is wanted are left out.
    """

    def __init__(self, model: Layer, return_layers: Mapping[str, str]) -> None:
        children = list(model.named_children())
        names = [name for name, _ in children]
        wanted = {str(name): str(key) for name, key in return_layers.items()}
        if absent := sorted(wanted.keys() - set(names)):
            raise ValueError(f"return_layers names {absent}, but the model's children are {names}")
        last = max(map(names.index, wanted), default=-1)
        super().__init__(OrderedDict(children[: last + 1]))
        self.return_layers = wanted

    def forward(self, x: TensorLike) -> OrderedDict[str, TensorLike]:
        """The wanted results, in order. Images are flattened before a `Linear`."""
        results = OrderedDict()
        for name, child in self.items():
            x = child(x.flatten(1) if _takes_vectors(child) and x.ndim == 4 else x)
            if name in self.return_layers:
                results[self.return_layers[name]] = x
        return results
