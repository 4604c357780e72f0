"""The events of a run, and a list of callbacks that all receive them."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator
from typing import Any

from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._job.environment import ParallelEnv


def _is_first_process() -> bool:
    return ParallelEnv().rank == 0


def _figure(logs: Any, name: str) -> Any:
    """The number that is logged under a name, or None. Of several losses it is the first."""
    value = (logs or {}).get(name)
    value = value[0] if isinstance(value, (list, tuple)) and value else value
    return value if isinstance(value, numbers.Number) else None


class Callback:
    """Override the events of interest. `logs` holds the loss and the metrics, by name.

    `model` is the `Model`, and `params` has `epochs`, `steps`, `verbose` and `metrics`.
    """

    model: Any = None

    def __init__(self) -> None:
        self.params: dict[str, Any] = {}

    def set_params(self, params: dict[str, Any]) -> None:
        """Take the settings of the run."""
        self.params = params

    def set_model(self, model: Any) -> None:
        """Take the model."""
        self.model = model

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        """`fit` starts."""

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        """`fit` ends."""

    def on_epoch_begin(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        """A pass over the training data starts."""

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        """A pass over the training data ends. Evaluation comes after this."""

    def on_train_batch_begin(self, step: int, logs: dict[str, Any] | None = None) -> None:
        """A batch has been read, and is about to be trained on."""

    def on_train_batch_end(self, step: int, logs: dict[str, Any] | None = None) -> None:
        """A batch has been trained on."""

    def on_eval_begin(self, logs: dict[str, Any] | None = None) -> None:
        """An evaluation starts. `logs` has its `steps`, and the names of its `metrics`."""

    def on_eval_end(self, logs: dict[str, Any] | None = None) -> None:
        """An evaluation ends."""

    def on_eval_batch_begin(self, step: int, logs: dict[str, Any] | None = None) -> None:
        """A batch is about to be evaluated."""

    def on_eval_batch_end(self, step: int, logs: dict[str, Any] | None = None) -> None:
        """A batch has been evaluated."""

    def on_predict_begin(self, logs: dict[str, Any] | None = None) -> None:
        """`predict` starts. `logs` has its `steps`."""

    def on_predict_end(self, logs: dict[str, Any] | None = None) -> None:
        """`predict` ends."""

    def on_predict_batch_begin(self, step: int, logs: dict[str, Any] | None = None) -> None:
        """A batch is about to be predicted."""

    def on_predict_batch_end(self, step: int, logs: dict[str, Any] | None = None) -> None:
        """A batch has been predicted."""


class CallbackList:
    """Passes each event to every callback in turn. `mode` is "train", "eval" or "predict"."""

    def __init__(self, callbacks: Iterable[Callback] = ()) -> None:
        self.callbacks = list(callbacks)

    def __iter__(self) -> Iterator[Callback]:
        return iter(self.callbacks)

    def append(self, callback: Callback) -> None:
        self.callbacks.append(callback)

    def _send(self, event: str, *arguments: Any) -> None:
        for callback in self:
            getattr(callback, event)(*arguments)

    def _send_in(self, mode: str, event: str, *arguments: Any) -> None:
        check_choice("mode", mode, ("train", "eval", "predict"))
        self._send(f"on_{mode}_{event}", *arguments)

    def set_params(self, params: dict[str, Any]) -> None:
        self._send("set_params", params)

    def set_model(self, model: Any) -> None:
        self._send("set_model", model)

    def on_begin(self, mode: str, logs: dict[str, Any] | None = None) -> None:
        self._send_in(mode, "begin", logs)

    def on_end(self, mode: str, logs: dict[str, Any] | None = None) -> None:
        self._send_in(mode, "end", logs)

    def on_epoch_begin(self, epoch: int | None = None, logs: dict[str, Any] | None = None) -> None:
        self._send("on_epoch_begin", epoch, logs)

    def on_epoch_end(self, epoch: int | None = None, logs: dict[str, Any] | None = None) -> None:
        self._send("on_epoch_end", epoch, logs)

    def on_batch_begin(self, mode: str, step: int | None = None, logs: Any = None) -> None:
        self._send_in(mode, "batch_begin", step, logs)

    def on_batch_end(self, mode: str, step: int | None = None, logs: Any = None) -> None:
        self._send_in(mode, "batch_end", step, logs)


export(globals())
