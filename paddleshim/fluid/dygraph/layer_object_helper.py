"""What layers had in Paddle 1.x: `_helper`, to append operators by name, and older arguments."""

from __future__ import annotations

import functools

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import get_default_dtype
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim.base.dygraph.base import to_variable
from paddleshim.base.layer_helper import LayerHelper
from paddleshim.nn import Layer
from paddleshim.static.nn.building import activate


class LayerObjectHelper(LayerHelper):
    """The builder of a layer that is an object, and so keeps its own arguments."""

    get_default_dtype = staticmethod(get_default_dtype)
    to_variable = staticmethod(to_variable)

    def __init__(self, name: str) -> None:
        super().__init__(name, name=name)

    def append_activation(
        self,
        input_var: TensorBase,
        act: str | None = None,
        use_cudnn: bool | None = None,
        use_mkl_dnn: bool | None = None,
    ) -> TensorLike:
        """Apply the activation of that name, if there is one."""
        return activate(input_var, act)


class _OwnHelper:
    """Gives each layer a helper with its name, unless the layer has set another."""

    def __get__(self, layer: Layer | None, owner: type | None = None) -> LayerObjectHelper:
        return LayerObjectHelper(getattr(layer, "_full_name", "layer"))


_sublayers = Layer.sublayers


@functools.wraps(_sublayers)
def _older_sublayers(
    layer: Layer, *args: bool, include_sublayers: bool = True, **kwargs: bool
) -> list[Layer]:
    if args and not release.lists_self:
        (include_sublayers,), args = args, ()
    return _sublayers(layer, *args, **kwargs) if include_sublayers else list(layer.children())


Layer._helper = _OwnHelper()  # type: ignore[assignment]
Layer.sublayers = _older_sublayers  # type: ignore[method-assign,assignment]

export(globals())
