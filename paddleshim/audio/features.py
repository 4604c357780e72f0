"""`paddle.audio.features`: layers from `[batch, samples]` to `[batch, features, frames]`."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim.audio.functional import compute_fbank_matrix, create_dct, get_window, power_to_db
from paddleshim.nn import Layer
from paddleshim.signal import stft


class Spectrogram(Layer):
    """The magnitude of the short-time Fourier transform, raised to `power`."""

    def __init__(
        self,
        n_fft: int = 512,
        hop_length: int | None = 512,
        win_length: int | None = None,
        window: Any = "hann",
        power: float = 1.0,
        center: bool = True,
        pad_mode: str = "reflect",
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__()
        if power <= 0:
            raise AssertionError(f"power must be positive, but it is {power}")
        win_length = n_fft if win_length is None else win_length
        self.power, self._edges = power, (center, pad_mode)
        self._lengths = n_fft, hop_length, win_length
        self.register_buffer("fft_window", get_window(window, win_length, dtype=dtype))

    def forward(self, x: TensorLike) -> TensorLike:
        return stft(x, *self._lengths, self.fft_window, *self._edges).abs() ** self.power


class MelSpectrogram(Layer):
    """A `Spectrogram` through the filters of `compute_fbank_matrix`."""

    def __init__(
        self,
        sr: int = 22050,
        n_fft: int = 2048,
        hop_length: int | None = 512,
        win_length: int | None = None,
        window: Any = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: Any = "slaney",
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__()
        self.n_mels, self.f_min, self.f_max, self.htk, self.norm = n_mels, f_min, f_max, htk, norm
        frames = n_fft, hop_length, win_length, window, power, center, pad_mode
        self._spectrogram = Spectrogram(*frames, dtype)
        scale = n_mels, f_min, sr // 2 if f_max is None else f_max, htk, norm
        self.register_buffer("fbank_matrix", compute_fbank_matrix(sr, n_fft, *scale, dtype))

    def forward(self, x: TensorLike) -> TensorLike:
        return self.fbank_matrix @ self._spectrogram(x)


class LogMelSpectrogram(Layer):
    """A `MelSpectrogram` in decibels."""

    def __init__(
        self,
        sr: int = 22050,
        n_fft: int = 512,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: Any = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: Any = "slaney",
        ref_value: float = 1.0,
        amin: float = 1e-10,
        top_db: float | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__()
        self.ref_value, self.amin, self.top_db = ref_value, amin, top_db
        frames = n_fft, hop_length, win_length, window, power, center, pad_mode
        self._melspectrogram = MelSpectrogram(sr, *frames, n_mels, f_min, f_max, htk, norm, dtype)

    def forward(self, x: TensorLike) -> TensorLike:
        return power_to_db(self._melspectrogram(x), self.ref_value, self.amin, self.top_db)


class MFCC(Layer):
    """Mel-frequency cepstral coefficients: the cosine transform of a `LogMelSpectrogram`."""

    def __init__(
        self,
        sr: int = 22050,
        n_mfcc: int = 40,
        n_fft: int = 512,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: Any = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: Any = "slaney",
        ref_value: float = 1.0,
        amin: float = 1e-10,
        top_db: float | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__()
        if n_mfcc > n_mels:
            raise AssertionError(f"n_mfcc={n_mfcc} must be at most n_mels={n_mels}")
        frames = n_fft, hop_length, win_length, window, power, center, pad_mode
        options = *frames, n_mels, f_min, f_max, htk, norm, ref_value, amin, top_db, dtype
        self._log_melspectrogram = LogMelSpectrogram(sr, *options)
        self.register_buffer("dct_matrix", create_dct(n_mfcc, n_mels, dtype=dtype))

    def forward(self, x: TensorLike) -> TensorLike:
        return self.dct_matrix.t() @ self._log_melspectrogram(x)


export(globals())
