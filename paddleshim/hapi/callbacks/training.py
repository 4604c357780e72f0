"""Callbacks that steer training: checkpoints, learning rates and stopping."""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim.hapi.callbacks.base import Callback, _figure, _is_first_process
from paddleshim.optimizer import lr


class ModelCheckpoint(Callback):
    """Saves to `save_dir/EPOCH` after every `save_freq` epochs, and to `save_dir/final`."""

    def __init__(self, save_freq: int = 1, save_dir: Any = None) -> None:
        super().__init__()
        self.save_freq, self.save_dir = save_freq, save_dir

    def _save(self, name: object) -> None:
        if self.model and self.save_dir and _is_first_process():
            path = os.path.join(self.save_dir, str(name))
            print("save checkpoint at", os.path.abspath(path))
            self.model.save(path)

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(epoch)

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        self._save("final")


class LRScheduler(Callback):
    """Steps the optimiser's schedule after every batch, or after every epoch."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        if by_step and by_epoch:
            raise ValueError("only one of by_step and by_epoch may be set")
        super().__init__()
        self.by_step, self.by_epoch = by_step, by_epoch

    def _step(self) -> None:
        schedule = getattr(self.model._optimizer, "_learning_rate", None)
        if isinstance(schedule, lr.LRScheduler):
            schedule.step()

    def on_train_batch_end(self, step: int, logs: dict[str, Any] | None = None) -> None:
        if self.by_step:
            self._step()

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        if self.by_epoch:
            self._step()


class _Monitor(Callback):
    """Watches one figure of each evaluation. In mode "auto" it should fall, unless it is `acc`."""

    def __init__(self, monitor: str, mode: str, patience: int, verbose: int) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            errors.warn(f"{type(self).__name__} has no mode {mode!r}, and uses 'auto'.")
            mode = "auto"
        self.monitor, self.mode, self.patience, self.verbose = monitor, mode, patience, verbose
        #: 1 if more is better, or else -1.
        self._sign = 1 if mode == "max" or (mode == "auto" and "acc" in monitor) else -1

    def _current(self, logs: Any) -> Any:
        if self.monitor not in (logs or {}):
            errors.warn(f"{type(self).__name__} monitors {self.monitor!r}, which is not logged.")
        return _figure(logs, self.monitor)

    def _beats(self, current: float, best: float, margin: float) -> bool:
        return self._sign * current > self._sign * best + margin


class EarlyStopping(_Monitor):
    """Stops `fit` after `patience` evaluations without progress, and keeps the best model."""

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        super().__init__(monitor, mode, patience, verbose)
        self.min_delta, self.baseline = abs(min_delta), baseline
        self.save_best_model, self.stopped_epoch = save_best_model, 0
        self.save_dir: Any = None
        EarlyStopping.on_train_begin(self)

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self.wait_epoch = 0
        self.best_value = -self._sign * math.inf if self.baseline is None else self.baseline

    def on_eval_end(self, logs: dict[str, Any] | None = None) -> None:
        if (current := self._current(logs)) is None:
            return
        keeps = self.save_best_model and self.save_dir is not None
        path = os.path.join(self.save_dir, "best_model") if keeps else None
        self.stopped_epoch += 1
        self.wait_epoch += 1
        if self._beats(current, self.best_value, self.min_delta):
            self.best_value, self.wait_epoch = current, 0
            if path:
                self.model.save(path)
        if self.wait_epoch < self.patience:
            return
        self.model.stop_training = True
        if self.verbose:
            print(f"Epoch {self.stopped_epoch}: Early stopping.")
            if path:
                print("Best checkpoint has been saved at", os.path.abspath(path))


class ReduceLROnPlateau(_Monitor):
    """Multiplies a constant learning rate by `factor` after `patience` evaluations without gain."""

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"factor must be less than 1, but is {factor}")
        super().__init__(monitor, mode, patience, verbose)
        self.factor, self.min_delta, self.cooldown, self.min_lr = (
            factor,
            min_delta,
            cooldown,
            min_lr,
        )
        self.epoch = 0
        ReduceLROnPlateau.on_train_begin(self)

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self.best = -self._sign * math.inf
        self.wait = self.cooldown_counter = 0

    def in_cooldown(self) -> bool:
        """Whether the rate was reduced too recently for evaluations to count."""
        return self.cooldown_counter > 0

    def on_eval_end(self, logs: dict[str, Any] | None = None) -> None:
        if (current := self._current(logs)) is None:
            return
        rate = getattr(self.model._optimizer, "_learning_rate", None)
        if not isinstance(rate, float):
            errors.warn(f"ReduceLROnPlateau needs a float learning rate, not {rate!r}.")
            return
        self.epoch += 1
        if self.in_cooldown():
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if self._beats(current, self.best, self.min_delta):
            self.best, self.wait = current, 0
        elif not self.in_cooldown():
            self.wait += 1
            if self.wait >= self.patience and rate > np.float32(self.min_lr):
                self._reduce(float(max(rate * self.factor, self.min_lr)))

    def _reduce(self, rate: float) -> None:
        self.model._optimizer.set_lr(rate)
        self.cooldown_counter, self.wait = self.cooldown, 0
        if self.verbose and _is_first_process():
            print(f"\nEpoch {self.epoch}: ReduceLROnPlateau reducing learning rate to {rate}.")


export(globals())
