"""Generating sequences a step at a time."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import get_default_dtype
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.nest import first_leaf, map_leaves
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels import beam_search, shape
from paddleshim._kernels.creation import full_like
from paddleshim._kernels.recurrent import where_rows
from paddleshim.nn._sequences import scan_while


class Decoder:
    """What `dynamic_decode` drives."""

    def initialize(self, inits: Any) -> tuple[Any, Any, Any]:
        """The first inputs, states and finished flags."""
        raise NotImplementedError

    def step(self, time: TensorBase, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, ...]:
        """This step's outputs, and the next states, inputs and finished flags."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        """The final outputs and states, from every step's outputs. It need not be defined."""
        raise NotImplementedError

    @property
    def tracks_own_finished(self) -> bool:
        """Whether its flags are to be taken as they are, because it reorders the sequences."""
        return False


def _for_each_beam(x: TensorBase, beam_size: int) -> Any:
    return shape.tile(shape.unsqueeze(x, [1]), [1, beam_size, *[1] * (x.ndim - 1)])


class BeamSearchDecoder(Decoder):
    """Beam search over a cell.

    `embedding_fn` turns tokens into the cell's inputs, and `output_fn` its outputs into logits.
    """

    class OutputWrapper(NamedTuple):
        scores: Any
        predicted_ids: Any
        parent_ids: Any

    class StateWrapper(NamedTuple):
        cell_states: Any
        log_probs: Any
        finished: Any
        lengths: Any

    def __init__(
        self,
        cell: Any,
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[[Any], Any] | None = None,
        output_fn: Callable[[Any], Any] | None = None,
    ) -> None:
        self.cell, self.embedding_fn, self.output_fn = cell, embedding_fn, output_fn
        self.start_token, self.end_token, self.beam_size = start_token, end_token, beam_size

    @staticmethod
    def tile_beam_merge_with_batch(x: TensorBase, beam_size: int) -> TensorLike:
        """`[batch, ...]` as `[batch * beam_size, ...]`, for what the cell reads at every step."""
        return shape.flatten(_for_each_beam(x, beam_size), 0, 1)

    def _expand_to_beam_size(self, x: TensorBase) -> Any:
        return _for_each_beam(x, self.beam_size)

    def _merge_batch_beams(self, x: TensorBase) -> Any:
        return shape.flatten(x, 0, 1)

    def _split_batch_beams(self, x: TensorBase) -> Any:
        return shape.unflatten(x, 0, [-1, self.beam_size])

    def _embed(self, tokens: TensorBase) -> Any:
        return tokens if self.embedding_fn is None else self.embedding_fn(tokens)

    def initialize(self, initial_cell_states: TensorLike) -> tuple[Any, Any, Any]:
        like = first_leaf(initial_cell_states)
        self.batch_size = shape.shape(like)[0]
        tokens, *search = beam_search.beam_start(
            like, self.beam_size, self.start_token, get_default_dtype()
        )
        state = self.StateWrapper(
            map_leaves(self._expand_to_beam_size, initial_cell_states), *search
        )
        return self._embed(tokens), state, state.finished

    def _beam_search_step(
        self, time: TensorBase, logits: TensorBase, next_cell_states: Any, beam_state: Any
    ) -> tuple[Any, Any]:
        scores, tokens, parents, *ends = beam_search.beam_step(
            logits, *beam_state[1:], self.end_token
        )
        cell_states = map_leaves(lambda x: beam_search.beam_gather(x, parents), next_cell_states)
        return self.OutputWrapper(scores, tokens, parents), self.StateWrapper(
            cell_states, scores, *ends
        )

    def step(self, time: TensorBase, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, ...]:
        merged = map_leaves(self._merge_batch_beams, (inputs, states.cell_states))
        outputs, cell_states = map_leaves(self._split_batch_beams, self.cell(*merged, **kwargs))
        logits = outputs if self.output_fn is None else self.output_fn(outputs)
        found, states = self._beam_search_step(time, logits, cell_states, states)
        return found, states, self._embed(found.predicted_ids), states.finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        return beam_search.gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states

    @property
    def tracks_own_finished(self) -> bool:
        return True


def dynamic_decode(
    decoder: Decoder,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Step `decoder` until every sequence has finished, or for `max_step_num + 1` steps.

    Returns the outputs, the last states and, with `return_length`, the sequences' lengths.
    `impute_finished` freezes the states of finished sequences. `is_test` is a hint.
    """

    def step(time: TensorBase, carry: Any) -> tuple[Any, Any]:
        inputs, states, finished, lengths = carry
        outputs, new_states, inputs, done = decoder.step(time, inputs, states, **kwargs)
        if decoder.tracks_own_finished:
            return outputs, (inputs, new_states, done, getattr(new_states, "lengths", lengths))
        done = done | finished
        # Paddle counts the step that finishes a sequence only in static mode.
        frozen = done if in_dynamic_mode() else finished
        if impute_finished:
            new_states = map_leaves(functools.partial(where_rows, ~frozen), new_states, states)
        return outputs, (inputs, new_states, done, lengths + cast(~frozen, "int64"))

    def unfinished(time: TensorBase, carry: Any) -> Any:
        running = ~carry[2].all()
        return running if max_step_num is None else running & (time <= max_step_num)

    start = decoder.initialize(inits)
    carry = (*start, full_like(start[2], 0, "int64"))
    outputs, (_, states, _, lengths) = scan_while(unfinished, step, carry, 0)
    with contextlib.suppress(NotImplementedError):
        outputs, states = decoder.finalize(outputs, states, lengths)
    if not output_time_major:
        outputs = map_leaves(lambda x: shape.transpose(x, [1, 0, *range(2, x.ndim)]), outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)


export(globals())
