"""The random generator of one device."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim.device.selection import _device
from paddleshim.tensor.generator import Generator, GeneratorState
from paddleshim.tensor.generator import seed as _seed


def get_rng_state(device: Any = None) -> GeneratorState:
    """A snapshot of a device's generator."""
    return Generator(_device(device)).get_state()


def set_rng_state(new_state: GeneratorState, device: Any = None) -> None:
    """Go back to what `get_rng_state` returned."""
    Generator(_device(device)).set_state(new_state)


def manual_seed(seed: int) -> None:
    """Seed the current device's generator."""
    Generator().manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    """Seed every device's generator."""
    _seed(seed)


export(globals())
