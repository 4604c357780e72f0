"""Asks glibc to keep freed memory for the next step.

Left alone, it returns each large tensor to the system and faults the same pages in again, which
takes up to a fifth of a step on the CPU.
"""

import ctypes
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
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


def make_room(size: int) -> None:
    """Before so many bytes are taken for good: if they are many, give the freed memory back.

    What set-up has freed is usually in pieces by then, so they would come on top of it.
    """
    is_large = size >= _LARGEST_BLOCKS[-1] and sys.platform == "linux"
    if is_large and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
