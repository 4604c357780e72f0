"""Loss functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from paddleshim._core.aliases import TensorLike, TensorOrList
from paddleshim._core.arguments import NotATensorError
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import alignment, classification, dense, loss, transcripts

_TARGET = {"target": "label"}

binary_cross_entropy = public(loss.binary_cross_entropy)
binary_cross_entropy_with_logits = public(loss.binary_cross_entropy_with_logits)
cosine_embedding_loss = public(loss.cosine_embedding_loss)
cross_entropy = public(classification.cross_entropy, aliases=_TARGET)
dice_loss = public(classification.dice_loss)
gaussian_nll_loss = public(loss.gaussian_nll_loss)
hinge_embedding_loss = public(loss.hinge_embedding_loss)
kl_div = public(loss.kl_div)
l1_loss = public(loss.l1_loss)
log_loss = public(loss.log_loss)
margin_ranking_loss = public(loss.margin_ranking_loss)
mse_loss = public(loss.mse_loss)
multi_label_margin_loss = public(loss.multi_label_margin_loss)
multi_label_soft_margin_loss = public(loss.multi_label_soft_margin_loss)
multi_margin_loss = public(loss.multi_margin_loss)
nll_loss = public(classification.nll_loss)
npair_loss = public(classification.npair_loss)
poisson_nll_loss = public(loss.poisson_nll_loss)
rnnt_loss = public(alignment.rnnt_loss)
sigmoid_focal_loss = public(loss.sigmoid_focal_loss)
smooth_l1_loss = public(loss.smooth_l1_loss, aliases=_TARGET)
soft_margin_loss = public(loss.soft_margin_loss)
square_error_cost = public(loss.square_error_cost)
triplet_margin_loss = public(loss.triplet_margin_loss)


@public
def softmax_with_cross_entropy(
    logits: TensorBase,
    label: TensorBase,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> TensorOrList:
    """Each sample's cross entropy, with a class axis of size 1. It is always computed stably."""
    softmax, losses = classification.cross_entropy_with_softmax(
        logits, label, soft_label, True, ignore_index, axis
    )
    return (losses, softmax) if return_softmax else losses


@public
def triplet_margin_with_distance_loss(
    input: TensorBase,
    positive: TensorBase,
    negative: TensorBase,
    distance_function: Callable[[Any, Any], Any] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> TensorLike:
    """The triplet margin loss under any distance, by default the Euclidean."""
    if not all(isinstance(x, TensorBase) for x in (input, positive, negative)):
        raise NotATensorError("input, positive and negative must be Tensors")
    if not (input._spec.admits(positive.shape) and input._spec.admits(negative.shape)):
        shapes = [list(tensor.shape) for tensor in (input, positive, negative)]
        raise ValueError(f"input, positive and negative must have one shape, but have {shapes}")
    measure = dense.pairwise_distance if distance_function is None else distance_function
    near, far = measure(input, positive), measure(input, negative)
    swapped = measure(positive, negative) if swap else None
    return loss.triplet_distance_loss(near, far, swapped, margin, reduction)


@public
def ctc_loss(
    log_probs: TensorBase,
    labels: TensorBase,
    input_lengths: TensorBase,
    label_lengths: TensorBase,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> TensorLike:
    """The connectionist temporal classification loss, of logits `[time, batch, classes]`.

    `norm_by_times` divides only the gradient by the input lengths. Labels too long to align give
    zero whatever `zero_infinity` is, as they do in Paddle.
    """
    return alignment.ctc_loss(
        log_probs, labels, input_lengths, label_lengths, blank, reduction, norm_by_times
    )


@public
def hsigmoid_loss(
    input: TensorBase,
    label: TensorBase,
    num_classes: int,
    weight: TensorBase,
    bias: TensorBase | None = None,
    path_table: TensorBase | None = None,
    path_code: TensorBase | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The hierarchical sigmoid loss, over a complete binary tree or over the given paths."""
    if num_classes < 2:
        raise ValueError(f"num_classes must be at least 2, but it is {num_classes}")
    if (path_table is None) != (path_code is None):
        raise ValueError("path_table and path_code must be given together")
    return classification.hsigmoid_loss(
        input, label, weight, bias, path_table, path_code, num_classes, is_sparse
    )


@public
def adaptive_log_softmax_with_loss(
    input: TensorBase,
    label: TensorBase,
    head_weight: TensorBase,
    tail_weights: Sequence[Sequence[TensorBase]],
    cutoffs: Sequence[int],
    head_bias: TensorBase | None = None,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """Each label's log-probability under an adaptive softmax, and minus their mean."""
    tails = [weight for pair in tail_weights for weight in pair]
    return classification.adaptive_log_softmax_with_loss(
        input, label, head_weight, head_bias, tails, list(cutoffs)
    )


def _refuse_split_classes(group: Any) -> None:
    """`group` names the processes that share the classes: None for all, False for this one."""
    if group is False:
        return
    if group is not None and not hasattr(group, "nranks"):
        raise ValueError(f"group must be a Group, None or False, but received {group!r}")
    launched = torch.distributed.is_available() and torch.distributed.is_initialized()
    everyone = torch.distributed.get_world_size() if launched else 1
    if (everyone if group is None else group.nranks) > 1:
        raise NotImplementedError(
            "classes cannot be split between processes; pass group=False if each has them all"
        )


@public
def margin_cross_entropy(
    logits: TensorBase,
    label: TensorBase,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: Any = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> TensorOrList:
    """The ArcFace loss: cross entropy of scaled cosines, with margins on the label's angle."""
    _refuse_split_classes(group)
    losses, softmax = classification.margin_cross_entropy(
        logits, label, (margin1, margin2, margin3), scale, reduction or "none"
    )
    return (losses, softmax) if return_softmax else losses


@public
def class_center_sample(
    label: TensorBase, num_classes: int, num_samples: int, group: Any = None
) -> Sequence[TensorLike]:
    """The labels renumbered, and the classes kept: those that occur, then others at random."""
    _refuse_split_classes(group)
    if num_samples > num_classes:
        raise ValueError(f"cannot sample {num_samples} of {num_classes} classes")
    if label.ndim != 1 or label.shape[0] == 0:
        raise ValueError(f"label must be 1-D and not empty, but its shape is {list(label.shape)}")
    return classification.class_center_sample(label, num_classes, num_samples)


export(globals())


# Paddle has it here, and not in `nn.functional`.
def edit_distance(
    input: TensorLike,
    label: TensorLike,
    normalized: bool = True,
    ignored_tokens: Sequence[int] | None = None,
    input_length: Any = None,
    label_length: Any = None,
) -> Any:
    """Levenshtein distances and their number. As in Paddle, eager mode gives the number first."""
    options = list(ignored_tokens or ()), normalized
    results = transcripts.edit_distance(input, label, input_length, label_length, *options)
    return results[::-1] if mode.recorder is None else results
