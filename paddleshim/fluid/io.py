"""`paddle.fluid.io`: state and inference models in folders, and readers of data."""

# ruff: noqa: F401  (it gathers names)

from __future__ import annotations

import os
from typing import Any

import numpy as np

from paddleshim._core import convert, nest
from paddleshim._core.namespace import export
from paddleshim._formats import legacy_writer, model, model_files
from paddleshim._formats.atomic import write_together
from paddleshim._ir.program import Program
from paddleshim._ir.state import read_state
from paddleshim._unsupported import NO_SERVER, refuse
from paddleshim.base.reader import DataLoader, PyReader
from paddleshim.io import BatchSampler, Dataset, IterableDataset
from paddleshim.io.collate import default_collate_fn
from paddleshim.reader import (
    ComposeNotAligned,
    batch,
    buffered,
    cache,
    chain,
    compose,
    firstn,
    map_readers,
    multiprocess_reader,
    shuffle,
    xmap_readers,
)
from paddleshim.static import io as current
from paddleshim.static.io import (
    is_parameter,
    is_persistable,
    load,
    load_program_state,
    load_vars,
    save,
    save_vars,
    set_program_state,
)


def get_program_parameter(program: Any) -> list[Any]:
    """A program's parameters."""
    return list(filter(is_parameter, program.list_vars()))


def get_program_persistable_vars(program: Any) -> list[Any]:
    """All of a program's state."""
    return list(filter(is_persistable, program.list_vars()))


def get_parameter_value(para: Any, executor: Any) -> np.ndarray:
    """The present value of a parameter."""
    return convert.to_numpy(read_state(para))


def get_parameter_value_by_name(name: str, executor: Any, program: Any = None) -> np.ndarray:
    """The present value of the parameter of that name."""
    return get_parameter_value(current._program(program).global_block().var(name), executor)


def save_params(
    executor: Any, dirname: Any, main_program: Program | None = None, filename: str | None = None
) -> bytes | None:
    """Write the parameters, each to a file of its name or all to `filename`."""
    return save_vars(executor, dirname, main_program, None, is_parameter, filename)


def save_persistables(
    executor: Any, dirname: Any, main_program: Program | None = None, filename: str | None = None
) -> bytes | None:
    """As `save_params`, but with the optimiser's state too."""
    return save_vars(executor, dirname, main_program, None, is_persistable, filename)


def load_params(
    executor: Any, dirname: Any, main_program: Program | None = None, filename: str | None = None
) -> None:
    """Read what `save_params` wrote."""
    load_vars(executor, dirname, main_program, None, is_parameter, filename)


def load_persistables(
    executor: Any, dirname: Any, main_program: Program | None = None, filename: str | None = None
) -> None:
    """Read what `save_persistables` wrote."""
    load_vars(executor, dirname, main_program, None, is_persistable, filename)


def save_inference_model(
    dirname: Any,
    feeded_var_names: Any,
    target_vars: Any,
    executor: Any,
    main_program: Program | None = None,
    model_filename: str | None = None,
    params_filename: str | None = None,
    export_for_deployment: bool = True,
    program_only: bool = False,
    clip_extra: bool = True,
) -> list[str]:
    """Write `__model__` and the parameters into a folder, and return the targets' names.

    Without `export_for_deployment`, it writes the whole program as `__model__.main_program`, and
    all of its state.
    """
    names = nest.listed(feeded_var_names)
    if not all(isinstance(name, str) for name in names):
        raise ValueError("feeded_var_names must be a list of names")
    source = current._program(main_program)
    feeds = [source.global_block().var(name) for name in names]
    path, files = os.path.join(dirname, os.path.basename(model_filename or "__model__")), {}
    if export_for_deployment:
        program = current.normalize_program(source, feeds, target_vars)
        encoded = legacy_writer.encode_program(program)
    else:
        program, path, encoded = source, f"{path}.main_program", model_files.encode_whole(source)
    if not program_only:
        filename = params_filename and os.path.basename(params_filename)
        files = current._record_files(model.stored_variables(program), dirname, filename)
    write_together({**files, path: encoded})
    return program.fetch_names or [target.name for target in nest.listed(target_vars)]


def load_inference_model(
    dirname: Any,
    executor: Any,
    model_filename: Any = None,
    params_filename: Any = None,
    pserver_endpoints: Any = None,
) -> list[Any]:
    """Read a model from a folder. Returns [program, feed names, fetches]."""
    if pserver_endpoints:
        refuse("pserver_endpoints", NO_SERVER)
    if dirname is not None:
        model_filename = os.path.basename(model_filename or "__model__")
        params_filename = params_filename and os.path.basename(params_filename)
    return current.load_inference_model(
        dirname, executor, model_filename=model_filename, params_filename=params_filename
    )


export(globals())
