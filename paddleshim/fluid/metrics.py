"""`paddle.fluid.metrics`: running figures, kept outside the program."""

from __future__ import annotations

import copy
import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paddleshim._core import unique_name
from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.dtype import as_torch
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._ir.program import Program
from paddleshim._ir.recorder import recording
from paddleshim.fluid import layers
from paddleshim.metric import metrics as current
from paddleshim.static import Executor


def _check_numbers(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, (int, float, np.number, np.ndarray)):
            raise ValueError(f"{name} must be a number or an array, not {type(value).__name__}")


class MetricBase:
    """A figure that `update` accumulates and `eval` gives. Its public attributes are its state."""

    def __init__(self, name: str | None) -> None:
        self._name = type(self).__name__ if name is None else str(name)

    def __str__(self) -> str:
        return self._name

    def _state(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    def reset(self) -> None:
        """Set the numbers and arrays of the state to zero, and the rest of it to None."""
        for key, value in self._state().items():
            if isinstance(value, (np.ndarray, np.generic)):
                setattr(self, key, np.zeros_like(value))
            else:
                setattr(self, key, type(value)() if isinstance(value, (int, float)) else None)

    def get_config(self) -> dict[str, Any]:
        """The name, and a copy of the state."""
        return {"name": self._name, "states": copy.deepcopy(self._state())}

    def update(self, *args: Any, **kwargs: Any) -> None:
        """Count a batch."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def eval(self) -> Any:
        """The figure so far."""
        raise NotImplementedError(f"{type(self).__name__} must define eval")


class CompositeMetric(MetricBase):
    """Several metrics of the same predictions and labels."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self._metrics: list[MetricBase] = []

    def add_metric(self, metric: MetricBase) -> None:
        """Include one more."""
        if not isinstance(metric, MetricBase):
            raise ValueError(f"expected a MetricBase, but received {type(metric).__name__}")
        self._metrics.append(metric)

    def update(self, preds: ArrayLike, labels: ArrayLike) -> None:
        for metric in self._metrics:
            metric.update(preds, labels)

    def eval(self) -> list[Any]:
        return [metric.eval() for metric in self._metrics]


class Accuracy(MetricBase):
    """The weighted mean of the accuracies of batches."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.value = self.weight = 0.0

    def update(self, value: Any, weight: Any) -> None:
        _check_numbers(value=value, weight=weight)
        if np.any(np.asarray(weight) < 0):
            raise ValueError(f"a weight cannot be negative, but received {weight}")
        self.value, self.weight = self.value + value * weight, self.weight + weight

    def eval(self) -> Any:
        if self.weight == 0:
            raise ValueError("there is nothing to average yet")
        return self.value / self.weight


class ChunkEvaluator(MetricBase):
    """The precision, recall and F1 score that follow from the counts of `layers.chunk_eval`."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.num_infer_chunks = self.num_label_chunks = self.num_correct_chunks = 0

    def update(self, num_infer_chunks: Any, num_label_chunks: Any, num_correct_chunks: Any) -> None:
        counts = {
            "num_infer_chunks": num_infer_chunks,
            "num_label_chunks": num_label_chunks,
            "num_correct_chunks": num_correct_chunks,
        }
        _check_numbers(**counts)
        vars(self).update({key: vars(self)[key] + count for key, count in counts.items()})

    def eval(self) -> tuple[Any, Any, Any]:
        correct = float(np.sum(self.num_correct_chunks))
        precision = correct / self.num_infer_chunks if self.num_infer_chunks else 0
        recall = correct / self.num_label_chunks if self.num_label_chunks else 0
        return precision, recall, 2 * precision * recall / (precision + recall) if correct else 0


class EditDistance(MetricBase):
    """The mean of the results of `layers.edit_distance`, and the share that are not zero."""

    def __init__(self, name: str | None) -> None:
        super().__init__(name)
        self.total_distance, self.seq_num, self.instance_error = 0.0, 0, 0

    def update(self, distances: np.ndarray, seq_num: Any) -> None:
        _check_numbers(distances=distances, seq_num=seq_num)
        self.seq_num = self.seq_num + seq_num
        self.instance_error = self.instance_error + seq_num - np.sum(distances == 0)
        self.total_distance = self.total_distance + np.sum(distances)

    def eval(self) -> tuple[Any, Any]:
        if self.seq_num == 0:
            raise ValueError("there is nothing to average yet")
        return self.total_distance / self.seq_num, self.instance_error / self.seq_num


class Precision(current.Precision, MetricBase):
    """The share of the predicted positives that are positive."""

    eval = current.Precision.accumulate


class Recall(current.Recall, MetricBase):
    """The share of the positives that are predicted."""

    eval = current.Recall.accumulate


class Auc(current.Auc, MetricBase):
    """The area under the ROC curve."""

    def __init__(self, name: str, curve: str = "ROC", num_thresholds: int = 4095) -> None:
        super().__init__(curve, num_thresholds, name)

    eval = current.Auc.accumulate


class DetectionMAP:
    """Records the mean average precision of each batch, and of all since the last `reset`."""

    def __init__(
        self,
        input: TensorLike,
        gt_label: TensorLike,
        gt_box: TensorLike,
        gt_difficult: TensorLike | None = None,
        class_num: int | None = None,
        background_label: int = 0,
        overlap_threshold: float = 0.5,
        evaluate_difficult: bool = True,
        ap_version: str = "integral",
    ) -> None:
        if class_num is None:
            raise ValueError("class_num must be given")
        columns = [x for x in (gt_label, gt_difficult, gt_box) if x is not None]
        label = layers.concat([layers.cast(x, gt_box.dtype) for x in columns], 1)
        options = class_num, background_label, overlap_threshold, evaluate_difficult
        mean = functools.partial(
            layers.detection_map, input, label, *options, ap_version=ap_version
        )
        states = [_growing(1, "int32"), _growing(2, gt_box.dtype), _growing(2, gt_box.dtype)]
        self.has_state = layers.create_global_var([1], 0, "int32", persistable=True)
        self.cur_map, self.accum_map = mean(), mean(self.has_state, states, states)
        layers.fill_constant([1], "int32", 1, out=self.has_state)

    def get_map_var(self) -> tuple[TensorLike, TensorLike]:
        """The variables for this batch, and for all so far."""
        return self.cur_map, self.accum_map

    def reset(self, executor: Executor, reset_program: Program | None = None) -> None:
        """Forget the batches so far."""
        program = reset_program or Program()
        with recording(program.global_block()):
            layers.fill_constant([1], "int32", 0, out=program.resolve(self.has_state))
        executor.run(program)


def _growing(width: int, dtype: DTypeLike) -> TensorLike:
    """State that starts with no rows."""
    name, spec = unique_name.generate("map_eval"), Spec((UNKNOWN, width), as_torch(dtype))
    assert mode.recorder is not None
    return mode.recorder.persistent(
        name, spec, lambda x: x._receive(layers.zeros([0, width], dtype)), False
    )


export(globals())
