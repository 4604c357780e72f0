"""What an optimiser is told: its parameters, their groups, and the learning rate."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import torch

from paddleshim._core import unique_name
from paddleshim._core.dtype import DataType
from paddleshim._core.mode import mode
from paddleshim._core.parameter import persistent
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._ir.program import Program, default_main_program
from paddleshim._ir.rates import Rate
from paddleshim._ir.updating import recording_update
from paddleshim._ir.variable import Variable
from paddleshim._kernels.creation import full
from paddleshim._kernels.elementwise import scale
from paddleshim.nn.clip import ClipGradBase
from paddleshim.optimizer._fusion import FusedState
from paddleshim.optimizer.lr import LRScheduler
from paddleshim.regularizer import _as_regularizer


class OptimizerSettings(FusedState):
    """The arguments that all optimisers take."""

    if TYPE_CHECKING:  # `_set_options` makes attributes

        def __getattr__(self, name: str) -> Any: ...

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        if isinstance(parameters, (TensorBase, dict)):
            raise TypeError("parameters must be a list of tensors, or of dicts for groups")
        if parameters is None and mode.recorder is None:
            raise AttributeError("in eager mode an optimizer must be given its parameters")
        if not isinstance(learning_rate, (float, LRScheduler, Variable)):
            raise TypeError(
                f"learning_rate must be a float or an LRScheduler, but received {learning_rate!r}"
            )
        if not (grad_clip is None or isinstance(grad_clip, ClipGradBase)):
            raise TypeError(f"grad_clip must be a ClipGradBase, but received {grad_clip!r}")
        self._learning_rate: Any = learning_rate
        self._times_set = 0
        self._grad_clip = grad_clip
        self.regularization = _as_regularizer(weight_decay)
        self._learning_rate_map: dict[Program, Variable] = {}
        self._auxiliary_vars: dict[str, Any] = {}
        self._default_dict: dict[str, Any] = {}
        self._parameter_list: Any = None if parameters is None else list(parameters)
        self._param_groups: Any = self._parameter_list
        if self._grouped():
            self._param_groups = []
            for group in self._parameter_list or ():
                self._add_param_group(dict(group))
        #: That of the first parameter, or else of the first gradient that is applied.
        self._dtype = next((getattr(p, "dtype", None) for p in self._all_parameters()), None)

    # Parameter groups

    def _grouped(self) -> bool:
        return bool(self._param_groups) and isinstance(self._param_groups[0], dict)

    def _all_parameters(self) -> list[Any]:
        if self._grouped():
            return [param for group in self._param_groups for param in group["params"]]
        return self._parameter_list or []

    def _add_param_group(self, param_group: dict[str, Any]) -> None:
        if "params" not in param_group:
            raise AssertionError("each parameter group must have the key 'params'")
        params = param_group["params"]
        if isinstance(params, set):
            raise TypeError("a group's params must be in a list: a set has no fixed order")
        params = param_group["params"] = [params] if isinstance(params, TensorBase) else [*params]
        if not {id(p) for g in self._param_groups for p in g["params"]}.isdisjoint(map(id, params)):
            raise ValueError("some parameters appear in more than one parameter group")
        param_group.setdefault("grad_clip", self._grad_clip)
        self._assign_group_decay(param_group)
        for param in params:
            factor = {"learning_rate": param_group.get("learning_rate", 1.0)}
            param.optimize_attr = {**getattr(param, "optimize_attr", {}), **factor}
        self._param_groups.append(param_group)

    def _assign_group_decay(self, group: dict[str, Any]) -> None:
        regularizer = _as_regularizer(group.setdefault("weight_decay", self.regularization))
        for param in group["params"]:
            param.regularizer = regularizer

    def _set_options(self, **options: Any) -> None:
        """Declare the hyperparameters that a group may override. `beta1` is kept as `_beta1`."""
        self._default_dict.update(options)
        vars(self).update({f"_{key}": value for key, value in options.items()})

    def _update_param_group(self, parameters: Mapping[str, Any]) -> Any:
        """Switch to a group's hyperparameters."""
        for key, default in self._default_dict.items():
            setattr(self, f"_{key}", parameters.get(key, default))
        return parameters.get("params")

    # The learning rate

    def get_lr(self) -> float:
        """The learning rate of the next step."""
        rate = self._learning_rate
        return rate() if isinstance(rate, LRScheduler) else rate

    def set_lr(self, value: float) -> None:
        """Change a learning rate that no scheduler controls."""
        if not isinstance(value, (int, float)):
            raise TypeError(f"set_lr takes a float, but received {type(value).__name__}")
        if isinstance(self._learning_rate, (LRScheduler, Variable)):
            raise RuntimeError("set_lr conflicts with the schedule that this optimizer follows")
        self._learning_rate = float(value)
        self._times_set += 1

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Follow this scheduler from now on."""
        if not isinstance(scheduler, LRScheduler):
            raise TypeError(f"expected an LRScheduler, but received {type(scheduler).__name__}")
        self._learning_rate = scheduler

    def _stamped_rate(self) -> tuple[float, Hashable]:
        rate, is_scheduled = self.get_lr(), isinstance(self._learning_rate, LRScheduler)
        return rate, None if is_scheduled else (rate, self._times_set)

    def _global_learning_rate(self, program: Program | None = None) -> Any:
        """The learning rate as a tensor. In a program it is state, which a run keeps up to date."""
        if isinstance(self._learning_rate, Variable):
            return self._learning_rate
        dtype = torch.float64 if self._dtype == DataType.FLOAT64 else torch.float32
        if mode.recorder is None:
            return full([] if release.zero_dim else [1], self.get_lr(), dtype)
        program = program or default_main_program()
        if program not in self._learning_rate_map:
            source, name = Rate(self._stamped_rate, dtype), unique_name.generate("learning_rate")
            first = source.shape, source.initial, dtype
            with recording_update(program, None):
                rate = persistent(name, source.shape, dtype, lambda x: x._overwrite(full(*first)))
            rate.rate, self._learning_rate_map[program] = source, rate
        return self._learning_rate_map[program]

    def _scaled_rate(self, factor: Any, as_tensor: bool) -> Any:
        if isinstance(factor, TensorBase):
            return factor
        if not as_tensor:
            return self.get_lr() * factor
        rate = self._global_learning_rate()
        return rate if factor == 1 else scale(rate, factor)

    def _rate_factor(self, param: Any) -> Any:
        attributes = getattr(param, "optimize_attr", None)
        return attributes.get("learning_rate", 1.0) if attributes else 1.0

    def _create_param_lr(self, param_and_grad: tuple[Any, Any]) -> Any:
        return self._scaled_rate(self._rate_factor(param_and_grad[0]), as_tensor=True)
