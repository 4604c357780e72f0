"""`paddle.signal`: frames of signals, and the short-time Fourier transform."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import Tensor, TensorBase, describe
from paddleshim._kernels import elementwise, pixels, shape, spectral
from paddleshim._kernels.axes import AssertedError

#: A sum of squared windows below this leaves a sample that `istft` cannot recover.
_LEAST_ENVELOPE = 1e-11


def _positive(name: str, value: Any, most: int = UNKNOWN) -> int:
    if not isinstance(value, int | np.integer) or value <= 0 or UNKNOWN != most < value:
        limit = "" if most == UNKNOWN else f" of at most {most}"
        raise AssertedError(f"{name} must be a positive integer{limit}, but received {value!r}")
    return int(value)


def _centred_window(window: Any, win_length: int | None, n_fft: int, like: TensorBase) -> Any:
    """The window, by default of ones, in the middle of `n_fft` points."""
    size = _positive("win_length", n_fft if win_length is None else win_length, n_fft)
    if window is None:
        window = spectral.rectangular_window(like, size)
    elif not window._spec.admits([size]):
        raise AssertedError(f"the window must have {size} points, but it is {describe(window)}")
    before = (n_fft - size) // 2
    return window if size == n_fft else pixels.pad(window, [before, n_fft - size - before], 0.0)


@public
def frame(
    x: TensorBase, frame_length: int, hop_length: int, axis: int = -1, name: str | None = None
) -> TensorLike:
    """Overlapping slices: `[..., frame_length, frames]`, or `[frames, frame_length, ...]`."""
    check_choice("axis", axis, (0, -1))
    lengths = _positive("frame_length", frame_length), _positive("hop_length", hop_length)
    return spectral.frame(x, *lengths, axis)


@public
def overlap_add(x: TensorBase, hop_length: int, axis: int = -1, name: str | None = None) -> Any:
    """The signal that is the sum of frames, laid out as `frame` gives them."""
    check_choice("axis", axis, (0, -1))
    return spectral.overlap_add(x, _positive("hop_length", hop_length), axis)


@public
def stft(
    x: TensorBase,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: TensorBase | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    name: str | None = None,
) -> TensorLike:
    """The short-time Fourier transform of a signal or a batch: `[..., frequencies, frames]`."""
    if x.ndim not in (1, 2):
        raise AssertedError(f"the signal must be 1-D or 2-D, but it is {describe(x)}")
    n_fft = _positive("n_fft", n_fft, x.shape[-1] if isinstance(x, Tensor) else UNKNOWN)
    hop_length = _positive("hop_length", n_fft // 4 if hop_length is None else hop_length)
    window = _centred_window(window, win_length, n_fft, x)
    is_complex = x._spec.dtype.is_complex or window._spec.dtype.is_complex
    if onesided and is_complex:
        raise AssertedError("the transform of a complex signal or window cannot be onesided")
    if center:
        if pad_mode not in ("constant", "reflect"):
            raise AssertedError(f"pad_mode must be 'constant' or 'reflect', not {pad_mode!r}")
        added = list(range(3 - x.ndim))
        padded = pixels.pad3d(shape.unsqueeze(x, added), [n_fft // 2] * 2, pad_mode, 0.0, "NCL")
        x = shape.squeeze(padded, added)
    onesided = not is_complex if onesided is None else bool(onesided)
    return spectral.stft(x, window, n_fft, hop_length, bool(normalized), onesided)


@public
def istft(
    x: TensorBase,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: TensorBase | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: int | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The signal whose `stft` is nearest to `x`. As in Paddle, `length` cuts but never extends."""
    if not x._spec.dtype.is_complex:
        raise TypeError(f"the spectrogram must be complex, but it is {describe(x)}")
    n_fft = _positive("n_fft", n_fft)
    bins = n_fft // 2 + 1 if onesided else n_fft
    if x.ndim not in (2, 3) or x.shape[-2] not in (bins, UNKNOWN) or 0 in x.shape:
        raise AssertedError(f"expected frames of {bins} frequencies, but received {describe(x)}")
    hop_length = n_fft // 4 if hop_length is None else hop_length
    hop_length = _positive("hop_length", hop_length, win_length or n_fft)
    window = _centred_window(window, win_length, n_fft, x)
    if return_complex and onesided:
        raise AssertedError("the transform of a complex signal cannot be onesided")
    if window._spec.dtype.is_complex and not return_complex:
        raise AssertedError("a complex window needs return_complex=True")

    norm, axes = "ortho" if normalized else "backward", [x.ndim - 2]
    if return_complex:
        frames = spectral.fft_c2c(x, axes, norm, False)
    else:
        frames = spectral.fft_c2r(x[..., : n_fft // 2 + 1, :], axes, norm, False, n_fft)
    window = shape.unsqueeze(window, 1)
    weights = shape.expand(window * window, [n_fft, _frame_count(x)])

    start = n_fft // 2 if center else 0
    kept = slice(start, (-start or None) if length is None else start + length)
    envelope = spectral.overlap_add(weights, hop_length)[kept]
    if isinstance(envelope, Tensor) and (elementwise.abs(envelope) < _LEAST_ENVELOPE).any():
        raise ValueError(
            "istft cannot recover the signal: this window and hop_length fail the "
            "nonzero overlap-add (NOLA) condition"
        )
    return spectral.overlap_add(frames * window, hop_length)[..., kept] / envelope


def _frame_count(x: TensorBase) -> Any:
    return shape.shape(x)[-1] if x.shape[-1] == UNKNOWN else x.shape[-1]


export(globals())
