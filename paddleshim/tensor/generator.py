"""Seeding the global generators, and saving their state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core.generator_state import GeneratorState
from paddleshim._core.namespace import export
from paddleshim._core.place import GPU, as_device
from paddleshim._kernels.torch_private import default_generators


class Generator:
    """The global generator of a device. As in Paddle, making one makes no new stream."""

    def __init__(self, device: Any = None) -> None:
        target = as_device(device)
        self._generator = default_generators(target)[target.index or 0]

    def manual_seed(self, seed: int) -> Generator:
        """Start again from `seed`."""
        self._generator.manual_seed(int(seed))
        return self

    def initial_seed(self) -> int:
        """The last seed that it was given."""
        return self._generator.initial_seed()

    def seed(self) -> int:
        """Start again from an unpredictable seed, and return that."""
        return self._generator.seed()

    def get_state(self) -> GeneratorState:
        """A snapshot for `set_state`."""
        return GeneratorState(self._generator)

    def set_state(self, state: GeneratorState) -> None:
        """Go back to a snapshot."""
        _restore([self._generator], [state])


def _restore(generators: Sequence[torch.Generator], states: Sequence[GeneratorState]) -> None:
    if len(states) != len(generators):
        raise ValueError(f"expected {len(generators)} generator state(s), not {len(states)}")
    for generator, state in zip(generators, states, strict=True):
        if not isinstance(state, GeneratorState):
            raise TypeError(f"expected a state from get_rng_state, not {type(state).__name__}")
        generator.set_state(torch.from_numpy(np.frombuffer(state._bytes, np.uint8).copy()))


def seed(seed: int) -> Generator:
    """Seed the generators of all devices. The numbers drawn are torch's, and not Paddle's."""
    torch.default_generator.manual_seed(int(seed))
    gpus = torch.get_device_module(GPU)
    getattr(gpus, "manual_seed_all", gpus.manual_seed)(int(seed))
    return Generator("cpu")


manual_seed = seed


def get_rng_state(device: Any = None) -> list[GeneratorState]:
    """The state of the generator of each device of this kind."""
    return [GeneratorState(generator) for generator in default_generators(as_device(device))]


def set_rng_state(state_list: Sequence[GeneratorState], device: Any = None) -> None:
    """Go back to what `get_rng_state` returned."""
    _restore(default_generators(as_device(device)), state_list)


def get_cuda_rng_state() -> list[GeneratorState]:
    """The state of the generator of each GPU."""
    return [GeneratorState(generator) for generator in default_generators(torch.device("cuda"))]


def set_cuda_rng_state(state_list: Sequence[GeneratorState]) -> None:
    """Go back to what `get_cuda_rng_state` returned."""
    _restore(default_generators(torch.device("cuda")), state_list)


export(globals())
