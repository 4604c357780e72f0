"""`paddle.Model`: a network with its training loop."""

from __future__ import annotations

import inspect
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from paddleshim._core import errors
from paddleshim._core.aliases import DTypeLike
from paddleshim._core.namespace import export
from paddleshim._core.nest import listed
from paddleshim._formats import layer_state as _state
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._ir.variable import Variable
from paddleshim._job.environment import ParallelEnv
from paddleshim.framework import io
from paddleshim.hapi._engines import Eager, Results, Static
from paddleshim.hapi.callbacks import CallbackList, EarlyStopping, config_callbacks
from paddleshim.hapi.model_summary import summary
from paddleshim.io import DataLoader, Dataset, DistributedBatchSampler, IterableDataset
from paddleshim.metric.metrics import Metric
from paddleshim.static.input import InputSpec
from paddleshim.utils.layers_utils import flatten

_Logs = dict[str, Any]
_SUFFIXES = (".pdparams", ".pdopt", ".pdmodel")

to_list = listed


def _loader(data: Any, batch_size: int, num_workers: int, **order: bool) -> Any:
    """A dataset's batches, or each process's share of them. Anything else is batches already."""
    if isinstance(data, IterableDataset):
        drop_last = order.get("drop_last", False)
        return DataLoader(data, batch_size=batch_size, drop_last=drop_last, num_workers=num_workers)
    if not isinstance(data, Dataset):
        return data
    sampler = DistributedBatchSampler(data, batch_size, **order)
    return DataLoader(data, batch_sampler=sampler, num_workers=num_workers)


def _length(loader: Any) -> int | None:
    try:
        return len(loader)
    except (TypeError, ValueError, RuntimeError, NotImplementedError):
        return None


def _limited(steps: int | None, num_iters: int | None) -> int | None:
    if num_iters is not None and num_iters <= 0:
        raise AssertionError(f"num_iters must be positive, but is {num_iters}")
    return steps if steps is None or num_iters is None else min(steps, num_iters)


class Model:
    """A network that can be trained, evaluated and saved, in eager or in static mode.

    `inputs` and `labels` are named `InputSpec`s. Static mode needs them.
    """

    def __init__(self, network: Any, inputs: Any = None, labels: Any = None) -> None:
        if not in_dynamic_mode() and not isinstance(inputs, (list, tuple, dict, InputSpec)):
            raise TypeError("in static mode, inputs must be an InputSpec or a list of them")
        self.network, self.mode, self.stop_training = network, "train", False
        self._inputs, self._labels = self._specs(inputs), self._specs(labels)
        self._optimizer: Any = None
        self._loss: Any = None
        self._metrics: list[Metric] = []
        #: During an evaluation or a prediction: how many of the dataset's samples are to come.
        self._samples_left: int | None = None
        self._adapter = Eager(self) if in_dynamic_mode() else Static(self)

    def _argument_names(self) -> list[str]:
        parameters = inspect.signature(self.network.forward).parameters.values()
        return [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]

    def _specs(self, given: Any) -> list[Any]:
        by_name = isinstance(given, dict)
        specs = [given[name] for name in self._argument_names()] if by_name else listed(given)
        for spec in specs:
            if not isinstance(spec, InputSpec):
                raise AssertionError(f"expected an InputSpec, but received {spec!r}")
            if spec.name is None:
                raise ValueError(f"each InputSpec of a Model needs a name: {spec}")
        return specs

    def prepare(
        self, optimizer: Any = None, loss: Any = None, metrics: Any = None, amp_configs: Any = None
    ) -> None:
        """Choose the optimiser, the `loss(*outputs, *labels)`, the metrics and the precision."""
        if not (loss is None or callable(loss)):
            raise TypeError(f"loss must be a Layer or a function, not {type(loss).__name__}")
        for metric in listed(metrics):
            if not isinstance(metric, Metric):
                raise AssertionError(f"{type(metric).__name__} is not a subclass of Metric")
        self._optimizer, self._loss, self._metrics = optimizer, loss, listed(metrics)
        self._adapter.prepare(amp_configs)

    def parameters(self, *args: Any, **kwargs: Any) -> list[Any]:
        """The network's parameters."""
        return self.network.parameters(*args, **kwargs)

    def summary(self, input_size: Any = None, dtype: DTypeLike = None) -> dict[str, Any]:
        """`paddle.summary` of the network, by default for the model's inputs."""
        if input_size is None and not self._inputs:
            raise AssertionError("give summary an input_size, or Model its inputs")
        return summary(self.network, self._inputs if input_size is None else input_size, dtype)

    # One batch

    def _counted(self, results: Results) -> Any:
        pairs = zip(self._metrics, results.measures, strict=True)
        figures = [metric.update(*measures) for metric, measures in pairs]
        return (
            (results.losses, figures) if results.losses and figures else results.losses or figures
        )

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """Train on a batch. Returns the losses, or the losses and what the metrics make of it.

        Without `update` the gradients are only added up.
        """
        if self._optimizer is None or self._loss is None:
            raise AssertionError("the model is not ready: call prepare(optimizer, loss) first")
        self.mode = "train"
        return self._counted(self._adapter.train(listed(inputs), listed(labels), update))

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        """Evaluate a batch. Returns the losses, the metrics' results, or both."""
        self.mode = "eval"
        results = self._adapter.evaluate(listed(inputs), listed(labels), self._samples_left)
        return self._counted(results)

    def predict_batch(self, inputs: Any) -> list[np.ndarray]:
        """The outputs for a batch."""
        self.mode = "test"
        return self._adapter.predict(listed(inputs), self._samples_left)

    # One pass over the data

    def _metrics_name(self) -> list[str]:
        names = [name for metric in self._metrics for name in listed(metric.name())]
        return names if self._loss is None else ["loss", *names]

    def _figures(self, returned: Any) -> _Logs:
        figures = [figure for metric in self._metrics for figure in listed(metric.accumulate())]
        if self._loss is not None:
            losses = returned[0] if self._metrics else returned
            figures.insert(0, [float(np.asarray(loss).item()) for loss in losses])
        return dict(zip(self._metrics_name(), figures, strict=True))

    def _batches(
        self, mode: str, loader: Any, callbacks: CallbackList, logs: _Logs, most: int | None = None
    ) -> Iterator[tuple[list[Any], list[Any]]]:
        """The inputs and labels of each batch, with the callbacks' events around it."""
        count, processes = len(self._inputs or self._argument_names()), self._adapter.processes
        padded = processes > 1 and mode != "train" and isinstance(loader, DataLoader)
        self._samples_left = _length(loader.dataset) if padded else None
        try:
            for step, batch in enumerate(itertools.islice(loader, most)):
                fields = flatten(batch)
                shape = fields[0].shape
                size = (shape() if callable(shape) else shape)[0] * processes
                # A `forward(*inputs)` takes all but the labels.
                split = count or len(fields) - (mode != "predict") * (len(self._labels) or 1)
                callbacks.on_batch_begin(mode, step, logs)
                yield fields[:split], fields[split:]
                if self._samples_left is not None:
                    size = min(size, self._samples_left)
                    self._samples_left -= size
                logs.update(step=step, batch_size=size)
                callbacks.on_batch_end(mode, step, logs)
        finally:
            self._samples_left = None
            for metric in self._metrics:
                metric.reset()

    def _evaluate(self, loader: Any, callbacks: CallbackList, most: int | None = None) -> _Logs:
        logs: _Logs = {}
        steps = _limited(_length(loader), most)
        callbacks.on_begin("eval", {"steps": steps, "metrics": self._metrics_name()})
        for inputs, labels in self._batches("eval", loader, callbacks, logs, most):
            logs |= self._figures(self.eval_batch(inputs, labels))
        callbacks.on_end("eval", logs)
        return logs

    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: Any = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Any = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Train on a dataset or a loader, for `epochs` or else for `num_iters` batches.

        `batch_size` may be a pair, for training and for evaluation.
        """
        if train_data is None:
            raise AssertionError("fit needs train_data")
        sizes: Any = batch_size if isinstance(batch_size, (list, tuple)) else [batch_size] * 2
        if len(sizes) != 2:
            raise AssertionError(f"batch_size must be one size or two, but is {batch_size}")
        loader = _loader(train_data, sizes[0], num_workers, shuffle=shuffle, drop_last=drop_last)
        eval_loader, length = _loader(eval_data, sizes[1], num_workers), _length(loader)
        steps = _limited(length, num_iters)
        epochs = num_iters // length + 1 if num_iters and length else epochs
        saving: Any = {
            "save_freq": save_freq,
            "save_dir": save_dir,
            "metrics": self._metrics_name(),
        }
        events = config_callbacks(callbacks, self, None, epochs, steps, log_freq, verbose, **saving)
        if eval_data is None and any(isinstance(callback, EarlyStopping) for callback in events):
            errors.warn("EarlyStopping needs validation data.")

        logs: _Logs = {}
        self.stop_training = False
        events.on_begin("train")
        for epoch in range(epochs):
            events.on_epoch_begin(epoch)
            done = 0
            for done, batch in enumerate(
                self._batches("train", loader, events, logs, num_iters), 1
            ):
                update = done % accumulate_grad_batches == 0 or done == length
                logs |= self._figures(self.train_batch(*batch, update))
            events.on_epoch_end(epoch, logs)
            if eval_loader is not None and epoch % eval_freq == 0:
                logs = self._evaluate(eval_loader, events)
            num_iters = num_iters and num_iters - done
            if self.stop_training or num_iters == 0:
                break
        events.on_end("train", logs)

    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Any = None,
        num_iters: int | None = None,
    ) -> dict[str, Any]:
        """The metrics over a dataset or a loader, and as in Paddle the loss of its last batch."""
        names = self._metrics_name()
        events = config_callbacks(
            callbacks, self, log_freq=log_freq, verbose=verbose, metrics=names
        )
        logs = self._evaluate(_loader(eval_data, batch_size, num_workers), events, num_iters)
        if not logs:
            raise ValueError("eval_data has no batches")
        return {name: logs[name] for name in names}

    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Any = None,
    ) -> list[Any]:
        """For each output of the network: a tuple of its batches, or with `stack_outputs` one."""
        loader = _loader(test_data, batch_size, num_workers)
        events = config_callbacks(callbacks, self, verbose=verbose)
        logs: _Logs = {}
        events.on_begin("predict", {"steps": _length(loader)})
        batches = self._batches("predict", loader, events, logs)
        outputs = zip(*[self.predict_batch(inputs) for inputs, _ in batches], strict=True)
        results: list[Any] = list(map(np.vstack, outputs) if stack_outputs else outputs)
        events.on_end("predict", logs)
        return results

    # Files

    def save(self, path: Any, training: bool = True) -> None:
        """Write `path.pdparams` and `path.pdopt`, or without `training` a model for inference."""
        if ParallelEnv().rank:
            return
        if not training:
            return self._adapter.export(os.fspath(path))
        if not os.path.basename(path):
            raise AssertionError(f"the path must end in the start of a file name, but is {path!r}")
        weights = {
            key: tensor.get_value() if isinstance(tensor, Variable) else tensor
            for key, tensor in self.network.state_dict().items()
        }
        for suffix, state in {".pdparams": weights, **self._adapter.states()}.items():
            if state or state is weights:
                io.save(state, f"{os.fspath(path)}{suffix}")

    def load(self, path: Any, skip_mismatch: bool = False, reset_optimizer: bool = False) -> None:
        """Read what `save` wrote. If a tensor is skipped, the optimiser's state is too."""
        stem, suffix = os.path.splitext(path)
        stem = stem if suffix in _SUFFIXES else os.fspath(path)
        if not os.path.isfile(stem + ".pdparams"):
            raise AssertionError(f"there are no parameters at {stem}.pdparams")
        weights, own = io.load(stem + ".pdparams", return_numpy=True), self.network.state_dict()
        problems = {key: text for key in own if (text := _mismatch(key, own[key], weights))}
        if problems and not skip_mismatch:
            raise ValueError(" ".join(problems.values()))
        for key, problem in problems.items():
            errors.warn(f"Skip loading for {key}. {problem}")
        _state.load({key: own[key] for key in own if key not in problems}, weights, by_path=True)
        for suffix in self._adapter.states():
            wanted = suffix != ".pdopt" or not (reset_optimizer or problems)
            if wanted and os.path.isfile(stem + suffix):
                self._adapter.restore(suffix, io.load(stem + suffix, return_numpy=True))


def _mismatch(key: str, tensor: Any, weights: Mapping[str, Any]) -> str | None:
    if key not in weights:
        return f"{key} is not in the file."
    found, expected = list(np.shape(weights[key])), list(tensor.shape)
    return None if found == expected else f"{key} has the shape {found}, not {expected}."


export(globals())
