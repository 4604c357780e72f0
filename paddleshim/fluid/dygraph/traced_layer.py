"""`TracedLayer`: how eager layers were exported before `jit.save`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch

from paddleshim._core import nest
from paddleshim._core.arguments import leaves
from paddleshim._core.namespace import export
from paddleshim._core.nest import tensors_in
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._ir.program import Program
from paddleshim.fluid.io import save_inference_model
from paddleshim.jit.recording import record
from paddleshim.nn import Layer
from paddleshim.static import Executor, InputSpec


def _chosen(what: str, names: Sequence[str], positions: Sequence[int] | None) -> list[str]:
    if positions is None:
        return list(names)
    if not isinstance(positions, list) or not all(isinstance(at, int) for at in positions):
        raise TypeError(f"{what} must be a list of positions, but received {positions!r}")
    return [names[at] for at in positions]


def extract_vars(inputs: Any) -> list[TensorBase]:
    """The tensors in nested lists and tuples."""
    return list(leaves(inputs, TensorBase))


class TracedLayer:
    """A layer, with the inputs that it takes. Calling it runs the layer as it then is."""

    def __init__(self, layer: Layer, specs: list[InputSpec]) -> None:
        self._layer, self._specs = layer, specs

    @staticmethod
    def trace(layer: Layer, inputs: Any) -> tuple[Any, TracedLayer]:
        """The layer's results for `inputs`, and a `TracedLayer` for any batch size."""
        if not isinstance(layer, Layer):
            raise AssertionError(f"trace() takes a Layer, but received {type(layer).__name__}")
        inputs = nest.listed(inputs)
        if not all(isinstance(x, Tensor) for x in inputs):
            raise TypeError("the inputs to trace() must be tensors")
        specs = [
            InputSpec([None, *x.shape[1:]] if x.ndim else [], x.dtype, f"feed_{at}")
            for at, x in enumerate(inputs)
        ]
        return layer(*inputs), TracedLayer(layer, specs)

    @cached_property
    def program(self) -> Program:
        """What the layer computes in evaluation mode."""
        return record(self._layer.forward, self._layer, self._specs, {"with_hook": True})

    def set_strategy(self, build_strategy: Any = None, exec_strategy: Any = None) -> None:
        """Both are hints."""

    def __call__(self, inputs: Sequence[Tensor]) -> list[Any]:
        with torch.no_grad():
            return [result.numpy() for result in tensors_in(self._layer(*inputs))]

    def save_inference_model(
        self, path: Any, feed: Any = None, fetch: Any = None, clip_extra: bool = True
    ) -> None:
        """Write `path.pdmodel` and `.pdiparams`, with the inputs and results at these positions."""
        folder, stem = os.path.split(path)
        if not stem:
            raise ValueError(f"the path must end in a file name, but it is {path!r}")
        program = self.program
        feeds = _chosen("feed", program.feed_names, feed)
        results = map(program.global_block().var, _chosen("fetch", program.fetch_names, fetch))
        files = f"{stem}.pdmodel", f"{stem}.pdiparams"
        save_inference_model(folder or ".", feeds, list(results), Executor(), program, *files)


export(globals())
