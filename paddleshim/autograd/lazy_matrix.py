"""Jacobians whose rows are computed when they are first indexed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import describe
from paddleshim._kernels.joining import concat, stack
from paddleshim._kernels.shape import reshape
from paddleshim.autograd.pullback import pull


def _width(tensors: Sequence[Any], batched: bool) -> int:
    shapes = [x._spec.shape[batched:] for x in tensors]
    return UNKNOWN if any(UNKNOWN in s for s in shapes) else sum(map(math.prod, shapes))


def _flat(tensors: Sequence[Any], batched: bool) -> Any:
    parts = [reshape(x, [0] * batched + [_width([x], batched)]) for x in tensors]
    return parts[0] if len(parts) == 1 else concat(parts, -1)


class LazyMatrix:
    """The Jacobian of all of `ys` for all of `xs`: `[rows, columns]`, after a batch axis if any."""

    def __init__(self, ys: Sequence[Any], xs: Sequence[Any], batched: bool) -> None:
        batch: list[Any] = []
        if batched:
            sizes = {x.shape[0] if x.ndim else None for x in (*ys, *xs)} - {UNKNOWN}
            if len(sizes) > 1 or None in sizes:
                outputs, inputs = (", ".join(map(describe, side)) for side in (ys, xs))
                raise ValueError(
                    f"the outputs ({outputs}) and the inputs ({inputs}) differ in batch size"
                )
            batch = [sizes.pop() if sizes else UNKNOWN]
        self.shape = (*batch, _width(ys, batched), _width(xs, batched))
        if self.shape[-2] == UNKNOWN:
            raise ValueError("the number of a Jacobian's rows must be known when it is recorded")
        with torch.enable_grad():
            self._ys = _flat(ys, batched)
        self._xs, self._batched = xs, batched
        self._rows: dict[int, Any] = {}

    def _row(self, row: int) -> Any:
        if row not in self._rows:
            with torch.enable_grad():
                self._rows[row] = _flat(pull([self._ys[..., row]], self._xs), self._batched)
        return self._rows[row]

    def __getitem__(self, index: Any) -> Any:
        index = list(index) if isinstance(index, (tuple, list)) else [index]
        if any(item is Ellipsis for item in index):
            raise IndexError("a Jacobian cannot be indexed with an ellipsis")
        if len(index) > len(self.shape):
            raise IndexError(f"{len(index)} indices are too many for the shape {self.shape}")
        index += [slice(None)] * (len(self.shape) - len(index))
        wanted = range(self.shape[-2])[index[-2]]
        if isinstance(wanted, int):
            rows, index[-2] = [wanted], 0
        else:
            rows, index[-2] = list(wanted) or [0], slice(len(wanted))
        return stack([self._row(row) for row in rows], -2)[tuple(index)]
