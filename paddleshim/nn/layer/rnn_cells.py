"""The cells of recurrent networks: one step each."""

from __future__ import annotations

import math
from typing import Any

from paddleshim._core import nest
from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.dtype import get_default_dtype
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.nest import first_leaf, map_leaves
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import recurrent
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.initializer import Constant, Uniform
from paddleshim.nn.layer.layers import Layer


class _Shape:
    """A shape, as one leaf of a nest."""

    def __init__(self, sizes: Any) -> None:
        self.sizes = list(sizes) if sizes[0] == -1 else [-1, *sizes]


def _shapes(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _shapes(item) for key, item in tree.items()}
    if not any(isinstance(item, (list, tuple, dict)) for item in tree):
        return _Shape(tree)
    return getattr(tree, "_make", type(tree))([_shapes(item) for item in tree])


class RNNCellBase(Layer):
    """A cell: `forward(inputs, states)` returns `(outputs, new_states)`."""

    def get_initial_states(
        self,
        batch_ref: TensorLike,
        shape: Any = None,
        dtype: DTypeLike = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """States of the nested `shape`, by default `state_shape`, for the batch of `batch_ref`."""
        shapes, like = _shapes(self.state_shape if shape is None else shape), first_leaf(batch_ref)
        try:
            dtypes = nest.flatten(self.state_dtype if dtype is None else dtype)[0]
        except NotImplementedError:
            dtypes = [get_default_dtype()]
        if len(dtypes) == 1:
            dtypes *= len(nest.flatten(shapes)[0])

        def filled(shape: _Shape, dtype: Any) -> Any:
            return recurrent.full_for_batch(like, shape.sizes, init_value, dtype, batch_dim_idx)

        return map_leaves(filled, shapes, dtypes)

    @property
    def state_shape(self) -> Any:
        """The shape of each state, without the batch axis."""
        raise NotImplementedError(f"{type(self).__name__} must define state_shape")

    @property
    def state_dtype(self) -> Any:
        """The dtype of each state, or one for them all."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_dtype")


class _GatedCell(RNNCellBase):
    """A cell that the `rnn` kernels implement."""

    _mode: str
    _gates = 1
    proj_size = 0

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if hidden_size <= 0:
            raise ValueError(f"hidden_size must be greater than 0, but it is {hidden_size}")
        self.input_size, self.hidden_size = input_size, hidden_size
        rows = self._gates * hidden_size
        self.weight_ih = self._parameter([rows, input_size], weight_ih_attr)
        self.weight_hh = self._parameter([rows, self.proj_size or hidden_size], weight_hh_attr)
        self.bias_ih = self._parameter([rows], bias_ih_attr)
        self.bias_hh = self._parameter([rows], bias_hh_attr)

    def _parameter(self, shape: list[int], attr: Any) -> Any:
        """With `attr=False` it still exists, frozen: a weight of ones, or a bias of zeros."""
        is_bias, bound = len(shape) == 1, 1 / math.sqrt(self.hidden_size)
        if attr is not False:
            return self.create_parameter(shape, attr, None, is_bias, Uniform(-bound, bound))
        frozen = self.create_parameter(shape, None, None, is_bias, Constant(float(not is_bias)))
        frozen.stop_gradient = True
        return frozen

    def _weights(self) -> list[Any]:
        weights = [self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh]
        return [*weights, self.weight_ho] if self.proj_size else weights

    def forward(self, inputs: TensorBase, states: Any = None) -> tuple[Any, Any]:
        """The output `h`, and the new state."""
        states = self.get_initial_states(inputs) if states is None else states
        new = recurrent.rnn_cell(inputs, nest.listed(states), self._weights(), self._mode)
        return new[0], tuple(new) if len(new) > 1 else new[0]

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    @property
    def state_dtype(self) -> Any:
        return self.weight_hh.dtype

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


def _simple_mode(activation: str) -> str:
    check_choice("activation", activation, ("tanh", "relu"))
    return f"RNN_{activation.upper()}"


class SimpleRNNCell(_GatedCell):
    """An Elman cell: `h = activation(weight_ih @ x + bias_ih + weight_hh @ h + bias_hh)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        self._mode, self.activation = _simple_mode(activation), activation
        super().__init__(
            input_size, hidden_size, weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        )

    def extra_repr(self) -> str:
        return super().extra_repr() + ("" if self.activation == "tanh" else ", activation=relu")


class GRUCell(_GatedCell):
    """A gated recurrent unit. Its gates are in the order reset, update, candidate."""

    _mode, _gates = "GRU", 3


class LSTMCell(_GatedCell):
    """A long short-term memory, with the state `(h, c)`. `proj_size` projects `h`.

    Its gates are in the order input, forget, candidate, output.
    """

    _mode, _gates = "LSTM", 4

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        if proj_size and not 0 < proj_size < hidden_size:
            raise ValueError(f"proj_size must be from 0 to {hidden_size - 1}, not {proj_size}")
        self.proj_size = proj_size
        super().__init__(
            input_size, hidden_size, weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        )
        if proj_size:
            self.weight_ho = self._parameter([hidden_size, proj_size], weight_hh_attr)

    @property
    def state_shape(self) -> Any:
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)


export(globals())
