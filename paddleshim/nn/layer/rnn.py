"""Recurrent networks over whole sequences."""

from __future__ import annotations

import functools
from typing import Any

from paddleshim._core import nest
from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.nest import first_leaf, map_leaves
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import joining, recurrent, shape
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn._sequences import scan_while, sharing_parameters
from paddleshim.nn.layer.container import LayerList
from paddleshim.nn.layer.layers import Layer
from paddleshim.nn.layer.rnn_cells import (
    GRUCell,
    LSTMCell,
    RNNCellBase,  # noqa: F401
    SimpleRNNCell,
    _simple_mode,
)


def rnn(
    cell: Any,
    inputs: TensorLike,
    initial_states: Any = None,
    sequence_length: TensorBase | None = None,
    time_major: bool = False,
    is_reverse: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Run any cell over a sequence. Returns its outputs and its last states."""
    axis = 0 if time_major else 1
    states = initial_states
    if states is None:
        states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=1 - axis)

    def step(time: Any, step_inputs: Any, states: Any) -> tuple[Any, Any]:
        outputs, new = cell(step_inputs, states, **kwargs)
        if sequence_length is None:
            return outputs, new
        keep_if_ended = functools.partial(recurrent.where_rows, sequence_length > time)
        return outputs, map_leaves(keep_if_ended, new, states)

    length = first_leaf(inputs).shape[axis]
    if length == 0:
        raise ValueError("a sequence must have at least one step")
    if length == UNKNOWN:
        return _loop(step, inputs, states, axis, is_reverse)
    slices = [joining.unbind(leaf, axis) for leaf in nest.flatten(inputs)[0]]
    outputs: list[Any] = [None] * length
    advance = sharing_parameters(step)
    for time in reversed(range(length)) if is_reverse else range(length):
        now = nest.refill(inputs, [steps[time] for steps in slices])
        outputs[time], states = advance(time, now, states)
    return map_leaves(lambda *steps: joining.stack(steps, axis), *outputs), states


def _loop(step: Any, inputs: Any, states: Any, axis: int, is_reverse: bool) -> tuple[Any, Any]:
    """Record the steps as a loop, for a length that is not known until the program runs."""
    length = shape.shape(first_leaf(inputs))[axis]

    def advance(count: Any, states: Any) -> tuple[Any, Any]:
        time = length - 1 - count if is_reverse else count
        return step(time, map_leaves(lambda x: recurrent.step_of(x, time, axis), inputs), states)

    outputs, states = scan_while(lambda count, _: count < length, advance, states, axis)
    return map_leaves(lambda x: shape.flip(x, [axis]), outputs) if is_reverse else outputs, states


def birnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: TensorLike,
    initial_states: Any = None,
    sequence_length: TensorBase | None = None,
    time_major: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Run a cell in each direction. Returns their joined outputs and their last states."""
    if initial_states is not None and len(initial_states) != 2:
        raise AssertionError("initial_states must be a pair: one for each direction")
    first, second = (None, None) if initial_states is None else initial_states
    forward, first = rnn(cell_fw, inputs, first, sequence_length, time_major, False, **kwargs)
    backward, second = rnn(cell_bw, inputs, second, sequence_length, time_major, True, **kwargs)
    return map_leaves(lambda *pair: joining.concat(pair, -1), forward, backward), (first, second)


class RNN(Layer):
    """Runs any cell over `[batch, time, ...]`, or with `time_major` over `[time, batch, ...]`."""

    def __init__(self, cell: Any, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self,
        inputs: TensorLike,
        initial_states: Any = None,
        sequence_length: TensorBase | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Any]:
        """The outputs and the last states. States stop changing at each `sequence_length`."""
        layout = self.time_major, self.is_reverse
        return rnn(self.cell, inputs, initial_states, sequence_length, *layout, **kwargs)


class BiRNN(Layer):
    """Runs one cell forwards and another backwards, and joins their outputs."""

    def __init__(self, cell_fw: Any, cell_bw: Any, time_major: bool = False) -> None:
        super().__init__()
        if cell_fw.input_size != cell_bw.input_size:
            raise ValueError(
                f"the cells' input sizes differ: {cell_fw.input_size} and {cell_bw.input_size}"
            )
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self,
        inputs: TensorLike,
        initial_states: Any = None,
        sequence_length: TensorBase | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Any]:
        """The outputs, and the pair of last states."""
        cells = self.cell_fw, self.cell_bw
        return birnn(*cells, inputs, initial_states, sequence_length, self.time_major, **kwargs)


class RNNBase(LayerList):
    """Layers of Elman, GRU or LSTM cells, run as one operator.

    As in Paddle, each parameter has two keys: `0.cell.weight_ih` and `weight_ih_l0`.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        cells: dict[str, Any] = {
            "LSTM": functools.partial(LSTMCell, proj_size=proj_size),
            "GRU": GRUCell,
            "RNN_TANH": SimpleRNNCell,
            "RNN_RELU": functools.partial(SimpleRNNCell, activation="relu"),
        }
        check_choice("mode", mode, cells)
        check_choice("direction", direction, ("forward", "bidirect", "bidirectional"))
        if proj_size and mode != "LSTM":
            raise AssertionError("only an LSTM can have a proj_size")
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.num_layers, self.num_directions = num_layers, 1 if direction == "forward" else 2
        self.time_major, self.dropout, self.proj_size = time_major, dropout, proj_size
        self.state_components = 2 if mode == "LSTM" else 1
        attrs = {
            "weight_ih_attr": weight_ih_attr,
            "weight_hh_attr": weight_hh_attr,
            "bias_ih_attr": bias_ih_attr,
            "bias_hh_attr": bias_hh_attr,
        }
        runner: Any = RNN if direction == "forward" else BiRNN
        for layer in range(num_layers):
            size = self.num_directions * (proj_size or hidden_size) if layer else input_size
            made = [cells[mode](size, hidden_size, **attrs) for _ in range(self.num_directions)]
            self.append(runner(*made, time_major=time_major))
        kinds = [
            k.removesuffix("_attr") for k, a in attrs.items() if "weight" in k or a is not False
        ]
        names = [
            f"{kind}_l{layer}{suffix}"
            for layer in range(num_layers)
            for suffix in ("", "_reverse")[: self.num_directions]
            for kind in kinds
        ]
        for name, parameter in zip(names, self._weights(), strict=False):
            setattr(self, name, parameter)

    def _weights(self) -> list[Any]:
        cells = [cell for runner in self for cell in runner._sub_layers.values()]
        return [weight for cell in cells for weight in cell._weights()]

    def flatten_parameters(self) -> None:
        """A hint to keep the parameters in one buffer. They stay where they are."""

    def forward(
        self,
        inputs: TensorBase,
        initial_states: Any = None,
        sequence_length: TensorBase | None = None,
    ) -> tuple[Any, Any]:
        """The last layer's outputs, and the last states: `[layers * directions, batch, size]`."""
        first = None if initial_states is None else nest.listed(initial_states)
        layout = self.mode, self.num_layers, self.num_directions, self.time_major
        outputs, *last = recurrent.rnn(
            inputs,
            first,
            self._weights(),
            sequence_length,
            *layout,
            self.dropout,
            not self.training,
        )
        return outputs, tuple(last) if len(last) > 1 else last[0]

    def extra_repr(self) -> str:
        defaults = {"num_layers": 1, "time_major": False, "dropout": 0}
        changed = [f"{k}={getattr(self, k)}" for k, v in defaults.items() if getattr(self, k) != v]
        return ", ".join([str(self.input_size), str(self.hidden_size), *changed])


class SimpleRNN(RNNBase):
    """Layers of Elman cells, with `dropout` between them."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        layout = input_size, hidden_size, num_layers, direction, time_major, dropout
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(_simple_mode(activation), *layout, *attrs)
        self.activation = activation


class GRU(RNNBase):
    """Layers of gated recurrent units, with `dropout` between them."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        layout = input_size, hidden_size, num_layers, direction, time_major, dropout
        super().__init__("GRU", *layout, weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)


class LSTM(RNNBase):
    """Layers of long short-term memories, with `dropout` between them. States are `(h, c)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        layout = input_size, hidden_size, num_layers, direction, time_major, dropout
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("LSTM", *layout, *attrs, proj_size)


__all__ = ["GRU", "LSTM", "RNN", "BiRNN", "RNNBase", "SimpleRNN"]
