"""Operators on padded sequences. Those that once also took LoD tensors need the lengths."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import alignment, shape, transcripts
from paddleshim._unsupported import NO_LOD
from paddleshim.tensor import math
from paddleshim.tensor.creation import arange
from paddleshim.tensor.manipulation import concat
from paddleshim.tensor.search import argmax


def _require(**lengths: Any) -> None:
    for name, given in lengths.items():
        if given is None:
            raise NotImplementedError(f"{name}= must be given: {NO_LOD}")


def warpctc(
    input: TensorLike,
    label: TensorLike,
    blank: int = 0,
    norm_by_times: bool = False,
    input_length: Any = None,
    label_length: Any = None,
) -> TensorLike:
    """A column of the CTC losses of logits `[time, batch, classes]`."""
    _require(input_length=input_length, label_length=label_length)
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
    """The best class at each step, without repeats and blanks, and a column of the lengths."""
    _require(input_length=input_length)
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
    _require(input_length=input_length, label_length=label_length)
    options = list(ignored_tokens or ()), normalized
    return transcripts.edit_distance(input, label, input_length, label_length, *options)


@public
def add_position_encoding(input: Any, alpha: float, beta: float, name: str | None = None) -> Any:
    """`alpha * input`, plus `beta` times the sines and then the cosines of each position."""
    if input.ndim != 3 or input.shape[2] % 2:
        raise ValueError(f"expected [batch, time, an even size], not the shape {input.shape}")
    half = input.shape[2] // 2
    powers = arange(half, dtype="float64") / (half - 1) if half > 1 else 1.0
    positions = shape.unsqueeze(arange(0, shape.shape(input)[1], 1, "float64"), [1])
    angles = positions / 10000.0**powers
    waves = concat([math.sin(angles), math.cos(angles)], 1)
    return input * alpha + cast(waves, input.dtype) * beta


export(globals())
