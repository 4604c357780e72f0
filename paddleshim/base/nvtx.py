"""Marks for NVIDIA's profilers. Without a GPU there is no profiler to see them."""

from __future__ import annotations

import torch

from paddleshim._core.namespace import export


def nvprof_start() -> None:
    """Have an attached profiler start collecting."""
    if torch.cuda.is_available():
        torch.cuda.profiler.start()


def nvprof_stop() -> None:
    """Have it stop."""
    if torch.cuda.is_available():
        torch.cuda.profiler.stop()


def nvprof_nvtx_push(name: str) -> None:
    """Open a named range."""
    if torch.cuda.is_available():
        torch.cuda.nvtx.range_push(name)


def nvprof_nvtx_pop() -> None:
    """Close the last range."""
    if torch.cuda.is_available():
        torch.cuda.nvtx.range_pop()


def nvprof_enable_record_event() -> None:
    """A hint: Paddle would add a range for each operator."""


export(globals())
