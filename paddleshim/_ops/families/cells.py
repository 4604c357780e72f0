"""Recurrent operators that predate `rnn`: single steps, and cuDNN's LSTM."""

from __future__ import annotations

from typing import Any

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import build, builds, k, run
from paddleshim._ops.schema import SCHEMAS, define, legacy_only
from paddleshim._unsupported import require

_ACTIVATIONS = ("assign", "sigmoid", "tanh", "relu")

define(
    "gru_unit",
    "input hidden_prev weight bias? -> gate~ reset_hidden_prev~ hidden",
    activation=2,
    gate_activation=1,
    origin_mode=False,
)
define("legacy_lstm_unit:lstm_unit", "x c_prev:C_prev -> c h", forget_bias=0.0)
define(
    "cudnn_lstm",
    "x:Input init_h init_c w? weight_list*? sequence_length? "
    "-> out last_h last_c reserve~ state_out?",
    dropout_prob=0.0,
    is_bidirec=False,
    hidden_size=100,
    num_layers=1,
    is_test=False,
    seed=0,
    input_size=legacy_only(10, hint=True),
    max_len=legacy_only(20, hint=True),
)


@builds("gru_unit")
def _gru_step(input: Any, hidden_prev: Any, weight: Any, bias: Any, **how: Any) -> Any:
    """In memory, `weight` is the matrix of both gates and then that of the candidate."""
    size = weight._spec.shape[0]
    for_gates, for_candidate = k.split(k.flatten(weight), [2 * size * size, -1])
    gates, candidate = k.split(input if bias is None else k.add(input, bias), [2 * size, size], 1)
    gates = k.add(gates, k.matmul(hidden_prev, k.reshape(for_gates, [size, -1])))
    update, reset = k.split(run(_ACTIVATIONS[how["gate_activation"]], gates), 2, 1)
    kept = k.multiply(reset, hidden_prev)
    candidate = k.add(candidate, k.matmul(kept, k.reshape(for_candidate, [size, -1])))
    candidate = run(_ACTIVATIONS[how["activation"]], candidate)
    ends = (candidate, hidden_prev) if how["origin_mode"] else (hidden_prev, candidate)
    return k.concat([update, reset, candidate], 1), kept, k.lerp(*ends, update)


@builds("legacy_lstm_unit")
def _lstm_step(x: TensorBase, c_prev: TensorBase, forget_bias: float) -> Any:
    admit, keep, emit, candidate = k.split(x, 4, 1)
    kept = k.multiply(k.sigmoid(k.add(keep, forget_bias)), c_prev)
    c = k.add(kept, k.multiply(k.sigmoid(admit), k.tanh(candidate)))
    return c, k.multiply(k.sigmoid(emit), k.tanh(c))


def _unpacked(w: TensorBase, inputs: int, hidden: int, layers: int, directions: int) -> list[Any]:
    """The weights in cuDNN's one buffer: the matrices of every cell, and then their biases."""
    widths = [inputs] * directions + [hidden * directions] * (directions * (layers - 1))
    shapes = [[4 * hidden, n] for width in widths for n in (width, hidden)]
    shapes += [[4 * hidden]] * len(shapes)
    sizes = [4 * hidden * (shape[1] if len(shape) > 1 else 1) for shape in shapes]
    return list(map(k.reshape, k.split(k.flatten(w), sizes), shapes))


@builds("cudnn_lstm")
def _cudnn_lstm(x: Any, init_h: Any, init_c: Any, w: Any, weight_list: Any, **options: Any) -> Any:
    require(weight_list or w is not None, "cudnn_lstm without weights")
    sizes = options["hidden_size"], options["num_layers"], 1 + options["is_bidirec"]
    weights = weight_list or _unpacked(w, x._spec.shape[2], *sizes)
    operands = {"x": x, "pre_state": [init_h, init_c], "weight_list": weights}
    y, dropout_state, state = build(SCHEMAS["rnn"], SCHEMAS["rnn"].defaults() | operands | options)
    return y, *state, None, dropout_state
