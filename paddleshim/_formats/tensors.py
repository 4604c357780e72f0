"""Tensor records: a `.pdiparams` file is these end to end, and a parameter's own file is one."""

from __future__ import annotations

import io
import math
import struct
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
import torch

from paddleshim._core.dtype import VarType, as_torch, as_var_type
from paddleshim._core.lod import Level, checked, lod_of, with_lod
from paddleshim._core.spec import Spec
from paddleshim._formats import messages
from paddleshim._formats.damage import Source, reading

#: How a record begins. No pickle does.
RECORD_START = bytes(4)


def encode_spec(spec: Spec) -> dict[str, Any]:
    """The fields of a TensorDesc message."""
    return {"dtype": int(as_var_type(spec.dtype)), "shape": spec.shape}


def decode_spec(message: Any) -> Spec:
    """The shape and dtype in a TensorDesc message."""
    return Spec(tuple(message.shape), as_torch(VarType(message.dtype)))


def write_records(tensors: Iterable[torch.Tensor], file: BinaryIO) -> None:
    """Write one record for each tensor."""
    for tensor in tensors:
        fields = encode_spec(Spec(tuple(tensor.shape), tensor.dtype))
        description = messages.serialize("Tensor", fields)
        file.write(RECORD_START + struct.pack("<Q", len(lod_of(tensor))))
        for level in lod_of(tensor):
            file.write(struct.pack("<Q", level.offsets.nbytes) + level.offsets.tobytes())
        file.write(struct.pack("<Ii", 0, len(description)) + description)
        if tensor.numel():
            flat = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(
                tensor.detach()
            )
            file.write(flat.flatten().view(torch.uint8).numpy().data)


def encode_tensors(tensors: Iterable[torch.Tensor]) -> bytes:
    """One record for each tensor."""
    write_records(tensors, buffer := io.BytesIO())
    return buffer.getvalue()


def _count(source: Source, itemsize: int) -> int:
    """The next number, which says how many items of this many bytes follow it."""
    (count,) = struct.unpack("<Q", source.read(8))
    source.require(count * itemsize)
    return count


def read_record(source: Source) -> torch.Tensor:
    """The CPU tensor in the next record."""
    if source.read(len(RECORD_START)) != RECORD_START:
        raise ValueError("it is not made of tensor records, as a .pdiparams is")
    lod = tuple(
        Level(np.frombuffer(source.read(_count(source, 1)), "<i8"))
        for _ in range(_count(source, 8))
    )
    _, size = struct.unpack("<Ii", source.read(8))
    source.require(size)
    spec = decode_spec(messages.parse("Tensor", source.read(size)))
    if not size or min(spec.shape, default=0) < 0 or math.prod(filter(None, spec.shape)) >= 2**60:
        raise ValueError(f"a tensor in it has the impossible shape {list(spec.shape)}")
    source.require(math.prod(spec.shape) * spec.dtype.itemsize)
    tensor = torch.empty(spec.shape, dtype=spec.dtype, device="cpu")
    if tensor.numel():
        source.readinto(tensor.flatten().view(torch.uint8).numpy())
    return with_lod(tensor, checked(lod, tensor, "a tensor in it")) if lod else tensor


def read_tensors(file: Any) -> list[torch.Tensor]:
    """The tensors, of which there is at least one, at a path or in bytes."""
    with reading(file) as source:
        tensors = [read_record(source)]
        while source.left:
            tensors.append(read_record(source))
    return tensors
