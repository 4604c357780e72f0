"""Mixed precision for operators as they are called, and for the parameters of layers."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import torch

from paddleshim._core import autocast as _policy
from paddleshim._core import errors
from paddleshim._core.aliases import DTypeLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.kernel import cast
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device
from paddleshim._formats import layer_state as _state
from paddleshim.nn.layer.layers import Layer

_global_state = SimpleNamespace(amp_dtype="float32", use_master_grad=False)
_arguments: dict[str, Any] | None = None

#: The layers whose parameters stay in float32, by the names of their classes.
_BATCH_NORMS = {"BatchNorm", "BatchNorm1D", "BatchNorm2D", "BatchNorm3D", "SyncBatchNorm"}
_KEPT = {
    torch.bfloat16: _BATCH_NORMS,
    torch.float16: _BATCH_NORMS | {"LayerNorm", *(f"InstanceNorm{rank}D" for rank in (1, 2, 3))},
}


@contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: Collection[str] | None = None,
    custom_black_list: Collection[str] | None = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    use_promote: bool = True,
) -> Iterator[None]:
    """Within it, operators on the white list run in `dtype` and those on the black in float32.

    The rest run in the widest dtype of their operands; at level OD in float32; at O2 without
    `use_promote`, in `dtype`. In eager mode on the CPU it has no effect, as in Paddle.
    """
    global _arguments
    arguments = {"enable": enable, "level": level, "dtype": dtype, "use_promote": use_promote}
    arguments.update(custom_white_list=custom_white_list, custom_black_list=custom_black_list)
    if not enable and mode.autocast is None and level in _policy.LEVELS:
        # Models turn it off around each norm. Dynamo can trace this way through.
        outer, _arguments = _arguments, arguments
        try:
            yield
        finally:
            _arguments = outer
        return
    half = _policy.half_dtype(dtype) if enable else torch.float16
    lists = custom_white_list or (), custom_black_list or ()
    policy = _policy.Policy(half, level.upper(), use_promote, *lists)
    if enable:
        _global_state.amp_dtype = dtype_name(half)
    if enable and mode.recorder is None and not _policy.accelerated():
        errors.warn("auto_cast has no effect on the CPU")
        enable = False
    outer, _arguments = _arguments, arguments
    try:
        with mode.using(autocast=policy if enable and policy.level != "O0" else None):
            yield
    finally:
        _arguments = outer


def autocast(
    device_type: Any, dtype: DTypeLike = "float16", enabled: bool = True, cache_enabled: bool = True
) -> Any:
    """`auto_cast`, as torch spells it, for the current device. `cache_enabled` is a hint."""
    return auto_cast(enabled, dtype=dtype)


def amp_state() -> dict[str, Any] | None:
    """The arguments of the innermost `auto_cast`."""
    return _arguments


def amp_global_state() -> Any:
    """Has `amp_dtype`, the dtype that `auto_cast` was last asked for, and `use_master_grad`."""
    return _global_state


def is_autocast_enabled(device_type: Any = None) -> bool:
    """Whether an `auto_cast` is in effect."""
    return isinstance(mode.autocast, _policy.Policy)


def get_autocast_dtype(device_type: Any = None) -> str:
    """The half-precision dtype of the `auto_cast` in effect, or "float16"."""
    policy = mode.autocast
    return dtype_name(policy.dtype) if isinstance(policy, _policy.Policy) else "float16"


def is_float16_supported(device: Any = None) -> bool:
    """Whether the device, by default the current one, computes in float16."""
    return as_device(device).type != "cpu"


def is_bfloat16_supported(device: Any = None) -> bool:
    """Whether the device, by default the current one, computes in bfloat16."""
    chosen = as_device(device)
    return chosen.type != "cuda" or torch.cuda.get_device_capability(chosen)[0] >= 8


def _listed(items: Any) -> list[Any]:
    return [] if items is None else items if isinstance(items, list) else [items]


def _float32_layers(layers: list[Layer], excluded: Any, half: torch.dtype) -> set[int]:
    """The ids of the layers that keep their parameters as they are."""
    kept: set[int] = set()
    for item in _listed(excluded):
        if isinstance(item, Layer):
            kept.update(map(id, item.sublayers(include_self=True)))
        elif isinstance(item, type) and issubclass(item, Layer):
            kept.update(id(layer) for layer in layers if isinstance(layer, item))
        else:
            raise TypeError(f"excluded_layers holds layers and their classes, not {item!r}")
    for layer in layers:
        ours = {c.__name__ for c in type(layer).__mro__ if c.__module__.startswith("paddleshim.")}
        if ours & _KEPT[half] or not getattr(layer, "_cast_to_low_precision", True):
            kept.add(id(layer))
    return kept


def _save_as(dtype: str) -> Any:
    def hook(state: dict[str, Any]) -> None:
        for key, tensor in state.items():
            if tensor._spec.dtype.is_floating_point:
                state[key] = cast(tensor, dtype)
                state[key].name = tensor.name

    return hook


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    master_weight: bool | None = None,
    save_dtype: str | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """At level O2, cast the models' parameters to `dtype`, but for those of normalisations.

    The optimisers then update float32 copies, unless `master_weight` is False; `master_grad` keeps
    gradients in float32. Nothing changes on the CPU, nor in static mode, where parameters stay
    in float32 and are cast as they are used.
    """
    errors.check_choice("level", level, ("O1", "O2") if mode.recorder is None else _policy.LEVELS)
    errors.check_choice("save_dtype", save_dtype, (None, *_policy.HALVES, "float32", "float64"))
    half = _policy.half_dtype(dtype)
    result = models if optimizers is None else (models, optimizers)
    if level != "O2" or mode.recorder is not None or not _policy.accelerated():
        return result
    if not isinstance(models, (Layer, list)):
        raise TypeError(f"models must be a Layer or a list, but received {type(models).__name__}")
    if not all(isinstance(model, Layer) for model in _listed(models)):
        raise RuntimeError("each of the models must be a Layer")
    if not all(hasattr(optimizer, "_multi_precision") for optimizer in _listed(optimizers)):
        raise RuntimeError("each of the optimizers must be an Optimizer")

    layers = [layer for model in _listed(models) for layer in model.sublayers(include_self=True)]
    kept = _float32_layers(layers, excluded_layers, half)
    for layer in (layer for layer in layers if id(layer) not in kept):
        layer._dtype = dtype_name(half)
        for tensor in (*layer._parameters.values(), *layer._buffers.values()):
            if tensor is not None and tensor._spec.dtype.is_floating_point:
                _state.move(tensor, None, half)
                if master_grad and tensor._t.is_leaf:
                    tensor._t.grad = None
                    tensor._t.grad_dtype = torch.float32
    _global_state.use_master_grad |= master_grad
    for optimizer in _listed(optimizers):
        getattr(optimizer, "_inner_opt", optimizer)._multi_precision = master_weight is not False
    for model in _listed(models) if save_dtype else ():
        model.register_state_dict_hook(_save_as(str(save_dtype)))
    return result


amp_guard, amp_decorate = auto_cast, decorate
get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype

export(globals())
