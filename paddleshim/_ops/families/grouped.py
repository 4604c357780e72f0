"""Operators on LoD tensors: within sequences, between them, and those of `DynamicRNN`."""

from __future__ import annotations

from typing import Any

from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, hint

_ANY_SHAPE: dict[str, Any] = {"@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@": hint(True)}

# Within sequences

define(
    "sequence_pool", "x -> out max_index~", is_test=hint(False), pooltype="AVERAGE", pad_value=0.0
)
define(
    "sequence_conv",
    "x padding_data? filter",
    "X Filter",
    context_length=A(1, "contextLength", parameter="length"),
    padding_trainable=A(False, "paddingTrainable", parameter="trainable"),
    context_start=A(0, "contextStart", parameter="start"),
    context_stride=A(1, "contextStride"),
)
define("sequence_softmax", "x")
define("sequence_enumerate", "x", win_size=1, pad_value=0, **_ANY_SHAPE)
define("sequence_scatter", "x ids updates")
define("row_conv", "x filter")
define("match_matrix_tensor", "x y w -> out tmp", dim_t=1)

# Regrouping

define("lod_reset", "x y?", target_lod=[], append=False)
define("sequence_concat", "x*")
define("sequence_slice", "x offset length")
define("sequence_expand", "x y", ref_level=-1)
define("sequence_expand_as", "x y")
define("sequence_pad", "x pad_value -> out length", padded_length=-1)
define("sequence_unpad", "x length")
define("sequence_reshape", "x", new_dim=1)
define("sequence_reverse", "x -> y")
define("sequence_erase", "x", tokens=[])
define("im2sequence", "x y?", kernels=[], strides=[1, 1], paddings=[0, 0, 0, 0], out_stride=[1, 1])

# Rank tables

define("lod_rank_table", "x", level=0)
define("max_sequence_len", "rank_table")
define("lod_tensor_to_array array_to_lod_tensor reorder_lod_tensor_by_rank", "x rank_table")
define("shrink_rnn_memory", "x rank_table i")
define("split_lod_tensor", "x mask -> out_true out_false", level=0)
define(
    "merge_lod_tensor merge_lod_tensor_infer=merge_lod_tensor", "x mask in_true in_false", level=0
)
