"""How a `Model` runs a batch and keeps its state, in eager mode and in static mode."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch

from paddleshim._core import autocast as _policy
from paddleshim._core import errors
from paddleshim._core.arguments import map_tree
from paddleshim._core.kernel import cast
from paddleshim._core.nest import listed
from paddleshim._core.tensor import Tensor
from paddleshim._formats import model as formats
from paddleshim._ir.program import Program, default_startup_program
from paddleshim._ir.recorder import recording
from paddleshim._ir.scope import Scope, global_scope, private_scope
from paddleshim._job.environment import ParallelEnv
from paddleshim._kernels import elementwise, joining
from paddleshim.amp.auto_cast import auto_cast, decorate
from paddleshim.amp.grad_scaler import GradScaler
from paddleshim.hapi._precision import Precision
from paddleshim.jit import saving
from paddleshim.static import amp as static_amp
from paddleshim.static import io
from paddleshim.static.executor import Executor
from paddleshim.static.input import InputSpec, data
from paddleshim.tensor.conversion import to_tensor

if TYPE_CHECKING:
    from paddleshim.hapi.model import Model


class Results(NamedTuple):
    """What a batch gives."""

    outputs: list[Any]
    losses: list[Any]
    #: For each metric, what its `update` takes.
    measures: list[list[Any]]


def _array(tensor: Tensor) -> np.ndarray:
    return (cast(tensor, "float32") if tensor._t.dtype is torch.bfloat16 else tensor).numpy()


def _losses(model: Model, values: list[Any]) -> list[Any]:
    return listed(model._loss(*values)) if model._loss is not None else []


def _measures(model: Model, values: list[Any]) -> list[list[Any]]:
    return [listed(metric.compute(*values)) for metric in model._metrics]


def _total(losses: Sequence[Any]) -> Any:
    return functools.reduce(elementwise.add, losses)


class Eager:
    """Calls the network. In a job of several processes it trains and evaluates in parallel."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.precision = Precision.of(None, eager=True)
        self.scaler: GradScaler | None = None
        #: The inputs of the first batch.
        self.seen: list[InputSpec] | None = None
        self.processes = ParallelEnv().world_size
        self._parallel = None
        if self.processes > 1:
            from paddleshim.distributed import DataParallel, init_parallel_env

            init_parallel_env()
            self._parallel = DataParallel(model.network)

    def prepare(self, amp_configs: Any) -> None:
        model, self.precision = self.model, Precision.of(amp_configs, eager=True)
        self.scaler = GradScaler(**self.precision.scaling) if self.precision.level != "O0" else None
        if self.precision.level == "O2" and model._optimizer is not None:
            model.network, model._optimizer = decorate(model.network, model._optimizer, "O2")

    def _forward(self, network: Any, inputs: Sequence[Any], mixed: bool) -> list[Any]:
        tensors = list(map(to_tensor, inputs))
        self.seen = self.seen or [InputSpec(tensor.shape, tensor.dtype) for tensor in tensors]
        level, lists, *_ = self.precision
        with auto_cast(level=level, **lists) if mixed else nullcontext():
            return listed(network(*tensors))

    def train(self, inputs: Sequence[Any], labels: Sequence[Any], update: bool) -> Results:
        model, scaler = self.model, self.scaler
        model.network.train()
        network = model.network if self._parallel is None else self._parallel
        values = [*self._forward(network, inputs, scaler is not None), *map(to_tensor, labels)]
        losses = _losses(model, values)
        total = _total(losses) if scaler is None else scaler.scale(_total(losses))
        total.backward()
        if update:
            optimizer = model._optimizer
            optimizer.minimize(total) if scaler is None else scaler.minimize(optimizer, total)
            model.network.clear_gradients()
        with torch.no_grad():
            return Results(*map_tree(_array, ([], losses, _measures(model, values)), Tensor))

    def _infer(self, inputs: Sequence[Any]) -> list[Any]:
        self.model.network.eval()
        return self._forward(self.model.network, inputs, self.precision.level == "O2")

    @torch.no_grad()
    def evaluate(self, inputs: Sequence[Any], labels: Sequence[Any], most: int | None) -> Results:
        """The metrics cover every process's batch, up to `most` samples: the rest are padding."""
        values = [*self._infer(inputs), *map(to_tensor, labels)]
        losses = _losses(self.model, values)
        measures = _measures(self.model, [self._gathered(value, most) for value in values])
        return Results(*map_tree(_array, ([], losses, measures), Tensor))

    @torch.no_grad()
    def predict(self, inputs: Sequence[Any], most: int | None) -> list[Any]:
        outputs = self._infer(inputs)
        return map_tree(lambda output: _array(self._gathered(output, most)), outputs, Tensor)

    def _gathered(self, tensor: Tensor, most: int | None) -> Tensor:
        if self.processes == 1:
            return tensor
        from paddleshim.distributed import all_gather

        all_gather(parts := [], tensor)  # type: ignore[var-annotated]
        return joining.concat(parts, 0)[:most]

    def states(self) -> dict[str, Any]:
        """What a checkpoint holds besides the parameters, by the suffix of its file."""
        owners = {".pdopt": self.model._optimizer, ".pdscaler": self.scaler}
        return {end: owner.state_dict() for end, owner in owners.items() if owner is not None}

    def restore(self, suffix: str, state: Mapping[str, Any]) -> None:
        if suffix == ".pdopt":
            self.model._optimizer.set_state_dict(state)
        elif self.scaler is not None:
            self.scaler.load_state_dict(state)

    def export(self, path: str) -> None:
        specs = self.model._inputs or self.seen
        if not specs:
            raise RuntimeError("to save for inference, give Model its inputs or run a batch first")
        if specs is self.seen:
            shapes = [list(spec.shape) for spec in specs]
            errors.warn(f"Model was given no inputs, so it is saved for the shapes {shapes} only.")
        saving.save(self.model.network, path, specs)


class _Recorded(NamedTuple):
    program: Program
    feeds: list[Any]
    results: Results


class Static:
    """Records a program for each of training, evaluation and prediction."""

    processes = 1

    def __init__(self, model: Model) -> None:
        if ParallelEnv().world_size > 1:
            raise NotImplementedError("in static mode, Model runs in one process only")
        self.model, self.executor, self.startup = model, Executor(), default_startup_program()
        self.programs: dict[str, _Recorded] = {}

    def prepare(self, amp_configs: Any) -> None:
        model, precision = self.model, Precision.of(amp_configs, eager=False)
        trains = model._optimizer is not None and model._loss is not None
        modes = ("train", "eval", "test") if trains else ("eval", "test")
        self.programs = {mode: self._record(mode, precision) for mode in modes}
        self._initialise()

    def _record(self, mode: str, precision: Precision) -> _Recorded:
        model, program = self.model, Program()
        model.network.train() if mode == "train" else model.network.eval()
        with recording(program.global_block(), self.startup):
            inputs, labels = (
                [data(spec.name, spec.shape, spec.dtype) for spec in specs]
                for specs in (model._inputs, [] if mode == "test" else model._labels)
            )
            outputs = listed(model.network(*inputs))
            if mode == "test":
                return _Recorded(program, inputs, Results(outputs, [], []))
            results = Results([], *(f(model, outputs + labels) for f in (_losses, _measures)))
            if mode == "train":
                self._optimizer(precision).minimize(_total(results.losses))
        return _Recorded(program, inputs + labels, results)

    def _optimizer(self, precision: Precision) -> Any:
        if precision.level == "O0" or not _policy.accelerated():
            return self.model._optimizer
        return static_amp.decorate(
            self.model._optimizer,
            static_amp.AutoMixedPrecisionLists(**precision.lists),
            use_pure_fp16=precision.level == "O2",
            use_fp16_guard=precision.use_fp16_guard,
            **precision.scaling,
        )

    def _initialise(self) -> None:
        """Run the startup program for the state that has no value yet."""
        with private_scope(fresh := Scope()):
            self.executor.run(self.startup)
        for variable in formats.stored_variables(self.startup):
            held = global_scope().var(variable.name).get_tensor()
            if not held._is_initialized() and (slot := fresh.find_var(variable.name)):
                held._held = slot.get_tensor()._held

    def _recorded(self, mode: str) -> _Recorded:
        if mode not in self.programs:
            raise AssertionError("the model is not ready: call prepare() first")
        return self.programs[mode]

    def _run(self, mode: str, *values: Any) -> Results:
        program, feeds, (outputs, losses, measures) = self._recorded(mode)
        if len(values) != len(feeds):
            names = [feed.name for feed in feeds]
            raise AssertionError(f"the model takes {names}, but received {len(values)} values")
        feed = {variable.name: value for variable, value in zip(feeds, values, strict=True)}
        groups = [outputs, losses, *measures]
        fetched = iter(self.executor.run(program, feed, [v for group in groups for v in group]))
        outputs, losses, *measures = ([next(fetched) for _ in group] for group in groups)
        return Results(outputs, losses, measures)

    def train(self, inputs: Sequence[Any], labels: Sequence[Any], update: bool) -> Results:
        if not update:
            raise AssertionError("gradients can be accumulated in eager mode only")
        return self._run("train", *inputs, *labels)

    def evaluate(self, inputs: Sequence[Any], labels: Sequence[Any], most: int | None) -> Results:
        return self._run("eval", *inputs, *labels)

    def predict(self, inputs: Sequence[Any], most: int | None) -> list[Any]:
        return self._run("test", *inputs).outputs

    def _optimizer_state(self) -> list[Any]:
        own = {variable.name for variable in self.model.network.state_dict().values()}
        state = formats.stored_variables(self.programs["train"].program)
        return [variable for variable in state if variable.name not in own]

    def states(self) -> dict[str, Any]:
        if "train" not in self.programs:
            return {}
        return {".pdopt": {v.name: v.get_value() for v in self._optimizer_state()}}

    def restore(self, suffix: str, state: Mapping[str, Any]) -> None:
        variables = self._optimizer_state()
        if missing := [variable.name for variable in variables if variable.name not in state]:
            raise AssertionError(f"the optimizer's file lacks {missing}")
        for variable in variables:
            variable.set_value(state[variable.name])

    def export(self, path: str) -> None:
        program, feeds, results = self._recorded("test")
        io.save_inference_model(path, feeds, results.outputs, self.executor, program=program)
