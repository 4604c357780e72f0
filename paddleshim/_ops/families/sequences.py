"""Recurrent networks and decoding."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._kernels.beam_search import _EXCLUDED as EXCLUDED
from paddleshim._ops.builders import builds, k, size_of
from paddleshim._ops.lowering import Lowering, decomposes, lowers
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, hint, pir_only
from paddleshim._unsupported import require

define(
    "rnn",
    "x:Input pre_state* weight_list* sequence_length? dropout_state_in? "
    "-> out dropout_state_out:DropoutState? state* reserve~",
    "Input PreState WeightList SequenceLength DropoutState",
    dropout_prob=0.0,
    is_bidirec=False,
    input_size=hint(10),
    hidden_size=hint(100),
    num_layers=1,
    mode=A("LSTM", pir_default="RNN_TANH"),
    seed=0,
    is_test=False,
)
define("gather_tree", "ids parents")
define(
    "viterbi_decode",
    "potentials:Input transition_params:Transition lengths:Length -> scores path",
    include_bos_eos_tag=True,
)


define(
    "top_p_sampling",
    "x:x ps:ps threshold:threshold? topp_seed:topp_seed? "
    "-> out:out ids:ids topk_scores:topk_scores? topk_ids:topk_ids?",
    "-> out ids",
    seed=A(-1, "random_seed", pir="i64"),
    k=pir_only(0, hint=True),
    mode=pir_only("truncated", pir_default="truncate"),
)


@builds("top_p_sampling")
def _top_p(mode: str, **arguments: Any) -> Any:
    return tuple(k.top_p_sampling(truncated=mode == "truncated", **arguments))


@lowers("top_p_sampling")
def _write_top_p(to: Lowering, truncated: bool, **arguments: Any) -> Any:
    return to.same(mode="truncated" if truncated else "non-truncated", **arguments)


@builds("rnn")
def _rnn(
    x: Any, pre_state: Any, weight_list: Any, is_bidirec: bool, seed: int, **given: Any
) -> Any:
    """The weights of all cells come first, and then the biases. No state of dropout is kept."""
    directions, half = 1 + is_bidirec, len(weight_list) // 2
    require(half == 2 * directions * given["num_layers"], "rnn with a projection or without biases")
    require(given["is_test"] or not seed, "rnn with a seed")
    del given["dropout_state_in"]
    weights = [w for at in range(0, half, 2) for n in (at, at + half) for w in weight_list[n:][:2]]
    y, *state = k.rnn(x, pre_state, weights, directions=directions, time_major=True, **given)
    return y, k.full([], 0, torch.uint8), state


@lowers("rnn")
def _write_rnn(
    to: Lowering,
    x: Value,
    pre_state: list[Value] | None,
    weights: list[Value],
    sequence_length: Value | None,
    directions: int,
    time_major: bool,
    **options: Any,
) -> Any:
    cells, hidden_size = options["num_layers"] * directions, weights[1].spec.shape[1]
    is_plain = len(weights) == 4 * cells and all(isinstance(item, Value) for item in weights)
    require(is_plain, "a projection, or a missing bias,")
    x = x if time_major else to.emit("transpose", x=x, perm=[1, 0, 2])
    if pre_state is None:
        sizes = {"shape": [cells, -1, hidden_size], "input_dim_idx": 1, "output_dim_idx": 1}
        pre_state = [
            to.emit("full_batch_size_like", input=x, dtype=x.spec.dtype, **sizes)
            for _ in to.step.returns[1:]
        ]
    y, _, state = to.emit(
        "rnn",
        x=x,
        pre_state=list(pre_state),
        weight_list=[
            item for at in (0, 2) for n in range(cells) for item in weights[4 * n + at :][:2]
        ],
        sequence_length=sequence_length and to.tensor(sequence_length, torch.int32),
        dropout_state_in=None if to.legacy else to.tensor(0, torch.uint8),
        is_bidirec=directions == 2,
        input_size=weights[0].spec.shape[1],
        hidden_size=hidden_size,
        **options,
    )
    return [y if time_major else to.emit("transpose", x=y, perm=[1, 0, 2]), *state]


@decomposes("rnn_cell")
def _cell(x: TensorBase, state: list[Any], weights: list[Any], mode: str) -> Any:
    given, hidden = (
        k.add(k.matmul(source, weights[at], transpose_y=True), weights[at + 2])
        for at, source in enumerate((x, state[0]))
    )
    if mode == "GRU":
        given, hidden = k.split(given, 3, -1), k.split(hidden, 3, -1)
        reset, update = (k.sigmoid(k.add(given[at], hidden[at])) for at in (0, 1))
        candidate = k.tanh(k.add(given[2], k.multiply(reset, hidden[2])))
        return [k.add(candidate, k.multiply(update, k.subtract(state[0], candidate)))]
    gates = k.add(given, hidden)
    if mode != "LSTM":
        return [k.tanh(gates) if mode == "RNN_TANH" else k.relu(gates)]
    admit, keep, candidate, emit = k.split(gates, 4, -1)
    c = k.add(
        k.multiply(k.sigmoid(keep), state[1]), k.multiply(k.sigmoid(admit), k.tanh(candidate))
    )
    h = k.multiply(k.sigmoid(emit), k.tanh(c))
    return [k.matmul(h, weights[4]) if len(weights) > 4 else h, c]


@decomposes("step_of")
def _step_of(x: TensorBase, time: TensorBase, axis: int) -> Any:
    return k.squeeze(k.index_select(x, k.reshape(time, [1]), axis), axis)


def _only(position: int, count: Any, dtype: torch.dtype) -> Any:
    """Logarithms of probabilities that exclude all but one position."""
    others = k.not_equal(k.arange(0, count, 1, torch.int64), position)
    return k.scale(k.cast(others, dtype), EXCLUDED)


@decomposes("beam_start")
def _beam_start(like: TensorBase, beam_size: int, start_token: int, dtype: torch.dtype) -> Any:
    zeros = k.full([size_of(like, 0), beam_size], 0, torch.int64)
    log_probs = k.add(k.cast(zeros, dtype), _only(0, beam_size, dtype))
    return k.add(zeros, start_token), log_probs, k.cast(zeros, torch.bool), zeros


@decomposes("beam_gather")
def _beam_gather(x: TensorBase, beams: TensorBase) -> Any:
    return k.getitem(x, (k.unsqueeze(k.arange(0, size_of(x, 0), 1, torch.int64), 1), beams))


@decomposes("beam_step")
def _beam_step(logits: Any, log_probs: Any, finished: Any, lengths: Any, end_token: int) -> Any:
    beams, words = (size_of(logits, axis) for axis in (1, 2))
    only_end = _only(end_token, words, log_probs._spec.dtype)
    steps = k.where(k.unsqueeze(finished, 2), only_end, k.log_softmax(logits, 2))
    scores, best = k.topk(k.flatten(k.add(k.unsqueeze(log_probs, 2), steps), 1), beams)
    parents, tokens = k.floor_divide(best, words), k.remainder(best, words)
    done = k.beam_gather(finished, parents)
    lengths = k.add(k.beam_gather(lengths, parents), k.cast(k.logical_not(done), torch.int64))
    return scores, tokens, parents, k.logical_or(done, k.equal(tokens, end_token)), lengths
