"""`Optimizer`: from gradients to updates, by one path in eager and in static mode."""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import torch

from paddleshim._core.aliases import TensorLike
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.parameter import ParameterBase
from paddleshim._core.place import current_device
from paddleshim._core.tensor import Tensor, TensorBase, wrap
from paddleshim._ir.backward import append_backward
from paddleshim._ir.gradient import rows_of_gradient
from paddleshim._ir.program import Program, default_main_program
from paddleshim._ir.updating import recording_update
from paddleshim._ir.variable import Variable
from paddleshim._kernels.gradient_lists import copy_each_
from paddleshim._kernels.row_update import join_rows
from paddleshim._ops.views import updates_after
from paddleshim.nn.clip import ClipGradBase, append_gradient_clip_ops, error_clip_callback
from paddleshim.optimizer._settings import OptimizerSettings
from paddleshim.optimizer._state import HALVES
from paddleshim.optimizer.lr import LambdaDecay, LRScheduler
from paddleshim.regularizer import _regularize

_Pairs = list[tuple[Any, Any]]


class _Batch(NamedTuple):
    """Parameters that one kernel call updates."""

    #: The parameters, or their master weights.
    params: list[Any]
    grads: list[Any]
    learning_rate: Any
    names: list[str]
    #: What `_traits` gave for each of them.
    traits: Any
    #: Whether to leave everything as it is, because the gradients overflowed.
    skip: Any
    #: For one parameter with a sparse gradient: the rows that `grads` has.
    rows: Any = None


def _check_range(name: str, value: Any, below: float = math.inf) -> None:
    """Refuse a hyperparameter that is negative, or not `below` a limit."""
    if not isinstance(value, TensorBase) and (value is None or not 0 <= value < below):
        raise ValueError(f"{name} must be in [0, {below}), but received {value}")


def _eager_only(method: str) -> None:
    if mode.recorder is not None:
        raise AssertionError(f"{method}() is for eager mode; a static program uses minimize()")


def _eager_pairs(params: Iterable[Any]) -> _Pairs:
    """Each trainable parameter that has a gradient, with that gradient."""
    pairs = []
    for param in params:
        if param._t.requires_grad:
            if (main := getattr(param, "main_grad", None)) is not None:
                pairs.append((param, main))
            elif (grad := param._leaf_gradient(keep_sparse=True)) is not None:
                pairs.append((param, wrap(grad)))
    return pairs


def _split_sparse(pairs: _Pairs) -> tuple[_Pairs, dict[str, Any]]:
    """The pairs with each sparse gradient's values in its place, and its rows by parameter."""
    pairs, rows = list(pairs), {}
    for at, (param, grad) in enumerate(pairs):
        if split := rows_of_gradient(param, grad):
            rows[param.name], values = split
            pairs[at] = param, values
    return pairs, rows


class Optimizer(OptimizerSettings):
    """The base class: it clips and regularises gradients, then updates parameters in batches.

    `parameters` may be groups: dicts of "params" and of options that differ from the optimiser's.
    A group's "learning_rate" is a factor on the optimiser's.

    A subclass defines `_declare_state` and `_update_batch`. One written for Paddle, with
    `_create_accumulators` and `_append_optimize_op`, is called a parameter at a time.
    """

    helper = None

    # Checkpoints

    def state_dict(self) -> dict[str, Any]:
        """The accumulators by name, with "master_weights" and "LR_Scheduler" if there are any."""
        state = self._saved()
        if isinstance(self._learning_rate, LRScheduler):
            state["LR_Scheduler"] = self._learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continue from a `state_dict`, of this library or of Paddle."""
        _eager_only("set_state_dict")
        state = dict(state_dict)
        schedule = state.pop("LR_Scheduler", None)
        if isinstance(self._learning_rate, LRScheduler):
            if schedule:
                self._learning_rate.set_state_dict(schedule)
            elif schedule is None and not isinstance(self._learning_rate, LambdaDecay):
                raise AssertionError("the optimizer has a scheduler, but the state no LR_Scheduler")
        self._load(state)

    load_state_dict = set_state_dict

    def __deepcopy__(self, memo: dict[int, Any]) -> Optimizer:
        """A copy that continues where this one is.

        State, checkpoints and `apply_decay_param_fun` all go by the names of parameters. A copied
        tensor gets a new name, so those of an optimiser get their old ones back.
        """
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(self.__getstate__(), memo))
        tables = (*self._accumulators.values(), self._master_weights)
        for tensor in (*self._all_parameters(), *(t for table in tables for t in table.values())):
            if isinstance(tensor, Tensor):
                memo[id(tensor)].name = tensor.name
        return twin

    # Training

    def step(self) -> None:
        """Update each parameter that has a gradient."""
        _eager_only("step")
        self._apply_optimize(None, None, _eager_pairs(self._all_parameters()))

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Zero the gradients, or free them. A step skips only the parameters that have none."""
        _eager_only("clear_grad")
        for param in self._all_parameters():
            if param._t.requires_grad:
                param.clear_gradient(set_to_zero)

    clear_gradients = clear_grad

    def zero_grad(self, set_to_none: bool = True) -> None:
        """`clear_grad`, as torch spells it."""
        self.clear_grad(not set_to_none)

    def minimize(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameters: Any = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Any], _Pairs]:
        """Record the gradients and the update; in eager mode, step after `loss.backward()`.

        Returns the operators of the update, and the (parameter, gradient) pairs.
        """
        if not isinstance(loss, TensorBase):
            raise AssertionError(f"the loss must be a Tensor, but received {type(loss).__name__}")
        pairs = self.backward(loss, startup_program, parameters, no_grad_set)
        return self._apply_optimize(loss, startup_program, pairs), pairs

    def backward(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameters: Any = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> _Pairs:
        """The first half of `minimize`: each parameter that has a gradient, with that gradient."""
        if isinstance(parameters, str):
            raise TypeError(f"parameters must be a list of tensors or names, not {parameters!r}")
        parameters = parameters or self._all_parameters()
        if not isinstance(loss, Variable):
            excluded = {getattr(item, "name", item) for item in no_grad_set or ()}
            return [
                (param, grad if grad is getattr(param, "main_grad", None) else param.grad)
                for param, grad in _eager_pairs(parameters)
                if param.name not in excluded
            ]
        if math.prod(loss.shape) != 1:
            raise AssertionError(
                f"the loss must have one element, but its shape is {list(loss.shape)}; "
                "reduce it first, as with paddle.mean"
            )
        for block in loss.block.program.blocks:
            error_clip_callback(block)
        with mode.using(autocast=None):
            pairs = append_backward(loss, list(parameters) or None, no_grad_set, callbacks)
        return [pair for pair in pairs if parameters or isinstance(pair[0], ParameterBase)]

    def apply_gradients(self, params_grads: _Pairs) -> list[Any]:
        """The second half of `minimize`: clip, regularise and update."""
        return self._apply_optimize(None, None, params_grads)

    def apply_optimize(self, loss: Any, startup_program: Any, params_grads: _Pairs) -> list[Any]:
        """`apply_gradients`, with the state initialised by `startup_program`."""
        return self._apply_optimize(loss, startup_program, params_grads)

    def _apply_optimize(
        self, loss: Any, startup_program: Any, params_grads: Any, param_group_idx: int = 0
    ) -> list[Any]:
        group = params_grads if isinstance(params_grads, dict) else None
        given = params_grads if group is None else group.get("params", ())
        pairs = [(param, grad) for param, grad in given if grad is not None]
        if pairs and isinstance(pairs[0][1], Variable):
            self._dtype = self._dtype or pairs[0][1].dtype
            program = pairs[0][1].block.program
            start = program.current_block().latest
            with recording_update(program, startup_program):
                self._apply_groups(pairs, group)
            return updates_after(program.current_block(), start)
        with torch.no_grad():
            if mode.intercepted:
                with mode.using(recorder=None, autocast=None):
                    self._apply_groups(pairs, group)
            else:
                self._apply_groups(pairs, group)
        return []

    def _apply_groups(self, pairs: _Pairs, group: dict[str, Any] | None) -> None:
        if group is None and not self._grouped():
            self._apply_group(pairs, self._grad_clip)
            return
        groups = [*(self._param_groups if group is None else ()), group or {}]
        home = {p.name: at for at, each in enumerate(groups[:-1]) for p in each["params"]}
        members: list[_Pairs] = [[] for _ in groups]
        for pair in pairs:
            members[home.get(pair[0].name, -1)].append(pair)
        for each, chosen in zip(groups, members, strict=True):
            if chosen:
                self._update_param_group({**each, "params": chosen})
                self._apply_group(chosen, each.get("grad_clip", self._grad_clip))

    def _apply_group(self, pairs: _Pairs, clip: ClipGradBase | None) -> None:
        pairs, rows = _split_sparse(pairs)
        if clip is not None:
            pairs = clip(pairs)
        elif mode.recorder is not None:
            pairs = append_gradient_clip_ops(pairs)
        for at, (param, grad) in enumerate(pairs) if rows else ():
            if param.name in rows and not self._steps_by_rows(param):
                pairs[at] = param, join_rows(param, rows.pop(param.name), grad)
        self._set_auxiliary_var("rows", rows)
        self._create_optimization_pass(self.append_regularization_ops(pairs, self.regularization))

    def _steps_by_rows(self, param: Any) -> bool:
        """Whether a sparse gradient can stay so. As in Paddle, a regularizer makes it dense."""
        own = type(self)
        if own._update_rows is Optimizer._update_rows:
            return False
        customised = own._append_optimize_op is not Optimizer._append_optimize_op
        return not (customised or self._regularizer_of(param, self.regularization))

    def _regularizer_of(self, param: Any, default: Any) -> Any:
        own = getattr(param, "regularizer", None)
        return default if own is None else own

    def append_regularization_ops(
        self, parameters_and_grads: _Pairs, regularization: Any = None
    ) -> _Pairs:
        """Add to each gradient the term of the parameter's own regularizer, or else this one's."""
        pairs = list(parameters_and_grads)
        members = defaultdict(list)
        for at, (param, grad) in enumerate(pairs):
            regularizer = self._regularizer_of(param, regularization)
            if regularizer is not None and grad is not None:
                members[regularizer].append(at)
        for regularizer, chosen in members.items():
            params, grads = zip(*(pairs[at] for at in chosen), strict=True)
            for at, grad in zip(chosen, _regularize(regularizer, params, grads), strict=True):
                pairs[at] = pairs[at][0], grad
        return pairs

    def _create_optimization_pass(self, parameters_and_grads: _Pairs) -> None:
        pairs = [pair for pair in parameters_and_grads if not pair[0].stop_gradient]
        block = default_main_program().current_block()
        self._create_accumulators(block, [param for param, _ in pairs])
        if self._use_fusion_storage and pairs and mode.recorder is None:
            self._fuse(pairs[0][0]._t.device)
        if type(self)._append_optimize_op is Optimizer._append_optimize_op:
            self._update_in_batches(pairs)
        else:
            for pair in pairs:
                self._append_optimize_op(block, pair)
        self._finish_update(block, pairs)

    def _append_optimize_op(self, block: Any, param_and_grad: tuple[Any, Any]) -> None:
        self._update_in_batches([param_and_grad])

    def _finish_update(self, block: Any, parameters_and_grads: _Pairs) -> None:
        """Called after each group's update."""

    def _update_in_batches(self, pairs: _Pairs) -> None:
        # Nothing is cached: scripts change a parameter's attributes between steps.
        batches: dict[Any, tuple[list[Any], list[Any], list[str]]] = {}
        rows = self._auxiliary_vars.pop("rows", {})
        turns: dict[str, int] = {}  # a parameter that is listed twice is updated twice, in turn
        for param, grad in pairs:
            name = param.name
            turn = turns[name] = turns.get(name, 0) + 1
            if type(grad) is Tensor:
                kind = param._t.dtype, grad._t.dtype, param._t.device
            else:
                kind = param._spec.dtype, grad._spec.dtype, current_device()
            key = kind, self._rate_factor(param), self._traits(param), turn, name in rows and name
            params, grads, names = batches.get(key) or batches.setdefault(key, ([], [], []))
            params.append(param)
            grads.append(grad)
            names.append(name)
        skip = self._auxiliary_vars.get("found_inf", False)
        for (kind, factor, traits, _, sparse), (params, grads, names) in batches.items():
            targets = params
            if self._multi_precision and kind[0] in HALVES:
                targets = [self._master_weights[name] for name in names]
                names = [master.name for master in targets]
            rate = self._scaled_rate(factor, as_tensor=mode.recorder is not None)
            batch = _Batch(targets, grads, rate, names, traits, skip, rows.get(sparse))
            (self._update_rows if sparse else self._update_batch)(batch)
            if targets is not params:
                copy_each_(params, targets)

    def _traits(self, param: Any) -> Hashable:
        """What else must be equal for parameters to share a batch."""
        return None

    def _state_of(self, batch: _Batch, *accumulators: str) -> list[list[Any]]:
        """For each named accumulator, its tensors for the batch."""
        tables = map(self._accumulators_named, accumulators)
        return [[table[name] for name in batch.names] for table in tables]

    def _update_batch(self, batch: _Batch) -> None:
        raise NotImplementedError(f"{type(self).__name__} does not define an update")

    def _update_rows(self, batch: _Batch) -> None:
        raise NotImplementedError(f"{type(self).__name__} does not define a sparse update")

    def _set_auxiliary_var(self, key: str, val: Any) -> None:
        self._auxiliary_vars[key] = val

    def _get_auxiliary_var(self, key: str) -> Any:
        return self._auxiliary_vars.get(key)


export(globals())
