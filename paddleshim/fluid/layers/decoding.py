"""Decoding: by teacher forcing, greedily, by sampling, or by a beam search on LoD tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.nest import map_leaves
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import prefix_search, recurrent, shape
from paddleshim._kernels.creation import full_like
from paddleshim.fluid.layers.creation import sampling_id
from paddleshim.nn.decode import Decoder
from paddleshim.nn.functional import softmax
from paddleshim.tensor.search import argmax


class DecodeHelper:
    """Tells a `BasicDecoder` which token each step chose, and what the next step reads."""

    def initialize(self) -> tuple[Any, Any]:
        """The first inputs and finished flags."""
        raise NotImplementedError

    def sample(self, time: Any, outputs: Any, states: Any) -> Any:
        """The chosen tokens, by default those with the highest scores."""
        return argmax(outputs, -1)

    def next_inputs(self, time: Any, outputs: Any, states: Any, sample_ids: Any) -> Any:
        """The finished flags, the next inputs and the next states."""
        raise NotImplementedError


class TrainingHelper(DecodeHelper):
    """Reads padded sequences, whatever was chosen."""

    def __init__(self, inputs: Any, sequence_length: Any, time_major: bool = False) -> None:
        self.inputs, self.sequence_length, self.time_major = inputs, sequence_length, time_major
        self._axis = 0 if time_major else 1

    def initialize(self) -> tuple[Any, Any]:
        first = map_leaves(lambda x: x[0] if self.time_major else x[:, 0], self.inputs)
        return first, self.sequence_length == 0

    def next_inputs(self, time: Any, outputs: Any, states: Any, sample_ids: Any) -> Any:
        def following(x: Any) -> Any:  # what comes after the last step is never used
            steps = cast(shape.shape(x)[self._axis], time.dtype)
            return recurrent.step_of(x, (time + 1) % steps, self._axis)

        finished = cast(self.sequence_length, time.dtype) <= time + 1
        return finished, map_leaves(following, self.inputs), states


class GreedyEmbeddingHelper(DecodeHelper):
    """Reads the embedding of the last token chosen, until that is `end_token`."""

    def __init__(self, embedding_fn: Callable[..., Any], start_tokens: Any, end_token: int) -> None:
        self.embedding_fn, self.start_tokens, self.end_token = embedding_fn, start_tokens, end_token

    def initialize(self) -> tuple[Any, Any]:
        finished = full_like(shape.flatten(self.start_tokens, 0, -1), False, "bool")
        return self.embedding_fn(self.start_tokens), finished

    def next_inputs(self, time: Any, outputs: Any, states: Any, sample_ids: Any) -> Any:
        return sample_ids == self.end_token, self.embedding_fn(sample_ids), states


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Draws each token from the softmax of the scores."""

    def __init__(
        self,
        embedding_fn: Callable[..., Any],
        start_tokens: Any,
        end_token: int,
        softmax_temperature: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding_fn, start_tokens, end_token)
        self.softmax_temperature, self.seed = softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, states: Any) -> Any:
        temperature = self.softmax_temperature
        logits = outputs if temperature is None else outputs / temperature
        return sampling_id(softmax(logits), seed=self.seed or 0)


class BasicDecoder(Decoder):
    """Steps a cell as `helper` directs. `output_fn` turns the cell's outputs into scores."""

    class OutputWrapper(NamedTuple):
        cell_outputs: Any
        sample_ids: Any

    def __init__(self, cell: Any, helper: DecodeHelper, output_fn: Any = None) -> None:
        self.cell, self.helper, self.output_fn = cell, helper, output_fn

    def initialize(self, initial_cell_states: Any) -> tuple[Any, Any, Any]:
        inputs, finished = self.helper.initialize()
        return inputs, initial_cell_states, finished

    def step(self, time: Any, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, ...]:
        scores, states = self.cell(inputs, states, **kwargs)
        scores = scores if self.output_fn is None else self.output_fn(scores)
        tokens = self.helper.sample(time, scores, states)
        finished, inputs, states = self.helper.next_inputs(time, scores, states, tokens)
        return self.OutputWrapper(scores, tokens), states, inputs, finished


def beam_search(
    pre_ids: TensorLike,
    pre_scores: TensorLike,
    ids: TensorLike | None,
    scores: TensorLike,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
    name: str | None = None,
    return_parent_idx: bool = False,
) -> tuple[TensorLike, ...]:
    """One step: the ids and scores of the `beam_size` best candidates of each source.

    Each row of `scores` holds the candidates of one prefix, and its LoD says whose prefix that is.
    """
    options = beam_size, end_id, level, is_accumulated
    selected = prefix_search.beam_search(pre_ids, pre_scores, ids, scores, *options)
    for result, levels in zip(selected, (2, 2, 0), strict=True):
        result.lod_level = levels
    return selected if return_parent_idx else selected[:2]


def beam_search_decode(
    ids: TensorLike, scores: TensorLike, beam_size: int, end_id: int, name: str | None = None
) -> tuple[TensorLike, TensorLike]:
    """The hypotheses of each source, best first, from the arrays of what each step selected."""
    if not all(isinstance(x, TensorBase) and x._spec.array for x in (ids, scores)):
        raise TypeError("ids and scores must be tensor arrays")
    tokens, totals = prefix_search.beam_search_decode(ids, scores, beam_size, end_id)
    tokens.lod_level = totals.lod_level = 2
    return tokens, totals


export(globals())
