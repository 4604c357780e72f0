"""Tensors whose memory is a file's."""

from __future__ import annotations

import os
from typing import Any

import torch

from paddleshim._core.dtype import as_torch
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor, wrap


class MmapStorage:
    """The first `nbytes` of a file, mapped into memory. Writing to them leaves the file alone."""

    def __init__(self, filename: str, nbytes: int) -> None:
        if not 0 <= nbytes <= (size := os.path.getsize(filename)):
            raise ValueError(f"cannot map {nbytes} bytes of {filename}, which has {size}")
        path = os.fspath(filename)
        self._bytes = torch.from_file(path, False, nbytes, dtype=torch.uint8, device="cpu")

    def get_slice(
        self, dtype: Any = "uint8", start: int = 0, stop: int = -1, step: int = 1
    ) -> Tensor:
        """A vector of `stop - start` elements, or of all with -1, from byte `start` on."""
        dtype = as_torch(dtype or "uint8")
        rest = self._bytes[start:]
        available = len(rest) // dtype.itemsize
        count = available if stop == -1 else stop - start
        if start < 0 or step < 1 or not 0 <= count <= available:
            raise ValueError(
                f"cannot read {count} elements from byte {start} with step {step}: "
                f"{len(self._bytes)} bytes are mapped"
            )
        chosen = rest[: count * dtype.itemsize]
        aligned = chosen.clone() if start % dtype.itemsize else chosen
        return wrap(aligned.view(dtype)[::step])


export(globals())
