"""`paddle.fluid.evaluator`: running figures that a program keeps in its own state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim._core import unique_name
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim.fluid import layers, metrics
from paddleshim.static import Executor


class Evaluator:
    """`metrics` are a batch's figures, to fetch, and `states` are their sums since `reset`."""

    def __init__(self, name: str) -> None:
        self._name = unique_name.generate(name)
        self.states: list[Variable] = []
        self.metrics: list[TensorBase] = []

    def _add_up(self, suffix: str, term: TensorBase) -> Variable:
        name = f"{unique_name.generate(self._name)}_{suffix}"
        total = layers.create_global_var([1], 0, term.dtype, True, name=name)
        self.states.append(layers.assign(total + term, total))
        return total

    def _sums(self) -> list[np.ndarray]:
        return [np.array(state.get_value()) for state in self.states]

    def reset(self, executor: Executor, reset_program: Program | None = None) -> None:
        """Set the sums to zero."""
        for state, total in zip(self.states, self._sums(), strict=True):
            state.set_value(np.zeros_like(total))


class EditDistance(Evaluator):
    """The edit distances between sequences and their labels."""

    def __init__(
        self, input: TensorBase, label: TensorBase, ignored_tokens: Sequence[int] | None = None
    ) -> None:
        super().__init__("edit_distance")
        distances, count = layers.edit_distance(input, label, ignored_tokens=ignored_tokens)
        total, wrong = map(layers.reduce_sum, (distances, layers.cast(distances != 0, "int64")))
        self.metrics = [total, wrong]
        self.total_distance = self._add_up("total_distance", total)
        self.seq_num = self._add_up("seq_num", count)
        self.instance_error = self._add_up("instance_error", wrong)

    def eval(self, executor: Executor, eval_program: Program | None = None) -> tuple[Any, Any]:
        """The mean distance, and the share of sequences that are wrong."""
        total, count, wrong = (sums.astype("float32") for sums in self._sums())
        return total / count, wrong / count


class ChunkEvaluator(Evaluator):
    """The chunks that a tagger finds, against those of the labels."""

    def __init__(
        self,
        input: TensorBase,
        label: TensorBase,
        chunk_scheme: str,
        num_chunk_types: int,
        excluded_chunk_types: Sequence[int] | None = None,
    ) -> None:
        super().__init__("chunk_eval")
        found = layers.chunk_eval(input, label, chunk_scheme, num_chunk_types, excluded_chunk_types)
        self.metrics = list(found[:3])
        for kind, count in zip(("infer", "label", "correct"), found[3:], strict=True):
            setattr(self, f"num_{kind}_chunks", self._add_up(f"num_{kind}_chunks", count))

    def eval(self, executor: Executor, eval_program: Program | None = None) -> tuple[Any, ...]:
        """The precision, the recall and the F1 score."""
        counted = metrics.ChunkEvaluator()
        counted.update(*self._sums())
        return tuple(np.array(figure, "float32").reshape(1) for figure in counted.eval())


export(globals())
