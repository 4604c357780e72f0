"""Layers that only hold other layers or parameters."""

from __future__ import annotations

import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.nn.layer.layers import Layer


class _PositionError(IndexError, AssertionError):
    """Paddle's `Sequential` raises the first for this, and its `LayerList` the second."""


class _List(Layer):
    """A list kept in one of the layer's tables, under the names "0", "1" and so on."""

    @property
    def _items(self) -> OrderedDict[str, Any]:
        return self._sub_layers

    def _add(self, name: str, item: Any) -> None:
        self.add_sublayer(name, item)

    def _key(self, index: Any) -> str:
        if isinstance(index, str):
            return index
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"index {index} is out of range for {len(self)} items")
        return list(self._items)[index]

    def _renumber(self, items: list[Any]) -> None:
        self._items.clear()
        self.extend(items)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items.values())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._like(list(self)[index])
        return self._items[self._key(index)]

    def _like(self, items: list[Any]) -> Any:
        return type(self)(items)  # type: ignore[arg-type]

    def __setitem__(self, index: Any, item: Any) -> None:
        self._add(self._key(index), item)

    def __delitem__(self, index: Any) -> None:
        items = list(self)
        del items[index]
        self._renumber(items)

    def append(self, item: Any) -> Any:
        """Add an item at the end."""
        number = len(self)
        while str(number) in self._items:
            number += 1
        self._add(str(number), item)
        return self

    def extend(self, items: Iterable[Any]) -> Any:
        """Add items at the end."""
        for item in list(items):
            self.append(item)
        return self

    def insert(self, index: int, item: Any) -> Any:
        """Add an item before the one at `index`."""
        if not -len(self) <= index <= len(self):
            raise _PositionError(f"index {index} is out of range for {len(self)} items")
        items = list(self.append(item))  # which refuses a bad item before anything moves
        items.insert(index % (len(items) - 1) if index < 0 else index, items.pop())
        self._renumber(items)
        return self

    def pop(self, key: Any) -> Any:
        """Remove an item, and return it."""
        item = self[key]
        del self[key]
        return item

    def __iadd__(self, items: Iterable[Any]) -> Any:
        return self.extend(items)


class LayerList(_List):
    """A list of layers."""

    def __init__(self, sublayers: Iterable[Layer | None] | None = None) -> None:
        super().__init__()
        self.extend(() if sublayers is None else sublayers)

    def append(self, sublayer: Any) -> Any:
        """Add a layer at the end."""
        return super().append(sublayer)

    def extend(self, sublayers: Iterable[Any]) -> Any:
        """Add layers at the end."""
        return super().extend(sublayers)

    def insert(self, index: int, sublayer: Any) -> Any:
        """Add a layer before the one at `index`."""
        return super().insert(index, sublayer)


class Sequential(_List):
    """Layers applied one after another. They may come as (name, layer) pairs or an OrderedDict."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            layers = tuple(layers[0].items())
        if layers and isinstance(layers[0], (list, tuple)):
            for name, layer in layers:
                self.add_sublayer(name, layer)
        else:
            self.extend(layers)

    def _like(self, items: list[Any]) -> Any:
        return Sequential(*items)

    def __delitem__(self, index: Any) -> None:
        keys = list(self._items)[index] if isinstance(index, slice) else [self._key(index)]
        for key in keys:  # the others keep their names, and so their keys in checkpoints
            del self._items[key]

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.values():
            input = layer(input)
        return input


class ParameterList(_List):
    """A list of parameters."""

    def __init__(self, parameters: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(() if parameters is None else parameters)

    @property
    def _items(self) -> OrderedDict[str, Any]:
        return self._parameters

    def _add(self, name: str, item: Any) -> None:
        self.add_parameter(name, item)

    def append(self, parameter: TensorLike) -> Any:
        """Add a parameter at the end."""
        return super().append(parameter)


class _Dict(Layer):
    """A dict kept in one of the layer's tables."""

    @property
    def _items(self) -> OrderedDict[str, Any]:
        return self._sub_layers

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __contains__(self, key: object) -> bool:
        return key in self._items

    def __getitem__(self, key: str) -> Any:
        return self._items[key]

    def __setitem__(self, key: str, item: Any) -> None:
        self.add_sublayer(key, item)

    def __delitem__(self, key: str) -> None:
        del self._items[key]

    def keys(self) -> Any:
        """The names."""
        return self._items.keys()

    def values(self) -> Any:
        """The items."""
        return self._items.values()

    def items(self) -> Any:
        """The (name, item) pairs."""
        return self._items.items()

    def pop(self, key: str) -> Any:
        """Remove an item, and return it."""
        return self._items.pop(key)

    def clear(self) -> None:
        """Remove every item."""
        self._items.clear()

    def update(self, items: Any) -> None:
        """Add or replace items, from a mapping or from (name, item) pairs."""
        if not isinstance(items, Iterable):
            raise AssertionError(f"expected a mapping or pairs, but received {items!r}")
        for key, item in dict(items).items():
            self[key] = item


class LayerDict(_Dict):
    """Layers by name."""

    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        self.update(sublayers or {})


class ParameterDict(_Dict):
    """Parameters by name."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(parameters or {})

    @property
    def _items(self) -> OrderedDict[str, Any]:
        return self._parameters

    def __setitem__(self, key: str, item: Any) -> None:
        self.add_parameter(key, item)


ModuleList = LayerList
ModuleDict = LayerDict

export(globals())
