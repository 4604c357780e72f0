"""Recurrent cells, which make their parameters when they first see an input."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._kernels import dense, shape
from paddleshim.fluid.layers.learnt import fc
from paddleshim.fluid.layers.shaping import concat, split
from paddleshim.framework.param_attr import ParamAttr, ParamAttrLike
from paddleshim.framework.parameter import make_parameter
from paddleshim.nn.layer.rnn_cells import RNNCellBase
from paddleshim.static.nn.building import Owner, activate
from paddleshim.tensor.math import sigmoid, tanh

_Activation = Callable[[Any], Any]


class RNNCell:
    """A cell: `call(inputs, states)` returns `(outputs, new_states)`."""

    def call(self, inputs: Any, states: Any, **kwargs: Any) -> Any:
        """One step."""
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def __call__(self, inputs: Any, states: Any, **kwargs: Any) -> Any:
        return self.call(inputs, states, **kwargs)

    get_initial_states = RNNCellBase.get_initial_states
    state_shape = RNNCellBase.state_shape
    state_dtype = RNNCellBase.state_dtype


class _GatedCell(RNNCell):
    def __init__(
        self, unit: str, hidden_size: int, attrs: Any, activations: Any, dtype: DTypeLike
    ) -> None:
        self.hidden_size, self._name, self._dtype = hidden_size, unique_name.generate(unit), dtype
        self._attrs = [ParamAttr._to_attr(attr) for attr in attrs]
        self._gate, self._activation = activations[0] or sigmoid, activations[1] or tanh
        self._maps: dict[str, list[Any]] = {}

    def _map(self, suffix: str, x: Any, hidden: Any, gates: int) -> Any:
        """A linear map of an input and a state. `suffix` follows the names that were given."""
        joined, width = concat([x, hidden], 1), gates * self.hidden_size
        if suffix not in self._maps:
            weight, bias = attrs = [copy.copy(attr) for attr in self._attrs]
            for attr in attrs:
                if attr and attr.name:
                    attr.name += suffix
            self._maps[suffix] = [
                make_parameter(self._name, [joined.shape[1], width], self._dtype, weight),
                make_parameter(self._name, [width], self._dtype, bias, is_bias=True),
            ]
        return dense.linear(joined, *self._maps[suffix])

    @property
    def state_dtype(self) -> Any:
        return self._dtype


class GRUCell(_GatedCell):
    """A gated recurrent unit, which resets the state before it maps it."""

    def __init__(
        self,
        hidden_size: int,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        gate_activation: _Activation | None = None,
        activation: _Activation | None = None,
        dtype: DTypeLike = "float32",
        name: str = "GRUCell",
    ) -> None:
        attrs, activations = (param_attr, bias_attr), (gate_activation, activation)
        super().__init__(f"{name}/BasicGRUUnit", hidden_size, attrs, activations, dtype)

    def call(self, inputs: Any, states: Any) -> Any:  # type: ignore[override]
        reset, update = split(self._gate(self._map("_gate", inputs, states, 2)), 2)
        candidate = self._activation(self._map("_candidate", inputs, reset * states, 1))
        hidden = update * states + (1 - update) * candidate
        return hidden, hidden

    @property
    def state_shape(self) -> Any:
        return [self.hidden_size]


class LSTMCell(_GatedCell):
    """A long short-term memory. Its gates are in the order input, candidate, forget, output."""

    def __init__(
        self,
        hidden_size: int,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        gate_activation: _Activation | None = None,
        activation: _Activation | None = None,
        forget_bias: float = 1.0,
        dtype: DTypeLike = "float32",
        name: str = "LSTMCell",
    ) -> None:
        attrs, activations = (param_attr, bias_attr), (gate_activation, activation)
        super().__init__(f"{name}/BasicLSTMUnit", hidden_size, attrs, activations, dtype)
        self._forget_bias = forget_bias

    def call(self, inputs: Any, states: Any) -> Any:  # type: ignore[override]
        hidden, cell = states
        admit, candidate, forget, emit = split(self._map("", inputs, hidden, 4), 4)
        kept = cell * self._gate(forget + self._forget_bias)
        cell = kept + self._gate(admit) * self._activation(candidate)
        hidden = self._activation(cell) * self._gate(emit)
        return hidden, [hidden, cell]

    @property
    def state_shape(self) -> Any:
        return [[self.hidden_size], [self.hidden_size]]


def lstm_unit(
    x_t: Any,
    hidden_t_prev: Any,
    cell_t_prev: Any,
    forget_bias: float = 0.0,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    name: str | None = None,
) -> tuple[Any, Any]:
    """One step of an LSTM whose gates are in the order input, forget, output, candidate."""
    joined, width = concat([x_t, hidden_t_prev], 1), 4 * cell_t_prev.shape[1]
    admit, forget, emit, candidate = split(fc(joined, width, 1, param_attr, bias_attr), 4)
    cell = sigmoid(forget + forget_bias) * cell_t_prev + sigmoid(admit) * tanh(candidate)
    return sigmoid(emit) * tanh(cell), cell


def _gru_step(
    x: Any, hidden: Any, weight: Any, bias: Any, activation: str, gate: str, origin_mode: bool
) -> tuple[Any, Any, Any]:
    """The weight holds one matrix for both gates, and after it in memory the candidate's."""
    activation_, gate_ = (None if name == "identity" else name for name in (activation, gate))
    size = weight.shape[0]
    for_gates, for_candidate = split(shape.reshape(weight, [-1]), [2 * size * size, size * size])
    x_gates, x_candidate = split(x if bias is None else x + bias, [2 * size, size])
    gates = activate(x_gates + hidden @ shape.reshape(for_gates, [size, -1]), gate_)
    update, reset = split(gates, 2)
    kept = reset * hidden
    candidate = activate(x_candidate + kept @ shape.reshape(for_candidate, [size, -1]), activation_)
    old, new = (candidate, hidden) if origin_mode else (hidden, candidate)
    return old + update * (new - old), kept, concat([gates, candidate], 1)


def gru_unit(
    input: TensorLike,
    hidden: Any,
    size: int,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    origin_mode: bool = False,
) -> tuple[Any, Any, Any]:
    """One step of a GRU on an input already mapped to `size`, three times the state's width.

    Returns the new state, the old one once reset, and the gates.
    """
    owner = Owner("gru_unit", None, input)
    parameters = owner.weight([size // 3, size], param_attr), owner.bias([1, size], bias_attr)
    return _gru_step(input, hidden, *parameters, activation, gate_activation, origin_mode)


export(globals())
