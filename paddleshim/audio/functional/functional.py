"""The mel scale, and the matrices that lead from a spectrum to a cepstrum."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels.search import where
from paddleshim.nn.functional import normalize
from paddleshim.tensor.creation import linspace, to_tensor

# Slaney's scale is linear up to a knee, and from there gains 27 mels for each factor of 6.4.
_HZ_PER_MEL = 200 / 3
_KNEE_HZ, _KNEE_MEL = 1000.0, 15.0
_LOG_STEP = math.log(6.4) / 27


def hz_to_mel(freq: Any, htk: bool = False) -> Any:
    """A frequency, or a tensor of them, on Slaney's mel scale or on HTK's."""
    log: Any = (lambda x: x.log()) if isinstance(freq, TensorBase) else math.log
    if htk:
        return 2595 / math.log(10) * log(1 + freq / 700)
    high = freq > _KNEE_HZ
    above = _KNEE_MEL + log(_either(high, freq / _KNEE_HZ, 1)) / _LOG_STEP
    return _either(high, above, freq / _HZ_PER_MEL)


def mel_to_hz(mel: Any, htk: bool = False) -> Any:
    """The inverse of `hz_to_mel`."""
    exp: Any = (lambda x: x.exp()) if isinstance(mel, TensorBase) else math.exp
    if htk:
        return 700 * (10.0 ** (mel / 2595) - 1)
    return _either(
        mel > _KNEE_MEL, _KNEE_HZ * exp(_LOG_STEP * (mel - _KNEE_MEL)), mel * _HZ_PER_MEL
    )


def _either(condition: Any, x: Any, y: Any) -> Any:
    return where(condition, x, y) if isinstance(condition, TensorBase) else x if condition else y


def mel_frequencies(
    n_mels: int = 64,
    f_min: float = 0.0,
    f_max: float = 11025.0,
    htk: bool = False,
    dtype: DTypeLike = "float32",
) -> TensorLike:
    """Frequencies that are evenly spaced on the mel scale."""
    return mel_to_hz(linspace(hz_to_mel(f_min, htk), hz_to_mel(f_max, htk), n_mels, dtype), htk)


def fft_frequencies(sr: int, n_fft: int, dtype: DTypeLike = "float32") -> TensorLike:
    """The frequency of each bin of a one-sided transform."""
    return linspace(0, sr / 2, int(n_fft // 2 + 1), dtype)


def compute_fbank_matrix(
    sr: int,
    n_fft: int,
    n_mels: int = 64,
    f_min: float = 0.0,
    f_max: float | None = None,
    htk: bool = False,
    norm: Any = "slaney",
    dtype: DTypeLike = "float32",
) -> TensorLike:
    """Triangular filters, `[n_mels, bins]`, of unit area or p-norm, or with None of peak 1."""
    if isinstance(norm, str) and norm != "slaney":
        raise ValueError(f"norm must be 'slaney', a number or None, but received {norm!r}")
    edges = mel_frequencies(n_mels + 2, f_min, sr / 2 if f_max is None else f_max, htk, dtype)
    low, peak, high = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    bins = fft_frequencies(sr, n_fft, dtype)
    filters = ((bins - low) / (peak - low)).minimum((high - bins) / (high - peak)).clip(min=0)
    if norm == "slaney":
        return filters * (2 / (high - low))
    return filters if norm is None else normalize(filters, norm, -1)


def power_to_db(
    spect: TensorLike, ref_value: float = 1.0, amin: float = 1e-10, top_db: float | None = 80.0
) -> TensorLike:
    """Decibels above `ref_value`, for powers from `amin`, down to `top_db` below the peak."""
    if min(amin, ref_value) <= 0 or (top_db or 0) < 0:
        raise ValueError("amin and ref_value must be positive, and top_db must not be negative")
    decibels = 10 * spect.clip(min=amin).log10() - 10 * math.log10(max(ref_value, amin))
    return decibels if top_db is None else decibels.maximum(decibels.max() - top_db)


def create_dct(n_mfcc: int, n_mels: int, norm: str | None = "ortho", dtype: Any = "float32") -> Any:
    """The type-II cosine transform as a matrix `[n_mels, n_mfcc]`."""
    if norm not in ("ortho", None):
        raise AssertionError(f"norm must be 'ortho' or None, but received {norm!r}")
    order = np.arange(n_mfcc)
    scale = 2 if norm is None else np.sqrt(np.where(order, 2, 1) / n_mels)
    return to_tensor(
        scale * np.cos(np.outer(np.arange(n_mels) + 0.5, order) * np.pi / n_mels), dtype
    )


export(globals())
