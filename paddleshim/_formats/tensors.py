"""Tensor records: a `.pdiparams` file is these end to end, and a parameter's own file is one."""

from __future__ import annotations

import io
import math
import os
import struct
from collections.abc import Iterable
from typing import BinaryIO

import torch

from paddleshim._core.dtype import VarType, as_torch, as_var_type
from paddleshim._core.spec import Spec
from paddleshim._formats.atomic import replacing
from paddleshim._formats.protobuf import Message, field


def encode_spec(spec: Spec) -> bytes:
    """A TensorDesc message."""
    return field(1, "int", as_var_type(spec.dtype)) + field(2, "int", *spec.shape)


def decode_spec(message: Message) -> Spec:
    """The shape and dtype in a TensorDesc message."""
    return Spec(tuple(message.all(2, "int")), as_torch(VarType(message.one(1, "int"))))


def encode_tensors(tensors: Iterable[torch.Tensor]) -> bytes:
    """One record for each tensor."""
    parts = []
    for tensor in tensors:
        description = encode_spec(Spec(tuple(tensor.shape), tensor.dtype))
        parts += [struct.pack("<IQIi", 0, 0, 0, len(description)), description]
        if tensor.numel():
            flat = tensor.detach().cpu().resolve_conj().flatten().clone()
            parts.append(flat.view(torch.uint8).numpy().tobytes())
    return b"".join(parts)


def _take(stream: BinaryIO, size: int, end: int) -> bytes:
    if not 0 <= size <= end - stream.tell():
        raise ValueError("a tensor record is cut short")
    return stream.read(size)


def _decode(stream: BinaryIO, end: int) -> torch.Tensor:
    version, lod_levels = struct.unpack("<IQ", _take(stream, 12, end))
    if version:
        raise ValueError("this is not a tensor record")
    if lod_levels:
        raise NotImplementedError("the file holds a LoD tensor, and those are not supported")
    _, size = struct.unpack("<Ii", _take(stream, 8, end))
    spec = decode_spec(Message(_take(stream, size, end)))
    data = bytearray(_take(stream, math.prod(spec.shape) * spec.dtype.itemsize, end))
    if not data:
        return torch.empty(spec.shape, dtype=spec.dtype, device="cpu")
    return torch.frombuffer(data, dtype=spec.dtype).reshape(spec.shape)


def decode_tensors(data: bytes) -> list[torch.Tensor]:
    """The CPU tensor in each record."""
    stream, tensors = io.BytesIO(data), []
    while stream.tell() < len(data):
        tensors.append(_decode(stream, len(data)))
    return tensors


def write_tensors(path: str | os.PathLike[str], tensors: Iterable[torch.Tensor]) -> None:
    """Write a file of these tensors."""
    with replacing(path) as file:
        file.write(encode_tensors(tensors))


def read_tensors(path: str | os.PathLike[str]) -> list[torch.Tensor]:
    """The tensors in a file."""
    with open(path, "rb") as file:
        try:
            return decode_tensors(file.read())
        except ValueError as error:
            raise ValueError(f"cannot read the tensors in {os.fspath(path)}: {error}") from None
