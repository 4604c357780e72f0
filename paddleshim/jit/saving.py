"""`jit.save`: a layer or a function, recorded and written as an inference model."""

from __future__ import annotations

import functools
import inspect
import os
import pickle
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._formats import model, model_files
from paddleshim._formats.atomic import Content
from paddleshim._formats.properties import Property
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim._unsupported import check_options
from paddleshim.jit.dy2static.program_translator import StaticFunction
from paddleshim.jit.recording import owner_of, record
from paddleshim.nn.layer.layers import Layer
from paddleshim.static import io

_OPTIONS = "output_spec input_names_after_prune with_hook skip_forward combine_params"

#: Each is called as `hook(layer, input_spec, configs)` before a save.
_save_pre_hooks: list[Callable[..., object]] = []
_clear_save_pre_hooks = _save_pre_hooks.clear


def _register_save_pre_hook(hook: Callable[..., object]) -> Any:
    def remove() -> None:
        _save_pre_hooks[:] = [other for other in _save_pre_hooks if other != hook]

    remove()
    _save_pre_hooks.append(hook)
    return SimpleNamespace(remove=remove)


def _run_save_pre_hooks(function: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(function)
    def hooked(layer: Any, path: Any, input_spec: Any = None, **configs: Any) -> None:
        for hook in _save_pre_hooks:
            hook(layer, input_spec, configs)
        function(layer, path, input_spec, **configs)

    return hooked


def _methods(layer: Layer) -> dict[str, Any]:
    """`forward`, and every other method that `to_static` has marked."""
    names = [
        name
        for name in dir(layer)
        if isinstance(inspect.getattr_static(layer, name, None), StaticFunction)
    ]
    return {name: getattr(layer, name) for name in ["forward", *names]}


def _parameter_info(state: Sequence[Variable], layer: Layer | None) -> bytes:
    """The `.pdiparams.info` from which Paddle 2 tells parameters from buffers."""
    keys = {id(item): key for key, item in layer.to_static_state_dict().items()} if layer else {}
    info = {}
    for variable in state:
        entry = info[variable.name] = {
            "structured_name": keys.get(id(variable.captured), variable.name),
            "stop_gradient": variable.stop_gradient,
        }
        if model.is_parameter(variable):
            entry["trainable"] = not variable.stop_gradient
    return pickle.dumps(info, protocol=2)


def _combined(
    prefix: str, programs: dict[str, Program], layer: Layer | None, constants: dict[str, Any]
) -> dict[str, Content]:
    """The files that all methods share: one of parameters, and one of properties."""
    properties = Property()
    for name, function in constants.items():
        properties.add(f"{type(layer).__name__}.{name}", function())
    files: dict[str, Content] = {prefix + ".meta": properties.serialize_to_string()}
    named = {v.name: v for program in programs.values() for v in model.stored_variables(program)}
    if state := [named[name] for name in sorted(named)]:
        files[prefix + ".pdiparams"] = model_files.records(state)
        if any(program.legacy for program in programs.values()):
            files[prefix + ".pdiparams.info"] = _parameter_info(state, layer)
    return files


@_run_save_pre_hooks
def save(layer: Any, path: Any, input_spec: Sequence[Any] | None = None, **configs: Any) -> None:
    """Write what a layer or function computes in evaluation mode to `path.json` and `.pdiparams`.

    The inputs are those of `input_spec`, of the spec given to `to_static`, or of the last call.
    Other methods marked by `to_static` go to `path.NAME`. With `combine_params` they share one
    file of parameters, and the values of properties go to `path.meta`. Before Paddle 3 a program
    is a `.pdmodel`. What cannot be saved is refused before any file is touched.
    """
    given = [name for name, value in configs.items() if value or name != "separate_parameters"]
    check_options("jit.save", given, _OPTIONS, hints="clip_extra skip_prune_program")
    if not callable(layer):
        raise TypeError(f"jit.save takes a Layer or a function, not {type(layer).__name__}")
    if not isinstance(input_spec, (list, tuple, type(None))):
        raise TypeError(f"input_spec must be a list or a tuple, not {type(input_spec).__name__}")
    prefix = io._check_prefix(path)
    owner, functions = owner_of(layer), {"forward": layer}
    if owner is not None and isinstance(layer, Layer):
        functions = _methods(owner)
        if configs.get("skip_forward"):
            del functions["forward"]
    constants = {n: f for n, f in functions.items() if getattr(f, "is_property", False)}
    functions = {name: f for name, f in functions.items() if name not in constants}
    if input_spec is not None and functions.keys() - {"forward"}:
        raise ValueError("input_spec must be None if methods other than forward are to be saved")
    programs = {name: record(f, owner, input_spec, configs) for name, f in functions.items()}
    files: dict[str, Content] = {}
    for name, program in programs.items():
        stem = prefix if name == "forward" else f"{prefix}.{name}"
        own = model_files.contents(stem, model.as_saved(program))
        # A file of the method's own, left by an earlier save, must not keep older values.
        if configs.get("combine_params") and not os.path.exists(stem + ".pdiparams"):
            own.pop(stem + ".pdiparams", None)
        if program.legacy and stem + ".pdiparams" in own:
            files[stem + ".pdiparams.info"] = _parameter_info(
                model.stored_variables(program), owner
            )
        files |= own
    if configs.get("combine_params"):
        files |= _combined(prefix, programs, owner, constants)
    model_files.write(files)


export(globals())
