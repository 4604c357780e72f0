"""`Layer`: the base class of models."""

from __future__ import annotations

import itertools
import re
import textwrap
from collections import OrderedDict, namedtuple
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

import paddleshim.tensor  # noqa: F401
from paddleshim._core import errors, unique_name
from paddleshim._core.aliases import DTypeLike, PlaceLike, TensorLike
from paddleshim._core.dtype import as_torch, dtype_name, get_default_dtype
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device, current_device
from paddleshim._core.tensor import Tensor
from paddleshim._formats import layer_state as _state
from paddleshim._ir.program import default_main_program
from paddleshim._ir.recorder import in_declarative_mode as in_declarative_mode
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._runtime.traced import call_layer
from paddleshim.framework.parameter import make_parameter
from paddleshim.nn.layer._tree import LayerTree

_Hook = Callable[..., Any]
_IncompatibleKeys = namedtuple("_IncompatibleKeys", ["missing_keys", "unexpected_keys"])
_WORD_START = re.compile(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")


def _convert_camel_to_snake(name: str) -> str:
    return _WORD_START.sub("_", name).lower()


class HookRemoveHelper:
    """What registering a hook returns."""

    _ids = itertools.count()

    def __init__(self, hooks: OrderedDict[int, Any], hook: _Hook, prepend: bool = False) -> None:
        self._hooks, self._hook_id = hooks, next(self._ids)
        hooks[self._hook_id] = hook
        hooks.move_to_end(self._hook_id, last=not prepend)

    def remove(self) -> None:
        """Remove the hook."""
        self._hooks.pop(self._hook_id, None)


class _Helper:
    """`Layer._helper`, which subclasses ask for the default dtype."""

    get_default_dtype = staticmethod(get_default_dtype)


class _KeepsPrecision:
    """Marks the layers that `float16()` and `bfloat16()` leave alone by default."""


def _note_training(training: bool) -> None:
    mode.training = training


def _building_first(call: Callable[..., Any]) -> Callable[..., Any]:
    """A layer written for `fluid` may make its parameters in `_build_once`, from its inputs."""

    def build_and_call(layer: Any, /, *inputs: Any, **kwargs: Any) -> Any:
        if not vars(layer).get("_built"):
            layer._build_once(*inputs, **kwargs)
            layer._built = True
        return call(layer, *inputs, **kwargs)

    return build_and_call


class Layer(LayerTree):
    """A part of a model. Subclasses make their parameters in `__init__` and define `forward`."""

    _helper = _Helper()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "_build_once" in vars(cls) and "__call__" not in vars(cls):
            cls.__call__ = _building_first(cls.__call__)  # type: ignore[method-assign]

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike = "float32") -> None:
        super().__init__()
        name = name_scope or _convert_camel_to_snake(type(self).__name__)
        vars(self).update(
            _in_training=True,
            _full_name=unique_name.generate(name),
            _dtype=dtype,
            _forward_pre_hooks=OrderedDict(),
            _forward_post_hooks=OrderedDict(),
            _state_dict_hooks=OrderedDict(),
            _hooks_with_kwargs=set(),
            _hooks_always_called=set(),
        )

    def full_name(self) -> str:
        """The generated name, such as `linear_0`, that its parameters' names start with."""
        return self._full_name

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: Any = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Any = None,
        device: Any = None,
    ) -> Any:
        """A new parameter, or None if `attr` is False. Assign it to an attribute to register it."""
        with mode.using(device=as_device(device)):
            attr = None if isinstance(attr, str) and not attr else attr
            return make_parameter(self._full_name, shape, dtype, attr, is_bias, default_initializer)

    def create_variable(
        self, name: str | None = None, persistable: bool | None = None, dtype: DTypeLike = None
    ) -> TensorLike:
        """An empty tensor, to be the `output` of `paddle.assign`."""
        full_name = f"{self._full_name}.{name or unique_name.unnamed()}"
        if not in_dynamic_mode():
            block = default_main_program().current_block()
            return block.create_var(name=full_name, persistable=persistable, dtype=dtype)
        tensor = Tensor(name=full_name, persistable=bool(persistable))
        _state.move(tensor, None, as_torch(dtype or self._dtype))
        return tensor

    create_tensor = create_variable

    # Calling

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """What calling the layer computes."""
        raise NotImplementedError(f"{type(self).__name__} does not define forward()")

    def backward(self, *inputs: Any) -> Any:
        """Refused: gradients come from `forward`. A `PyLayer` has a backward pass of its own."""
        raise ValueError("a Layer has no backward(); call it on the loss, or write a PyLayer")

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if mode.compiles_layers and not torch.compiler.is_compiling():
            return call_layer(self, Layer._call_with_hooks, inputs, kwargs)
        if self._forward_pre_hooks or self._forward_post_hooks:
            return self._call_with_hooks(*inputs, **kwargs)
        return self.forward(*inputs, **kwargs)

    def _call_with_hooks(self, /, *inputs: Any, **kwargs: Any) -> Any:
        if not (self._forward_pre_hooks or self._forward_post_hooks):
            return self.forward(*inputs, **kwargs)
        for key, hook in list(self._forward_pre_hooks.items()):
            if key in self._hooks_with_kwargs:
                inputs, kwargs = hook(self, inputs, kwargs) or (inputs, kwargs)
            elif (changed := hook(self, inputs)) is not None:
                inputs = changed if isinstance(changed, tuple) else (changed,)
        try:
            outputs = self.forward(*inputs, **kwargs)
        except Exception:
            self._after_forward(inputs, kwargs, None, only=self._hooks_always_called)
            raise
        return self._after_forward(inputs, kwargs, outputs, only=self._forward_post_hooks)

    def _after_forward(self, inputs: Any, kwargs: Any, outputs: Any, only: Any) -> Any:
        for key, hook in list(self._forward_post_hooks.items()):
            if key in only:
                given = (inputs, kwargs) if key in self._hooks_with_kwargs else (inputs,)
                if (changed := hook(self, *given, outputs)) is not None:
                    outputs = changed
        return outputs

    def register_forward_pre_hook(
        self, hook: _Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookRemoveHelper:
        """Call `hook(layer, inputs)` before `forward`. What it returns replaces the inputs."""
        handle = HookRemoveHelper(self._forward_pre_hooks, hook, prepend)
        if with_kwargs:
            self._hooks_with_kwargs.add(handle._hook_id)
        return handle

    def register_forward_post_hook(
        self,
        hook: _Hook,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> HookRemoveHelper:
        """Call `hook(layer, inputs, outputs)` afterwards. What it returns replaces the outputs."""
        handle = HookRemoveHelper(self._forward_post_hooks, hook, prepend)
        if with_kwargs:
            self._hooks_with_kwargs.add(handle._hook_id)
        if always_call:
            self._hooks_always_called.add(handle._hook_id)
        return handle

    register_forward_hook = register_forward_post_hook

    # Training

    @property
    def training(self) -> bool:
        """Whether it is in training mode. A thread that traces it has a flag of its own."""
        traced, shared = mode.layer_modes, self._in_training
        return shared if traced is None else traced.get(id(self), shared)

    @training.setter
    def training(self, training: bool) -> None:
        if mode.layer_modes is None or "_in_training" not in vars(self):
            # Torch 2.11 cannot trace a property that is stored under its own name.
            vars(self)["_in_training"] = training
        else:
            mode.layer_modes[id(self)] = training

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "training" in state:  # as version 0.1 pickled it
            vars(self)["_in_training"] = vars(self).pop("training")

    def train(self, mode: bool = True) -> Any:
        """Put this layer and those below it in training mode."""
        if not isinstance(mode, bool):
            raise ValueError(f"mode must be a bool, but received {mode!r}")
        for layer in self.sublayers(include_self=True):
            layer.training = mode
        _note_training(mode)
        return self

    def eval(self) -> Any:
        """Put this layer and those below it in evaluation mode."""
        return Layer.train(self, False)

    def apply(self, fn: Callable[[Any], object]) -> Any:
        """Call `fn` on every layer below this one, children first, and then on this one."""
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Zero the parameters' gradients, or free them."""
        for parameter in self.parameters():
            parameter.clear_gradient(set_to_zero)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Free the parameters' gradients, or zero them."""
        self.clear_gradients(not set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Any:
        """Freeze or unfreeze every parameter."""
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    # State

    def register_state_dict_hook(self, hook: _Hook) -> HookRemoveHelper:
        """Call `hook(state)` on each state dict. What it returns replaces the dict."""
        return HookRemoveHelper(self._state_dict_hooks, hook)

    def _state_dict_impl(
        self,
        destination: Any = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        include_non_persistable_buffer: bool = False,
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> Any:
        state = OrderedDict() if destination is None else destination
        left_out = () if include_non_persistable_buffer else self._non_persistable_buffer_names_set
        for name, tensor in (*self._parameters.items(), *self._buffers.items()):
            if tensor is not None and name not in left_out:
                state[structured_name_prefix + name] = tensor if keep_vars else tensor.detach()
        for name, layer in self._sub_layers.items() if include_sublayers else ():
            if layer is not None:
                prefix = f"{structured_name_prefix}{name}."
                options = include_non_persistable_buffer, use_hook, keep_vars
                state = layer._state_dict_impl(state, True, prefix, *options)
        for hook in self._state_dict_hooks.values() if use_hook else ():
            if (changed := hook(state)) is not None:
                state = changed
        return state

    def state_dict(
        self,
        destination: Any = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
        *,
        prefix: str = "",
    ) -> Any:
        """The parameters and persistable buffers, by dotted path."""
        prefix += structured_name_prefix
        return self._state_dict_impl(
            destination, include_sublayers, prefix, False, use_hook, keep_vars
        )

    def to_static_state_dict(
        self,
        destination: Any = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> Any:
        """As `state_dict`, with every buffer."""
        return self._state_dict_impl(
            destination, include_sublayers, structured_name_prefix, True, use_hook, keep_vars
        )

    def sharded_state_dict(self, structured_name_prefix: str = "") -> dict[str, Any]:
        """The state dict, with each tensor's place in the whole that processes share."""
        from paddleshim._job.sharded_weight import build_sharded_state_dict  # few need it

        own = self.state_dict(include_sublayers=False)
        state = dict(build_sharded_state_dict(own, None, structured_name_prefix))
        for name, layer in self._sub_layers.items():
            if layer is not None:
                state.update(layer.sharded_state_dict(f"{structured_name_prefix}{name}."))
        return state

    def full(self, aoa_config: Any = None, **kwargs: Any) -> Iterator[tuple[str, Any]]:
        """Each tensor of the state dict by sorted path, made whole if processes share it.

        `aoa_config` renames and rearranges them, as for a Hugging Face checkpoint.
        """
        from paddleshim._formats.whole_state import full_param  # few need it

        return full_param(self.sharded_state_dict(), aoa_config, **kwargs)

    def get_extra_state(self) -> Any:
        """For a subclass to define. As in Paddle, `state_dict` does not call it."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state()")

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copy in values by path, or by generated name. Returns missing and unexpected keys."""
        return _state.load(self._state_dict_impl(use_hook=False), state_dict, use_structured_name)

    set_dict = load_dict = set_state_dict

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        """As `set_state_dict`, but with `strict` any missing or unexpected key is an error.

        As in Paddle, the values are copied whatever `assign` is.
        """
        keys = _IncompatibleKeys(*self.set_state_dict(state_dict))
        if strict and any(keys):
            raise RuntimeError(f"Error(s) in loading state_dict for {type(self).__name__}: {keys}")
        return keys

    # Devices and dtypes

    def _move(self, device: Any, dtype: Any, floats_only: bool, excluded: Any = None) -> Any:
        device = None if device is None else as_device(device)
        dtype = None if dtype is None else as_torch(dtype)
        kept = tuple(excluded) if isinstance(excluded, (list, tuple)) else excluded or ()
        for layer in self.sublayers(include_self=True):
            if isinstance(layer, kept):
                continue
            for tensor in (*layer._parameters.values(), *layer._buffers.values()):
                if tensor is not None:
                    casts = tensor._spec.dtype.is_floating_point or not floats_only
                    _state.move(tensor, device, dtype if casts else None)
            if dtype is not None:
                layer._dtype = dtype_name(dtype)
        return self

    def to(
        self,
        device: PlaceLike = None,
        dtype: DTypeLike = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> Any:
        """Move every tensor to `device`, and cast the float ones to `dtype`."""
        for flag in (blocking, non_blocking):
            if not isinstance(flag, (bool, type(None))):
                raise TypeError(f"blocking must be True, False or None, but received {flag!r}")
        return self._move(device, dtype, floats_only=True)

    def astype(self, dtype: Any = None) -> Any:
        """Cast every tensor."""
        try:
            dtype = as_torch(dtype)
        except TypeError as error:
            raise ValueError(f"{dtype!r} is not a dtype") from error
        return self._move(None, dtype, floats_only=False)

    def type(self, dst_type: Any) -> Any:
        """Cast every tensor."""
        return self.astype(dst_type)

    def cpu(self) -> Any:
        """Move every tensor to main memory."""
        return self.to("cpu")

    def cuda(self, device: Any = None) -> Any:
        """Move every tensor to a GPU, by default the current one."""
        index = (current_device().index or 0) if device is None else device
        return self.to(f"gpu:{index}" if isinstance(index, int) else index)

    def _to_low_precision(self, dtype: str, excluded: Any) -> Any:
        return self._move(None, dtype, True, _KeepsPrecision if excluded is None else excluded)

    def float16(self, excluded_layers: Any = None) -> Any:
        """Cast the float tensors to float16, except those of BatchNorm or of `excluded_layers`.

        On the CPU it does nothing, as in Paddle; `half` and `to` cast anywhere.
        """
        if current_device().type == "cpu":
            errors.warn("float16() has no effect on the CPU")
            return self
        return self._to_low_precision("float16", excluded_layers)

    def bfloat16(self, excluded_layers: Any = None) -> Any:
        """Cast the float tensors to bfloat16, except those of BatchNorm or of `excluded_layers`."""
        return self._to_low_precision("bfloat16", excluded_layers)

    def half(self) -> Any:
        """Cast the float tensors to float16."""
        return self.to(dtype="float16")

    def float(self, excluded_layers: Any = None) -> Any:
        """Cast the float tensors to float32, except those of `excluded_layers`."""
        return self._move(None, "float32", True, excluded_layers)

    def double(self) -> Any:
        """Cast the float tensors to float64."""
        return self.to(dtype="float64")

    # Printing

    def extra_repr(self) -> str:
        """What a subclass shows between the brackets of its `repr`."""
        return ""

    def __repr__(self) -> str:
        lines = self.extra_repr().splitlines()
        children = [f"({name}): {layer!r}" for name, layer in self._sub_layers.items()]
        name = type(self).__name__
        if len(lines) <= 1 and not children:
            return f"{name}({''.join(lines)})"
        inline, block = ("", lines + children) if len(lines) > 1 else ("".join(lines), children)
        body = textwrap.indent("\n".join(block), "  ")
        return f"{name}({inline}\n{body}\n)"


Module = Layer

export(globals())
