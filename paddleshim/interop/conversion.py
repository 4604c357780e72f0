"""`to_torch` and `from_torch`.

A layer and its module start out holding the same torch tensors. That is not enough, because
`functional_call`, `torch.export` and `stop_gradient` put other tensors in their place on one side.
So the side that is called lends its present tensors to the other for the length of the call.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any

import torch

from paddleshim._core import unique_name
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.parameter import EagerParamBase
from paddleshim._core.tensor import Tensor, TensorBase, wrap
from paddleshim._ir import callbacks
from paddleshim.interop._replay import Replay
from paddleshim.jit.translated_layer import TranslatedLayer
from paddleshim.nn.layer.layers import Layer


def _mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        twin = {} if type(tree) is dict else copy.copy(tree)
        for key, item in tree.items():
            twin[key] = _mapped(function, item)
        return twin
    if type(tree) in (list, tuple):
        return type(tree)([_mapped(function, item) for item in tree])
    if isinstance(tree, tuple) and hasattr(tree, "_make"):
        return tree._make([_mapped(function, item) for item in tree])
    if isinstance(tree, tuple) and hasattr(tree, "n_fields"):  # such as `torch.max` returns
        return tuple(_mapped(function, item) for item in tree)
    return function(tree)


def _unwrapped(item: Any) -> Any:
    if isinstance(item, TensorBase) and not isinstance(item, Tensor):
        raise TypeError(f"{item.name} is a static Variable, which has no torch tensor")
    return item._t if isinstance(item, Tensor) else item


def _wrapped(item: Any) -> Any:
    if isinstance(item, torch.Tensor) and item.layout is not torch.strided:
        raise TypeError(f"from_torch takes dense tensors, but this one is {item.layout}")
    return wrap(item) if isinstance(item, torch.Tensor) else item


def _as_parameter(parameter: Tensor) -> torch.Tensor:
    """The torch tensor itself becomes a Parameter, and so keeps its gradient and hooks."""
    if type(parameter._t) is torch.Tensor:
        parameter._t.__class__ = torch.nn.Parameter
    return parameter._t


class LayerModule(torch.nn.Module):
    """A Layer as a torch module, with the same tree of names. `layer` is the original."""

    layer: Layer

    def __init__(self, layer: Layer, made: dict[int, Any]) -> None:
        super().__init__()
        made[id(layer)] = self
        self.layer, self.training = layer, layer.training
        for name, parameter in layer._parameters.items():
            self._parameters[name] = None if parameter is None else _as_parameter(parameter)  # type: ignore[assignment]
        self._buffers.update(_mapped(_unwrapped, layer._buffers))
        self._non_persistent_buffers_set.update(layer._non_persistable_buffer_names_set)
        for name, part in layer._sub_layers.items():
            if part is not None:
                self._modules[name] = (
                    made[id(part)] if id(part) in made else LayerModule(part, made)
                )

    def train(self, mode: bool = True) -> LayerModule:
        super().train(mode)
        self.layer.train(mode)  # a layer may keep some of its parts in evaluation mode
        for module in self._parts():
            module.training = module.layer.training
        return self

    def _parts(self) -> Iterator[LayerModule]:
        return (module for module in self.modules() if isinstance(module, LayerModule))

    def _lend(self) -> list[tuple[Tensor, torch.Tensor]]:
        """Give the layer this module's tensors. Returns those that it had instead."""
        taken = []
        for module in self._parts():
            layer = module.layer
            layer.training = module.training
            for own, theirs in (
                (module._parameters, layer._parameters),
                (module._buffers, layer._buffers),
            ):
                for name, tensor in own.items():
                    wrapper = theirs.get(name)
                    if tensor is not None and wrapper is not None and wrapper._t is not tensor:
                        taken.append((wrapper, wrapper._t))
                        wrapper._t = tensor
        return taken

    def _collect(self) -> None:
        """Take the buffers that the layer has replaced."""
        for module in self._parts():
            for name, tensor in module._buffers.items():
                wrapper = module.layer._buffers.get(name)
                if wrapper is not None and wrapper._t is not tensor:
                    module._buffers[name] = wrapper._t

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        return self.layer(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        tensors = [item for item in (*args, *kwargs.values()) if isinstance(item, torch.Tensor)]
        taken = self._lend()
        try:
            with mode.using(recorder=None, device=tensors[0].device if tensors else mode.device):
                results = self._run(*_mapped(_wrapped, args), **_mapped(_wrapped, kwargs))
            self._collect()
            return _mapped(_unwrapped, results)
        finally:
            for wrapper, tensor in reversed(taken):
                wrapper._t = tensor

    def extra_repr(self) -> str:
        return f"{type(self.layer).__name__}({self.layer.extra_repr()})"


class _LoadedModule(LayerModule):
    """A loaded model. When it is exported, its sizes stay symbolic and its branches stay."""

    layer: TranslatedLayer

    def __init__(self, layer: TranslatedLayer) -> None:
        super().__init__(layer, {})
        self._replay = Replay(layer.program())

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_exporting() or self.training or kwargs:
            return self.layer(*args, **kwargs)
        state = {name: getattr(self.layer, key)._t for name, key in self.layer._keys.items()}
        results = self._replay(_mapped(_unwrapped, args), state)
        return results[0] if len(results) == 1 else results


class ModuleLayer(Layer):
    """A torch module as a Layer, with the same tree of names. `module` is the original."""

    def __init__(self, module: torch.nn.Module, made: dict[int, Any]) -> None:
        super().__init__(f"torch_{type(module).__name__.lower()}")
        made[id(module)] = self
        self.module, self.training = module, module.training
        for name, tensor in module._parameters.items():
            if tensor is not None and id(tensor) not in made:
                made[id(tensor)] = self._parameter(tensor)
            self._parameters[name] = made.get(id(tensor))
        self._buffers.update(_mapped(_wrapped, module._buffers))
        self._non_persistable_buffer_names_set.update(module._non_persistent_buffers_set)
        for name, part in module._modules.items():
            if part is not None:
                self._sub_layers[name] = (
                    made[id(part)] if id(part) in made else ModuleLayer(part, made)
                )

    def _parameter(self, tensor: torch.Tensor) -> EagerParamBase:
        if torch.nn.parameter.is_lazy(tensor):
            raise ValueError("call a lazy module once, so that it has parameters to share")
        parameter = EagerParamBase(
            [], "float32", name=unique_name.generate(f"{self.full_name()}.w")
        )
        parameter._t = tensor
        return parameter

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        parts = [
            part for part in self.sublayers(include_self=True) if isinstance(part, ModuleLayer)
        ]
        state = dict(self.named_parameters()) | dict(self.named_buffers())
        if mode.recorder is not None:
            if kwargs:
                raise NotImplementedError("a recorded torch module takes no keyword arguments")
            return callbacks.torch_module(
                self.module, tuple(state), list(state.values()), args, self.training
            )
        held = []
        for part in parts:
            part.module.training = part.training
            held += [(part, name, tensor) for name, tensor in part.module._buffers.items()]
        results = callbacks.call_with_state(
            self.module, *_mapped(_unwrapped, (state, args, kwargs))
        )
        for part, name, tensor in held:
            if part.module._buffers[name] is not tensor:  # the module has replaced it
                part._buffers[name] = _wrapped(part.module._buffers[name])
        return _mapped(_wrapped, results)

    def extra_repr(self) -> str:
        return f"{type(self.module).__name__}({self.module.extra_repr()})"


def _to_torch(item: Any) -> Any:
    if isinstance(item, ModuleLayer):
        return item.module
    if isinstance(item, TranslatedLayer) and "forward" in item._methods:
        return _LoadedModule(item)
    return LayerModule(item, {}) if isinstance(item, Layer) else _unwrapped(item)


def _from_torch(item: Any) -> Any:
    if isinstance(item, LayerModule):
        item._lend()
        return item.layer
    return ModuleLayer(item, {}) if isinstance(item, torch.nn.Module) else _wrapped(item)


def _check(x: Any, function: str) -> None:
    if not isinstance(x, (TensorBase, Layer, torch.Tensor, torch.nn.Module, list, tuple, dict)):
        raise TypeError(
            f"{function} takes a tensor, a layer or module, or a list, tuple or dict of them, "
            f"but received {type(x).__name__}"
        )


def to_torch(x: Any) -> Any:
    """A Tensor as a torch tensor, or a Layer as a torch module. Memory and gradients are shared."""
    _check(x, "to_torch")
    return _mapped(_to_torch, x)


def from_torch(x: Any) -> Any:
    """A torch tensor as a Tensor, or a torch module as a Layer. Memory and gradients are shared."""
    _check(x, "from_torch")
    return _mapped(_from_torch, x)


export(globals())
