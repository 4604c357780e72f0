"""A layer or a function, recorded as an inference program."""

from __future__ import annotations

import inspect
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch

from paddleshim._core.mode import mode
from paddleshim._core.nest import tensors_in
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import Tensor
from paddleshim._formats import model
from paddleshim._ir.program import Program
from paddleshim._ir.recorder import recording, value_of
from paddleshim._ir.variable import Variable
from paddleshim._kernels.shape import shape
from paddleshim.jit._aliasing import check_writes
from paddleshim.jit._buffers import store_replacements
from paddleshim.jit._example import Example
from paddleshim.jit.dy2static.convert_call_func import run_converted
from paddleshim.jit.translated_layer import TranslatedLayer
from paddleshim.nn.layer.layers import Layer

#: Tracing saves and restores the Python state that a function reaches, which threads may share.
_tracing = threading.RLock()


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
    """Put a layer in evaluation mode for this thread, which is about to trace it.

    Afterwards every attribute is put back, so that no variable stays behind.
    """
    containers = [
        item
        for part in ([] if layer is None else layer.sublayers(include_self=True))
        for item in (vars(part), *vars(part).values())
        if isinstance(item, (dict, list, set))
    ]
    contents = list(map(_contents, containers))
    try:
        with mode.using(training=mode.training, layer_modes={}):
            if layer is not None:
                layer.eval()
            yield
    finally:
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
    if hasattr(function, "_example"):  # it is the result of `to_static`
        return function._example()
    return Example(layer._input_spec(), {}) if isinstance(layer, TranslatedLayer) else None


def _is_forward(function: Callable[..., Any], layer: Layer) -> bool:
    plain, forward = (getattr(f, "dygraph_function", f) for f in (function, layer.forward))
    return plain == forward


def _fits(signature: inspect.Signature, args: Sequence[Any]) -> bool:
    try:
        signature.bind(*args)
    except TypeError:
        return False
    return True


def _chosen_outputs(results: list[Any], function: Any, output_spec: Any) -> list[Any]:
    if output_spec is None:
        return results
    returned = function._history().returned if hasattr(function, "_history") else {}
    places = {id(item): at for (_, at, count), item in returned.items() if count == len(results)}
    if not all(id(item) in places for item in output_spec):
        raise ValueError("output_spec must list tensors that a call of the function returned")
    return [results[places[id(item)]] for item in output_spec]


def record(
    function: Callable[..., Any],
    layer: Layer | None,
    input_spec: Any,
    options: Mapping[str, Any],
    call: Example | None = None,
) -> Program:
    """The inference program of a function, which may be a method of `layer`."""
    own = call or _own_example(function, layer)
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
        _tracing,
        _borrowed(layer),
        recording(program.global_block(), Program()),
        mode.using(retain_grads=False),
        torch.enable_grad(),
    ):
        bound, feeds = example.declare(function)
        hooked = layer is not None and options.get("with_hook") and _is_forward(function, layer)
        callee: Any = layer if hooked else function
        results = tensors_in(run_converted(callee, *bound.args, **bound.kwargs))
        results = _chosen_outputs(results, function, options.get("output_spec"))
        values = list(map(value_of, results))
        replaced = store_replacements(program, buffers, _buffers(layer), values)
        fetches = [value.variable for value in values]
    if not fetches:
        raise ValueError("there is nothing to save: the function returns no tensor")
    if not whole and input_spec is not None:
        feeds = _named(feeds, [getattr(item, "name", None) for item in input_spec])
    if (names := options.get("input_names_after_prune")) is not None:
        feeds = [feed for feed in feeds if feed.name in names]
    check_writes(program.global_block(), [fetch.value for fetch in fetches])
    program = model.for_inference(program, feeds, fetches)
    for variable in model.stored_variables(program):
        if any(variable.captured is old for old in replaced):
            raise NotImplementedError(
                f"the model replaces a buffer that it reads, {variable.name}. That can be saved "
                "only if the new tensor has the same shape and dtype, the outputs use it, and the "
                "old one is not used after it is computed"
            )
    return program


def _named(feeds: list[Variable], names: list[str | None]) -> list[Variable]:
    """The feeds of these names, or else the first few."""
    by_name: dict[Any, Variable] = {feed.name: feed for feed in feeds}
    return [by_name[n] for n in names] if by_name.keys() >= set(names) else feeds[: len(names)]


def owner_of(target: Any) -> Layer | None:
    """The layer itself, the one inside a `DataParallel`, or the one that a method belongs to."""
    if isinstance(target, Layer):
        return target._layers if type(target).__name__ == "DataParallel" else target
    owner = getattr(target, "class_instance", getattr(target, "__self__", None))
    return owner if isinstance(owner, Layer) else None
