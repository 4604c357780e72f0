"""Random streams that differ between the processes of a model group, beside the one they share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._job.hybrid import _or_model_group
from paddleshim._kernels.recomputation import OTHER_STREAMS
from paddleshim.tensor import generator

MODEL_PARALLEL_RNG = "model_parallel_rng"


class RNGStatesTracker:
    """Named states, each of which can stand in for that of the global generator."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget every stream."""
        self.states_: dict[str, Any] = {}
        self.seeds_: set[int] = set()
        #: The stream that the global generator is running, and its own state meanwhile.
        self._active: str | None = None
        self._own: Any = None

    def add(self, name: str, seed: int) -> None:
        """Start a stream. Its name and its seed must both be new."""
        if seed in self.seeds_:
            raise ValueError(f"seed {seed} already exists")
        if name in self.states_:
            raise ValueError(f"state {name} already exists")
        self.seeds_.add(seed)
        outer = generator.get_rng_state()
        generator.Generator().manual_seed(seed)
        self.states_[name] = generator.get_rng_state()
        generator.set_rng_state(outer)

    def get_states_tracker(self) -> dict[str, Any]:
        """Every stream's state, by name."""
        self._switch(self._active)
        return dict(self.states_)

    def set_states_tracker(self, states: Mapping[str, Any]) -> None:
        """Go back to what `get_states_tracker` returned."""
        for name, state in states.items():
            with self.rng_state(name):
                generator.set_rng_state(state)

    @contextmanager
    def rng_state(self, name: str = MODEL_PARALLEL_RNG) -> Iterator[None]:
        """In the block, random operators draw from this stream."""
        if name not in self.states_:
            raise ValueError(f"state {name} does not exist")
        outer = self._active
        self._switch(name)
        try:
            yield
        finally:
            self._switch(outer)

    def _switch(self, name: str | None) -> None:
        if self._active is None:
            self._own = generator.get_rng_state()
        else:
            self.states_[self._active] = generator.get_rng_state()
        generator.set_rng_state(self._own if name is None else self.states_[name])
        self._active = name

    def _snapshot(self) -> dict[str, Any]:
        return {**vars(self), "states_": dict(self.states_)}

    def _restore(self, snapshot: dict[str, Any]) -> None:
        """Go back to a snapshot. The global generator is the caller's to restore."""
        vars(self).update(snapshot, states_=dict(snapshot["states_"]))


_tracker = RNGStatesTracker()
OTHER_STREAMS.append(_tracker)


def get_rng_state_tracker() -> RNGStatesTracker:
    """This process's tracker."""
    return _tracker


def model_parallel_random_seed(seed: int | None = None) -> None:
    """Seed the global generator, and the model-parallel stream by this process's model rank."""
    seed = seed or int(np.random.randint(10000))
    _tracker.reset()
    _tracker.add(MODEL_PARALLEL_RNG, seed + 1 + _or_model_group(None).rank)
    generator.seed(seed)


export(globals())
