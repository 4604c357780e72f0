"""`jit.load`: an inference model as a layer."""

from __future__ import annotations

import functools
import glob
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import torch

from paddleshim._core import unique_name
from paddleshim._core.arguments import leaves, map_tree, unwrap_tree
from paddleshim._core.integer_gradients import after_cast
from paddleshim._core.lod import checked, grouped_like, lod_of
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.parameter import EagerParamBase
from paddleshim._core.place import as_device
from paddleshim._core.tensor import Tensor, TensorBase, describe, wrap
from paddleshim._formats import control_flow, model, model_files
from paddleshim._formats.damage import MissingFileError
from paddleshim._formats.tensors import encode_tensors, read_tensors
from paddleshim._ir.editor import Editor, editing
from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.program import Program
from paddleshim._ir.scope import Scope, private_scope
from paddleshim._ir.state import read_state, write_state
from paddleshim._ir.variable import Variable
from paddleshim._passes.linears import join_linears
from paddleshim._runtime.grouped import passing_lod
from paddleshim._runtime.interpreter import Environment, Interpreter
from paddleshim._unsupported import check_options
from paddleshim.nn.layer.layers import Layer
from paddleshim.static import io
from paddleshim.static.input import InputSpec
from paddleshim.tensor.conversion import to_tensor

INFER_MODEL_SUFFIX, PIR_INFER_MODEL_SUFFIX = ".pdmodel", ".json"
INFER_PARAMS_SUFFIX, INFER_PARAMS_INFO_SUFFIX = ".pdiparams", ".pdiparams.info"
INFER_PROPERTY_SUFFIX = ".meta"


class _Method(Interpreter):
    """A program, replayed kernel by kernel so that it works in every mode as a layer does."""

    def __init__(self, program: Program) -> None:
        self.program, program = program, program.clone()
        join_linears(program)
        super().__init__(program)
        self.state = model.stored_variables(program)
        self._kept = [*self.fetches, *(variable.value for variable in self.state)]
        with editing(self.block) as edit:
            edit.eliminate_dead_code(self._kept)

    @functools.cached_property
    def for_training(self) -> _Method:
        """As in Paddle, only a `.pdmodel` has its dropout and batch statistics turned back on."""
        if not self.program.legacy:
            return self
        program = self.program.clone()
        for edit in map(Editor, program.blocks):
            for node in edit.nodes():
                if "is_test" in node.kernel.signature.parameters:
                    edit.set(node, is_test=False)
        return _Method(program)

    def _fed(self, inputs: tuple[Any, ...]) -> dict[Value, Any]:
        if len(inputs) != len(self.feeds):
            names = self.program.feed_names
            raise ValueError(f"the model takes the inputs {names}, but received {len(inputs)}")
        tensors = {}
        for feed, given in zip(self.feeds, inputs, strict=True):
            tensor = tensors[feed] = to_tensor(given) if isinstance(given, np.ndarray) else given
            if not isinstance(tensor, TensorBase):
                raise TypeError(f"{feed.name} must be a Tensor, not {type(given).__name__}")
            if (tensor.ndim, tensor._spec.dtype) != (feed.spec.ndim, feed.spec.dtype):
                raise ValueError(
                    f"(InvalidArgument) {feed.name} was saved as {describe(feed.spec)}, "
                    f"but received {describe(tensor)}"
                )
            if isinstance(tensor, Tensor):
                checked(lod_of(tensor._t), tensor._t, feed.name)
        return tensors

    def detached(self, tensor: Any) -> Any:
        alias = tensor.detach()
        if isinstance(tensor, Tensor):
            grouped_like(alias._t, tensor._t)
        return alias

    def apply(self, node: Node, tensors: Environment) -> Any:
        def block(region: Region, captured: list[Any], given: Sequence[Any] = ()) -> list[Any]:
            values = [*region.arguments, *region.captured]
            inner = dict(zip(values, [*given, *captured], strict=True))
            self.run(region, inner, region.yields)
            return [inner[value] for value in region.yields]

        arguments = map_tree(tensors.__getitem__, node.arguments, Value)
        match node.kernel.name, arguments:
            case "switch", [index, regions, captured]:
                branches = [functools.partial(block, region, captured) for region in regions]
                if mode.recorder is None:
                    return branches[int(index)]()
                return control_flow.choose(index, branches, [value.spec for value in node.returns])
            case "while_loop", [body, carried, captured]:
                step = functools.partial(block, body, captured)
                if mode.recorder is not None:
                    return control_flow.repeat(carried, step)
                while carried[0]:
                    carried = step(carried)
                return carried
        results = node.kernel.dispatch(arguments)
        if node.kernel.name == "cast":
            results = after_cast(arguments[0], results)
        if mode.recorder is None and any(lod_of(x._t) for x in leaves(arguments, Tensor)):
            passing_lod(node.kernel, lambda *_: unwrap_tree(results))(*unwrap_tree(arguments))
        return results

    def __call__(self, inputs: tuple[Any, ...], state: Mapping[str, Any]) -> Any:
        tensors = self._fed(inputs) | {v.versions[0]: state[v.name] for v in self.state}
        self.run(self.block, tensors, self._kept)
        for variable in self.state:
            if tensors[variable.value] is not state[variable.name]:
                state[variable.name]._overwrite(tensors[variable.value])
        outputs = [tensors[value] for value in self.fetches]
        return outputs[0] if len(outputs) == 1 else outputs


class TranslatedLayer(Layer):
    """What `jit.load` returns. It can be called, fine-tuned, nested in a layer and saved again.

    As in Paddle, `train()` turns dropout back on for a `.pdmodel`, and not for a `.json`.
    """

    def __init__(self, programs: dict[str, Program], persistable_vars: dict[str, Tensor]) -> None:
        """Take an inference program for each method, and the memory of their state, by name."""
        if not (isinstance(programs, dict) and isinstance(persistable_vars, dict)):
            raise TypeError("a TranslatedLayer is made from two dicts; use paddle.jit.load")
        super().__init__()
        self._methods = {name: _Method(program) for name, program in programs.items()}
        #: The attribute that holds each piece of state, by its name in the files.
        self._keys: dict[str, str] = {}
        for name, method in self._methods.items():
            for variable in method.state:
                if variable.name not in self._keys:
                    held = persistable_vars[variable.name]._t.detach()
                    self._keys[variable.name] = self._add_state(variable, held)
            if name != "forward":
                setattr(self, name, functools.partial(self._run, name))
        self.eval()

    def _add_state(self, variable: Variable, held: torch.Tensor) -> str:
        first = variable.versions[0]
        name = unique_name.generate(variable.name)
        if model.is_parameter(variable) or not first.stopped:
            trainable = not first.stopped and held.is_floating_point()
            tensor: Tensor = EagerParamBase([0], held.dtype, name=name, trainable=trainable)
            tensor._swap_memory(held.to(tensor._t.device))
            self.add_parameter(key := f"param_{len(self._parameters)}", tensor)
        else:
            tensor = wrap(held)
            tensor.name = name
            self.register_buffer(key := f"buffer_{len(self._buffers)}", tensor)
        return key

    def _method(self, name: str) -> _Method:
        if name not in self._methods:
            raise ValueError(f"the model has no method {name!r}, only {list(self._methods)}")
        return self._methods[name]

    def _run(self, name: str, *inputs: Any) -> Any:
        state = {saved: getattr(self, key) for saved, key in self._keys.items()}
        method = self._method(name)
        return (method.for_training if self.training else method)(inputs, state)

    def forward(self, *inputs: Any) -> Any:
        """The model's one output, or a flat list of them."""
        return self._run("forward", *inputs)

    def program(self, method_name: str = "forward") -> Program:
        """A copy of the program that a method runs."""
        return self._method(method_name).program.clone()

    def _input_spec(self, method_name: str = "forward") -> list[InputSpec]:
        feeds = self._method(method_name).feeds
        return [InputSpec(value.spec.shape, value.spec.dtype, value.name) for value in feeds]

    def _output_spec(self, method_name: str = "forward") -> list[InputSpec]:
        specs = [value.spec for value in self._method(method_name).fetches]
        return [InputSpec(s.shape, s.dtype, f"output_{at}") for at, s in enumerate(specs)]


def _other_methods(prefix: str) -> list[str]:
    """The NAME of each program `prefix.NAME.json` or `.pdmodel`."""
    names = set()
    for path in glob.glob(glob.escape(prefix) + ".*.*"):
        name, suffix = os.path.splitext(path[len(prefix) + 1 :])
        if name.isidentifier() and not hasattr(TranslatedLayer, name):
            is_pir = suffix == ".json" and b'"base_code"' in io.load_from_file(path)
            names |= {name} if is_pir or suffix == ".pdmodel" else set()
    return sorted(names)


def _read_combined(prefix: str, stems: Iterable[str]) -> dict[str, torch.Tensor]:
    """The parameters by name, if `combine_params` put those of all methods in one file."""
    if not (os.path.isfile(prefix + ".meta") and os.path.isfile(prefix + ".pdiparams")):
        return {}
    surveys = [model_files.survey(model_files.locate(stem)[0]) for stem in stems]
    names = sorted({name for survey in surveys for name in survey.parameters})
    tensors = read_tensors(prefix + ".pdiparams")
    return dict(zip(names, tensors, strict=True)) if len(names) == len(tensors) else {}


def _read_method(
    stem: str, state: dict[str, Tensor], combined: dict[str, torch.Tensor], configs: dict[str, Any]
) -> Program:
    """One program. Its state joins that of the methods before it, with which it must agree."""
    with private_scope(Scope()):
        if combined:
            program = model_files.read_program(model_files.locate(stem)[0])
            stored = model.stored_variables(program)
            write_state(stored, [combined[v.name] for v in stored], as_device(None), owned=True)
        else:
            program = io.load_inference_model(stem, None, **configs)[0]
        own = {v.name: read_state(v) for v in model.stored_variables(program)}
    for name in own.keys() & state.keys():
        if encode_tensors([own[name]]) != encode_tensors([state[name]._t]):
            raise ValueError(f"it has other values for {name}")
    state.update({name: wrap(tensor) for name, tensor in own.items() if name not in state})
    return program


def _refuse(reason: str, *_: Any) -> NoReturn:
    raise ValueError(reason)


def load(path: Any, **configs: Any) -> TranslatedLayer:
    """Read what `jit.save` or `save_inference_model` wrote, as a layer in evaluation mode.

    `path` is the files' prefix, or a folder with `model_filename=` and `params_filename=` in it.
    A program `path.NAME` becomes the method NAME. If it is a backup or another model, that is an
    error only when the method is called.
    """
    prefix = io._check_prefix(path)
    check_options("jit.load", configs, "model_filename params_filename")
    stems = {name: f"{prefix}.{name}" for name in _other_methods(prefix)}
    try:
        model_files.locate(prefix, **configs)
        stems = {"forward": prefix, **stems}
    except MissingFileError:  # `skip_forward` saves the other methods alone
        if not stems:
            raise
    programs: dict[str, Program] = {}
    state: dict[str, Tensor] = {}
    strangers: dict[str, str] = {}
    combined = {} if configs else _read_combined(prefix, stems.values())
    for name, stem in stems.items():
        has_own = name != "forward" and os.path.isfile(stem + ".pdiparams")
        try:
            programs[name] = _read_method(stem, state, {} if has_own else combined, configs)
        except (ValueError, NotImplementedError) as error:
            if name == "forward" or len(strangers) + 1 == len(stems):
                raise
            strangers[name] = f"{stem} is not a method of {prefix}: {error}"
    layer = TranslatedLayer(programs, state)
    for name, reason in strangers.items():
        setattr(layer, name, functools.partial(_refuse, reason))
    return layer


export(globals())
