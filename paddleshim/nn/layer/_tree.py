"""A layer as a node of a tree: its parameters, buffers and sublayers, and walks over them."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from paddleshim._core.parameter import ParameterBase
from paddleshim._core.tensor import TensorBase

_TABLES = ("_parameters", "_sub_layers", "_buffers")


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class LayerTree:
    """Assigning a parameter, a layer or a tensor to an attribute registers it."""

    _parameters: OrderedDict[str, Any]
    _sub_layers: OrderedDict[str, Any]
    _buffers: OrderedDict[str, Any]
    _non_persistable_buffer_names_set: set[str]

    def __init__(self) -> None:
        vars(self).update({table: OrderedDict() for table in _TABLES})
        self._non_persistable_buffer_names_set = set()

    def __getattr__(self, name: str) -> Any:
        own = self.__dict__
        if "_buffers" in own:
            if name in (table := own["_parameters"]) or name in (table := own["_sub_layers"]):
                return table[name]
            if name in (table := own["_buffers"]):
                return table[name]
        if hasattr(type(self), name):  # a property has failed, and its own error is wanted
            return object.__getattribute__(self, name)
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
        elif isinstance(value, ParameterBase):
            self._register("_parameters", name, value)
        elif isinstance(value, LayerTree):
            self._register("_sub_layers", name, value)
        elif (table := self._table_of(name)) is not None:
            if value is not None and not (table == "_buffers" and isinstance(value, TensorBase)):
                kind = {"_parameters": "Parameter", "_sub_layers": "Layer", "_buffers": "Tensor"}
                raise TypeError(
                    f"{name!r} must be a {kind[table]} or None, but received {type(value).__name__}"
                )
            vars(self)[table][name] = value
        elif isinstance(value, TensorBase):
            self._register("_buffers", name, value)
            self._non_persistable_buffer_names_set.add(name)
        else:
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        table = self._table_of(name)
        if table is None:
            object.__delattr__(self, name)
        else:
            del vars(self)[table][name]
            self._non_persistable_buffer_names_set.discard(name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._parameters, *self._sub_layers, *self._buffers})

    def _table_of(self, name: str) -> str | None:
        return next((table for table in _TABLES if name in vars(self).get(table, ())), None)

    def _register(self, table: str, name: str, value: Any) -> None:
        if table not in vars(self):
            raise ValueError(f"{type(self).__name__} must call super().__init__() first")
        if not isinstance(name, str):
            raise TypeError(f"a name must be a string, but received {type(name).__name__}")
        if self._table_of(name) not in (table, None):
            delattr(self, name)
        vars(self).pop(name, None)
        vars(self)[table][name] = value

    def _check_new_name(self, table: str, name: str) -> None:
        if isinstance(name, str) and (not name or "." in name):
            raise KeyError(f"a name cannot be empty or contain a dot, but received {name!r}")
        if isinstance(name, str) and self._table_of(name) != table and hasattr(self, name):
            raise KeyError(f"the attribute {name!r} already exists")

    def add_parameter(self, name: str, parameter: Any) -> Any:
        """Register a parameter, or None, and return it."""
        self._check_new_name("_parameters", name)
        if parameter is not None and not isinstance(parameter, ParameterBase):
            raise TypeError(f"expected a Parameter, but received {type(parameter).__name__}")
        self._register("_parameters", name, parameter)
        return parameter

    def add_sublayer(self, name: str, sublayer: Any) -> Any:
        """Register a layer, or None, and return it."""
        if sublayer is not None and not isinstance(sublayer, LayerTree):
            raise AssertionError(f"expected a Layer, but received {type(sublayer).__name__}")
        self._register("_sub_layers", name, sublayer)
        return sublayer

    def register_buffer(self, name: str, tensor: Any, persistable: bool = True) -> None:
        """Register a tensor that is not trained. A persistable one is in the state dict."""
        self._check_new_name("_buffers", name)
        if tensor is not None and not isinstance(tensor, TensorBase):
            raise TypeError(f"a buffer must be a Tensor, but received {type(tensor).__name__}")
        self._register("_buffers", name, tensor)
        transient = self._non_persistable_buffer_names_set
        (transient.discard if persistable else transient.add)(name)

    def register_parameter(self, name: str, param: Any) -> None:
        """Register a parameter, or None."""
        self.add_parameter(name, param)

    def add_module(self, name: str, module: Any) -> None:
        """Register a layer, or None."""
        self.add_sublayer(name, module)

    register_module = add_module

    # Walks. Each visits a shared layer or tensor once, unless `remove_duplicate` is false.

    def named_children(self) -> Iterator[tuple[str, Any]]:
        """The direct sublayers, with their names."""
        seen = {id(None)}
        for name, layer in self._sub_layers.items():
            if id(layer) not in seen:
                seen.add(id(layer))
                yield name, layer

    def children(self) -> Iterator[Any]:
        """The direct sublayers."""
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Any] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        """Every layer below this one, with its dotted path, parents first."""
        seen = set() if layers_set is None else layers_set
        if self in seen:
            return
        if remove_duplicate:
            seen.add(self)
        if include_self:
            yield prefix, self
        for name, layer in self._sub_layers.items():
            if layer is not None:
                yield from layer.named_sublayers(_join(prefix, name), True, seen, remove_duplicate)

    def sublayers(self, include_self: bool = False) -> list[Any]:
        """Every layer below this one."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """This layer and every layer below it, with their paths."""
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def modules(self) -> Iterator[Any]:
        """This layer and every layer below it."""
        return iter(self.sublayers(include_self=True))

    def _named_tensors(
        self, table: str, prefix: str, recurse: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = {id(None)}
        layers = self.named_sublayers(prefix, True, None, remove_duplicate)
        for path, layer in layers if recurse else [(prefix, self)]:
            for name, tensor in vars(layer)[table].items():
                if id(tensor) not in seen:
                    if remove_duplicate:
                        seen.add(id(tensor))
                    yield _join(path, name), tensor

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """The parameters, with their paths."""
        return self._named_tensors("_parameters", prefix, include_sublayers, remove_duplicate)

    def parameters(self, include_sublayers: bool = True) -> list[Any]:
        """The parameters."""
        return [item for _, item in self.named_parameters(include_sublayers=include_sublayers)]

    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """The buffers, with their paths."""
        return self._named_tensors("_buffers", prefix, include_sublayers, remove_duplicate)

    def buffers(self, include_sublayers: bool = True) -> list[Any]:
        """The buffers."""
        return [item for _, item in self.named_buffers(include_sublayers=include_sublayers)]

    # Look-up by dotted path

    def _member(self, target: str, table: str) -> Any:
        path, _, name = target.rpartition(".")
        owner = self.get_sublayer(path)
        if name not in vars(owner)[table]:
            raise AttributeError(f"{type(owner).__name__} has no {name!r} in its {table[1:]}")
        return vars(owner)[table][name]

    def get_sublayer(self, target: str) -> Any:
        """The layer at a dotted path."""
        return self._member(target, "_sub_layers") if target else self

    def get_parameter(self, target: str) -> Any:
        """The parameter at a dotted path."""
        return self._member(target, "_parameters")

    def get_buffer(self, target: str) -> Any:
        """The buffer at a dotted path."""
        return self._member(target, "_buffers")

    def set_sublayer(self, target: str, layer: Any, strict: bool = False) -> None:
        """Put a layer at a dotted path. With `strict` there must be one there already."""
        if not target or not isinstance(layer, LayerTree):
            raise ValueError("set_sublayer needs a path and a Layer")
        if strict:
            self.get_sublayer(target)
        path, _, name = target.rpartition(".")
        setattr(self.get_sublayer(path), name, layer)

    get_submodule = get_sublayer
    set_submodule = set_sublayer
