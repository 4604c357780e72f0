"""Layers on sequences that only `fluid` has. Most take LoD tensors, or padded ones with lengths."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from paddleshim._core.aliases import IntsLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._ir.variable import Variable
from paddleshim._kernels import alignment, chunks, regrouping, shape, transcripts
from paddleshim._ops.builders import apply
from paddleshim.static.nn.sequence_lod import _rows
from paddleshim.tensor.search import argmax, topk


def lod_reset(
    x: TensorLike, y: TensorLike | None = None, target_lod: Sequence[int] | None = None
) -> TensorLike:
    """`x` with the LoD of `y`, or else with one level whose offsets are `y` or `target_lod`."""
    if y is None and target_lod is None:
        raise ValueError("lod_reset needs y or target_lod")
    result = regrouping.lod_reset(_rows(x), y, list(target_lod or ()))
    result.lod_level = 1 if y is None else max(_rows(y).lod_level, 1)
    return result


def lod_append(x: TensorLike, level: TensorLike | Sequence[int]) -> TensorLike:
    """`x` with a further, innermost level that has these offsets."""
    if x is None or not isinstance(level, (Variable, Iterable)):
        raise ValueError("lod_append needs a variable, and its offsets as a list or a variable")
    given = (level, ()) if isinstance(level, Variable) else (None, list(level))
    result = regrouping.lod_reset(_rows(x), *given, append=True)
    result.lod_level = _rows(x).lod_level + 1
    return result


def _pair(sizes: IntsLike) -> list[IntsLike]:
    return list(sizes) if isinstance(sizes, (list, tuple)) else [sizes, sizes]


def im2sequence(
    input: TensorLike,
    filter_size: IntsLike = 1,
    stride: IntsLike = 1,
    padding: IntsLike = 0,
    input_image_size: TensorLike | None = None,
    out_stride: IntsLike = 1,
    name: str | None = None,
) -> TensorLike:
    """A sequence of patches for each image. Four paddings are top, left, bottom, right."""
    geometry = _pair(filter_size), _pair(stride), (_pair(padding) * 2)[:4]
    return regrouping.im2sequence(_rows(input), *geometry, input_image_size, _pair(out_stride))


def chunk_eval(
    input: TensorLike,
    label: TensorLike,
    chunk_scheme: str,
    num_chunk_types: int,
    excluded_chunk_types: Sequence[int] | None = None,
    seq_length: TensorLike | None = None,
) -> tuple[TensorLike, ...]:
    """Precision, recall and F1 by chunks, and how many were inferred, labelled and correct."""
    options = chunk_scheme, num_chunk_types, list(excluded_chunk_types or ())
    return chunks.chunk_eval(input, label, *options, seq_length)


def warpctc(
    input: TensorLike,
    label: TensorLike,
    blank: int = 0,
    norm_by_times: bool = False,
    input_length: Any = None,
    label_length: Any = None,
) -> TensorLike:
    """A column of the CTC losses of LoD tensors, or of logits `[time, batch, classes]`."""
    if input_length is None or label_length is None:
        return alignment.sequence_ctc_loss(input, label, blank, norm_by_times)
    lengths = input_length, label_length
    losses = alignment.ctc_loss(input, label, *lengths, blank, "none", norm_by_times)
    return shape.unsqueeze(losses, [1])


@public
def ctc_greedy_decoder(
    input: TensorLike,
    blank: int,
    input_length: Any = None,
    padding_value: int = 0,
    name: str | None = None,
) -> Any:
    """The best class at each step, without repeats and blanks. If padded, also the lengths."""
    if input_length is None:
        _, best = topk(input, 1)  # in a saved model, Paddle's `arg_max` would drop the LoD
        return transcripts.ctc_align(best, None, blank)[0]
    return transcripts.ctc_align(argmax(input, 2), input_length, blank, padding_value)


def edit_distance(
    input: TensorLike,
    label: TensorLike,
    normalized: bool = True,
    ignored_tokens: Sequence[int] | None = None,
    input_length: Any = None,
    label_length: Any = None,
) -> Any:
    """A column of Levenshtein distances, by default over the labels' lengths, and their number."""
    options = list(ignored_tokens or ()), normalized
    return transcripts.edit_distance(input, label, input_length, label_length, *options)


@public
def add_position_encoding(input: Any, alpha: float, beta: float, name: str | None = None) -> Any:
    """`alpha * input`, plus `beta` times the sines and then the cosines of each position."""
    if input.ndim not in (2, 3) or input.shape[-1] % 2:
        raise ValueError(f"expected sequences of an even width, not the shape {input.shape}")
    return apply("add_position_encoding", x=input, alpha=alpha, beta=beta)


export(globals())
