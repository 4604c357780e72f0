"""Running one way to call an operator, eagerly or as a program, with or without gradients."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from paddleshim import pir_utils, static
from paddleshim._core.place import Place
from paddleshim._ir.backward import gradients
from paddleshim.autograd import enable_grad, grad
from paddleshim.base import dygraph
from paddleshim.base.lod_tensor import create_lod_tensor
from paddleshim.tensor.conversion import to_tensor
from paddleshim.tensor.creation import zeros_like
from paddleshim.testing._case import Data, Tensors

Feed = Mapping[str, Data]
Function = Callable[[Tensors], Tensors]
Results = dict[str, Any]


def _fed(data: Data, place: Place) -> Any:
    return create_lod_tensor(data.array, data.lengths, place) if data.lengths else data.array.copy()


@dataclass
class Route:
    """A way to call an operator, in a mode and at a place."""

    description: str
    call: Function
    place: Place
    mode: Literal["eager", "legacy", "pir"]

    def __str__(self) -> str:
        return f"{self.description} on {self.place}"

    @contextmanager
    def _entered(self) -> Iterator[static.Program]:
        """Leaves the caller's mode, programs and names as they were."""
        with dygraph.guard(self.place), enable_grad():
            if self.mode == "eager":
                yield static.default_main_program()
                return
            with pir_utils.IrGuard() if self.mode == "pir" else pir_utils.OldIrGuard():
                program = static.Program()
                with static.program_guard(program, static.Program()):
                    yield program

    def _input(self, name: str, data: Data, wants_gradient: bool) -> Any:
        if self.mode == "eager":
            tensor = to_tensor(data.array)
        else:
            tensor = static.data(name, data.array.shape, data.array.dtype, len(data.lengths))
        tensor.stop_gradient = not wants_gradient
        return tensor

    def _prepared(
        self, function: Function, example: Feed, sources: Sequence[str] = ()
    ) -> Callable[[Feed], Results]:
        def call(feed: Feed) -> Tensors:
            return function({n: self._input(n, data, n in sources) for n, data in feed.items()})

        def eagerly(feed: Feed) -> Results:
            with self._entered():
                return call(feed)

        if self.mode == "eager":
            return eagerly
        with self._entered() as program:
            results = call(example)
        executor = static.Executor(self.place)

        def run(feed: Feed) -> Results:
            fed = {name: _fed(data, self.place) for name, data in feed.items()}
            fetches, scope = list(results.values()), static.Scope()
            fetched = executor.run(program, fed, fetches, scope=scope, return_numpy=False)
            return dict(zip(results, fetched, strict=True))

        return run

    def forward(self, example: Feed, names: Sequence[str]) -> Callable[[Feed], Results]:
        """A function that gives those of the named outputs that this route has."""

        def chosen(tensors: Tensors) -> Tensors:
            results = self.call(tensors)
            return {name: results[name] for name in names if name in results}

        return self._prepared(chosen, example)

    def gradients(self, feed: Feed, sources: Sequence[str], weights: Feed) -> Results:
        """The gradient at each source of the weighted sum of the outputs that `weights` names."""

        def differentiate(tensors: Tensors) -> Tensors:
            results: dict[str, Any] = self.call(tensors)
            if not results.keys() >= weights.keys():
                return {}
            names = [
                name for name in weights if self.mode != "eager" or not results[name].stop_gradient
            ]
            ends = [results[name] for name in names]
            seeds: list[Any] = [tensors[f"{name}@WEIGHT"] for name in names]
            seeds = [
                seed.reshape(end.shape) if seed.ndim != end.ndim else seed
                for seed, end in zip(seeds, ends, strict=True)
            ]
            starts: list[Any] = [tensors[name] for name in sources]
            if not ends:
                found: list[Any] = [None] * len(starts)
            elif self.mode == "eager":
                found = grad(ends, starts, seeds, allow_unused=True)
            else:
                found = gradients(ends, starts, seeds)
            pairs = zip(sources, found, starts, strict=True)
            return {
                name: zeros_like(x) if gradient is None else gradient for name, gradient, x in pairs
            }

        whole = {**feed, **{f"{name}@WEIGHT": weight for name, weight in weights.items()}}
        return self._prepared(differentiate, whole, sources)(whole)
