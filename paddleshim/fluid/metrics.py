"""`paddle.fluid.metrics`: running figures, kept outside the program."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim.metric import metrics as current


class Accuracy:
    """The weighted mean of the accuracies of batches."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name or type(self).__name__
        self.reset()

    def reset(self) -> None:
        """Forget every batch."""
        self.value = self.weight = 0.0

    def update(self, value: Any, weight: Any) -> None:
        """Count a batch."""
        if np.any(np.asarray(weight) < 0):
            raise ValueError(f"a weight cannot be negative, but received {weight}")
        self.value, self.weight = self.value + value * weight, self.weight + weight

    def eval(self) -> Any:
        """The mean so far."""
        if self.weight == 0:
            raise ValueError("there is nothing to average yet")
        return self.value / self.weight


class Precision(current.Precision):
    """The share of the predicted positives that are positive."""

    eval = current.Precision.accumulate


class Recall(current.Recall):
    """The share of the positives that are predicted."""

    eval = current.Recall.accumulate


class Auc(current.Auc):
    """The area under the ROC curve."""

    def __init__(self, name: str, curve: str = "ROC", num_thresholds: int = 4095) -> None:
        super().__init__(curve, num_thresholds, name)

    eval = current.Auc.accumulate


export(globals())
