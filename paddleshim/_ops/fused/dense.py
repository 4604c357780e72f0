"""Linear maps with what follows them, and gradients that trainers compute for themselves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._kernels.dense import one_hot
from paddleshim._kernels.joining import concat, split, stack
from paddleshim._kernels.products import matmul
from paddleshim._kernels.scatter import index_add
from paddleshim._ops.fused.steps import Quantizer, activate, dequantized, drop, like, plus


def fused_matmul_bias(
    x: TensorLike,
    y: TensorLike,
    bias: TensorLike = None,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
) -> TensorLike:
    """`x @ y + bias`."""
    return plus(matmul(x, y, transpose_x, transpose_y), bias)


def fused_linear(
    x: TensorLike, weight: Any, bias: Any = None, transpose_weight: bool = False, name: Any = None
) -> TensorLike:
    """`x @ weight + bias`. With `transpose_weight` the weight is `[out, in]`."""
    return fused_matmul_bias(x, weight, bias, False, transpose_weight)


def fused_linear_activation(
    x: TensorLike,
    y: TensorLike,
    bias: TensorLike,
    trans_x: bool = False,
    trans_y: bool = False,
    activation: str | None = None,
) -> TensorLike:
    """`x @ y + bias`, and then "relu" or "gelu". As in cuBLAS, that is the tanh approximation."""
    check_choice("activation", activation, (None, "none", "relu", "gelu"))
    name = "gelu_tanh" if activation == "gelu" else activation or "none"
    return activate(fused_matmul_bias(x, y, bias, trans_x, trans_y), name)


def fused_bias_act(
    x: TensorLike,
    bias: TensorLike = None,
    dequant_scales: TensorLike = None,
    shift: TensorLike = None,
    smooth: TensorLike = None,
    act_method: str = "gelu",
    compute_dtype: str = "default",
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> TensorLike:
    """`(act(x + bias) + shift) * smooth`, from int32 and to int8 if there are scales for those."""
    y = activate(plus(dequantized(x, dequant_scales, compute_dtype), bias), act_method)
    quantize = Quantizer(quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
    return quantize(y, shift, smooth)


def fused_dropout_add(
    x: TensorLike,
    y: TensorLike,
    p: float = 0.5,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> TensorLike:
    """`dropout(x) + y`."""
    return drop(x, p, training, mode) + y


def batched_gemm(
    lhs: Any, rhs: Any, batch_sizes: Sequence[int], trans_lhs: bool = False, trans_rhs: bool = False
) -> TensorLike:
    """Each run of rows times its own matrix; or with `trans_lhs`, times its run of `rhs`."""
    runs = split(lhs, list(batch_sizes))
    others = split(rhs, list(batch_sizes)) if trans_lhs else rhs.unbind()
    products = [matmul(a, b, trans_lhs, trans_rhs) for a, b in zip(runs, others, strict=True)]
    return stack(products) if trans_lhs else concat(products)


def cross_entropy_with_softmax_bwd_w_downcast(
    label: TensorLike, softmax: TensorLike, loss_grad: TensorLike, name: str | None = None
) -> TensorLike:
    """The gradient of cross entropy's logits, in bfloat16. Negative labels are ignored."""
    label = label.reshape([*softmax.shape[:-1], 1])
    hits = one_hot(label.clip(min=0).squeeze(-1), softmax.shape[-1], softmax.dtype)
    weights = loss_grad.reshape(label.shape) * like(label >= 0, loss_grad)
    return cast((softmax - hits) * weights, "bfloat16")


def embedding_grad_add_to_(
    token_indices: TensorLike, main_grad_: TensorLike, out_grad: TensorLike, name: str | None = None
) -> TensorLike:
    """Add the gradient of each looked-up row to that row of `main_grad_`."""
    rows = like(out_grad.reshape([-1, main_grad_.shape[1]]), main_grad_)
    main_grad_._overwrite(index_add(main_grad_, token_indices.flatten(), 0, rows))
    return main_grad_


def fused_swiglu_weighted_bwd(
    o1: TensorLike, do2_s: TensorLike, unzipped_probs: TensorLike, name: str | None = None
) -> tuple[Any, Any, Any]:
    """For `swiglu(o1) * probs`: the gradients of `o1` and of the probabilities, and the product."""
    gate, value = cast(o1, "float32").chunk(2, -1)
    seed, probs = cast(do2_s, "float32"), unzipped_probs.reshape([*o1.shape[:-1], 1])
    sigmoid = gate.sigmoid()
    silu = gate * sigmoid
    slopes = value * (sigmoid + silu * (1 - sigmoid)), silu
    gradient = concat([seed * probs * slope for slope in slopes], -1)
    for_probs = (seed * silu * value).sum(-1).reshape(unzipped_probs.shape)
    return like(gradient, o1), for_probs, like(silu * value * probs, o1)


export(globals())
