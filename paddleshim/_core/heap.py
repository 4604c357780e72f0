"""What paddleshim asks of Linux about the memory of CPU tensors.

Left alone, glibc returns each large tensor to the system and faults the same pages in again, which
takes up to a fifth of a step on the CPU.
"""

import ctypes
import math
import mmap
import os
import sys
from collections.abc import Sequence

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MADV_HUGEPAGE = 14
#: The largest block to take from the heap, in order of preference: older releases refuse the first.
_LARGEST_BLOCKS = (256 << 20, 32 << 20)


def keep_freed_memory() -> None:
    """Raise malloc's thresholds, unless the user has set one."""
    settings = " ".join([*os.environ, os.environ.get("GLIBC_TUNABLES", "").upper()])
    if sys.platform != "linux" or "TRIM_THRESHOLD" in settings or "MMAP_THRESHOLD" in settings:
        return
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for size in _LARGEST_BLOCKS:
            if mallopt(_M_MMAP_THRESHOLD, size):
                mallopt(_M_TRIM_THRESHOLD, 2 * size)
                return


def lasting_zeros(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """Zeros for a parameter or its optimiser's state, which are kept for good.

    Before a large one, freed memory is given back: what set-up has freed is usually in pieces by
    then, so the tensor would come on top of it. And like a large NumPy array it asks for huge
    pages, in which the scattered rows of a table are quicker to reach.
    """
    is_large = math.prod(shape) * dtype.itemsize >= _LARGEST_BLOCKS[-1]
    if not (is_large and device.type == "cpu" and sys.platform == "linux"):
        return torch.zeros(list(shape), dtype=dtype, device=device)
    libc = ctypes.CDLL(None)
    if trim := getattr(libc, "malloc_trim", None):
        trim(0)
    tensor = torch.empty(list(shape), dtype=dtype, device=device)
    first_page = ctypes.c_void_p(tensor.data_ptr() & -mmap.PAGESIZE)
    libc.madvise(first_page, ctypes.c_size_t(tensor.nbytes), _MADV_HUGEPAGE)
    return tensor.zero_()
