"""Recurrent networks.

A cell's weights are `weight_ih, weight_hh, bias_ih, bias_hh` and, for an LSTM that projects its
output, `weight_ho`. Its state is `[h]`, or `[h, c]` for an LSTM.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from paddleshim._core.arguments import DType, Scalar, Tensors
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import describe
from paddleshim._kernels.dropout import dropped
from paddleshim._kernels.higher_order import any_order

State = Sequence[torch.Tensor]

_FUSED: dict[str, Any] = {
    "LSTM": torch.lstm,
    "GRU": torch.gru,
    "RNN_TANH": torch.rnn_tanh,
    "RNN_RELU": torch.rnn_relu,
}


def _advance(mode: str, projected: torch.Tensor, state: State, weights: State) -> State:
    """The next state. `projected` is the input through `weight_ih` and `bias_ih`."""
    recurrent = F.linear(state[0], weights[1], weights[3])
    if mode == "GRU":
        inputs, hidden = projected.chunk(3, -1), recurrent.chunk(3, -1)
        reset, update = torch.sigmoid(inputs[0] + hidden[0]), torch.sigmoid(inputs[1] + hidden[1])
        candidate = torch.tanh(inputs[2] + reset * hidden[2])
        return [candidate + update * (state[0] - candidate)]
    gates = projected + recurrent
    if mode != "LSTM":
        return [torch.tanh(gates) if mode == "RNN_TANH" else torch.relu(gates)]
    admit, keep, candidate, emit = gates.chunk(4, -1)
    c = torch.sigmoid(keep) * state[1] + torch.sigmoid(admit) * torch.tanh(candidate)
    h = torch.sigmoid(emit) * torch.tanh(c)
    return [h @ weights[4] if len(weights) > 4 else h, c]


@kernel
def rnn_cell(x: torch.Tensor, state: Tensors, weights: Tensors, mode: str) -> list[torch.Tensor]:
    """One step of a cell: its next state."""
    return list(_advance(mode, F.linear(x, weights[0], weights[2]), state, weights))


def _sweep(
    mode: str, x: torch.Tensor, state: State, weights: State, live: Any, reverse: bool
) -> State:
    """One cell over `[time, batch, size]`, step by step: its outputs, then its last state."""
    steps = list(enumerate(F.linear(x, weights[0], weights[2]).unbind()))
    outputs = []
    for time, projected in reversed(steps) if reverse else steps:
        new = _advance(mode, projected, state, weights)
        outputs.append(new[0])
        if live is not None:
            new = [torch.where(live[time], *pair) for pair in zip(new, state, strict=True)]
        state = new
    result = torch.stack(outputs[::-1] if reverse else outputs)
    # Paddle zeroes the outputs beyond a sequence's end, unless they are projected.
    return [result if live is None or len(weights) > 4 else result.masked_fill(~live, 0), *state]


def _one_chunk(weights: State) -> State:
    """On a GPU, views of one buffer in cuDNN's order: every matrix, and then every bias."""
    if not weights[0].is_cuda:
        return weights
    order = sorted(range(len(weights)), key=lambda at: weights[at].ndim == 1)
    flat = [weights[at].flatten() for at in order]
    parts = dict(zip(order, torch.cat(flat).split([len(each) for each in flat]), strict=True))
    return [parts[at].view_as(weight) for at, weight in enumerate(weights)]


def _layer(mode: str, x: torch.Tensor, state: State, weights: State, live: Any) -> State:
    """One layer in each direction, the first axis of `state`: its outputs, then its last state."""
    parts, directions = len(state), len(state[0])
    each = len(weights) // directions

    def composite(x: Any, *rest: Any) -> State:
        sweeps = [
            _sweep(
                mode, x, [s[d] for s in rest[:parts]], rest[parts:][d * each :][:each], live, d > 0
            )
            for d in range(directions)
        ]
        outputs, *last = zip(*sweeps, strict=True)
        return torch.cat(outputs, 2), *map(torch.stack, last)

    def fused(x: Any, *rest: Any) -> State:
        dense = [part.contiguous() for part in rest[:parts]]  # cuDNN refuses any other
        first = dense if mode == "LSTM" else dense[0]
        training = torch.is_grad_enabled()
        return _FUSED[mode](
            x, first, _one_chunk(rest[parts:]), True, 1, 0.0, training, directions > 1, False
        )

    if live is not None or each > 4:
        return composite(x, *state, *weights)
    return any_order(fused, composite, x, *state, *weights)


def _state_shapes(
    x: Any, weights: Sequence[Any], mode: str, cells: int, time_major: bool
) -> list[tuple[int, ...]]:
    if x.ndim != 3 or x.shape[2] not in (weights[0].shape[1], -1):
        layout = "time, batch" if time_major else "batch, time"
        raise ValueError(
            f"(InvalidArgument) the input must be [{layout}, {weights[0].shape[1]}], "
            f"but it is {describe(x)}"
        )
    gates, output = weights[1].shape
    sizes = (output, gates // 4) if mode == "LSTM" else (output,)
    return [(cells, x.shape[1 if time_major else 0], size) for size in sizes]


def _check_state(state: Sequence[Any], shapes: list[tuple[int, ...]]) -> None:
    if len(state) != len(shapes) or not all(
        Spec(shape, part.dtype).admits(part.shape)
        for shape, part in zip(shapes, state, strict=True)
    ):
        raise ValueError(
            f"(InvalidArgument) the initial state must have the shapes {list(map(list, shapes))}, "
            f"but it has {[list(part.shape) for part in state]}"
        )


def _rnn_spec(
    x: Spec,
    pre_state: list[Spec] | None,
    weights: list[Spec],
    sequence_length: Spec | None,
    mode: str,
    num_layers: int,
    directions: int,
    time_major: bool,
    *_: Any,
) -> list[Spec]:
    shapes = _state_shapes(x, weights, mode, num_layers * directions, time_major)
    if pre_state is not None:
        _check_state(pre_state, shapes)
    return [x.with_shape(shape) for shape in [(*x.shape[:2], directions * shapes[0][2]), *shapes]]


def _live_steps(lengths: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """`[time, batch, 1]`: whether each sequence still runs."""
    if lengths.shape != x.shape[1:2]:
        raise ValueError(
            f"(InvalidArgument) sequence_length must have shape [{x.shape[1]}], "
            f"but it has {list(lengths.shape)}"
        )
    return (torch.arange(len(x), device=x.device).unsqueeze(1) < lengths).unsqueeze(2)


@kernel(infer=_rnn_spec)
def rnn(
    x: torch.Tensor,
    pre_state: Tensors | None,
    weights: Tensors,
    sequence_length: torch.Tensor | None,
    mode: str,
    num_layers: int,
    directions: int,
    time_major: bool,
    dropout_prob: float,
    is_test: bool,
) -> list[torch.Tensor]:
    """Layers of cells over a batch of sequences: the outputs, then each part of the last state."""
    shapes = _state_shapes(x, weights, mode, num_layers * directions, time_major)
    state = [x.new_zeros(shape) for shape in shapes] if pre_state is None else pre_state
    _check_state(state, shapes)
    x = x if time_major else x.transpose(0, 1)
    live = None if sequence_length is None else _live_steps(sequence_length, x)
    each, last = len(weights) // num_layers, []
    for layer in range(num_layers):
        if layer and dropout_prob and not is_test:
            x = dropped(x, dropout_prob)
        first = [part.narrow(0, layer * directions, directions) for part in state]
        x, *final = _layer(mode, x, first, weights[layer * each :][:each], live)
        last.append(final)
    return [x if time_major else x.transpose(0, 1), *map(torch.cat, zip(*last, strict=True))]


def _batch_shape(like: Any, shape: Sequence[int], batch_axis: int) -> tuple[int, ...]:
    return (like.shape[batch_axis], *shape[1:])


@kernel(infer=lambda like, shape, _, dtype, axis: Spec(_batch_shape(like, shape, axis), dtype))
def full_for_batch(
    like: torch.Tensor, shape: list[int], value: Scalar, dtype: DType, batch_axis: int = 0
) -> torch.Tensor:
    """A tensor filled with `value`, whose first size is not `shape`'s but the batch of `like`."""
    return torch.full(_batch_shape(like, shape, batch_axis), value, dtype=dtype, device=like.device)


@kernel(infer=lambda x, time, axis: x.with_shape(x.shape[:axis] + x.shape[axis + 1 :]))
def step_of(x: torch.Tensor, time: torch.Tensor, axis: int) -> torch.Tensor:
    """The slice of `x` at `time` along `axis`."""
    return x.index_select(axis, time).squeeze(axis)


@kernel(infer=lambda condition, x, y: x.bare())
def where_rows(condition: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """`x` where `condition` holds, and `y` elsewhere. The condition spans their leading axes."""
    return torch.where(condition.reshape(*condition.shape, *[1] * (x.ndim - condition.ndim)), x, y)
