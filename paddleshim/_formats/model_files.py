"""An inference model's files: finding them, and reading and writing them as one."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from paddleshim._core import errors
from paddleshim._formats import (
    checkpoint,
    legacy_reader,
    legacy_writer,
    model,
    pir_json,
    pir_writer,
    recorded,
)
from paddleshim._formats.archives import leads_outside
from paddleshim._formats.atomic import Content, set_aside, write_together
from paddleshim._formats.damage import MissingFileError, Source, reading, require_file
from paddleshim._formats.survey import Survey
from paddleshim._formats.tensors import read_tensors, write_records
from paddleshim._ir.node import Role
from paddleshim._ir.program import Program
from paddleshim._ir.state import StateMismatchError, read_state, write_state
from paddleshim._ir.variable import Variable
from paddleshim._kernels.programs import GRAD
from paddleshim._unsupported import UnsupportedError, require

_PROGRAMS = (".json", ".pdmodel")
_PARAMETERS = ".pdiparams"


def _newest(stem: str, *suffixes: str) -> str | None:
    found = [stem + suffix for suffix in suffixes if os.path.isfile(stem + suffix)]
    return max(found, key=os.path.getmtime, default=None)


def _only_prefix(folder: str) -> str | None:
    """The prefix of the one model in a folder, such as `inference` in PaddleOCR's."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    stems = [name.removesuffix(_PARAMETERS) for name in names if name.endswith(_PARAMETERS)]
    return os.path.join(folder, stems[0]) if len(stems) == 1 else None


def locate(
    prefix: str, model_filename: str | None = None, params_filename: str | None = None
) -> tuple[str, str]:
    """The program's file, and the parameters' file or the folder that has a file for each."""
    stem = os.path.join(prefix, model_filename or "__model__")
    named = _newest(stem, *_PROGRAMS, "")
    if not (model_filename or params_filename):
        for start in filter(None, (prefix, None if named else _only_prefix(prefix))):
            if path := _newest(start, *_PROGRAMS):
                return path, start + _PARAMETERS
    if named is None:
        for path in (stem, *(prefix + suffix for suffix in _PROGRAMS)):
            if set_aside(path):
                require_file(path)
        raise MissingFileError(f"there is no model at {prefix}: no .pdmodel, .json or {stem}")
    if not params_filename:
        combined = os.path.join(prefix, "__params__")
        return named, combined if os.path.isfile(combined) else prefix
    stem = os.path.join(prefix, params_filename)
    return named, _newest(stem, _PARAMETERS) or stem


def is_model(prefix: str, **names: Any) -> bool:
    """Whether `locate` finds one."""
    try:
        return bool(locate(prefix, **names))
    except MissingFileError:
        return False


def identify(path: str) -> tuple[str, str]:
    """As `locate`, from a model's prefix, its folder, or either of its files."""
    stem, suffix = os.path.splitext(path)
    if suffix in _PROGRAMS:
        return path, stem + _PARAMETERS
    if os.path.basename(path) == "__model__":
        return locate(os.path.dirname(path) or os.curdir)
    return locate(stem if suffix == _PARAMETERS else path)


def _is_json(source: Source) -> bool:
    return bool(re.match(rb'(\xef\xbb\xbf)?\s*\{\s*("|\Z)', source.head))


def is_program(source: Source) -> bool:
    """Whether a file begins as a program does: with JSON, or with ProgramDesc's first block."""
    return _is_json(source) or bool(re.match(rb"\n[\x80-\xff]*[\0-\x7f]\x08\0\x10", source.head))


def _parsed(source: Source) -> tuple[Any, Any]:
    """The module that reads a program's format, and what it makes of the file."""
    reader: Any = pir_json if _is_json(source) else legacy_reader
    if source.head.startswith(recorded.SIGNATURE):
        reader = recorded
    return reader, reader.parse(source.read())


def decode_program(source: Source) -> Program:
    """The program in an open file, with its `feed_names` and `fetch_names`."""
    reader, parsed = _parsed(source)
    reader.survey(parsed).require_support()
    return reader.record(parsed)


def survey(file: Any) -> Survey:
    """What the program at a path or in bytes holds, whether or not it can be loaded."""
    with reading(file) as source:
        reader, parsed = _parsed(source)
        return reader.survey(parsed)


def read_program(file: Any) -> Program:
    """The program at a path or in bytes."""
    with reading(file) as source:
        return decode_program(source)


def own_file(folder: str, name: str) -> str:
    """The file of one variable. Its name may come from a model, and must not lead elsewhere."""
    if leads_outside(name):
        raise ValueError(f"the variable {name!r} would have its file outside {folder}")
    return os.path.join(folder, name)


def _as_declared(variable: Variable, tensor: torch.Tensor) -> torch.Tensor:
    """Paddle's quantiser stores float weights as int8, and their vectors of scales as rows."""
    declared = variable.versions[0].spec
    if tensor.dtype is torch.int8 and declared.dtype.is_floating_point:
        return tensor.to(declared.dtype)
    return tensor[0] if declared.ndim == 1 and tensor.shape == (1, *declared.shape) else tensor


def read_parameters(variables: Sequence[Variable], file: Any, device: torch.device) -> None:
    """Give state the tensors in bytes, in a file, or in a folder that has a file for each.

    Learning rates may be absent, as they are from the files of paddleshim's first release.
    """
    if not variables:
        return
    in_memory = isinstance(file, bytes)
    if not in_memory and os.path.isdir(file):
        variables = [v for v in variables if not v.rate or os.path.exists(own_file(file, v.name))]
        tensors = [t for v in variables for t in read_tensors(own_file(file, v.name))]
    else:
        tensors = read_tensors(file)
        others = [variable for variable in variables if not variable.rate]
        variables = others if len(others) == len(tensors) else variables
        feeds = [v for v in variables[0].block.vars.values() if v.is_stored_feed]
        if feeds and len(tensors) == len(variables) + len(feeds):
            names = sorted(variable.name for variable in (*variables, *feeds))
            named = dict(zip(names, tensors, strict=True))
            tensors = [named[variable.name] for variable in variables]
    if len(variables) == len(tensors) and any(t.dtype is torch.int8 for t in tensors):
        tensors = list(map(_as_declared, variables, tensors))
    try:
        write_state(variables, tensors, device, owned=True)
    except StateMismatchError as error:
        where = "the data in memory" if in_memory else os.fspath(file)
        raise StateMismatchError(
            f"cannot read {where}: it is cut short, or has the weights of another model: {error}"
        ) from None


def read_by_name(prefix: str, **names: Any) -> dict[str, torch.Tensor]:
    """A model's parameters, by their keys in the layer if Paddle 2 kept those, or else by name."""
    program_file, file = locate(prefix, **names)
    order = sorted(survey(program_file).parameters)
    files = (
        [own_file(file, name) for name in order] if os.path.isdir(file) else [file][: len(order)]
    )
    tensors = [tensor for path in files for tensor in read_tensors(path)]
    if len(tensors) != len(order):
        raise StateMismatchError(f"{file} has {len(tensors)} tensors, and its model {len(order)}")
    if os.path.isfile(file + ".info"):
        with reading(file + ".info") as source:
            info = checkpoint.read(source)
            order = [info.get(name, {}).get("structured_name", name) for name in order]
    return dict(zip(order, tensors, strict=True))


def records(variables: Sequence[Variable]) -> Content:
    """The contents of a file of this state, as it is now."""
    return functools.partial(write_records, list(map(read_state, variables)))


def _as_paddles(program: Program) -> bytes:
    """With its inputs fed, and whatever nothing reads fetched."""
    block = program.global_block()
    require(all(n.role is Role.FORWARD and n.kernel is not GRAD for n in block.walk()), "training")
    model.require_fixed_state(program)
    model.lower_all(program)  # it refuses effects too, which would be pruned
    feeds = [variable for variable in block.vars.values() if variable.is_data]
    ends = [v for v in block.vars.values() if v.value.node and not (v.is_state or v.value.users)]
    writer = legacy_writer if program.legacy else pir_writer
    return writer.encode_program(model.for_inference(program, feeds, ends, for_test=False))


def encode_whole(program: Program) -> bytes:
    """A program as it is: in Paddle's format if that can hold it, or else in paddleshim's."""
    try:
        return _as_paddles(program)
    except (UnsupportedError, ValueError):
        return recorded.encode_program(program)


def contents(prefix: str, program: Program) -> dict[str, Content]:
    """The files of a program that `for_inference` made, by path."""
    suffix, writer = (".pdmodel", legacy_writer) if program.legacy else (".json", pir_writer)
    if not os.path.basename(prefix) or os.path.isdir(prefix + suffix):
        raise ValueError(f"the path must end in the start of a file name, but is {prefix!r}")
    encoded, state = writer.encode_program(program), model.stored_variables(program)
    return {**({prefix + _PARAMETERS: records(state)} if state else {}), prefix + suffix: encoded}


def write(files: Mapping[str, Content]) -> None:
    """Write models. A program in the other format is set aside if it loses its parameters."""
    stems = [path.removesuffix(_PARAMETERS) for path in files if path.endswith(_PARAMETERS)]
    readers = {
        stem + _PARAMETERS: [stem + end for end in _PROGRAMS if stem + end not in files]
        for stem in stems
    }
    for path, aside in write_together(files, readers).items():
        errors.warn(f"{path} no longer matches its parameters, and is now {aside}")
