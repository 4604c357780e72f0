"""LSTMs and GRUs over LoD tensors, whose inputs have been mapped to the gates already.

The rows are regrouped by step, with the longest sequences first. Each step then works on one block
of rows, and on as many leading rows of the state, so nothing is padded.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from paddleshim._core import lod
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import rows_at
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.kinks import clip
from paddleshim._kernels.sequences import softmax_within, sums

_Activation = Callable[[torch.Tensor], torch.Tensor]
_Pair = tuple[torch.Tensor, torch.Tensor]

#: Up to so many sequences, a step's time goes to calling operators, which NumPy does faster.
_FEW = 4


def _sigmoid(x: torch.Tensor) -> torch.Tensor:
    """Paddle bounds the argument, which shows in double precision only."""
    return (clip(x, -40.0, 13.0) if x.dtype is torch.float64 else x).sigmoid()


_ACTIVATIONS: dict[str, _Activation] = {
    "sigmoid": _sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu,
    "identity": lambda x: x,
}


class _Steps:
    """The order in which a recurrence visits the rows of a LoD tensor."""

    def __init__(self, x: torch.Tensor, backwards: bool) -> None:
        self.level = level = lod.sequences_of(x)
        self.rows = level.mirrored[level.by_step] if backwards else level.by_step
        #: How many sequences each step has.
        self.sizes: list[int] = level.steps.lengths.tolist() or [0]

    def inputs(self, x: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        ordered = rows_at(x, self.rows)
        return ordered if bias is None else ordered.add_(bias.flatten()[: x.shape[1]])

    def first(self, given: torch.Tensor | None, like: torch.Tensor, width: int) -> torch.Tensor:
        """The state before the first step: zeros, unless one is given."""
        if given is None:
            return like.new_zeros(self.sizes[0], width)
        lod.require_equal("sequences", **{"the input": len(self.level), "the state": len(given)})
        return rows_at(given, self.level.ranked[: self.sizes[0]])

    def restored(self, ordered: torch.Tensor) -> torch.Tensor:
        return rows_at(ordered, lod.inverse(self.rows))


def _checked(x: Spec, weight: Spec, gates: int, *others: Any) -> Spec:
    """The spec of a state, once the width of the input and the activations are checked."""
    for name in others:
        if isinstance(name, str):
            check_choice("an activation", name, _ACTIVATIONS)
    if x.ndim != 2 or x.shape[1] not in (UNKNOWN, weight.shape[1]) or weight.shape[1] % gates:
        raise ValueError(
            f"the input must be [rows, {gates} * the hidden size], which is {weight.shape[1]} "
            f"wide, but has the shape {list(x.shape)}"
        )
    return x.with_shape((x.shape[0], weight.shape[1] // gates))


def _bounded(x: torch.Tensor, bound: float) -> torch.Tensor:
    return clip(x, -bound, bound) if bound > 0 else x


def _lstm_steps(
    x: torch.Tensor,
    weight: torch.Tensor,
    peepholes: torch.Tensor | None,
    h: torch.Tensor,
    c: torch.Tensor,
    sizes: list[int],
    activations: tuple[str, str, str],
    cell_clip: float = 0.0,
    project: _Activation = _ACTIVATIONS["identity"],
) -> _Pair:
    """The outputs, and the cells, through which Paddle passes no gradient.

    The gates are in the order candidate, input, forget, output.
    """
    gate, squash, propose = map(_ACTIVATIONS.__getitem__, activations)
    peeps = None if peepholes is None else peepholes.chunk(3)
    outputs, cells = [], []
    for step in x.split(sizes):
        if len(step) < len(h):
            h, c = h[: len(step)], c[: len(step)]
        candidate, admit, keep, emit = torch.addmm(step, h, weight).chunk(4, 1)
        if peeps:
            admit, keep = admit.addcmul(c, peeps[0]), keep.addcmul(c, peeps[1])
        c = _bounded((gate(keep) * c).addcmul(gate(admit), propose(candidate)), cell_clip)
        h = project(gate(emit.addcmul(c, peeps[2]) if peeps else emit) * squash(c))
        outputs.append(h)
        cells.append(c.detach())
    return torch.cat(outputs), torch.cat(cells)


def _peepholes(bias: torch.Tensor, width: int, wanted: bool) -> torch.Tensor | None:
    """The weights by which the cell reaches three gates. They follow the biases of all four."""
    if bias.numel() != (7 if wanted else 4) * width:
        raise ValueError(
            f"(InvalidArgument) the bias must have {7 if wanted else 4} * {width} items"
        )
    return bias.flatten()[4 * width :] if wanted else None


@kernel(
    infer=lambda x, weight, *others: (_checked(x, weight, 4, *others),) * 2,
    amp="float32",
    lod_gradient=False,
)
def lstm(
    input: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor,
    h0: torch.Tensor | None = None,
    c0: torch.Tensor | None = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
) -> _Pair:
    """The output and the cell at each row."""
    steps, width = _Steps(input, is_reverse), len(weight)
    operands = steps.inputs(input, bias), weight, _peepholes(bias, width, use_peepholes)
    state = steps.first(h0, input, width), steps.first(c0, input, width)
    activations = gate_activation, cell_activation, candidate_activation
    outputs, cells = _lstm_steps(*operands, *state, steps.sizes, activations)
    return steps.restored(outputs), steps.restored(cells)


def _projected_spec(x: Spec, weight: Spec, *others: Any) -> tuple[Spec, Spec]:
    return x.with_shape((x.shape[0], weight.shape[0])), _checked(x, weight, 4, *others)


@kernel(infer=_projected_spec, amp="float32", lod_gradient=False)
def lstmp(
    input: torch.Tensor,
    weight: torch.Tensor,
    proj_weight: torch.Tensor,
    bias: torch.Tensor,
    h0: torch.Tensor | None = None,
    c0: torch.Tensor | None = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    proj_activation: str = "tanh",
    cell_clip: float = 0.0,
    proj_clip: float = 0.0,
) -> _Pair:
    """An LSTM whose output is projected. As in Paddle, by the cell's activation if by any."""
    squash = _ACTIVATIONS["identity" if proj_activation == "identity" else cell_activation]
    steps, width = _Steps(input, is_reverse), len(proj_weight)
    operands = steps.inputs(input, bias), weight, _peepholes(bias, width, use_peepholes)
    state = steps.first(h0, input, len(weight)), steps.first(c0, input, width)
    activations = gate_activation, cell_activation, candidate_activation

    def project(h: torch.Tensor) -> torch.Tensor:
        return _bounded(squash(h @ proj_weight), proj_clip)

    outputs, cells = _lstm_steps(*operands, *state, steps.sizes, activations, cell_clip, project)
    return steps.restored(outputs), steps.restored(cells)


def _gru_weights(weight: torch.Tensor) -> _Pair:
    """The weight holds one matrix for both gates, and after it in memory the candidate's."""
    width = len(weight)
    for_gates, for_candidate = weight.flatten().split([2 * width * width, width * width])
    return for_gates.view(width, -1), for_candidate.view(width, -1)


def _gru_steps(
    x: torch.Tensor,
    weight: torch.Tensor,
    h: torch.Tensor,
    sizes: list[int],
    activations: tuple[str, str],
    origin_mode: bool,
) -> torch.Tensor:
    gate, propose = map(_ACTIVATIONS.__getitem__, activations)
    for_gates, for_candidate = _gru_weights(weight)
    outputs = []
    parts = (part.split(sizes) for part in x.split(2 * len(weight), 1))
    for gates, candidate in zip(*parts, strict=True):
        if len(gates) < len(h):
            h = h[: len(gates)]
        update, reset = gate(torch.addmm(gates, h, for_gates)).chunk(2, 1)
        new = propose(torch.addmm(candidate, reset * h, for_candidate))
        h = new.lerp(h, update) if origin_mode else h.lerp(new, update)
        outputs.append(h)
    return torch.cat(outputs)


def _gru_steps_on_host(
    x: torch.Tensor, weight: torch.Tensor, first: torch.Tensor, sizes: list[int], origin_mode: bool
) -> torch.Tensor:
    """`_gru_steps` with the usual activations and no gradient. It may overwrite `x`."""
    width, h, end = len(weight), first.numpy(), 0
    for_gates, for_candidate = (part.numpy() for part in _gru_weights(weight))
    gates, candidates = (part.contiguous().numpy() for part in x.split(2 * width, 1))
    updates, resets, half = gates[:, :width], gates[:, width:], np.array(0.5, np.float32)
    for size in sizes:
        rows = slice(end, end := end + size)
        h, both, new = h[:size], gates[rows], candidates[rows]
        both += h.dot(for_gates)
        both *= half  # the sigmoid, in a form that cannot overflow
        np.tanh(both, both)
        both *= half
        both += half
        new += (resets[rows] * h).dot(for_candidate)
        np.tanh(new, new)
        change = updates[rows] * (new - h)
        h = np.subtract(new, change, new) if origin_mode else np.add(h, change, new)
    return torch.from_numpy(candidates)


@kernel(
    infer=lambda x, weight, *others: _checked(x, weight, 3, *others),
    amp="float32",
    lod_gradient=False,
)
def gru(
    input: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    h0: torch.Tensor | None = None,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    activation: str = "tanh",
    origin_mode: bool = False,
) -> torch.Tensor:
    """The state at each row. The update gate weighs the candidate, or in `origin_mode` the past."""
    steps = _Steps(input, is_reverse)
    operands = steps.inputs(input, bias), weight, steps.first(h0, input, len(weight))
    activations = gate_activation, activation
    plain = all(x.is_cpu and x.dtype is torch.float32 and not x.requires_grad for x in operands)
    if plain and steps.sizes[0] <= _FEW and activations == ("sigmoid", "tanh"):
        return steps.restored(_gru_steps_on_host(*operands, steps.sizes, origin_mode))
    return steps.restored(_gru_steps(*operands, steps.sizes, activations, origin_mode))


def _gates_spec(x: Spec, hidden: Spec, *_: Any) -> tuple[Spec, ...]:
    return x.bare(), hidden.bare(), hidden.bare()


@kernel(infer=_gates_spec, lod="none")
def gru_gates(
    input: torch.Tensor,
    hidden: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    h0: torch.Tensor | None,
    is_reverse: bool,
    gate_activation: str,
    activation: str,
) -> tuple[torch.Tensor, ...]:
    """What Paddle's GRU keeps for its gradient, by step: gates, reset states and states."""
    steps, (for_gates, for_candidate) = _Steps(input, is_reverse), _gru_weights(weight)
    x, states, by_step = steps.inputs(input, bias), rows_at(hidden, steps.rows), steps.level.steps
    earlier = np.append(0, by_step.offsets + steps.sizes[0])[by_step.owners] + by_step.positions
    before = rows_at(torch.cat([steps.first(h0, input, len(weight)), states]), earlier)
    gates, candidate = x.split(2 * len(weight), 1)
    gates = _ACTIVATIONS[gate_activation](gates + before @ for_gates)
    kept = gates[:, len(weight) :] * before
    candidate = _ACTIVATIONS[activation](candidate + kept @ for_candidate)
    return torch.cat([gates, candidate], 1), kept, states


def _attention_spec(x: Spec, c0: Spec, *_: Any) -> tuple[Spec, ...]:
    return (x.with_shape((x.shape[0], c0.shape[1])),) * 2


@kernel(infer=_attention_spec, amp="float32")
def attention_lstm(
    x: torch.Tensor,
    c0: torch.Tensor,
    h0: torch.Tensor | None,
    attention_weight: torch.Tensor,
    attention_bias: torch.Tensor | None,
    attention_scalar: torch.Tensor | None,
    attention_scalar_bias: torch.Tensor | None,
    lstm_weight: torch.Tensor,
    lstm_bias: torch.Tensor,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
) -> _Pair:
    """An LSTM that reads, at each step, its whole sequence as weighed by the cell's attention."""
    level, width = lod.sequences_of(x), c0.shape[1]
    names = gate_activation, cell_activation, candidate_activation
    gate, squash, propose = map(_ACTIVATIONS.__getitem__, names)
    of_rows, of_cell = attention_weight.split([x.shape[1], width])
    own = x @ of_rows + (0 if attention_bias is None else attention_bias)
    h, c = torch.zeros_like(c0) if h0 is None else h0, c0
    outputs, cells = [], []
    for _ in range(max(level.longest, 1)):
        scores = (own + rows_at(c @ of_cell, level.owners)).relu()
        if attention_scalar is not None:
            shift = 0 if attention_scalar_bias is None else attention_scalar_bias
            scores = (scores * attention_scalar + shift).relu()
        read = sums(softmax_within(scores, level) * x, level)
        gates, candidate = (torch.cat([h, read], 1) @ lstm_weight + lstm_bias).split(3 * width, 1)
        keep, admit, emit = gate(gates).chunk(3, 1)
        c = keep * c + admit * propose(candidate)
        h = emit * squash(c)
        outputs.append(h)
        cells.append(c)
    rows = level.positions * len(level) + level.owners
    return rows_at(torch.cat(outputs), rows), rows_at(torch.cat(cells), rows)
