"""Optimisers that follow the gradient, or an average of it, at one rate for all elements."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._kernels import update
from paddleshim._kernels.row_update import sparse_sgd_
from paddleshim.nn.clip import ClipGradBase
from paddleshim.optimizer.lr import LRScheduler
from paddleshim.optimizer.optimizer import Optimizer, _Batch
from paddleshim.regularizer import L2Decay


class SGD(Optimizer):
    """Stochastic gradient descent."""

    type = "sgd"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if learning_rate is None:
            raise ValueError("learning_rate is not set")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision = multi_precision

    def _update_batch(self, batch: _Batch) -> None:
        update.sgd_(*batch[:3], batch.skip)

    def _update_rows(self, batch: _Batch) -> None:
        sparse_sgd_(*batch.params, batch.rows, *batch.grads, batch.learning_rate, batch.skip)


class Momentum(Optimizer):
    """Descent along `velocity = momentum * velocity + gradient`. `use_multi_tensor` is a hint."""

    type = "momentum"
    _velocity_acc_str = "velocity"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        momentum: float = 0.9,
        parameters: Iterable[Any] | None = None,
        use_nesterov: bool = False,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        if learning_rate is None or momentum is None:
            raise ValueError("learning_rate and momentum must be set")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision = multi_precision
        self._set_options(momentum=momentum, use_nesterov=use_nesterov, rescale_grad=rescale_grad)

    def _assign_group_decay(self, group: dict[str, Any]) -> None:
        if group.get("weight_decay", 0.0) is None:  # here it means none, not the optimiser's
            group["weight_decay"] = 0.0
        super()._assign_group_decay(group)

    # L2 decay is part of the kernel, where it comes after `rescale_grad`.

    def _regularizer_of(self, param: Any, default: Any) -> Any:
        regularizer = super()._regularizer_of(param, default)
        return None if type(regularizer) is L2Decay else regularizer

    def _traits(self, param: Any) -> Hashable:
        regularizer = super()._regularizer_of(param, self.regularization)
        return regularizer._coeff if type(regularizer) is L2Decay else 0.0

    def _declare_state(self, param: Any) -> None:
        self._add_accumulator("velocity", param)

    def _update_batch(self, batch: _Batch) -> None:
        options = self._momentum, bool(self._use_nesterov), self._rescale_grad, batch.traits
        update.momentum_(*batch[:3], *self._state_of(batch, "velocity"), *options, batch.skip)


class ASGD(Optimizer):
    """Descent along the mean of the last `batch_num` gradients."""

    type = "asgd"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        batch_num: int = 1,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if learning_rate is None or batch_num is None or batch_num <= 0:
            raise ValueError("learning_rate must be set, and batch_num must be positive")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision, self._n = multi_precision, batch_num

    def _declare_state(self, param: Any) -> None:
        self._add_accumulator("d", param)
        self._add_accumulator("y", param, shape=[self._n, *param.shape])
        self._add_accumulator("m", param, "int64", 0, [1], device="cpu")

    def _update_batch(self, batch: _Batch) -> None:
        update.asgd_(*batch[:3], *self._state_of(batch, "d", "y", "m"), batch.skip)


export(globals())
