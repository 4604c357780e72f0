"""The operators on sequences that Paddle's optimisation passes join with their neighbours."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._ops.builders import builds, k, size_of
from paddleshim._ops.families.fusions import activated
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, hint, long
from paddleshim._unsupported import require

#: Only oneDNN's kernels read these, and only for inputs of 8 bits.
_TUNING = {
    "use_seq": hint(True),
    "scale_data": hint(1.0, "Scale_data", only="legacy"),
    "shift_data": hint(0.0, "Shift_data", only="legacy"),
    "force_fp32_output": hint(False),
}
_LSTM = {
    "use_peepholes": True,
    "is_reverse": False,
    "gate_activation": "sigmoid",
    "cell_activation": "tanh",
    "candidate_activation": "tanh",
    **_TUNING,
}
_LSTM_SLOTS = (
    "weight_h=weight bias h0? c0? -> hidden cell xx:XX~ batched_input~ batched_hidden~ "
    "batched_cell~ reordered_h0~ reordered_c0~"
)

define(
    "fusion_gru",
    "x h0? weight_x weight_h=weight bias? "
    "-> reordered_h0~ xx:XX~ batched_input~ batched_out~ hidden",
    "X WeightX WeightH",
    activation="tanh",
    gate_activation="sigmoid",
    is_reverse=False,
    use_seq=hint(True),
    origin_mode=False,
    **{name: given for name, given in _TUNING.items() if name != "use_seq"},
)
define("legacy_fusion_lstm:fusion_lstm", f"x weight_x {_LSTM_SLOTS} checked_cell~", **_LSTM)
define("legacy_embedding_lstm:fused_embedding_fc_lstm", f"ids embeddings {_LSTM_SLOTS}", **_LSTM)
define(
    "legacy_embedding_pool:fused_embedding_seq_pool",
    "w ids",
    combiner="sum",
    padding_idx=long(-1),
    is_sparse=False,
)
define(
    "fusion_seqconv_eltadd_relu",
    "x filter bias -> out col_mat~",
    context_length=A(1, "contextLength"),
    context_start=A(0, "contextStart"),
    context_stride=A(1, "contextStride"),
)
define(
    "legacy_expand_and_fc:fusion_seqexpand_concat_fc",
    "x* weight:FCWeight bias:FCBias? -> out fc_out:FCOut~",
    fc_activation="identity",
)
define("fusion_seqpool_concat", "x*", pooltype="SUM", axis=1)
define("fusion_seqpool_cvm_concat", "x* cvm:CVM", pooltype="SUM", use_cvm=True, axis=1)


@builds("fusion_gru")
def _gru(x: Any, weight_x: Any, **recurrence: Any) -> Any:
    return None, None, None, None, k.gru(k.linear(x, weight_x), **recurrence)


@builds("legacy_fusion_lstm")
def _lstm(x: Any, weight_x: Any, **recurrence: Any) -> Any:
    return tuple(k.lstm(k.linear(x, weight_x), **recurrence))


@builds("legacy_embedding_lstm")
def _embedded_lstm(ids: Any, embeddings: Any, bias: Any, **recurrence: Any) -> Any:
    """The table already holds the gates' biases, so only the peepholes are taken from `bias`."""
    gates, peepholes = k.split(bias, [embeddings._spec.shape[1], -1], 1)
    bias = k.concat([k.full_like(gates, 0), peepholes], 1)
    return tuple(k.lstm(k.embedding(k.flatten(ids), embeddings), bias=bias, **recurrence))


@builds("legacy_embedding_pool")
def _pooled_embeddings(w: Any, ids: Any, combiner: str, padding_idx: int, is_sparse: bool) -> Any:
    require(combiner == "sum", f"the combiner {combiner!r}")
    rows = k.embedding(ids, w, padding_idx, sparse=is_sparse)
    return k.sequence_pool(k.flatten(rows, 1, -1), "SUM")


@builds("fusion_seqconv_eltadd_relu")
def _convolved(x: Any, filter: Any, bias: Any, context_stride: int, **context: int) -> Any:
    require(context_stride == 1, "a convolution of sequences with a stride")
    y = k.sequence_conv(x, filter, context["context_length"], context["context_start"])
    return k.relu(k.add(y, k.flatten(bias)))


@builds("legacy_expand_and_fc")
def _expanded(x: list[Any], weight: Any, bias: Any, fc_activation: str) -> Any:
    """The first input has a row for each step, and the others one for each sequence."""
    joined = k.concat([x[0], *(k.sequence_expand_as(other, x[0]) for other in x[1:])], 1)
    return activated(
        k.linear(joined, weight, None if bias is None else k.flatten(bias)), fc_activation
    )


def _with_log_counts(x: Any) -> Any:
    """The first two columns count views and clicks, and become log-views and a log-rate."""
    counts, features = k.split(x, [2, -1], 1)
    views, clicks = k.split(k.log1p(counts), 2, 1)
    return k.concat([views, k.subtract(clicks, views), features], 1)


@builds("fusion_seqpool_concat fusion_seqpool_cvm_concat")
def _pooled(_: str, x: list[Any], pooltype: str, axis: int, **counting: Any) -> Any:
    pooled = [k.sequence_pool(part, pooltype) for part in x]
    if counting:
        require(counting["use_cvm"], "fusion_seqpool_cvm_concat without use_cvm")
        pooled = list(map(_with_log_counts, pooled))
    y = k.concat(pooled, axis)
    return k.lod_reset(y, k.arange(0, k.add(size_of(y, 0), 1), 1, torch.int32))  # a row each
