"""`paddle.random`: the global generator."""

from __future__ import annotations

from paddleshim._core.namespace import export
from paddleshim.tensor.generator import Generator


def initial_seed() -> int:
    """The seed that the generator of the CPU was last given."""
    return Generator("cpu").initial_seed()


export(globals())
