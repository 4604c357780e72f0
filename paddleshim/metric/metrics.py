"""Metrics of classifiers, for one batch or accumulated over many."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim._core import errors
from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import differentiable
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public, without_zero_dim
from paddleshim._core.tensor import Tensor, describe
from paddleshim._core.versions import release
from paddleshim._kernels import metric as kernels
from paddleshim.tensor.manipulation import reshape
from paddleshim.tensor.search import argmax, argsort, topk


@public
def accuracy(
    input: TensorLike,
    label: TensorLike,
    k: int = 1,
    correct: TensorLike = None,
    total: TensorLike = None,
    name: str | None = None,
) -> TensorLike:
    """The share of rows whose label is among their `k` highest scores.

    `correct` and `total` are tensors that receive the two counts.
    """
    scores, indices = topk(input, k)
    share, *counts = kernels.accuracy(scores, indices, label)
    if not differentiable(input._spec.dtype) or differentiable(label._spec.dtype):
        raise TypeError(
            "accuracy takes float scores and integer labels, "
            f"but received {describe(input)} and {describe(label)}"
        )
    for target, count in zip((correct, total), counts, strict=True):
        if target is not None:
            target._receive(count if release.zero_dim else without_zero_dim(count))
    return share


def _array(name: str, data: Any) -> np.ndarray:
    if not isinstance(data, (Tensor, np.ndarray, np.generic)):
        raise ValueError(f"{name} must be a Tensor or an array, not {type(data).__name__}")
    if isinstance(data, Tensor) and data._t.is_floating_point() and data._t.itemsize < 4:
        data = cast(data, "float32")  # as an array, bfloat16 would be its bits
    return np.asarray(data)


def _paired(preds: np.ndarray, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    labels = _array("labels", labels)
    if preds.size != labels.size:
        raise ValueError(f"there are {preds.size} predictions for {labels.size} labels")
    return preds.ravel(), labels.ravel()


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


class Metric(abc.ABC):
    """A figure that is accumulated over batches."""

    def __init__(self) -> None:  # noqa: B027
        pass

    @abc.abstractmethod
    def reset(self) -> None:
        """Forget every batch."""

    @abc.abstractmethod
    def update(self, *args: Any, **kwargs: Any) -> Any:
        """Count a batch, given as `compute` returns it."""

    @abc.abstractmethod
    def accumulate(self) -> Any:
        """The figure for the batches so far."""

    @abc.abstractmethod
    def name(self) -> Any:
        """The figure's name, or a list with the name of each."""

    def compute(self, *args: Any, **kwargs: Any) -> Any:
        """The part of the work that is done with tensors, from a model's outputs and labels."""
        return args


class _Named(Metric):
    def __init__(self, name: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._name = name
        self.reset()

    def name(self) -> Any:
        return self._name


class Accuracy(_Named):
    """The share of samples whose label is among the top k scores, for each k of `topk`."""

    def __init__(
        self, topk: Sequence[int] = (1,), name: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        self.topk, self.maxk = topk, max(topk)
        name = name or "acc"
        names = [name] if self.maxk == 1 else [f"{name}_top{k}" for k in topk]
        super().__init__(names, *args, **kwargs)

    def _each(self, figures: list[float]) -> Any:
        return figures[0] if len(self.topk) == 1 else figures

    def reset(self) -> None:
        self.total = [0.0] * len(self.topk)
        self.count = [0] * len(self.topk)

    def compute(self, pred: TensorLike, label: TensorLike, *args: Any) -> TensorLike:
        """For each sample and each of its top scores, 1 where that is the label's and else 0."""
        best = argsort(pred, descending=True)[..., : self.maxk]
        if label.ndim == 1:
            label = reshape(label, [-1, 1])
        elif label.shape[-1] != 1:
            label = argmax(label, axis=-1, keepdim=True)
        return cast(best == cast(label, best.dtype), "float32")

    def update(self, correct: TensorLike, *args: Any) -> TensorLike:
        """Count a batch, and return its own accuracy."""
        correct = _array("correct", correct)
        samples = math.prod(correct.shape[:-1])
        hits = [correct[..., :k].sum(dtype=np.float64) for k in self.topk]
        self.total = [total + new for total, new in zip(self.total, hits, strict=True)]
        self.count = [count + samples for count in self.count]
        return self._each([_ratio(new, samples) for new in hits])

    def accumulate(self) -> Any:
        return self._each(list(map(_ratio, self.total, self.count)))


class Precision(_Named):
    """Of the samples predicted to be 1, the share that are. A score of 0.5 predicts 1."""

    def __init__(self, name: str = "precision", *args: Any, **kwargs: Any) -> None:
        super().__init__(name, *args, **kwargs)

    def reset(self) -> None:
        self.tp = self.fp = 0

    def update(self, preds: Any, labels: Any) -> None:
        preds, labels = _paired(_array("preds", preds), labels)
        chosen = labels[np.floor(preds + 0.5) == 1]
        self.tp += int(np.sum(chosen == 1))
        self.fp += int(np.sum(chosen != 1))

    def accumulate(self) -> float:
        return _ratio(self.tp, self.tp + self.fp)


class Recall(_Named):
    """Of the samples that are 1, the share predicted to be. A score of 0.5 predicts 0."""

    def __init__(self, name: str = "recall", *args: Any, **kwargs: Any) -> None:
        super().__init__(name, *args, **kwargs)

    def reset(self) -> None:
        self.tp = self.fn = 0

    def update(self, preds: Any, labels: Any) -> None:
        preds, labels = _paired(_array("preds", preds), labels)
        guesses = np.rint(preds[labels == 1])
        self.tp += int(np.sum(guesses == 1))
        self.fn += int(np.sum(guesses != 1))

    def accumulate(self) -> float:
        return _ratio(self.tp, self.tp + self.fn)


class Auc(_Named):
    """The area under the ROC curve, from a histogram of the probabilities of class 1."""

    def __init__(
        self,
        curve: str = "ROC",
        num_thresholds: int = 4095,
        name: str = "auc",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        errors.check_choice("curve", curve, ("ROC",))  # for "PR" too, Paddle gives ROC's area
        self._num_thresholds = num_thresholds
        super().__init__(name, *args, **kwargs)

    def reset(self) -> None:
        self._stat_pos = np.zeros(self._num_thresholds + 1)
        self._stat_neg = np.zeros(self._num_thresholds + 1)

    def update(self, preds: Any, labels: Any) -> None:
        scores, labels = _paired(_array("preds", preds)[:, 1], labels)
        bins = np.trunc(scores * self._num_thresholds)
        if not np.all((bins >= 0) & (bins <= self._num_thresholds)):
            raise AssertionError("preds must be probabilities, between 0 and 1")
        np.add.at(self._stat_pos, bins[labels != 0].astype(int), 1)
        np.add.at(self._stat_neg, bins[labels == 0].astype(int), 1)

    def accumulate(self) -> float:
        # The chance that a positive scores above a negative, with ties counting half.
        beaten = np.cumsum(self._stat_neg) - self._stat_neg / 2
        return _ratio(np.sum(self._stat_pos * beaten), self._stat_pos.sum() * self._stat_neg.sum())


export(globals())
