"""Operators on ids and lengths."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.program import default_main_program
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels import beam_search, dense

gather_tree = public(beam_search.gather_tree)


@public
def one_hot(x: TensorBase, num_classes: int | TensorBase = -1, name: str | None = None) -> Any:
    """float32 vectors that are 1 at each label and 0 elsewhere. -1 classes means just enough."""
    return dense.one_hot(x, num_classes, torch.float32)


@public
def sequence_mask(
    x: TensorBase,
    maxlen: int | TensorBase | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> TensorLike:
    """Vectors of size `maxlen` that are 1 below each of the lengths `x`, and 0 from it on."""
    return dense.sequence_mask(x, -1 if maxlen is None else maxlen, dtype)


def _padding_row(padding_idx: int | None, rows: int) -> int:
    """`padding_idx` counted from the first row, or -1 for none."""
    if padding_idx is None:
        return -1
    if not -rows <= padding_idx < max(rows, 1):
        raise ValueError(f"padding_idx must be within [-{rows}, {rows}), but it is {padding_idx}")
    return int(padding_idx + rows if padding_idx < 0 else padding_idx)


@public
def embedding_renorm_(
    x: TensorBase, weight: TensorBase, max_norm: float, norm_type: float = 2.0
) -> TensorLike:
    """Shrink, in place, those rows of `weight` at the ids `x` whose norm is above `max_norm`."""
    dense.embedding_renorm_(x, weight, max_norm, norm_type)
    return weight


@public
def embedding(
    x: TensorBase,
    weight: Any,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The rows of `weight` at the ids `x`, with zeros for `padding_idx`.

    Rows whose norm is above `max_norm` are first shrunk, in place. With `sparse`, the gradient
    has only the rows that were used, except in a PIR program, where Paddle's is dense too.
    """
    if sparse and scale_grad_by_freq:
        raise AttributeError("scale_grad_by_freq cannot be used with sparse=True")
    padding = -1 if padding_idx is None else _padding_row(padding_idx, weight.shape[0])
    sparse = bool(sparse) and (in_dynamic_mode() or default_main_program().legacy)
    if max_norm:
        dense.embedding_renorm_(x, weight, max_norm, norm_type)
    return dense.embedding(x, weight, padding, scale_grad_by_freq, sparse)


export(globals())
