"""Optimisers that give each element its own step size, from the history of its gradient."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._kernels import update
from paddleshim._kernels.row_update import sparse_adagrad_
from paddleshim.nn.clip import ClipGradBase
from paddleshim.optimizer.lr import LRScheduler
from paddleshim.optimizer.optimizer import Optimizer, _Batch, _check_range


class Adagrad(Optimizer):
    """Divides the gradient by the root of the sum of its squares so far."""

    type = "adagrad"
    _moment_acc_str = "moment"

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        epsilon: float = 1e-6,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_options(epsilon=epsilon, initial_accumulator_value=initial_accumulator_value)
        self.initial_accumulator_value = initial_accumulator_value

    def _declare_state(self, param: Any) -> None:
        self._add_accumulator("moment", param, fill_value=self._initial_accumulator_value)

    def _update_batch(self, batch: _Batch) -> None:
        update.adagrad_(*batch[:3], *self._state_of(batch, "moment"), self._epsilon, batch.skip)

    def _update_rows(self, batch: _Batch) -> None:
        step = *batch.params, batch.rows, *batch.grads, batch.learning_rate
        sparse_adagrad_(*step, *self._state_of(batch, "moment")[0], self._epsilon, batch.skip)


class RMSProp(Optimizer):
    """Divides the gradient by `sqrt(mean_square + epsilon)`; `centered` takes the variance."""

    type = "rmsprop"
    _STATE = ("momentum", "mean_square", "mean_grad")

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if learning_rate is None:
            raise ValueError("learning_rate is not set")
        for option, value in (("rho", rho), ("epsilon", epsilon), ("momentum", momentum)):
            _check_range(option, value)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_options(rho=rho, epsilon=epsilon, momentum=momentum, centered=centered)

    def _declare_state(self, param: Any) -> None:
        self._add_moments(param, *self._STATE)

    def _update_batch(self, batch: _Batch) -> None:
        options = self._rho, self._epsilon, self._momentum, self._centered
        update.rmsprop_(*batch[:3], *self._state_of(batch, *self._STATE), *options, batch.skip)


class Adadelta(Optimizer):
    """Scales the gradient by the ratio of the root mean squares of past updates and gradients."""

    type = "adadelta"
    _STATE = ("_avg_squared_grad", "_avg_squared_update")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if learning_rate is None or epsilon is None or rho is None:
            raise ValueError("learning_rate, epsilon and rho must be set")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_options(epsilon=epsilon, rho=rho)

    def _declare_state(self, param: Any) -> None:
        self._add_moments(param, *self._STATE)

    def _update_batch(self, batch: _Batch) -> None:
        state = self._state_of(batch, *self._STATE)
        update.adadelta_(*batch[:3], *state, self._rho, self._epsilon, batch.skip)


class Rprop(Optimizer):
    """Steps by the gradient's sign. Each step size shrinks or grows by one of `etas`."""

    type = "rprop"

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_range: tuple[float, float] = (1e-5, 50),
        parameters: Iterable[Any] | None = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        least, most = learning_rate_range
        if learning_rate is None or not 0 < least <= learning_rate <= most:
            raise ValueError(
                f"learning_rate must be in the positive range {learning_rate_range}, "
                f"but received {learning_rate}"
            )
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"etas must satisfy 0 < etas[0] < 1 < etas[1], but they are {etas}")
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._multi_precision, self._initial_learning_rate = multi_precision, learning_rate
        self._learning_rate_range, self._etas = (least, most), tuple(etas)

    def _declare_state(self, param: Any) -> None:
        self._add_accumulator("prevs", param)
        self._add_accumulator("learning_rates", param, fill_value=self._initial_learning_rate)

    def _update_batch(self, batch: _Batch) -> None:
        state = self._state_of(batch, "prevs", "learning_rates")
        update.rprop_(*batch[:2], *state, self._learning_rate_range, self._etas, batch.skip)


export(globals())
