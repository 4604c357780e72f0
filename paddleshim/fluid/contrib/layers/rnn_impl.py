"""Stacks of GRUs and LSTMs over padded sequences."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

from paddleshim._core import nest
from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import recurrent, shape
from paddleshim.fluid.layers.activation import dropout
from paddleshim.fluid.layers.creation import fill_constant_batch_size_like
from paddleshim.fluid.layers.recurrent import GRUCell, LSTMCell
from paddleshim.framework.param_attr import ParamAttr, ParamAttrLike
from paddleshim.nn import Layer
from paddleshim.nn.functional import sequence_mask
from paddleshim.nn.layer.rnn import rnn
from paddleshim.tensor import concat, stack

_Activation = Callable[[TensorBase], TensorBase] | None


class _Unit(Layer):
    """A cell of `fluid.layers` as a layer, which owns the parameters that its first call makes."""

    #: The attribute names of the weight and the bias, by the suffix that the cell has for them.
    _NAMES: dict[str, tuple[str, str]]
    _cell: GRUCell | LSTMCell

    def _step(self, input: TensorBase, states: Any) -> Any:
        states = self._cell(input, states)[1]
        for suffix, names in () if self._parameters else self._NAMES.items():
            for name, parameter in zip(names, self._cell._maps[suffix], strict=True):
                self.add_parameter(name, parameter)
        return states


class BasicGRUUnit(_Unit):
    """One step of a GRU."""

    _NAMES = {key: (f"{key}_weight", f"{key}_bias") for key in ("_gate", "_candidate")}

    def __init__(
        self,
        name_scope: str,
        hidden_size: int,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        gate_activation: _Activation = None,
        activation: _Activation = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(name_scope, dtype)
        options = param_attr, bias_attr, gate_activation, activation
        self._cell = GRUCell(hidden_size, *options, dtype, name_scope)

    def forward(self, input: TensorBase, pre_hidden: TensorBase) -> TensorLike:
        return self._step(input, pre_hidden)


class BasicLSTMUnit(_Unit):
    """One step of an LSTM. As in Paddle, the two activations that it is given have no effect."""

    _NAMES = {"": ("_weight", "_bias")}

    def __init__(
        self,
        name_scope: str,
        hidden_size: int,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        gate_activation: _Activation = None,
        activation: _Activation = None,
        forget_bias: float = 1.0,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(name_scope, dtype)
        options = param_attr, bias_attr, None, None, forget_bias
        self._cell = LSTMCell(hidden_size, *options, dtype, name_scope)

    def forward(
        self, input: TensorBase, pre_hidden: TensorBase, pre_cell: TensorBase
    ) -> tuple[TensorLike, TensorLike]:
        hidden, cell = self._step(input, [pre_hidden, pre_cell])
        return hidden, cell


def _suffixed(attr: ParamAttrLike, suffix: str) -> ParamAttrLike:
    own = copy.copy(ParamAttr._to_attr(attr))
    if own and own.name:
        own.name += suffix
    return own


def _stacks(
    unit: Callable[..., _Unit],
    layers: int,
    bidirectional: bool,
    attrs: tuple[ParamAttrLike, ParamAttrLike],
    name: str,
) -> list[list[_Unit]]:
    """For each direction, the unit of each layer. Checkpoints depend on their names."""
    return [
        [
            unit(
                f"{name}{infix}_layers_{at}",
                param_attr=_suffixed(attrs[0], f"_{direction}_w_{at}"),
                bias_attr=_suffixed(attrs[1], f"_{direction}_b_{at}"),
            )
            for at in range(layers)
        ]
        for direction, infix in [("fw", ""), ("bw", "_reverse")][: 1 + bool(bidirectional)]
    ]


def _run(
    stacks: list[list[_Unit]],
    input: TensorBase,
    starts: Sequence[TensorBase | None],
    width: int,
    lengths: TensorBase | None,
    between: Callable[[TensorBase], TensorBase],
    batch_first: bool,
) -> tuple[TensorLike, ...]:
    """The top layer's outputs, and then each kind of last state as `[units, batch, width]`.

    Each direction is a stack of its own, and past a sequence's end a unit repeats its state.
    """
    batch_axis = 0 if batch_first else 1
    zeros = fill_constant_batch_size_like(input, [-1, width], input.dtype, 0, batch_axis)
    layout = [len(stacks[0]), len(stacks), -1, width]
    given = [None if start is None else start.reshape(layout) for start in starts]
    outputs, ends = [], {}
    for direction, units in enumerate(stacks):
        x = input
        for layer, unit in enumerate(units):
            first = [zeros if start is None else start[layer, direction] for start in given]
            inputs = [x] if lengths is None else [x, _is_running(lengths, x, batch_first)]
            step, order = functools.partial(_step, unit), (not batch_first, bool(direction))
            x, ends[layer, direction] = rnn(step, inputs, first, None, *order)
            x = between(x)
        outputs.append(x)
    last = zip(*(ends[key] for key in sorted(ends)), strict=True)
    return concat(outputs, 2), *(stack(states) for states in last)


def _is_running(lengths: TensorBase, x: TensorBase, batch_first: bool) -> TensorLike:
    """For each row and step of `x`, whether its sequence reaches that far."""
    mask = sequence_mask(lengths.reshape([-1]), shape.shape(x)[int(batch_first)], "bool")
    return mask if batch_first else mask.transpose([1, 0])


def _step(unit: _Unit, inputs: list[TensorBase], states: list[TensorBase]) -> tuple[Any, Any]:
    new = list(nest.listed(unit(inputs[0], *states)))
    for running in inputs[1:]:
        new = [recurrent.where_rows(running, *pair) for pair in zip(new, states, strict=True)]
    return new[0], new


def _dropout(rate: float | None, scaling: str) -> Callable[[TensorBase], TensorBase]:
    return lambda x: dropout(x, rate, dropout_implementation=scaling) if rate else x


def basic_gru(
    input: TensorBase,
    init_hidden: TensorBase | None,
    hidden_size: int,
    num_layers: int = 1,
    sequence_length: TensorBase | None = None,
    dropout_prob: float = 0.0,
    bidirectional: bool = False,
    batch_first: bool = True,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    gate_activation: _Activation = None,
    activation: _Activation = None,
    dtype: DTypeLike = "float32",
    name: str = "basic_gru",
) -> tuple[TensorLike, ...]:
    """The output at each step, and the last state of each layer and direction."""
    options: dict[str, Any] = {"gate_activation": gate_activation, "activation": activation}
    unit = functools.partial(BasicGRUUnit, hidden_size=hidden_size, dtype=dtype, **options)
    stacks = _stacks(unit, num_layers, bidirectional, (param_attr, bias_attr), name)
    between = _dropout(dropout_prob, "downgrade_in_infer")
    return _run(stacks, input, [init_hidden], hidden_size, sequence_length, between, batch_first)


def basic_lstm(
    input: TensorBase,
    init_hidden: TensorBase | None,
    init_cell: TensorBase | None,
    hidden_size: int,
    num_layers: int = 1,
    sequence_length: TensorBase | None = None,
    dropout_prob: float = 0.0,
    bidirectional: bool = False,
    batch_first: bool = True,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    gate_activation: _Activation = None,
    activation: _Activation = None,
    forget_bias: float = 1.0,
    dtype: DTypeLike = "float32",
    name: str = "basic_lstm",
) -> tuple[TensorLike, ...]:
    """The output at each step, and the last state and cell of each layer and direction."""
    options: dict[str, Any] = {"hidden_size": hidden_size, "forget_bias": forget_bias}
    unit = functools.partial(BasicLSTMUnit, dtype=dtype, **options)
    stacks = _stacks(unit, num_layers, bidirectional, (param_attr, bias_attr), name)
    between, starts = _dropout(dropout_prob, "upscale_in_train"), [init_hidden, init_cell]
    return _run(stacks, input, starts, hidden_size, sequence_length, between, batch_first)


export(globals())
