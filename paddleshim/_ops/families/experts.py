"""Mixtures of experts, and the 8-bit floats in which they are trained."""

from __future__ import annotations

import functools
from typing import Any

import torch

from paddleshim._core.dtype import as_torch
from paddleshim._ops.builders import as_dtype, builds, k
from paddleshim._ops.families.fusions import activated
from paddleshim._ops.fused import experts, fp8
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, dtype_of, hint, long, longs
from paddleshim._unsupported import require

# Capacity

define("number_count", "numbers:numbers", upper_range=0)
define("assign_pos", "x cum_count:cum_count eff_num_len:eff_num_len")
define("limit_by_capacity", "expert_count:expert_count capacity:capacity", n_worker=1)
define(
    "prune_gate_by_capacity",
    "gate_idx expert_count -> out_gate_idx:NewGateIdx",
    n_expert=hint(0, type="long"),
    n_worker=hint(0, type="long"),
)
define("random_routing", "prob topk_value:TopK_Value topk_idx:TopK_Idx -> out@topk_idx")
define("int_bincount:", "x -> out", low=long(0), high=long(0), dtype=dtype_of(None))

builds("int_bincount")(experts.int_bincount)
builds("number_count")(lambda numbers, upper_range: experts.int_bincount(numbers, 0, upper_range))

# Routing

_GATED = "x gate_logits corr_bias?"
_ROUTING = "combine_weights scatter_index expert_offset expert_id"
_PLACES = {"k": long(1), "capacity": long(0)}
define(
    "moe_gate_dispatch: moe_gate_dispatch_auto:",
    f"{_GATED} -> y {_ROUTING}",
    **_PLACES,
    use_pad=True,
)
define("moe_gate_dispatch_permute:", f"{_GATED} -> y {_ROUTING}", **_PLACES, world_size=long(1))
define(
    "moe_gate_dispatch_and_quant:",
    f"{_GATED} -> out_fp8 scale {_ROUTING}",
    **_PLACES,
    use_pad=True,
    use_pow2_scale=False,
)
define(
    "moe_combine: moe_combine_auto:=moe_combine",
    "x combine_weights=weights scatter_index=rows -> y",
)
define("moe_combine_no_weight:", "x combine_weight scatter_index -> y", epsilon=1e-15)
define(
    "moe_permute:",
    "hidden_states scale? expert_routemap_topk expert_prob_topk -> hidden_states_unzipped "
    "zipped_expertwise_rowmap token_prob_unzipped scale_unzipped expert_indices",
    num_experts=0,
    tokens_per_expert=[],
    padding_alignment=1,
    do_gather=True,
    using_ue8m0_scale=False,
    return_expert_indices=False,
    override_buffer_size=-1,
)
define(
    "moe_unpermute:",
    "hidden_states_unzipped=x zipped_expertwise_rowmap=rowmap expert_routemap_topk=routes "
    "token_prob_unzipped=probs -> hidden_states expert_prob_topk",
    total_zipped_tokens_num=hint(0),
    num_experts=hint(0),
    use_mix_precision=hint(True),
    using_weighted_combine=A(False, parameter="weighted"),
)
define(
    "cal_aux_loss:",
    "gate_prob dispatch_mask tokens_mask? dispatch_tokens_mask? -> l_aux_loss seqlen_float ce",
    num_experts=long(0),
    use_group=False,
    moe_k=long(1),
    clip_min=1e-6,
)
define(
    "expand_modality_expert_id:",
    "expert_id -> expert_id_out",
    num_expert_per_modality=long(0),
    group_size=long(0),
    modality_offset=long(0),
    is_group_expert=False,
)
define(
    "build_src_rank_and_local_expert_id:",
    "expert_num_global_tensor -> vector local_expert_id",
    expert_num_global=longs([]),
    num_local_experts=long(0),
)

builds("moe_gate_dispatch")(experts.moe_gate_dispatch)
builds("moe_gate_dispatch_auto")(experts.moe_gate_dispatch)
builds("moe_gate_dispatch_permute")(experts.moe_gate_dispatch_permute)
builds("moe_gate_dispatch_and_quant")(experts.moe_gate_dispatch_and_quant)
builds("moe_combine_no_weight")(experts.moe_combine_no_weight)
builds("cal_aux_loss")(experts.cal_aux_loss)
builds("expand_modality_expert_id")(experts.expand_modality_expert_id)
builds("build_src_rank_and_local_expert_id")(experts.build_src_rank_and_local_expert_id)


@builds("moe_permute")
def _permute(
    hidden_states: Any, scale: Any, expert_routemap_topk: Any, expert_prob_topk: Any, **how: Any
) -> Any:
    rows, count = how["override_buffer_size"], how["num_experts"]
    counts = list(how["tokens_per_expert"]) if rows < 0 else None
    if counts is not None and len(counts) != count:
        raise ValueError(f"tokens_per_expert has {len(counts)} counts for {count} experts")
    if how["using_ue8m0_scale"] and (scale is None or scale._spec.dtype is not torch.int32):
        raise ValueError("using_ue8m0_scale needs a scale of int32")
    routing = expert_routemap_topk, expert_prob_topk, count, counts, how["padding_alignment"]
    results = tuple(k.moe_permute(hidden_states, scale, *routing, how["do_gather"], rows))
    return results if how["return_expert_indices"] else results[:-1]


# 8-bit floats

_BY_EXPERT = {"tokens_per_expert": longs([]), "pow_2_scales": False}
define(
    "fp8_quant_blockwise:",
    "x -> out scale out_transposed scale_transposed",
    epsilon=0.0,
    using_1x128_vec_quant=True,
    input_transpose=False,
    output_scale_transpose=True,
    return_transpose_only=False,
    using_e5m2=False,
    using_pow2_scale=True,
    using_ue8m0_scale=False,
)
define("fused_act_dequant:", "x x_scale -> out")
define("fused_stack_quant: fused_stack_transpose_quant:", "x* -> out scale")
define("fused_transpose_split_quant:", "x input_scales? -> out* scales*", **_BY_EXPERT)
define("fused_transpose_wlch_split_quant:", "x -> out* scales*", **_BY_EXPERT)
define("fused_weighted_swiglu_act_quant:", "x prob? -> out scale", using_pow2_scaling=False)
define(
    "fp8_gemm_blockwise_:",
    "A=b A_scale=b_decode_scale B=a B_scale=a_decode_scale input_result bias pre_gelu workspace "
    "-> output@input_result pre_gelu_out@pre_gelu workspace_out@workspace",
    transa=True,
    transb=False,
    grad=False,
    accumulate=False,
    use_split_accumulator=True,
    math_sm_count=hint(0),
    is_A_1d_scaled=A(True, parameter="is_b_1d_scaled"),
    is_B_1d_scaled=A(True, parameter="is_a_1d_scaled"),
)
define(
    "fp8_fp8_half_gemm_fused:",
    "x y bias? -> out",
    transpose_x=False,
    transpose_y=False,
    scale=1.0,
    output_dtype="float16",
    activation_type="identity",
)

builds("fused_act_dequant")(fp8.fused_act_dequant)
builds("fused_stack_quant")(functools.partial(fp8.fused_stack_transpose_quant, transpose=False))
builds("fused_stack_transpose_quant")(fp8.fused_stack_transpose_quant)
builds("fused_transpose_split_quant")(fp8.fused_transpose_split_quant)
builds("fused_transpose_wlch_split_quant")(fp8.fused_transpose_wlch_split_quant)
builds("fused_weighted_swiglu_act_quant")(fp8.fused_weighted_swiglu_act_quant)


@builds("fp8_quant_blockwise")
def _blockwise(using_1x128_vec_quant: bool, using_e5m2: bool, **arguments: Any) -> Any:
    method, kind = "1x128" if using_1x128_vec_quant else "128x128", "e5m2" if using_e5m2 else "e4m3"
    results = fp8.fp8_quant_blockwise(quant_method=method, output_type=kind, **arguments)
    lacks_first = arguments["input_transpose"] and arguments["return_transpose_only"]
    return (None, None, *results) if lacks_first else results


@builds("fp8_gemm_blockwise_")
def _blockwise_product(
    input_result: Any, bias: Any, pre_gelu: Any, workspace: Any, **arguments: Any
) -> Any:
    """The operands are in cuBLAS's order, which is the reverse of the public function's."""
    form = tuple(arguments.pop(name) for name in ("transa", "transb", "grad"))
    is_plain = 0 in bias._spec.shape and 0 in pre_gelu._spec.shape
    require(is_plain and form == (True, False, False), "this form of fp8_gemm_blockwise")
    y = fp8.fp8_gemm_blockwise(out_dtype=None, out=input_result, **arguments)
    return y, pre_gelu, workspace


@builds("fp8_fp8_half_gemm_fused")
def _half_product(x: Any, y: Any, bias: Any, scale: float, activation_type: str, **how: Any) -> Any:
    require(activation_type in ("identity", "relu"), f"the fused activation {activation_type!r}")
    x, y = as_dtype(x, torch.float32), as_dtype(y, torch.float32)
    product = k.scale(k.matmul(x, y, how["transpose_x"], how["transpose_y"]), scale)
    product = product if bias is None else k.add(product, as_dtype(bias, torch.float32))
    return as_dtype(activated(product, activation_type), as_torch(how["output_dtype"]))
