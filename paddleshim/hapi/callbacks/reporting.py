"""Callbacks that report on a run: to the terminal, to VisualDL and to Weights & Biases."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim.hapi.callbacks.base import Callback, _figure, _is_first_process
from paddleshim.hapi.progressbar import ProgressBar
from paddleshim.utils.lazy_import import try_import


class _Pass:
    """The progress of one pass over some data."""

    def __init__(self, steps: int | None, metrics: Sequence[str], verbose: int, every: int) -> None:
        self.steps, self.metrics, self.verbose, self.every = steps, metrics, verbose, every
        self.bar = ProgressBar(steps or None, verbose=verbose)
        self.done = self.samples = self.shown = self.samples_shown = 0
        #: The seconds spent since the last line.
        self.reading = self.running = 0.0
        self.mark = time.perf_counter()

    def _lap(self) -> float:
        before, self.mark = self.mark, time.perf_counter()
        return self.mark - before

    def begin_batch(self) -> None:
        self.reading += self._lap()

    def end_batch(self, logs: dict[str, Any]) -> None:
        self.running += self._lap()
        self.done += 1
        self.samples += (logs or {}).get("batch_size", 1)
        if self.done % self.every == 0 and self.done != self.steps:
            self.show(logs)

    def show(self, logs: dict[str, Any]) -> None:
        if self.done == self.shown:
            return
        values = [(name, logs[name]) for name in self.metrics if name in (logs or {})]
        if self.verbose == 3:
            batches, seconds = self.done - self.shown, self.reading + self.running
            values += [
                ("avg_reader_cost", f"{self.reading / batches:.5f} sec"),
                ("avg_batch_cost", f"{self.running / batches:.5f} sec"),
                ("ips", f"{(self.samples - self.samples_shown) / seconds:.5f} samples/sec"),
            ]
        self.bar.update(self.done, values)
        self.shown, self.samples_shown, self.reading, self.running = self.done, self.samples, 0, 0


class ProgBarLogger(Callback):
    """Prints every `log_freq` steps. `verbose` is 1 for a bar, 2 for lines, 3 for timings too."""

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        self.log_freq, self.verbose = log_freq, verbose

    def _say(self, text: str) -> None:
        if self.verbose and _is_first_process():
            print(text)

    def _start(self, plan: Any, announcement: str) -> _Pass:
        self._say(announcement)
        verbose = self.verbose if _is_first_process() else 0
        return _Pass(plan.get("steps"), plan.get("metrics", ()), verbose, self.log_freq)

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self._say("The loss is that of the current step, and each metric covers the epoch so far.")

    def on_epoch_begin(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        self._training = self._start(self.params, f"Epoch {epoch + 1}/{self.params['epochs']}")

    def on_train_batch_begin(self, step: int, logs: dict[str, Any] | None = None) -> None:
        self._training.begin_batch()

    def on_train_batch_end(self, step: int, logs: Any = None) -> None:
        self._training.end_batch(logs)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._training.show(logs)

    def on_eval_begin(self, logs: dict[str, Any] | None = None) -> None:
        self._testing = self._start(logs or {}, "Eval begin...")

    def on_predict_begin(self, logs: dict[str, Any] | None = None) -> None:
        self._testing = self._start(logs or {}, "Predict begin...")

    def on_eval_batch_begin(self, step: int, logs: dict[str, Any] | None = None) -> None:
        self._testing.begin_batch()

    def on_eval_batch_end(self, step: int, logs: Any = None) -> None:
        self._testing.end_batch(logs)

    on_predict_batch_begin, on_predict_batch_end = on_eval_batch_begin, on_eval_batch_end

    def on_eval_end(self, logs: Any = None) -> None:
        self._testing.show(logs)
        self._say(f"Eval samples: {self._testing.samples}")

    def on_predict_end(self, logs: Any = None) -> None:
        self._testing.show(logs)
        self._say(f"Predict samples: {self._testing.samples}")


class _Dashboard(Callback):
    """Sends `train/NAME` for each step and `eval/NAME` for each epoch, from the first process."""

    epoch = train_step = 0
    _fitting = False

    def _write(self, mode: str, position: int, figures: dict[str, float]) -> None:
        raise NotImplementedError

    def _close(self) -> None:
        raise NotImplementedError

    def _send(self, mode: str, position: int, names: Sequence[str], logs: Any) -> None:
        figures = {f"{mode}/{name}": _figure(logs, name) for name in names}
        if _is_first_process():
            self._write(mode, position, {tag: n for tag, n in figures.items() if n is not None})

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self._fitting, self.train_step = True, 0

    def on_epoch_begin(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        self.epoch = epoch

    def on_train_batch_end(self, step: int, logs: dict[str, Any] | None = None) -> None:
        self.train_step += 1
        self._send("train", self.train_step, self.params["metrics"], logs)

    def on_eval_begin(self, logs: dict[str, Any] | None = None) -> None:
        self.eval_metrics = (logs or {}).get("metrics", [])

    def on_eval_end(self, logs: dict[str, Any] | None = None) -> None:
        self._send("eval", self.epoch, self.eval_metrics, logs)
        if not self._fitting:
            self._close()

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        self._fitting = False
        self._close()


class VisualDL(_Dashboard):
    """Writes the loss and the metrics to `log_dir`, with the `visualdl` package."""

    def __init__(self, log_dir: str) -> None:
        super().__init__()
        self.log_dir = log_dir
        self.writer: Any = None

    def _write(self, mode: str, position: int, figures: dict[str, float]) -> None:
        if self.writer is None:
            self.writer = try_import("visualdl").LogWriter(self.log_dir)
        for tag, value in figures.items():
            self.writer.add_scalar(tag=tag, step=position, value=value)

    def _close(self) -> None:
        writer, self.writer = self.writer, None
        if writer is not None:
            writer.close()


class WandbCallback(_Dashboard):
    """Logs the loss and the metrics with the `wandb` package. The arguments go to `wandb.init`."""

    _AXES = {"train": "train/step", "eval": "epoch"}

    def __init__(
        self,
        project: str | None = None,
        entity: str | None = None,
        name: str | None = None,
        dir: str | None = None,
        mode: str | None = None,
        job_type: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.wandb = try_import("wandb")
        where = {"project": project, "entity": entity, "dir": dir, "mode": mode}
        self.wandb_args = {**where, "name": name, "job_type": job_type, **kwargs}
        self._run = self._open()

    def _open(self) -> Any:
        if not _is_first_process():
            return None
        if self.wandb.run is not None:
            errors.warn(
                "WandbCallback uses the run in progress; call wandb.finish() for a new one."
            )
        run = self.wandb.run or self.wandb.init(**self.wandb_args)
        for mode, axis in self._AXES.items():
            run.define_metric(axis)
            run.define_metric(f"{mode}/*", step_metric=axis)
        return run

    @property
    def run(self) -> Any:
        """The run, which is started if need be. Other processes than the first have None."""
        self._run = self._run or self._open()
        return self._run

    def _write(self, mode: str, position: int, figures: dict[str, float]) -> None:
        self.run.log({self._AXES[mode]: position, **figures})

    def _close(self) -> None:
        run, self._run = self._run, None
        if run is not None:
            run.finish()


export(globals())
