"""Named random generators, for dropout masks that must agree, or differ, between processes."""

from __future__ import annotations

import torch


class UnknownGeneratorError(RuntimeError):
    """No generator has been given this name."""


class NamedGenerator:
    """A stream of random numbers that `paddle.seed` and other operators do not touch."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._by_device: dict[torch.device, torch.Generator] = {}

    def initial_seed(self) -> int:
        return self._seed

    def on(self, device: torch.device) -> torch.Generator:
        """The stream for tensors on this device."""
        if device not in self._by_device:
            self._by_device[device] = torch.Generator(device).manual_seed(self._seed)
        return self._by_device[device]


_generators: dict[str, NamedGenerator] = {}


def set_random_seed_generator(name: str, seed: int) -> NamedGenerator:
    """Start the generator called `name` from `seed`."""
    _generators[name] = NamedGenerator(int(seed))
    return _generators[name]


def get_random_seed_generator(name: str) -> NamedGenerator:
    """The generator called `name`."""
    if name not in _generators:
        raise UnknownGeneratorError(
            f"(NotFound) there is no random generator named {name!r}; "
            "make one with set_random_seed_generator(name, seed)"
        )
    return _generators[name]
