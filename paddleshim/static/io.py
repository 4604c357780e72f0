"""Saving and loading the state of programs, and models for inference."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import torch

from paddleshim._core import convert, errors
from paddleshim._core.aliases import TensorOrList
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device
from paddleshim._core.public import method_of
from paddleshim._core.tensor import Tensor
from paddleshim._formats import checkpoint, legacy_writer, model, model_files
from paddleshim._formats.atomic import Content, replacing, set_aside, write_together
from paddleshim._formats.damage import MissingFileError, reading
from paddleshim._formats.tensors import encode_tensors, read_tensors
from paddleshim._ir.program import Program, default_main_program
from paddleshim._ir.scope import DenseTensor
from paddleshim._ir.state import StateMismatchError, read_state, write_state
from paddleshim._ir.variable import Variable
from paddleshim._unsupported import UnsupportedError, check_options


def _program(program: Any) -> Program:
    program = default_main_program() if program is None else getattr(program, "_program", program)
    if not isinstance(program, Program):
        raise TypeError(f"expected a Program, but received {type(program).__name__}")
    return program


def _device(executor: Any) -> torch.device:
    return as_device(None if executor is None else executor.place)


def is_persistable(var: Variable) -> bool:
    """Whether a variable keeps its value between runs."""
    return var.is_state


def is_parameter(var: Variable) -> bool:
    """Whether a variable is a parameter."""
    return model.is_parameter(var)


# Files of tensor records


def _chosen(program: Any, vars: Any, predicate: Any) -> list[Variable]:
    """In the order of a combined file."""
    program = _program(program)
    if vars is None:
        vars = filter(predicate or is_persistable, program.list_vars())
    found = (program.global_block().var(item) if isinstance(item, str) else item for item in vars)
    return sorted(found, key=lambda variable: variable.name)


def save_vars(
    executor: Any,
    dirname: Any,
    main_program: Program | None = None,
    vars: Iterable[Any] | None = None,
    predicate: Callable[[Variable], bool] | None = None,
    filename: str | None = None,
) -> bytes | None:
    """Write `vars`, or those that `predicate` picks, each to a file of its name or to `filename`.

    With neither a folder nor a file name, the bytes are returned.
    """
    variables = _chosen(main_program, vars, predicate)
    if dirname is None and filename is None:
        return encode_tensors(map(read_state, variables))
    write_together(_record_files(variables, dirname, filename))
    return None


def _record_files(variables: list[Variable], dirname: Any, filename: Any) -> dict[str, Content]:
    if filename is not None:
        return {os.path.join(dirname or "", filename): model_files.records(variables)}
    return {model_files.own_file(dirname, v.name): model_files.records([v]) for v in variables}


def load_vars(
    executor: Any,
    dirname: Any,
    main_program: Program | None = None,
    vars: Iterable[Any] | None = None,
    predicate: Callable[[Variable], bool] | None = None,
    filename: str | bytes | None = None,
) -> None:
    """Read what `save_vars` wrote into the scope. `filename` may be the bytes themselves."""
    if not isinstance(filename, bytes):
        filename = os.path.join(dirname or os.curdir, filename or "")
    model_files.read_parameters(_chosen(main_program, vars, predicate), filename, _device(executor))


# Training state


def save(program: Any, model_path: Any, protocol: int = 4, **configs: Any) -> None:
    """Write the parameters to `model_path.pdparams`, and all other state to `model_path.pdopt`.

    The program goes to `model_path.json`, or before Paddle 3 to `.pdmodel`, as by `paddle.save`.
    """
    check_options("static.save", configs, "pickle_protocol")
    if not os.path.basename(model_path):
        raise AssertionError(f"model_path must end in a file name, but is {model_path!r}")
    program = _program(program)
    files: dict[str, dict[str, DenseTensor]] = {".pdopt": {}, ".pdparams": {}}
    for variable in model.stored_variables(program):
        suffix = ".pdparams" if is_parameter(variable) else ".pdopt"
        files[suffix][variable.name] = DenseTensor(read_state(variable))
    protocol, prefix = configs.get("pickle_protocol", protocol), os.fspath(model_path)
    write = functools.partial(checkpoint.write, protocol=protocol, name_table=False)
    contents: dict[str, Content] = {
        prefix + end: functools.partial(write, state) for end, state in files.items()
    }
    path = prefix + (".pdmodel" if program.legacy else ".json")
    try:
        contents[path] = model_files.encode_whole(program)
    except UnsupportedError as error:  # restoring the state does not need it
        errors.warn(f"the state is saved, but {path} is not written: {error}")
    write_together(contents)


def _read_records(path: str, var_list: Any) -> dict[str, torch.Tensor]:
    """The state in a folder or a file that `save_vars` wrote."""
    names = None if var_list is None else sorted(variable.name for variable in var_list)
    if os.path.isfile(path):
        if names is None:
            raise ValueError(f"{path} does not name its tensors, so var_list is needed")
        if len(tensors := read_tensors(path)) != len(names):
            raise ValueError(f"{path} holds {len(tensors)} tensors, but var_list has {len(names)}")
        return dict(zip(names, tensors, strict=True))
    if not os.path.isdir(path):
        raise MissingFileError(f"neither {path}.pdparams nor {path} exists")
    if names is not None:
        return {name: read_tensors(model_files.own_file(path, name))[0] for name in names}
    state = {}
    for folder, _, files in os.walk(path):
        for file in (os.path.join(folder, name) for name in files):
            try:
                (state[os.path.relpath(file, path).replace(os.sep, "/")],) = read_tensors(file)
            except ValueError:
                errors.warn(f"{file} is skipped: it is not one tensor")
    return state


def _prefix(model_path: Any) -> str:
    prefix, suffix = os.path.splitext(model_path)
    return (
        prefix if suffix in (".pdparams", ".pdopt", ".pdmodel", ".json") else os.fspath(model_path)
    )


def _is_pickled(model_path: Any) -> bool:
    """Whether `save` wrote there, as opposed to `save_vars`."""
    path = _prefix(model_path) + ".pdparams"
    return os.path.exists(path) or (not os.path.exists(model_path) and bool(set_aside(path)))


def load_program_state(model_path: Any, var_list: Any = None) -> dict[str, np.ndarray]:
    """The arrays, by name, that `save` or `save_vars` wrote."""
    if not _is_pickled(model_path):
        records = _read_records(os.fspath(model_path), var_list)
        return {name: convert.to_numpy(records.pop(name)) for name in list(records)}
    prefix, state = _prefix(model_path), {}
    for path in (prefix + ".pdparams", *filter(os.path.exists, [prefix + ".pdopt"])):
        with reading(path) as source:
            state.update(checkpoint.read(source))
    return state


def _restore(
    variables: list[Variable], state: Mapping[str, Any], executor: Any = None, owned: bool = False
) -> None:
    tensors = [
        item._t.detach()
        if isinstance(item, (Tensor, DenseTensor))
        else convert.view_numpy(np.asarray(item))
        for item in (state[variable.name] for variable in variables)
    ]
    write_state(variables, tensors, _device(executor), owned)


def set_program_state(program: Any, state_dict: Mapping[str, Any]) -> None:
    """Give the program's state the arrays of the same names. Warns of those left over."""
    program = _program(program)
    variables = [v for v in model.stored_variables(program) if v.name in state_dict]
    _restore(variables, state_dict)
    if unused := sorted(state_dict.keys() - {v.name for v in variables}):
        errors.warn(f"these are not set, because the program has no such state: {unused}")


def load(program: Any, model_path: Any, executor: Any = None, var_list: Any = None) -> None:
    """Restore a program's state from what `save` wrote.

    From a folder or file that `save_vars` wrote, restore `var_list`, or else whatever is there.
    """
    variables = model.stored_variables(_program(program))
    state = load_program_state(model_path, var_list)
    if _is_pickled(model_path):
        lacking = [v.name for v in variables if v.name not in state and _must_be_saved(v)]
        if lacking:
            raise AssertionError(f"cannot find {lacking} in the files at {os.fspath(model_path)}")
    elif var_list is None and (
        lacking := [v.name for v in variables if not (v.name in state or v.rate)]
    ):
        errors.warn(f"these are not loaded, because {os.fspath(model_path)} lacks them: {lacking}")
    distinct = len(set(map(id, state.values()))) == len(state)
    try:
        _restore([v for v in variables if v.name in state], state, executor, owned=distinct)
    except StateMismatchError as error:
        raise StateMismatchError(f"{model_path} has the state of another model: {error}") from None


def _must_be_saved(variable: Variable) -> bool:
    """Paddle saves parameters, and the accumulators that are named after them."""
    owners = (p.name + "_" for p in variable.block.all_parameters())
    return is_parameter(variable) or variable.name.startswith(tuple(owners))


# Inference models


def _variables(name: str, given: Any) -> list[Variable]:
    listed = list(given) if isinstance(given, (list, tuple)) else [given]
    if not all(isinstance(item, Variable) for item in listed):
        raise ValueError(f"{name} should be a Variable or a list of Variables")
    return listed


def normalize_program(program: Any, feed_vars: Any, fetch_vars: Any, **kwargs: Any) -> Program:
    """A copy for evaluation, with only what computes `fetch_vars` from `feed_vars`."""
    given = [name for name, value in kwargs.items() if value]
    check_options("saving a model", given, "", hints="clip_extra legacy_format separate_parameters")
    feeds, fetches = _variables("feed_vars", feed_vars), _variables("fetch_vars", fetch_vars)
    return model.as_saved(model.for_inference(_program(program), feeds, fetches))


def serialize_program(feed_vars: TensorOrList, fetch_vars: TensorOrList, **kwargs: Any) -> bytes:
    """The contents of the `.pdmodel` for `program=`, by default the main program."""
    program = normalize_program(kwargs.pop("program", None), feed_vars, fetch_vars, **kwargs)
    return legacy_writer.encode_program(program)


def serialize_persistables(feed_vars: Any, fetch_vars: Any, executor: Any, **kwargs: Any) -> bytes:
    """The contents of the `.pdiparams` for `program=`, by default the main program."""
    program = normalize_program(kwargs.pop("program", None), feed_vars, fetch_vars, **kwargs)
    return encode_tensors(map(read_state, model.stored_variables(program)))


def deserialize_program(data: bytes) -> Program:
    """The program in the contents of a `.pdmodel` or of a `.json`."""
    return model_files.read_program(data)


method_of(Program, "serialize_to_string")(model_files.encode_whole)
Program.parse_from_string = staticmethod(deserialize_program)  # type: ignore[attr-defined]
#: Paddle keeps the methods that serialise a program on its description.
Program.desc = property(lambda program: program)  # type: ignore[attr-defined]


def deserialize_persistables(program: Any, data: bytes | None, executor: Any) -> None:
    """Give a program's state the tensors in the contents of a `.pdiparams`."""
    load_vars(executor, None, program, filename=data or b"")


def save_to_file(path: Any, content: bytes) -> None:
    """Write bytes to a file."""
    if not isinstance(content, bytes):
        raise ValueError(f"content must be bytes, but received {type(content).__name__}")
    with replacing(path) as file:
        file.write(content)


def load_from_file(path: Any) -> bytes:
    """The bytes in a file."""
    with open(path, "rb") as file:
        return file.read()


def _check_prefix(path_prefix: Any) -> str:
    if not isinstance(path_prefix, (str, os.PathLike)):
        raise ValueError(f"path_prefix must be a path, but received {type(path_prefix).__name__}")
    return os.fspath(path_prefix)


def save_inference_model(
    path_prefix: Any, feed_vars: TensorOrList, fetch_vars: Any, executor: Any, **kwargs: Any
) -> None:
    """Write `path_prefix.json` and `.pdiparams` for `program=`, by default the main program.

    Before Paddle 3 the first is `.pdmodel`. An operator that Paddle has no counterpart of is
    refused before any file is touched.
    """
    prefix = _check_prefix(path_prefix)
    program = normalize_program(kwargs.pop("program", None), feed_vars, fetch_vars, **kwargs)
    model_files.write(model_files.contents(prefix, program))


def load_inference_model(path_prefix: Any, executor: Any, **kwargs: Any) -> list[Any]:
    """Read a model and put its parameters in the scope. Returns [program, feed names, fetches].

    `path_prefix` may also be a folder, with `model_filename=` and `params_filename=` in it. If it
    is None, those two are the contents of the files.
    """
    check_options("load_inference_model", kwargs, "model_filename params_filename")
    if path_prefix is None:
        if not isinstance(kwargs.get("model_filename"), bytes):
            raise ValueError("without path_prefix, model_filename must be the model's bytes")
        program = deserialize_program(kwargs["model_filename"])
        deserialize_persistables(program, kwargs.get("params_filename"), executor)
    else:
        path, parameters = model_files.locate(_check_prefix(path_prefix), **kwargs)
        program = model_files.read_program(path)
        model_files.read_parameters(model.stored_variables(program), parameters, _device(executor))
    fetches = [program.global_block().var(name) for name in program.fetch_names]
    return [program, list(program.feed_names), fetches]


export(globals())
