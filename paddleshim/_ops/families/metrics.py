"""Metrics, with the running totals that some of them keep."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import as_dtype, builds, k, updates
from paddleshim._ops.lowering import Lowering, lowers
from paddleshim._ops.schema import define, hint

define(
    "accuracy", "x:Out indices label -> accuracy correct total", "Out Indices Label Correct Total"
)
define(
    "auc",
    "x:Predict label stat_pos stat_neg ins_tag_weight? "
    "-> auc:AUC stat_pos_out@stat_pos stat_neg_out@stat_neg",
    curve=hint("ROC"),  # Paddle's kernel does not read it
    num_thresholds=2**13 - 1,
    slide_steps=1,
)
define(
    "legacy_mean_iou:mean_iou",
    "predictions labels in_wrongs*? in_corrects*? in_mean_iou*? "
    "-> out_mean_iou out_wrong out_correct",
    num_classes=0,
)
define(
    "legacy_precision_recall:precision_recall",
    "max_probs indices labels weights? states_info? "
    "-> batch_metrics accum_metrics accum_states_info",
    class_number=0,
)
define(
    "legacy_positive_negative_pair:positive_negative_pair",
    "score label query_id:QueryID accumulate_positive_pair? accumulate_negative_pair? "
    "accumulate_neutral_pair? weight? -> positive_pair negative_pair neutral_pair?",
    column=0,
)

updates("auc")(lambda **arguments: k.auc(**arguments))


@lowers("auc")
def _write_auc(to: Lowering, **arguments: Any) -> Any:
    """The kernel returns only the area. Its writes to the counts are the other two outputs."""
    area, *_ = to.same(**arguments)
    to.calls[-1].results = [area]
    return area


@builds("legacy_mean_iou")
def _mean_iou(
    predictions: Any, labels: Any, num_classes: int, in_wrongs: Any, in_corrects: Any, **mean: Any
) -> Any:
    """The mean is over the counts so far, and is added to the means that are given."""
    iou, wrong, right = k.mean_iou(predictions, labels, num_classes)
    if in_wrongs or in_corrects:
        wrong, right = k.add_n([wrong, *in_wrongs]), k.add_n([right, *in_corrects])
        iou = k.nanmean(k.divide(*(k.cast(n, torch.float32) for n in (right, k.add(right, wrong)))))
    return k.add_n([k.reshape(iou, [1]), *mean["in_mean_iou"]]), wrong, right


def _scores(counts: TensorBase) -> list[Any]:
    """The mean precision and recall of the rows of counts, and the F1 score of those means."""
    hits, false_alarms, _, misses = k.unstack(counts, 1, 4)
    precision, recall = (
        k.mean(k.nan_to_num(k.divide(hits, k.add(hits, errors)), 1.0))
        for errors in (false_alarms, misses)
    )
    harmonic = k.divide(k.scale(k.multiply(precision, recall), 2.0), k.add(precision, recall))
    return [precision, recall, k.nan_to_num(harmonic)]


def _macro_and_micro(counts: TensorBase) -> Any:
    counts = as_dtype(counts, torch.float64)
    return k.stack([*_scores(counts), *_scores(k.sum(counts, 0, keepdim=True))])


@builds("legacy_precision_recall")
def _precision_recall(
    max_probs: Any, indices: Any, labels: Any, weights: Any, states_info: Any, class_number: int
) -> Any:
    """Each class has a row of true and false positives, then true and false negatives."""
    weights = k.flatten(k.full_like(max_probs, 1) if weights is None else weights)
    indices, labels = k.flatten(indices), k.flatten(labels)
    right = k.masked_fill(weights, k.not_equal(indices, labels), 0)
    wrong, zeros = k.subtract(weights, right), k.full([class_number], 0, weights._spec.dtype)
    hits, false_alarms, misses = (
        k.index_add(zeros, classes, 0, amounts)
        for classes, amounts in ((indices, right), (indices, wrong), (labels, wrong))
    )
    others = k.subtract(k.sum(weights), k.add_n([hits, false_alarms, misses]))
    counts = k.stack([hits, false_alarms, others, misses], 1)
    totals = counts if states_info is None else k.add(counts, states_info)
    return _macro_and_micro(counts), _macro_and_micro(totals), totals


@builds("legacy_positive_negative_pair")
def _ranked_pairs(
    score: Any, label: Any, query_id: Any, weight: Any, column: int, **earlier: Any
) -> Any:
    counts = k.ranked_pairs(k.getitem(score, (..., column)), label, query_id, weight)
    totals = [earlier[f"accumulate_{kind}_pair"] for kind in ("positive", "negative", "neutral")]
    if any(total is None for total in totals):  # Paddle uses all of them or none
        return counts
    return tuple(k.add(count, total) for count, total in zip(counts, totals, strict=True))
