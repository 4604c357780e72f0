"""How a batch crosses from a worker to the main process.

Torch's own way keeps a file descriptor open for as long as each tensor lives, so a program that
kept its batches would run out of them. Here a large tensor crosses in shared memory, whose
descriptor is closed on arrival, and a small one goes down the pipe, which is quicker for it.
"""

from __future__ import annotations

import os
import tempfile
from multiprocessing import reduction
from typing import Any

import torch

from paddleshim.io.collate import map_fields

_LARGE_BYTES = 2**19
#: Each shared tensor takes a descriptor while it is under way, so a batch shares only this many.
_MOST_SHARED = 16


def _from_pipe(data: bytearray, dtype: torch.dtype, shape: tuple[int, ...]) -> torch.Tensor:
    if not data:
        return torch.empty(shape, dtype=dtype, device="cpu")
    return torch.frombuffer(data, dtype=dtype).view(shape)


def _from_shared(
    handle: Any, size: int, dtype: torch.dtype, shape: tuple[int, ...]
) -> torch.Tensor:
    descriptor = handle.detach()
    try:
        path = f"/proc/self/fd/{descriptor}"
        return torch.from_file(path, shared=False, size=size, dtype=dtype, device="cpu").view(shape)
    finally:
        os.close(descriptor)


class _Parcel:
    """Unpickles as a copy of a tensor."""

    def __init__(self, tensor: torch.Tensor, shared: bool) -> None:
        flat = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous()
        data = flat.as_strided([flat.numel()], [1]).view(torch.uint8).numpy().data
        kind = tensor.dtype, tuple(tensor.shape)
        self._recipe: tuple[Any, ...]
        if shared:
            with tempfile.TemporaryFile(dir="/dev/shm") as file:
                file.write(data)
                self._recipe = _from_shared, (reduction.DupFd(file.fileno()), tensor.numel(), *kind)
        else:
            self._recipe = _from_pipe, (bytearray(data), *kind)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe


def packed(batch: Any, use_shared_memory: bool) -> Any:
    """What to send, so that the main process receives `batch`."""
    left = _MOST_SHARED if use_shared_memory else 0

    def pack(field: Any) -> Any:
        nonlocal left
        if not torch.is_tensor(field) or field.layout is not torch.strided:
            return field
        shared = left > 0 and field.nbytes >= _LARGE_BYTES
        left -= shared
        return _Parcel(field, shared)

    return map_fields(pack, batch)
