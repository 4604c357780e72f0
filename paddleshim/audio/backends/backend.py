"""`info`, `load` and `save`, by the standard library or by one of paddleaudio's backends."""

from __future__ import annotations

import functools
import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

from paddleshim.audio.backends import wave_backend
from paddleshim.audio.backends.wave_backend import AudioInfo as AudioInfo

_BUILT_IN = "wave_backend"
_current = _BUILT_IN


def _paddleaudio() -> Any:
    return importlib.import_module("paddleaudio")


def list_available_backends() -> list[str]:
    """paddleaudio's backends, if it is installed, and "wave_backend"."""
    installed = importlib.util.find_spec("paddleaudio")
    return [*(_paddleaudio().backends.list_audio_backends() if installed else ()), _BUILT_IN]


def get_current_backend() -> str:
    """What `set_backend` chose."""
    return _current


def set_backend(backend_name: str) -> None:
    """Choose one of `list_available_backends()`."""
    global _current
    if backend_name != _BUILT_IN:
        if backend_name not in (known := list_available_backends()):
            raise NotImplementedError(f"the audio backends here are {known}, not {backend_name!r}")
        _paddleaudio().backends.set_audio_backend(backend_name)
    _current = backend_name


def _switched(built_in: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(built_in)
    def call(*args: Any, **kwargs: Any) -> Any:
        chosen = built_in if _current == _BUILT_IN else getattr(_paddleaudio(), built_in.__name__)
        return chosen(*args, **kwargs)

    return call


info = _switched(wave_backend.info)
load = _switched(wave_backend.load)
save = _switched(wave_backend.save)
