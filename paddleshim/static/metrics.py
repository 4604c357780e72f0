"""Metrics that are part of a program."""

from __future__ import annotations

from typing import Any

from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import legacy
from paddleshim.static.variables import create_global_var


@public
def auc(
    input: Any,
    label: Any,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
    ins_tag_weight: Any = None,
) -> tuple[Any, Any, list[Any]]:
    """The area under the ROC curve of all runs so far, and of the last `slide_steps`.

    The third result lists the counts, which start again when they are set to zero. A run whose
    `ins_tag_weight` is 0 is left out of the first.
    """
    check_choice("curve", curve, ["ROC"])
    check_choice("topk", topk, [1])
    bins = num_thresholds + 1
    window = [(1 + slide_steps) * bins + 1] if slide_steps else [1, bins]
    counts = [
        create_global_var(shape, 0, "int64", True)
        for shape in (window, window, [1, bins], [1, bins])
    ]
    recent = legacy.auc(input, label, *counts[:2], ins_tag_weight, num_thresholds, slide_steps)
    return legacy.auc(input, label, *counts[2:], ins_tag_weight, num_thresholds, 0), recent, counts


export(globals())
