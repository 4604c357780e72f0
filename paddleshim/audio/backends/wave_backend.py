"""WAV files of integer samples, through the standard library."""

from __future__ import annotations

import os
import wave
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._formats.atomic import replacing
from paddleshim.tensor.creation import to_tensor


@dataclass
class AudioInfo:
    """What a sound file's header says. `num_samples` counts those of one channel."""

    sample_rate: int
    num_samples: int
    num_channels: int
    bits_per_sample: int
    encoding: str


def _opened(filepath: Any) -> wave.Wave_read:
    try:
        return wave.open(filepath if hasattr(filepath, "read") else os.fspath(filepath), "rb")
    except (wave.Error, EOFError) as error:
        raise NotImplementedError(
            f"wave_backend reads only WAV files of integer samples ({error}). For other files, "
            "install paddleaudio and call paddle.audio.backends.set_backend('soundfile')"
        ) from None


def info(filepath: Any) -> AudioInfo:
    """The sample rate, length, channels and encoding of a file."""
    with _opened(filepath) as file:
        channels, width, rate, frames, *_ = file.getparams()
    return AudioInfo(rate, frames, channels, 8 * width, "PCM_U" if width == 1 else "PCM_S")


def load(
    filepath: Any,
    frame_offset: int = 0,
    num_frames: int = -1,
    normalize: bool = True,
    channels_first: bool = True,
) -> tuple[Any, int]:
    """A file's samples in float32, from -1 to 1 if `normalize`, and its sample rate."""
    with _opened(filepath) as file:
        channels, width, rate, frames, *_ = file.getparams()
        if frame_offset < 0 or num_frames < -1:
            raise ValueError("frame_offset cannot be negative, nor num_frames below -1")
        file.setpos(min(frame_offset, frames))
        data = np.frombuffer(file.readframes(frames if num_frames < 0 else num_frames), np.uint8)
    # Each sample becomes the high bytes of an int32. Those of one byte are unsigned.
    words = np.zeros((len(data) // width, 4), np.uint8)
    words[:, 4 - width :] = (data ^ 0x80 if width == 1 else data).reshape(-1, width)
    unit = 2**31 if normalize else 256 ** (4 - width)
    samples = words.view("<i4").reshape(-1, channels).astype("float32") / np.float32(unit)
    return to_tensor(samples.T.copy() if channels_first else samples), rate


def save(
    filepath: Any,
    src: TensorLike,
    sample_rate: int,
    channels_first: bool = True,
    encoding: str | None = None,
    bits_per_sample: int | None = 16,
) -> None:
    """Write 16-bit samples, from int16 or from floats, which are clipped to between -1 and 1."""
    if src.ndim != 2:
        raise AssertionError(f"src must have channels and time, but its shape is {list(src.shape)}")
    check_choice("bits_per_sample", bits_per_sample, (None, 16))
    check_choice("encoding", encoding, (None, "PCM_S", "PCM_16", "PCM16"))
    if src.is_floating_point():
        samples = (src.astype("float64").numpy() * 2**15).clip(-(2**15), 2**15 - 1)
    elif (samples := src.numpy()).dtype != np.int16:
        raise TypeError(f"src must hold floats or int16, but it holds {samples.dtype}")
    samples = samples.T if channels_first else samples
    target = nullcontext(filepath) if hasattr(filepath, "write") else replacing(filepath)
    with target as stream, wave.open(stream, "wb") as file:
        file.setparams((samples.shape[1], 2, sample_rate, len(samples), "NONE", ""))
        file.writeframes(samples.astype(np.int16).tobytes())
