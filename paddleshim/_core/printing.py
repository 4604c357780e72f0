"""Tensors as text, laid out as Paddle does."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch


@dataclass
class _Options:
    precision: int = 8
    threshold: int = 1000
    edgeitems: int = 3
    sci_mode: bool = False
    linewidth: int = 80


_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Change how tensors print. An option left as None stays as it is."""
    for name, value in dict(locals()).items():
        if value is not None:
            kind = type(getattr(_options, name))
            if not isinstance(value, kind):
                raise TypeError(f"{name} must be {kind.__name__}, but received {value!r}")
            setattr(_options, name, value)


def _element(value: Any) -> str:
    digits, style = _options.precision, "e" if _options.sci_mode else "f"
    if isinstance(value, complex):
        return f"({value.real:.{digits}{style}}{value.imag:+.{digits}{style}}j)"
    if not isinstance(value, float):
        return str(value)
    if not _options.sci_mode and (math.isinf(value) or value.is_integer()):
        return f"{value:.0f}."
    return f"{value:.{digits}{style}}"


def _nest(cells: np.ndarray, elided: list[bool], width: int, indent: int) -> str:
    if cells.ndim == 1:
        items = [cell.ljust(width) for cell in cells]
    else:
        items = [_nest(row, elided[1:], width, indent + 1) for row in cells]
    if elided[0]:
        items.insert(_options.edgeitems, "...")
    if cells.ndim == 1:
        count = max(1, (_options.linewidth - indent) // (width + 2))
        items = [", ".join(items[at : at + count]) for at in range(0, len(items), count)]
    return "[" + ("," + "\n" * max(1, cells.ndim - 1) + " " * (indent + 1)).join(items) + "]"


def format_elements(tensor: torch.Tensor, indent: int) -> str:
    """The bracketed elements of a tensor, for text that starts `indent` columns in."""
    if tensor.numel() == 0:
        return "[]"
    if tensor.ndim == 0:
        return _element(tensor.item())
    edge = _options.edgeitems
    elided = [tensor.numel() > _options.threshold and size > 2 * edge for size in tensor.shape]
    for axis, size in enumerate(tensor.shape):
        if elided[axis]:
            ends = tensor.narrow(axis, 0, edge), tensor.narrow(axis, size - edge, edge)
            tensor = torch.cat(ends, axis)
    cells = [_element(value) for value in tensor.flatten().tolist()]
    width = max(map(len, cells), default=0)
    if tensor.is_complex():
        cells = [cell.rjust(width) for cell in cells]
    if any(cell.startswith("-") for cell in cells):
        cells = [
            cell if cell.startswith("-") or len(cell) == width else " " + cell for cell in cells
        ]
    return _nest(np.array(cells, object).reshape(tensor.shape), elided, width, indent)
