"""`jit.save`: a layer or a function, recorded and written as an inference model."""

from __future__ import annotations

import inspect
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch

from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import Tensor
from paddleshim._formats import model
from paddleshim._graph.program import Program, program_guard
from paddleshim._graph.recorder import recording, value_of
from paddleshim._graph.variable import Variable
from paddleshim._kernels.shape import shape
from paddleshim.jit._example import Example, tensors_in
from paddleshim.jit.api import StaticFunction
from paddleshim.jit.translated_layer import TranslatedLayer
from paddleshim.nn.layer.layers import Layer
from paddleshim.static import io

_OPTIONS = ("output_spec", "input_names_after_prune", "with_hook", "skip_forward")
_HINTS = ("clip_extra", "skip_prune_program")
#: Accepted while they are off.
_OTHER_LAYOUTS = ("combine_params", "separate_parameters")


def _contents(container: Any) -> list[Any]:
    """The items, or a dict's keys and values in turn."""
    return list(chain(*container.items()) if isinstance(container, dict) else container)


def _refill(container: Any, content: list[Any]) -> None:
    container.clear()
    if isinstance(container, dict):
        container.update(zip(content[::2], content[1::2], strict=True))
    else:
        (container.extend if isinstance(container, list) else container.update)(content)


@contextmanager
def _borrowed(layer: Layer | None) -> Iterator[None]:
    """Evaluation mode. Afterwards every attribute is put back, so that no variable stays behind."""
    containers = [
        item
        for part in ([] if layer is None else layer.sublayers(include_self=True))
        for item in (vars(part), *vars(part).values())
        if isinstance(item, (dict, list, set))
    ]
    contents = list(map(_contents, containers))
    last_training = Layer._last_training
    try:
        if layer is not None:
            layer.eval()
        yield
    finally:
        Layer._last_training = last_training
        for container, content in zip(containers, contents, strict=True):
            if list(map(id, _contents(container))) != list(map(id, content)):
                _refill(container, content)


def _sizes_for_users(variable: Variable) -> list[Any] | None:
    """As under Paddle's `to_static`, users' code gets a tensor for each unknown size."""
    reader = sys._getframe(2).f_globals.get("__name__", "")
    known = variable._spec.shape
    if UNKNOWN not in known or reader.partition(".")[0] == "paddleshim" or mode.recorder is None:
        return None
    sizes = shape(variable)
    return [sizes[axis] if size == UNKNOWN else size for axis, size in enumerate(known)]


def _buffers(layer: Layer | None) -> dict[str, Tensor]:
    return {} if layer is None else dict(layer.named_buffers())


def _own_example(function: Any, layer: Layer | None) -> Example | None:
    """What a function has to go by without `input_spec`."""
    if not isinstance(function, StaticFunction):
        return Example(layer._input_spec(), {}) if isinstance(layer, TranslatedLayer) else None
    if function._input_spec is None:
        return function._last_call
    outputs = function._last_call.outputs if function._last_call else ()
    return Example(function._input_spec, {}, outputs)


def _fits(signature: inspect.Signature, args: Sequence[Any]) -> bool:
    try:
        signature.bind(*args)
    except TypeError:
        return False
    return True


def _chosen_outputs(results: list[Any], own: Example | None, output_spec: Any) -> list[Any]:
    if output_spec is None:
        return results
    returned = [id(reference()) for reference in own.outputs] if own else []
    if len(returned) != len(results) or not all(id(item) in returned for item in output_spec):
        raise ValueError("output_spec must list tensors that the function's last call returned")
    return [results[returned.index(id(item))] for item in output_spec]


def _record(
    function: Callable[..., Any], layer: Layer | None, input_spec: Any, options: Mapping[str, Any]
) -> Program:
    """The inference program of a function, which may be a method of `layer`."""
    own = _own_example(function, layer)
    # Fewer specs than arguments name the inputs that are left once `output_spec` has pruned.
    whole = input_spec is not None and (not own or _fits(inspect.signature(function), input_spec))
    example = Example(input_spec, {}) if whole else own
    if example is None:
        if not _fits(inspect.signature(function), ()):
            raise ValueError(
                "jit.save needs the inputs' shapes: give input_spec to it or to to_static, "
                "or call the result of to_static once"
            )
        example = Example((), {})
    program, buffers = Program(), _buffers(layer)
    program.shape_reader = _sizes_for_users
    with (
        _borrowed(layer),
        program_guard(program, Program()),
        recording(program.global_block()),
        mode.using(retain_grads=False),
        torch.enable_grad(),
    ):
        bound, feeds = example.declare(function)
        hooked = layer is not None and options.get("with_hook") and function == layer.forward
        call: Any = layer if hooked else function
        results = tensors_in(call(*bound.args, **bound.kwargs))
        results = _chosen_outputs(results, own, options.get("output_spec"))
        fetches = [value_of(result).variable for result in results]
        after = _buffers(layer)
    replaced = [old for name, old in buffers.items() if after.get(name) is not old]
    if not fetches:
        raise ValueError("there is nothing to save: the function returns no tensor")
    if not whole and input_spec is not None:
        feeds = _named(feeds, [getattr(item, "name", None) for item in input_spec])
    if (names := options.get("input_names_after_prune")) is not None:
        feeds = [feed for feed in feeds if feed.name in names]
    program = model.for_inference(program, feeds, fetches)
    for variable in model.stored_variables(program):
        if any(variable.captured is old for old in replaced):
            raise NotImplementedError(
                f"a model that replaces a buffer it reads, {variable.name}, cannot be saved"
            )
    return program


def _named(feeds: list[Variable], names: list[str | None]) -> list[Variable]:
    """The feeds of these names, or else the first few."""
    by_name: dict[Any, Variable] = {feed.name: feed for feed in feeds}
    return [by_name[n] for n in names] if by_name.keys() >= set(names) else feeds[: len(names)]


def _methods(layer: Layer) -> dict[str, Any]:
    """`forward`, and every other method that `to_static` has marked."""
    names = [
        name
        for name in dir(layer)
        if isinstance(inspect.getattr_static(layer, name, None), StaticFunction)
    ]
    return {name: getattr(layer, name) for name in ["forward", *names]}


def _parameter_info(program: Program, layer: Layer | None) -> bytes:
    """The `.pdiparams.info` from which Paddle 2 tells parameters from buffers."""
    keys = {id(item): key for key, item in layer.to_static_state_dict().items()} if layer else {}
    info = {}
    for variable in model.stored_variables(program):
        entry = info[variable.name] = {
            "structured_name": keys.get(id(variable.captured), variable.name),
            "stop_gradient": variable.stop_gradient,
        }
        if model.is_parameter(variable):
            entry["trainable"] = not variable.stop_gradient
    return pickle.dumps(info, protocol=2)


def save(layer: Any, path: Any, input_spec: Sequence[Any] | None = None, **configs: Any) -> None:
    """Write what a layer or function computes in evaluation mode to `path.json` and `.pdiparams`.

    The inputs are those of `input_spec`, of the spec given to `to_static`, or of the last call.
    Other methods marked by `to_static` go to `path.NAME`. Before Paddle 3 a program is a
    `.pdmodel`. What cannot be saved is refused before any file is touched.
    """
    io._check_options(configs, (*_OPTIONS, *_HINTS, *_OTHER_LAYOUTS))
    io._check_options(filter(configs.get, _OTHER_LAYOUTS), ())
    if not callable(layer):
        raise TypeError(f"jit.save takes a Layer or a function, not {type(layer).__name__}")
    if not isinstance(input_spec, (list, tuple, type(None))):
        raise TypeError(f"input_spec must be a list or a tuple, not {type(input_spec).__name__}")
    prefix = io._check_prefix(path)
    if isinstance(layer, Layer):
        owner = layer._layers if type(layer).__name__ == "DataParallel" else layer
        functions = _methods(owner)
        if configs.get("skip_forward"):
            del functions["forward"]
    else:
        owner = getattr(layer, "class_instance", getattr(layer, "__self__", None))
        owner, functions = owner if isinstance(owner, Layer) else None, {"forward": layer}
    if input_spec is not None and functions.keys() - {"forward"}:
        raise ValueError("input_spec must be None if methods other than forward are to be saved")
    files = {}
    for name, function in functions.items():
        stem = prefix if name == "forward" else f"{prefix}.{name}"
        program = _record(function, owner, input_spec, configs)
        if program.legacy and model.stored_variables(program):
            files[stem + ".pdiparams.info"] = _parameter_info(program, owner)
        files |= io._model_contents(stem, program)
    io._write_files(files)


export(globals())
