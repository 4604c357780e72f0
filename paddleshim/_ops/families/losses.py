"""Losses and metrics, which some exported models compute."""

from __future__ import annotations

import functools
from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import also_gives, builds, k, run, size_of
from paddleshim._ops.gradient_forms import recorded_otherwise
from paddleshim._ops.lowering import Lowering, decomposes, lowers
from paddleshim._ops.schema import define, hint, long, pir_only
from paddleshim._unsupported import require

_ONE_RANK = {"ring_id": hint(0), "rank": hint(0), "nranks": 1}

define(
    "cross_entropy_with_softmax:softmax_with_cross_entropy",
    "input:Logits label -> softmax loss",
    soft_label=False,
    use_softmax=True,
    numeric_stable_mode=hint(True),
    ignore_index=-100,
    axis=-1,
)
define(
    "nll_loss",
    "input:X label weight? -> out total_weight:Total_weight?",
    ignore_index=long(-100),
    reduction="mean",
)
define("bce_loss", "input:X label")
define(
    "sigmoid_cross_entropy_with_logits",
    "x label pos_weight:pos_weight?",
    normalize=False,
    ignore_index=-100,
)
define(
    "kldiv_loss=kl_div",
    "x=input label:Target -> out:Loss",
    reduction="mean",
    log_target=pir_only(False),
)
recorded_otherwise("kldiv_loss")
define("huber_loss", "input:X label:Y -> out residual~", delta=1.0)
define("log_loss", "input:Predicted label:Labels -> out:Loss", epsilon=1e-4)
define(
    "warpctc",
    "logits label logits_length? labels_length:LabelLength? -> loss warpctcgrad:WarpCTCGrad~",
    blank=0,
    norm_by_times=False,
)
define(
    "warprnnt",
    "input:input label:label input_lengths:input_lengths label_lengths:label_lengths "
    "-> loss:loss warprnntgrad:warprnntgrad~",
    blank=0,
    fastemit_lambda=0.0,
)
define(
    "hsigmoid_loss:hierarchical_sigmoid",
    "x label w=weight bias? path:PathTable? code:PathCode? -> out pre_out? w_out:W_Out?",
    "X W Label PathTable PathCode Bias",
    num_classes=2,
    is_sparse=False,
)
define("identity_loss", "x", reduction=1)
define(
    "margin_cross_entropy",
    "logits label -> softmax loss",
    return_softmax=hint(False),
    **_ONE_RANK,
    margin1=1.0,
    margin2=0.5,
    margin3=0.0,
    scale=64.0,
)
define(
    "class_center_sample",
    "label -> remapped_label sampled_local_class_center",
    num_classes=0,
    num_samples=0,
    **_ONE_RANK,
    fix_seed=False,
    seed=0,
)
define("cross_entropy_with_softmax_bwd_w_downcast:", "label softmax loss_grad -> input_grad")

builds("bce_loss")(functools.partial(k.binary_cross_entropy, reduction="none"))
builds("identity_loss")(lambda x, reduction: reduced(x, ("sum", "mean", "none")[reduction]))
builds("warprnnt")(functools.partial(k.rnnt_loss, reduction="none"))
builds("huber_loss")(functools.partial(k.smooth_l1_loss, reduction="none"))


@builds("sigmoid_cross_entropy_with_logits")
def _with_logits(x: Any, label: Any, pos_weight: Any, normalize: bool, ignore_index: int) -> Any:
    ignored = k.equal(label, ignore_index)
    losses = k.binary_cross_entropy_with_logits(x, label, None, "none")
    if pos_weight is not None:  # it has been mixed with the labels already
        losses = k.subtract(losses, k.multiply(k.subtract(pos_weight, 1.0), k.logsigmoid(x)))
    losses = k.masked_fill(losses, ignored, 0)
    counted = k.sum(k.cast(k.logical_not(ignored), x._spec.dtype))
    return k.divide(losses, k.clip(counted, 1e-5)) if normalize else losses


also_gives("huber_loss", "residual")(lambda _, input, label, delta: k.subtract(label, input))


@also_gives("nll_loss", "total_weight")
def _total_weight(_: Any, input: Any, label: Any, weight: Any, **how: Any) -> Any:
    """The divisor of the mean. Paddle leaves it at zero if there is no reduction."""
    if how["reduction"] == "none":
        return k.full([], 0, input._spec.dtype)
    return k.nll_loss(k.full_like(input, -1), label, weight, how["ignore_index"], "sum")


@builds("margin_cross_entropy")
def _with_margins(logits: Any, label: Any, nranks: int, scale: float, **margins: float) -> Any:
    require(nranks == 1, "margin_cross_entropy with classes on several processes")
    ordered = tuple(margins[f"margin{n}"] for n in (1, 2, 3))
    return k.margin_cross_entropy(logits, label, ordered, scale, "none")[::-1]


@builds("class_center_sample")
def _sampled_centres(nranks: int, fix_seed: bool, seed: int, **arguments: Any) -> Any:
    require(nranks == 1, "class_center_sample with classes on several processes")
    return k.class_center_sample(**arguments, seed=seed if fix_seed else None)


@builds("cross_entropy_with_softmax_bwd_w_downcast")
def _logits_gradient(label: TensorBase, softmax: TensorBase, loss_grad: TensorBase) -> Any:
    chosen = k.equal(label, k.arange(0, size_of(softmax, -1), 1, label._spec.dtype))
    errors = k.subtract(softmax, k.cast(chosen, softmax._spec.dtype))
    return k.cast(k.multiply(errors, loss_grad), torch.bfloat16)


@also_gives("hsigmoid_loss", "pre_out w_out")
def _along_paths(_: TensorBase, is_sparse: bool, **arguments: Any) -> Any:
    return k.hsigmoid_activations(**arguments), k.share_data(arguments["weight"])


@builds("warpctc")
def _ctc(logits: Any, label: Any, logits_length: Any, labels_length: Any, **options: Any) -> Any:
    if logits_length is None:
        return k.sequence_ctc_loss(logits, label, **options)
    losses = k.ctc_loss(logits, label, logits_length, labels_length, reduction="none", **options)
    return k.reshape(losses, [-1, 1])


def reduced(losses: TensorBase, reduction: str, weight: TensorBase | None = None) -> Any:
    """The weighted losses, or their "mean" or "sum"."""
    losses = losses if weight is None else k.multiply(losses, weight)
    return losses if reduction == "none" else run(reduction, losses)


decomposes("square_error_cost")(lambda input, label: k.square(k.subtract(input, label)))


@decomposes("mse_loss", "l1_loss")
def _distance(name: str, input: TensorBase, label: TensorBase, reduction: str) -> Any:
    return reduced(
        run("abs" if name == "l1_loss" else "square", k.subtract(input, label)), reduction
    )


@lowers("nll_loss")
def _nll(to: Lowering, input: Value, **others: Any) -> Any:
    require(input.spec.ndim in (2, 4), f"an input of {input.spec.ndim} axes")
    return to.same(input=input, **others)


@lowers("smooth_l1_loss")
def _smooth_l1(to: Lowering, reduction: str, is_huber: bool, **arguments: Any) -> Any:
    losses = to.emit("huber_loss", **arguments)
    losses = losses if is_huber else to.emit("scale", x=losses, scale=1 / arguments["delta"])
    return to.inline(reduced, losses=losses, reduction=reduction)


@lowers("binary_cross_entropy")
def _binary(to: Lowering, input: Value, label: Value, **how: Any) -> Any:
    return to.inline(reduced, losses=to.emit("bce_loss", input=input, label=label), **how)


def _with_pos_weight(losses: Any, x: Any, label: Any, factor: Any) -> Any:
    counted = k.cast(k.not_equal(label, -100), x._spec.dtype)
    return losses - label * counted * (factor - 1) * k.logsigmoid(x)


@lowers("binary_cross_entropy_with_logits")
def _binary_with_logits(
    to: Lowering, logit: Value, label: Value, pos_weight: Any, **how: Any
) -> Any:
    losses = to.emit("sigmoid_cross_entropy_with_logits", x=logit, label=label)
    if pos_weight is not None:
        losses = to.inline(_with_pos_weight, losses=losses, x=logit, label=label, factor=pos_weight)
    return to.inline(reduced, losses=losses, **how)


@decomposes("cross_entropy")
def _cross_entropy(
    input: TensorBase,
    label: TensorBase,
    weight: Any,
    reduction: str,
    label_smoothing: float,
    **how: Any,
) -> Any:
    require(weight is None and not label_smoothing, "cross entropy with weights or smoothing")
    labels = label if label.ndim == input.ndim else k.unsqueeze(label, how["axis"])
    _, losses = k.cross_entropy_with_softmax(input, labels, **how)
    if reduction == "mean" and how["ignore_index"] >= 0 and not how["soft_label"]:
        counted = k.sum(k.cast(k.not_equal(label, how["ignore_index"]), input._spec.dtype))
        return k.divide(k.sum(losses), k.clip(counted, 1.0))
    return reduced(losses if labels is label else k.squeeze(losses, how["axis"]), reduction)
