"""Adam and its relatives, which keep running averages of the gradient and of its size."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from paddleshim._core.aliases import ScalarLike
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._job.sharded_weight import (
    ShardedWeight,
    create_sharded_weight_with_new_local,
    make_replicated_sharded_weight,
)
from paddleshim._kernels import update
from paddleshim._kernels.row_update import sparse_adam_
from paddleshim.nn.clip import ClipGradBase
from paddleshim.optimizer.lr import LRScheduler
from paddleshim.optimizer.optimizer import Optimizer, _Batch, _check_range


class _TwoMoments(Optimizer):
    _moment1_acc_str = "moment1"
    _moment2_acc_str = "moment2"
    _moment2_acc_max_str = "moment2_max"
    _beta1_pow_acc_str = "beta1_pow_acc"
    _beta2_pow_acc_str = "beta2_pow_acc"

    def _set_rates(self, beta1: Any, beta2: Any, epsilon: Any) -> None:
        _check_range("beta1", beta1, below=1)
        _check_range("beta2", beta2, below=1)
        _check_range("epsilon", epsilon)
        self._set_options(beta1=beta1, beta2=beta2, epsilon=epsilon)

    def _rates(self) -> tuple[Any, Any, Any]:
        return self._beta1, self._beta2, self._epsilon

    def _add_powers(self, param: Any) -> None:
        # A rate that is a tensor has no value yet, so its power starts from the usual one.
        for name, rate, usual in (("beta1", self._beta1, 0.9), ("beta2", self._beta2, 0.999)):
            self._add_power(
                param, f"{name}_pow_acc", usual if isinstance(rate, TensorBase) else rate
            )


class _Adam(_TwoMoments):
    _use_lowprecision_moment = False
    _amsgrad: bool

    def _declare_state(self, param: Any) -> None:
        names = ["moment1", "moment2", "moment2_max"][: 3 if self._amsgrad else 2]
        if self._use_lowprecision_moment:
            for name in names:
                self._add_accumulator(name, param)
        else:
            self._add_moments(param, *names)
        self._add_powers(param)

    def _traits(self, param: Any) -> Hashable:
        """The decoupled weight decay."""
        return 0.0

    def _update_batch(self, batch: _Batch) -> None:
        moments = self._state_of(batch, "moment1", "moment2")
        moments += self._state_of(batch, "moment2_max") if self._amsgrad else [[]]
        powers = self._state_of(batch, "beta1_pow_acc", "beta2_pow_acc")
        update.adam_(*batch[:3], *moments, *powers, *self._rates(), batch.traits, batch.skip)

    def _update_rows(self, batch: _Batch) -> None:
        names = ["moment1", "moment2", "moment2_max"][: 3 if self._amsgrad else 2]
        *moments, power1, power2 = (
            state for (state,) in self._state_of(batch, *names, "beta1_pow_acc", "beta2_pow_acc")
        )
        step = *batch.params, batch.rows, *batch.grads, batch.learning_rate
        options = *self._rates(), batch.traits, bool(self._lazy_mode), batch.skip
        sparse_adam_(*step, moments, [power1, power2], *options)


class Adam(_Adam):
    """Adam. `weight_decay` is added to the gradient; `use_multi_tensor` is a hint.

    With `lazy_mode`, a sparse embedding is updated only in the rows that have a gradient.
    """

    type = "adam"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: ScalarLike = 0.9,
        beta2: ScalarLike = 0.999,
        epsilon: ScalarLike = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_rates(beta1, beta2, epsilon)
        self._set_options(lazy_mode=lazy_mode)
        self._multi_precision, self._amsgrad = multi_precision, amsgrad

    def _steps_by_rows(self, param: Any) -> bool:
        if self.regularization is not None and mode.recorder is None:
            raise RuntimeError(
                f"Adam takes no weight_decay when a gradient is sparse, as that of {param.name} "
                "is. Leave it out, or make the embedding with sparse=False"
            )
        return super()._steps_by_rows(param)


class AdamW(_Adam):
    """Adam, after shrinking each parameter by `learning_rate * weight_decay` of itself.

    Only those decay whose name `apply_decay_param_fun` accepts. `lr_ratio` gives a parameter's
    factor on the learning rate.
    """

    type = "adamw"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: ScalarLike = 0.9,
        beta2: ScalarLike = 0.999,
        epsilon: ScalarLike = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Any], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        if not isinstance(weight_decay, (int, float, TensorBase)):
            raise TypeError(f"weight_decay must be a number or a Tensor, not {weight_decay!r}")
        if lr_ratio is not None and not callable(lr_ratio):
            raise AssertionError(f"lr_ratio must be a function, but received {lr_ratio!r}")
        self._weight_decay = weight_decay
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._set_rates(beta1, beta2, epsilon)
        self._set_options(lazy_mode=lazy_mode, weight_decay=weight_decay)
        self._lr_ratio, self._apply_decay_param_fun = lr_ratio, apply_decay_param_fun
        self._use_lowprecision_moment = use_lowprecision_moment
        self._multi_precision, self._amsgrad = multi_precision, amsgrad

    def sharded_state_dict(
        self, model_sharded_state_dict: Mapping[str, ShardedWeight]
    ) -> dict[str, ShardedWeight]:
        """The state as blocks named after the model's: `PATH.moment1_0`, or `PATH.w_0` for a
        master weight. A weight that has several paths goes by the first in sorted order."""
        blocks = sorted(model_sharded_state_dict.items(), reverse=True)
        paths = {block.local_tensor.name: path for path, block in blocks}
        state = self._saved()
        entries = [
            (name, "w_0", tensor) for name, tensor in state.pop("master_weights", {}).items()
        ]
        for key, tensor in state.items():
            name, kind = re.split(r"_(?:fp32_master_\d+_)?(?=(?:moment|beta)[12]_\w+$)", key)
            entries.append((name, re.sub(r"\d+$", "0", kind), tensor))
        found = {}
        for name, kind, tensor in entries:
            key, weight = f"{paths[name]}.{kind}", model_sharded_state_dict[paths[name]]
            if kind.startswith("beta"):
                found[key] = make_replicated_sharded_weight(key, tensor)
            else:
                found[key] = create_sharded_weight_with_new_local(key, tensor, weight)
        return found

    def _assign_group_decay(self, group: dict[str, Any]) -> None:
        group.setdefault("weight_decay", self._weight_decay)

    def _rate_factor(self, param: Any) -> Any:
        factor = super()._rate_factor(param)
        return factor if self._lr_ratio is None else factor * self._lr_ratio(param)

    def _traits(self, param: Any) -> Hashable:
        decays = self._apply_decay_param_fun is None or self._apply_decay_param_fun(param.name)
        return self._weight_decay if decays else 0.0


class Adamax(_TwoMoments):
    """Adam with a decaying maximum of the gradient's size in place of the second moment."""

    type = "adamax"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_rates(beta1, beta2, epsilon)

    def _declare_state(self, param: Any) -> None:
        self._add_moments(param, "moment", "inf_norm")
        self._add_power(param, "beta1_pow_acc", self._beta1)

    def _update_batch(self, batch: _Batch) -> None:
        state = self._state_of(batch, "moment", "inf_norm", "beta1_pow_acc")
        update.adamax_(*batch[:3], *state, *self._rates(), batch.skip)


class Lamb(_TwoMoments):
    """Adam with weight decay, each parameter's update rescaled to that parameter's norm.

    Parameters that do not decay are not rescaled, unless `always_adapt` is set.
    """

    type = "lamb"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        parameters: Iterable[Any] | None = None,
        grad_clip: ClipGradBase | None = None,
        exclude_from_weight_decay_fn: Callable[[Any], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._set_rates(beta1, beta2, epsilon)
        self._set_options(
            lamb_weight_decay=lamb_weight_decay,
            exclude_from_weight_decay_fn=exclude_from_weight_decay_fn,
        )
        self._multi_precision, self.always_adapt = multi_precision, always_adapt

    def _declare_state(self, param: Any) -> None:
        self._add_moments(param, "moment1", "moment2")
        self._add_powers(param)

    def _traits(self, param: Any) -> Hashable:
        excluded = self._exclude_from_weight_decay_fn
        return 0.0 if excluded is not None and excluded(param) else self._lamb_weight_decay

    def _update_batch(self, batch: _Batch) -> None:
        state = self._state_of(batch, "moment1", "moment2", "beta1_pow_acc", "beta2_pow_acc")
        options = *self._rates(), batch.traits, self.always_adapt
        update.lamb_(*batch[:3], *state, *options, batch.skip)


class NAdam(_TwoMoments):
    """Adam with Nesterov's momentum."""

    type = "nadam"
    _PRODUCTS = ("momentum_decay_pow", "beta2_pow", "mu_product")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.002,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        momentum_decay: float = 0.004,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if isinstance(learning_rate, (int, float)):
            _check_range("learning_rate", learning_rate)
        _check_range("momentum_decay", momentum_decay)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_rates(beta1, beta2, epsilon)
        self._set_options(momentum_decay=momentum_decay)

    def _declare_state(self, param: Any) -> None:
        self._add_moments(param, *self._PRODUCTS, fill_value=1.0)
        self._add_moments(param, "moment1", "moment2")

    def _update_batch(self, batch: _Batch) -> None:
        state = self._state_of(batch, *self._PRODUCTS, "moment1", "moment2")
        update.nadam_(*batch[:3], *state, *self._rates(), self._momentum_decay, batch.skip)


class RAdam(_TwoMoments):
    """Adam that warms up by itself: it ignores the second moment until that is reliable."""

    type = "radam"
    _SCHEDULES = ("beta1_pow", "beta2_pow", "rho")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if isinstance(learning_rate, (int, float)):
            _check_range("learning_rate", learning_rate)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_rates(beta1, beta2, epsilon)

    def _declare_state(self, param: Any) -> None:
        self._add_moments(param, *self._SCHEDULES, fill_value=1.0)
        self._add_moments(param, "moment1", "moment2")

    def _update_batch(self, batch: _Batch) -> None:
        state = self._state_of(batch, *self._SCHEDULES, "moment1", "moment2")
        update.radam_(*batch[:3], *state, *self._rates(), batch.skip)


export(globals())
