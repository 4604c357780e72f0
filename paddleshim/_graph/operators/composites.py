"""Kernels that stand for several of Paddle's operators."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.spec import UNKNOWN
from paddleshim._graph.ir import Value
from paddleshim._graph.operators.lowering import Lowering, lowers
from paddleshim._graph.operators.schema import NoSchemaError


@lowers("where")
def _where(to: Lowering, condition: Value, x: Any, y: Any) -> Any:
    """Paddle's operator does not broadcast, but adding zeros does."""
    spec = to.node.returns.spec
    tensors = [item for item in (condition, x, y) if isinstance(item, Value)]
    if any(item.spec.shape != spec.shape for item in tensors):
        zeros, *others = (to.emit("full_like", x=t, value=0, dtype=spec.dtype) for t in tensors)
        for other in others:
            zeros = to.emit("add", x=zeros, y=other)
        condition = to.emit("logical_or", x=condition, y=to.tensor(zeros, torch.bool))
        x, y = (to.emit("add", x=to.tensor(item, spec.dtype), y=zeros) for item in (x, y))
    x, y = (
        to.tensor(item, spec.dtype)
        if isinstance(item, Value)
        else to.emit("full_like", x=condition, value=item, dtype=spec.dtype)
        for item in (x, y)
    )
    return to.emit("where", condition=condition, x=x, y=y)


@lowers("masked_fill")
def _masked_fill(to: Lowering, x: Value, mask: Value, value: Any) -> Any:
    return _where(to, to.tensor(mask, torch.bool), value, x)


@lowers("expand_as")
def _expand_as(to: Lowering, x: Value, y: Value) -> Any:
    return to.emit("expand", x=x, shape=to.emit("shape", input=y))


@lowers("normalize")
def _normalize(to: Lowering, x: Value, p: float, axis: int, epsilon: float) -> Any:
    norm = to.emit("p_norm", x=x, porder=float(p), axis=axis, keepdim=True)
    return to.emit("divide", x=x, y=to.emit("maximum", x=norm, y=to.tensor(epsilon, x.spec.dtype)))


@lowers("swiglu")
def _swiglu(to: Lowering, x: Value, y: Value | None) -> Any:
    if y is None:
        x, y = to.emit("split", x=x, num=2, axis=x.spec.ndim - 1)
    return to.emit("multiply", x=to.emit("silu", x=x), y=y)


@lowers("attention_bias")
def _attention_bias(to: Lowering, mask: Value, dtype: torch.dtype) -> Any:
    bias = to.emit("cast", x=mask, dtype=dtype, in_dtype=mask.spec.dtype)
    if mask.spec.dtype.is_floating_point:
        return bias
    return to.emit("scale", x=bias, scale=1e9, bias=-1.0, bias_after_scale=False)


@lowers("scaled_dot_product_attention", "attention_with_weights")
def _attention(to: Lowering, query: Value, key: Value, value: Value, mask: Any, **how: Any) -> Any:
    _, heads, rows, size = query.spec.shape
    columns, dtype = key.spec.shape[2], query.spec.dtype
    if key.spec.shape[1] not in (1, heads) or (size == UNKNOWN and not how["scale"]):
        raise NoSchemaError("its heads are grouped, or their size is not known")
    if how["causal"] == "end" and UNKNOWN in (rows, columns):
        raise NoSchemaError("its causal mask depends on lengths that are not known")
    if mask is not None and mask.spec.dtype is torch.bool:  # the logarithm of 0 hides
        mask = to.emit("log", x=to.tensor(mask, dtype))
    scaled = to.emit("scale", x=query, scale=float(how["scale"] or size**-0.5))
    scores = to.emit("matmul", x=scaled, y=key, transpose_y=True)
    if mask is not None:
        scores = to.emit("add", x=scores, y=to.tensor(mask, dtype))
    if how["causal"]:
        hidden = to.emit("full_like", x=scores, value=-math.inf, dtype=dtype)
        diagonal = 1 + (columns - rows if how["causal"] == "end" else 0)
        scores = to.emit("add", x=scores, y=to.emit("triu", x=hidden, diagonal=diagonal))
    weights = to.emit("softmax", x=scores)
    if how["dropout"] and not how["is_test"]:
        if how["rng_name"]:
            raise NoSchemaError("its dropout draws from a named generator")
        weights = to.emit("dropout", x=weights, p=how["dropout"], mode="upscale_in_train")
    result = to.emit("matmul", x=weights, y=value)
    return result if isinstance(to.node.returns, Value) else (result, weights)


@lowers("rnn")
def _rnn(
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
    if len(weights) != 4 * cells or not all(isinstance(item, Value) for item in weights):
        raise NoSchemaError("Paddle's operator has both biases, and no projection")
    x = x if time_major else to.emit("transpose", x=x, perm=[1, 0, 2])
    if pre_state is None:
        sizes = {"shape": [cells, -1, hidden_size], "input_dim_idx": 1, "output_dim_idx": 1}
        pre_state = [
            to.emit("full_batch_size_like", input=x, dtype=x.spec.dtype, **sizes)
            for _ in to.node.returns[1:]
        ]
    y, _, state = to.emit(
        "rnn",
        x=x,
        pre_state=list(pre_state),
        weight_list=[
            item for at in (0, 2) for n in range(cells) for item in weights[4 * n + at :][:2]
        ],
        sequence_length=sequence_length and to.tensor(sequence_length, torch.int32),
        dropout_state_in=None if to.block.program.legacy else to.tensor(0, torch.uint8),
        is_bidirec=directions == 2,
        input_size=weights[0].spec.shape[1],
        hidden_size=hidden_size,
        **options,
    )
    return [y if time_major else to.emit("transpose", x=y, perm=[1, 0, 2]), *state]
