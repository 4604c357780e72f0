import io
import sys
import types
import wave
from importlib.machinery import ModuleSpec

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import audio


def test_samples_come_back(tmp_path):
    path = tmp_path / "sound.wav"
    audio.save(path, paddle.to_tensor([[0.5, -1.0, 1.5], [0.0, 0.25, -0.125]]), 8000)
    assert vars(audio.info(path)) == {
        "sample_rate": 8000,
        "num_samples": 3,
        "num_channels": 2,
        "bits_per_sample": 16,
        "encoding": "PCM_S",
    }
    samples, rate = audio.load(path)
    assert (samples.tolist(), rate) == ([[0.5, -1, 1 - 2**-15], [0, 0.25, -0.125]], 8000)
    assert audio.load(path, 1, 1, False, False)[0].tolist() == [[-32768, 8192]]
    assert audio.load(path, frame_offset=2)[0].shape == [2, 1]


@pytest.mark.parametrize(("width", "data"), [(1, b"\x00\xc0"), (3, b"\0\0\x80\0\0\x40")])
def test_other_widths(width, data):
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, width, 8000, 0, "NONE", ""))
        file.writeframes(data)
    assert audio.load(io.BytesIO(buffer.getvalue()))[0].tolist() == [[-1, 0.5]]


def test_refusals(tmp_path):
    with pytest.raises(NotImplementedError, match="only WAV"):
        audio.load(io.BytesIO(b"not a sound file"))
    with pytest.raises(ValueError, match="bits_per_sample"):
        audio.save(tmp_path / "sound.wav", paddle.zeros([1, 2]), 8000, bits_per_sample=8)
    with pytest.raises(TypeError, match="int16"):
        audio.save(tmp_path / "sound.wav", paddle.zeros([1, 2], "int64"), 8000)
    with pytest.raises(NotImplementedError, match="wave_backend"):
        audio.backends.set_backend("absent")
    with pytest.raises(ValueError, match="parameters"):
        audio.functional.get_window("kaiser", 8)


def test_another_backend_takes_over(monkeypatch):
    other = types.SimpleNamespace(
        __spec__=ModuleSpec("paddleaudio", None),
        load=str.upper,
        backends=types.SimpleNamespace(list_audio_backends=lambda: ["x"], set_audio_backend=str),
    )
    monkeypatch.setitem(sys.modules, "paddleaudio", other)
    monkeypatch.setattr(audio.backends.backend, "_current", "wave_backend")
    audio.backends.set_backend("x")
    assert (audio.backends.get_current_backend(), audio.load("path")) == ("x", "PATH")


def test_the_mel_scale_takes_numbers():
    mels = [audio.functional.hz_to_mel(hertz) for hertz in (0, 500, 6400)]
    np.testing.assert_allclose(mels, [0, 7.5, 42])
    assert audio.functional.mel_to_hz(42) == pytest.approx(6400)
