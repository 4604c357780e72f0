"""LSTMs and GRUs over LoD tensors. An `fc` before each maps the input to its gates."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.dtype import as_torch
from paddleshim._core.namespace import export
from paddleshim._kernels import sequence_rnn
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.static.nn.building import Owner
from paddleshim.static.nn.sequence_lod import _rows


def _lstm_owner(kind: str, name: str | None, input: Any, dtype: DTypeLike, bias: Any) -> Owner:
    if bias is False:
        raise AssertionError("an LSTM needs its bias, so bias_attr cannot be False")
    owner = Owner(kind, name, _rows(input))
    owner.dtype = as_torch(dtype)
    return owner


def dynamic_lstm(
    input: TensorLike,
    size: int,
    h_0: TensorLike | None = None,
    c_0: TensorLike | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> tuple[TensorLike, TensorLike]:
    """The output and the cell at each row. `size` is the input's width, four times theirs."""
    owner, width = _lstm_owner("lstm", name, input, dtype, bias_attr), size // 4
    weight = owner.weight([width, 4 * width], param_attr)
    bias = owner.bias([1, (7 if use_peepholes else 4) * width], bias_attr)
    options = use_peepholes, is_reverse, gate_activation, cell_activation, candidate_activation
    return sequence_rnn.lstm(input, weight, bias, h_0, c_0, *options)


def dynamic_lstmp(
    input: TensorLike,
    size: int,
    proj_size: int,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    proj_activation: str = "tanh",
    dtype: DTypeLike = "float32",
    name: str | None = None,
    h_0: TensorLike | None = None,
    c_0: TensorLike | None = None,
    cell_clip: float | None = None,
    proj_clip: float | None = None,
) -> tuple[TensorLike, TensorLike]:
    """`dynamic_lstm` with each output projected to `proj_size` before the next step reads it."""
    bounds = cell_clip or 0.0, proj_clip or 0.0
    if min(bounds) < 0:
        raise AssertionError("cell_clip and proj_clip cannot be negative")
    owner, width = _lstm_owner("lstmp", name, input, dtype, bias_attr), size // 4
    weights = [owner.weight(s, param_attr) for s in ([proj_size, 4 * width], [width, proj_size])]
    bias = owner.bias([1, (7 if use_peepholes else 4) * width], bias_attr)
    options = use_peepholes, is_reverse, gate_activation, cell_activation, candidate_activation
    return sequence_rnn.lstmp(input, *weights, bias, h_0, c_0, *options, proj_activation, *bounds)


def dynamic_gru(
    input: TensorLike,
    size: int,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    candidate_activation: str = "tanh",
    h_0: TensorLike | None = None,
    origin_mode: bool = False,
) -> TensorLike:
    """The state at each row. It is `size` wide, and the input three times that."""
    owner = Owner("gru", None, _rows(input))
    weight, bias = owner.weight([size, 3 * size], param_attr), owner.bias([1, 3 * size], bias_attr)
    options = is_reverse, gate_activation, candidate_activation, origin_mode
    return sequence_rnn.gru(input, weight, bias, h_0, *options)


export(globals())
