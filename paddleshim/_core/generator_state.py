"""A snapshot of a random generator, which checkpoints can hold."""

from __future__ import annotations

import hashlib
import struct
from typing import Any

import torch


class GeneratorState:
    """A snapshot of a generator. It can be pickled."""

    def __init__(self, generator: torch.Generator) -> None:
        self._seed = generator.initial_seed()
        self._bytes = generator.get_state().numpy().tobytes()

    @classmethod
    def from_paddle(cls, device: int, seed: int, offset: int, engine: Any = ()) -> GeneratorState:
        """A state that stands for one which Paddle saved. The CPU is device -1.

        Torch cannot continue Paddle's stream. Each of Paddle's states starts a stream of its own,
        so a run that resumes is repeatable, and does not draw its first epoch's numbers again.
        """
        digest = hashlib.sha256(struct.pack("<QQ", seed, offset) + bytes([*engine])).digest()
        derived = int.from_bytes(digest[:8], "little")
        state = cls(torch.Generator().manual_seed(derived))
        state._seed = seed
        if device >= 0:  # a GPU's state is a seed and a count of what has been drawn
            state._bytes = struct.pack("<Qq", derived, 0)
        return state

    def current_seed(self) -> int:
        """The seed that the generator had been given."""
        return self._seed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GeneratorState) and self._bytes == other._bytes

    def __hash__(self) -> int:
        return hash(self._bytes)
