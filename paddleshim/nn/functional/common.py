"""Linear maps, dropout, and similarities."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.arguments import NotATensorError
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.program import defaults
from paddleshim._kernels import dense
from paddleshim._kernels import dropout as kernels

linear = public(dense.linear)
bilinear = public(dense.bilinear)
label_smooth = public(dense.label_smooth)
cosine_similarity = public(dense.cosine_similarity)
pairwise_distance = public(
    dense.pairwise_distance, aliases={"x1": "x", "x2": "y", "eps": "epsilon"}
)


def _check_probability(p: Any) -> None:
    if not isinstance(p, (float, int, Real)):
        raise TypeError(f"p must be a number, but received {p!r}")
    if not 0 <= float(p) <= 1:
        raise ValueError(f"p must be between 0 and 1, but it is {p}")


def _dropped_axes(x: TensorBase, axis: Any) -> list[int]:
    if not isinstance(x, TensorBase):
        raise NotATensorError(f"x must be a Tensor, but received {type(x).__name__}")
    if not isinstance(axis, (int, list, tuple)):
        raise TypeError(f"axis must be an int or a list of ints, but received {axis!r}")
    axes = [axis] if isinstance(axis, int) else list(axis)
    if not 0 < len(axes) <= x.ndim or not all(0 <= item < x.ndim for item in axes):
        raise ValueError(f"axis must name axes from 0 to {x.ndim - 1}, but received {axis}")
    return axes


@public
def dropout(
    x: TensorBase,
    p: float | TensorBase = 0.5,
    axis: int | Sequence[int] | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> TensorLike:
    """Zero each element, or each slice indexed by `axis`, with probability `p`.

    To keep the expected value, `mode` either divides by `1 - p` in training ("upscale_in_train")
    or multiplies by it in evaluation ("downscale_in_infer"). As in Paddle, a main program that has
    a `random_seed` fixes the mask.
    """
    if not isinstance(p, TensorBase):
        _check_probability(p)
        if p == 0:
            return x
    check_choice("mode", mode, ("upscale_in_train", "downscale_in_infer"))
    axes = None if axis is None else _dropped_axes(x, axis)
    result = kernels.dropout(x, p, not training, mode, defaults.main.random_seed, axes=axes)
    if not inplace:
        return result
    x._update(lambda _: result)
    return x


def _channel_dropout(
    x: TensorBase, p: float, training: bool, data_format: str, formats: tuple[str, str]
) -> Any:
    check_choice("data_format", data_format, formats)
    if x.ndim != len(data_format):
        raise ValueError(f"x must be {len(data_format)}-D, but its shape is {list(x.shape)}")
    return dropout(x, p, [0, data_format.index("C")], training)


@public
def dropout1d(
    input: TensorBase, p: float = 0.5, training: bool = True, inplace: bool = False
) -> TensorLike:
    """Zero whole channels of `[N, C, L]` or `[C, L]`: the same ones throughout a batch."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"input must be 2-D or 3-D, but its shape is {list(input.shape)}")
    return dropout(input, p, input.ndim - 2, training, inplace)


@public
def dropout2d(
    x: TensorBase,
    p: float = 0.5,
    training: bool = True,
    data_format: str = "NCHW",
    name: str | None = None,
) -> TensorLike:
    """Zero whole channels of each image, with probability `p`."""
    return _channel_dropout(x, p, training, data_format, ("NCHW", "NHWC"))


@public
def dropout3d(
    x: TensorBase,
    p: float = 0.5,
    training: bool = True,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> TensorLike:
    """Zero whole channels of each volume, with probability `p`."""
    return _channel_dropout(x, p, training, data_format, ("NCDHW", "NDHWC"))


@public
def alpha_dropout(
    x: TensorBase, p: float = 0.5, training: bool = True, name: str | None = None
) -> TensorLike:
    """Dropout that keeps the zero mean and unit variance of a SELU network."""
    _check_probability(p)
    return kernels.alpha_dropout(x, p, False) if training else x


@public
def feature_alpha_dropout(
    x: TensorBase, p: float = 0.5, training: bool = True, name: str | None = None
) -> TensorLike:
    """Alpha dropout of whole channels."""
    _check_probability(p)
    return kernels.alpha_dropout(x, p, False, _dropped_axes(x, [0, 1])) if training else x


export(globals())
