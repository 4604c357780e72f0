"""`paddle.save` and `paddle.load`."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, BinaryIO

import numpy as np
import torch

from paddleshim._core import convert, errors
from paddleshim._core.namespace import export
from paddleshim._core.place import current_device
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._formats import checkpoint
from paddleshim._formats.atomic import replacing
from paddleshim._formats.tensors import decode_tensors, encode_tensors
from paddleshim._graph.recorder import in_dynamic_mode
from paddleshim._graph.scope import DenseTensor
from paddleshim.tensor.generator import GeneratorState
from paddleshim.utils.lazy_import import try_import

#: How a tensor record begins. No pickle does.
_RECORD_START = bytes(4)

checkpoint.store_as_record(GeneratorState, "TorchGeneratorState@@")


def _check_options(function: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise ValueError(f"paddle.{function} has no option {name!r}, only {', '.join(known)}")


def _open(path: Any, writing: bool) -> AbstractContextManager[BinaryIO]:
    if hasattr(path, "write" if writing else "read"):
        return nullcontext(path)
    if not isinstance(path, (str, os.PathLike)):
        raise ValueError(f"path must be a path or a BytesIO, but received {type(path).__name__}")
    if writing:
        if not os.path.basename(path):
            raise ValueError(f"path must end in a file name, but received {path!r}")
        return replacing(path)
    if not os.path.isfile(path):
        raise ValueError(f"The path ({path}) to load does not exist, or is not a file.")
    return open(path, "rb")


def save(obj: Any, path: Any, protocol: int = 4, **configs: Any) -> None:
    """Write a state dict, a tensor or a nest of them, in the format that Paddle reads.

    If saving fails, a file that was at `path` stays as it was.
    """
    _check_options("save", configs, ("use_binary_format", "pickle_protocol", "safetensors"))
    binary = configs.get("use_binary_format", False)
    if not isinstance(binary, bool):
        raise TypeError(f"use_binary_format must be a bool, but received {binary!r}")
    with _open(path, writing=True) as file:
        if binary:
            if not isinstance(obj, (Tensor, DenseTensor)):
                raise NotImplementedError("use_binary_format=True saves one tensor only")
            file.write(encode_tensors([obj._t]))
        elif configs.get("safetensors"):
            if not isinstance(obj, dict) or not all(isinstance(t, Tensor) for t in obj.values()):
                raise ValueError("safetensors=True saves a flat dict of tensors only")
            copies = {key: tensor._t.detach().contiguous().clone() for key, tensor in obj.items()}
            file.write(try_import("safetensors.torch").save(copies))
        else:
            protocol = configs.get("pickle_protocol") or protocol
            checkpoint.write(obj, file, protocol, name_table=in_dynamic_mode())


_writer = ThreadPoolExecutor(1)  # Python waits for it before exiting
_pending: list[Future[None]] = []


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
    snapshot, destination = io.BytesIO(), _open(path, writing=True)
    save(obj, snapshot, protocol, **configs)

    def write() -> None:
        try:
            with destination as file:
                file.write(snapshot.getvalue())
        except OSError as error:  # the program may never wait for this task
            errors.warn(f"async_save could not write {path}: {error}")
            raise

    _pending.append(_writer.submit(write))


def clear_async_save_task_queue() -> None:
    """Wait until each `async_save` has written its file. A failure is raised here."""
    while _pending:
        _pending.pop(0).result()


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


def load(path: Any, **configs: Any) -> Any:
    """Read what `paddle.save` wrote, here or in Paddle.

    Only plain data is read, so a file cannot run code. For a trusted file that holds objects of
    other classes, pass `trusted=True` or set `PADDLESHIM_TRUST_CHECKPOINTS=1`.
    """
    _check_options("load", configs, ("return_numpy", "keep_name_table", "safetensors", "trusted"))
    as_numpy = configs.get("return_numpy", False)
    deliver = convert.to_numpy if as_numpy else _adopt
    trusted = configs.get("trusted", os.environ.get(checkpoint.TRUST_VARIABLE) == "1")
    with _open(path, writing=False) as file:
        if configs.get("safetensors"):
            tensors = try_import("safetensors.torch").load(file.read())
            return {key: deliver(tensor) for key, tensor in tensors.items()}
        start = file.tell()
        is_record = file.read(len(_RECORD_START)) == _RECORD_START
        file.seek(start)
        try:
            if is_record:
                first, *others = decode_tensors(file.read())
                if others:
                    raise ValueError("it holds a model's parameters, whose names are in the model")
                return deliver(first)
            make = (lambda array, name: array) if as_numpy else _tensor_maker()
            return checkpoint.read(file, make, bool(configs.get("keep_name_table")), trusted)
        except (pickle.UnpicklingError, EOFError, ValueError) as error:
            raise ValueError(f"paddle.load cannot read {path}: {error}") from None


export(globals())
