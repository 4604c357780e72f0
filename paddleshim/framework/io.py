"""`paddle.save` and `paddle.load`."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch

from paddleshim._core import convert, errors
from paddleshim._core.namespace import export
from paddleshim._core.parameter import EagerParamBase as EagerParamBase
from paddleshim._core.place import current_device
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._formats import background, checkpoint
from paddleshim._formats.atomic import replacing
from paddleshim._formats.damage import Source, reading
from paddleshim._formats.tensors import RECORD_START, read_record, write_records
from paddleshim._ir.program import Program
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._ir.scope import DenseTensor
from paddleshim._unsupported import check_options
from paddleshim.framework._io_internals import (  # noqa: F401
    _parse_every_object,
    _to_LodTensor,
    _transformed_from_lodtensor,
)
from paddleshim.utils.lazy_import import try_import

_LOAD_OPTIONS = ("return_numpy", "keep_name_table", "safetensors", "trusted")
_FILE_NAMES = ("model_filename", "params_filename")


def _model_files() -> Any:
    """Imported late: it brings every operator, which a checkpoint does not need."""
    from paddleshim._formats import model_files

    return model_files


def _check_path(path: Any, method: str) -> None:
    if not (isinstance(path, (str, os.PathLike)) or hasattr(path, method)):
        raise ValueError(f"path must be a path or a BytesIO, but received {type(path).__name__}")


def _writing(path: Any) -> AbstractContextManager[BinaryIO]:
    _check_path(path, "write")
    if hasattr(path, "write"):
        return nullcontext(path)
    if not os.path.basename(path):
        raise ValueError(f"path must end in a file name, but received {path!r}")
    return replacing(Path(path).absolute())  # `async_save` may write after a change of folder


def save(obj: Any, path: Any, protocol: int = 4, **configs: Any) -> None:
    """Write a state dict, a tensor, a nest of them or a program, in the format that Paddle reads.

    If saving fails, a file that was at `path` stays as it was.
    """
    check_options("paddle.save", configs, "use_binary_format pickle_protocol safetensors")
    binary = configs.get("use_binary_format", False)
    if not isinstance(binary, bool):
        raise TypeError(f"use_binary_format must be a bool, but received {binary!r}")
    destination = _writing(path)
    background.wait_for(path)
    with destination as file:
        if binary:
            if not isinstance(obj, (Tensor, DenseTensor)):
                raise NotImplementedError("use_binary_format=True saves one tensor only")
            write_records(
                [obj.grouping(obj._t, "the tensor") if isinstance(obj, DenseTensor) else obj._t],
                file,
            )
        elif isinstance(obj, Program):
            file.write(_model_files().encode_whole(obj))
        elif configs.get("safetensors"):
            if not isinstance(obj, dict) or not all(isinstance(t, Tensor) for t in obj.values()):
                raise ValueError("safetensors=True saves a flat dict of tensors only")
            copies = {key: tensor._t.detach().contiguous().clone() for key, tensor in obj.items()}
            file.write(try_import("safetensors.torch").save(copies))
        else:
            protocol = configs.get("pickle_protocol") or protocol
            checkpoint.write(obj, file, protocol, name_table=in_dynamic_mode())


def async_save(
    obj: Any, path: Any, protocol: int = 4, sync_other_task: bool = False, **configs: Any
) -> None:
    """`save`, with the file written in the background. It holds `obj` as it is now."""
    if not in_dynamic_mode():
        raise ValueError("async_save is for eager mode only")
    if not isinstance(obj, (dict, Tensor)):
        raise TypeError(f"async_save takes a dict or a Tensor, not {type(obj).__name__}")
    if sync_other_task:
        clear_async_save_task_queue()
    snapshot, destination = io.BytesIO(), _writing(path)
    save(obj, snapshot, protocol, **configs)

    def write() -> None:
        try:
            with destination as file:
                file.write(snapshot.getvalue())
        except OSError as error:  # the program may never wait for this task
            errors.warn(f"async_save could not write {path}: {error}")
            raise

    background.submit(path, write)


def clear_async_save_task_queue() -> None:
    """Wait until each `async_save` has written its file. A failure is raised here."""
    background.finish()


def _adopt(tensor: torch.Tensor, name: str | None = None) -> Any:
    """The current mode's kind of tensor, on the current device."""
    tensor = tensor.contiguous().to(current_device())
    if not in_dynamic_mode():
        return DenseTensor(tensor)
    result = wrap(tensor)
    result._name = name
    return result


def _tensor_maker() -> Callable[[np.ndarray, str | None], Any]:
    """Makes tensors in the memory of their arrays, except of one that the file holds twice."""
    taken: dict[int, np.ndarray] = {}

    def make(array: np.ndarray, name: str | None) -> Any:
        tensor = convert.view_numpy(array.copy() if id(array) in taken else array)
        taken[id(array)] = array
        return _adopt(tensor, name)

    return make


def _read_safetensors(path: Any, source: Source) -> dict[str, torch.Tensor]:
    safetensors, reader = try_import("safetensors"), try_import("safetensors.torch")
    try:
        if hasattr(path, "read") or not os.path.isfile(path):
            return reader.load(source.read())
        # The file is mapped into memory, where a later write to it would change the tensors.
        return {key: tensor.clone() for key, tensor in reader.load_file(path).items()}
    except safetensors.SafetensorError as error:
        raise ValueError(str(error)) from None


def load(path: Any, **configs: Any) -> Any:
    """Read what `paddle.save` wrote, here or in Paddle, or the parameters of an exported model.

    Only plain data is read, so a file cannot run code. For a trusted file that holds objects of
    other classes, pass `trusted=True` or set `PADDLESHIM_TRUST_CHECKPOINTS=1`.
    """
    check_options("paddle.load", configs, " ".join((*_LOAD_OPTIONS, *_FILE_NAMES)))
    as_numpy = configs.get("return_numpy", False)
    deliver = convert.to_numpy if as_numpy else _adopt
    _check_path(path, "read")
    background.wait_for(path)
    if not hasattr(path, "read") and not os.path.isfile(path):
        names = {name: configs.get(name) for name in _FILE_NAMES}
        if _model_files().is_model(os.fspath(path), **names):
            tensors = _model_files().read_by_name(os.fspath(path), **names)
            return {key: deliver(tensor) for key, tensor in tensors.items()}
    with reading(path) as source:
        if configs.get("safetensors"):
            return {key: deliver(item) for key, item in _read_safetensors(path, source).items()}
        if source.head.startswith(RECORD_START):
            tensor = read_record(source)
            if source.left and not hasattr(path, "read"):
                raise ValueError("it holds a model's parameters, whose names are in the model")
            return deliver(tensor)
        if not source.head.startswith(pickle.PROTO) and _model_files().is_program(source):
            return _model_files().decode_program(source)
        make = (lambda array, name: array) if as_numpy else _tensor_maker()
        keep = bool(configs.get("keep_name_table"))
        return checkpoint.read(source, make, keep, configs.get("trusted"))


export(globals())
