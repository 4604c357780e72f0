"""`paddle.fluid.optimizer`: the current optimisers, with their arguments as they were."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from paddleshim import optimizer as current
from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import assign, cast
from paddleshim._core.namespace import export
from paddleshim._core.parameter import persistent
from paddleshim._core.versions import release
from paddleshim._ir.program import Program
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._ir.updating import recording_update
from paddleshim._kernels import gradient_lists, legacy_update, random, update
from paddleshim._unsupported import mark_unsupported
from paddleshim.fluid._mode import assume_static
from paddleshim.fluid.schedules import LearningRateDecay
from paddleshim.incubate.optimizer import averaging
from paddleshim.optimizer import Optimizer
from paddleshim.optimizer.optimizer import _Batch
from paddleshim.static.ema import ExponentialMovingAverage  # noqa: F401
from paddleshim.static.variables import create_global_var
from paddleshim.tensor import where


class _Legacy(Optimizer):
    """Adds the old keywords, and schedules that advance with each step."""

    _schedule: LearningRateDecay | None = None
    _stepped = False

    def _adapt(
        self, rate: Any, parameters: Any, regularization: Any, grad_clip: Any, name: str | None
    ) -> dict[str, Any]:
        """The arguments that every current optimiser takes."""
        if parameters is None:
            assume_static()
        if isinstance(rate, LearningRateDecay):
            self._schedule = rate if in_dynamic_mode() else None
            rate = float(rate.step()) if in_dynamic_mode() else rate._record()
        shared = {"parameters": parameters, "weight_decay": regularization, "grad_clip": grad_clip}
        return {"learning_rate": rate, "name": name, **shared}

    def minimize(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> Any:
        return super().minimize(loss, startup_program, parameter_list, no_grad_set)

    def backward(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> Any:
        return super().backward(loss, startup_program, parameter_list, no_grad_set, callbacks)

    def _apply_optimize(self, *args: Any, **kwargs: Any) -> Any:
        if self._schedule is not None:
            self._learning_rate, self._stepped = float(self._schedule()), True
        return super()._apply_optimize(*args, **kwargs)

    def current_step_lr(self) -> float:
        """The learning rate of the last step, or before the first, the present one."""
        if self._schedule is None or self._stepped:
            return self.get_lr()
        return float(self._schedule.step())

    def set_lr(self, value: Any) -> None:
        if self._schedule is not None:
            raise RuntimeError("set_lr conflicts with the schedule that this optimizer follows")
        super().set_lr(float(value))

    def state_dict(self) -> dict[str, Any]:
        own = {} if self._schedule is None else {"LR_Scheduler": self._schedule.state_dict()}
        return super().state_dict() | own

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if self._schedule is not None:
            self._schedule.set_state_dict(state_dict["LR_Scheduler"])
        super().set_state_dict({k: v for k, v in state_dict.items() if k != "global_step"})

    set_dict = set_state_dict


class SGDOptimizer(_Legacy, current.SGD):
    """Stochastic gradient descent."""

    def __init__(
        self,
        learning_rate: Any,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        shared = self._adapt(learning_rate, parameter_list, regularization, grad_clip, name)
        super().__init__(multi_precision=multi_precision, **shared)


class MomentumOptimizer(_Legacy, current.Momentum):
    """Descent with momentum."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        parameter_list: Any = None,
        use_nesterov: bool = False,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        shared = self._adapt(learning_rate, parameter_list, regularization, grad_clip, name)
        super().__init__(momentum=momentum, use_nesterov=use_nesterov, **shared)


class AdagradOptimizer(_Legacy, current.Adagrad):
    """Adagrad."""

    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-06,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        shared = self._adapt(learning_rate, parameter_list, regularization, grad_clip, name)
        super().__init__(
            epsilon=epsilon, initial_accumulator_value=initial_accumulator_value, **shared
        )


class AdamOptimizer(_Legacy, current.Adam):
    """Adam. The last three arguments are hints."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-08,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        lazy_mode: bool = False,
        use_global_beta_pow: bool = False,
        flatten_param_grads: bool = False,
        align_size: int = -1,
    ) -> None:
        shared = self._adapt(learning_rate, parameter_list, regularization, grad_clip, name)
        super().__init__(beta1=beta1, beta2=beta2, epsilon=epsilon, lazy_mode=lazy_mode, **shared)


class AdamaxOptimizer(_Legacy, current.Adamax):
    """Adam under the infinity norm."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: float = 1e-08,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        shared = self._adapt(learning_rate, parameter_list, regularization, grad_clip, name)
        super().__init__(beta1=beta1, beta2=beta2, epsilon=epsilon, **shared)


class AdadeltaOptimizer(_Legacy, current.Adadelta):
    """Adadelta, which in `fluid` has no learning rate: it always steps at 1."""

    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-06,
        rho: float = 0.95,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        shared = self._adapt(1.0, parameter_list, regularization, grad_clip, name)
        super().__init__(epsilon=epsilon, rho=rho, **shared)


class RMSPropOptimizer(_Legacy, current.RMSProp):
    """RMSProp."""

    def __init__(
        self,
        learning_rate: Any,
        rho: float = 0.95,
        epsilon: float = 1e-06,
        momentum: float = 0.0,
        centered: bool = False,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        shared = self._adapt(learning_rate, parameter_list, regularization, grad_clip, name)
        super().__init__(rho=rho, epsilon=epsilon, momentum=momentum, centered=centered, **shared)


class LambOptimizer(_Legacy, current.Lamb):
    """Adam, with a step for each parameter in proportion to its norm."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: float = 1e-06,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        exclude_from_weight_decay_fn: Any = None,
        name: str | None = None,
    ) -> None:
        shared = self._adapt(learning_rate, parameter_list, regularization, grad_clip, name)
        del shared["weight_decay"]
        super().__init__(
            lamb_weight_decay=lamb_weight_decay,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            exclude_from_weight_decay_fn=exclude_from_weight_decay_fn,
            **shared,
        )
        self.regularization = regularization


class DecayedAdagradOptimizer(_Legacy):
    """Adagrad over a moving average of the squared gradients."""

    type = "decayed_adagrad"

    def __init__(
        self,
        learning_rate: Any,
        decay: float = 0.95,
        epsilon: float = 1e-06,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        shared = self._adapt(learning_rate, parameter_list, regularization, grad_clip, name)
        super().__init__(**shared)
        self._set_options(decay=decay, epsilon=epsilon)

    def _declare_state(self, param: Any) -> None:
        self._add_accumulator("moment", param)

    def _update_batch(self, batch: _Batch) -> None:
        state, options = self._state_of(batch, "moment"), (self._decay, self._epsilon)
        legacy_update.decayed_adagrad_(*batch[:3], *state, *options, batch.skip)


class FtrlOptimizer(_Legacy):
    """Follow the regularised leader. `l1` leaves elements at exactly zero."""

    type = "ftrl"

    def __init__(
        self,
        learning_rate: Any,
        l1: float = 0.0,
        l2: float = 0.0,
        lr_power: float = -0.5,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        shared = self._adapt(learning_rate, parameter_list, regularization, grad_clip, name)
        super().__init__(**shared)
        self._set_options(l1=l1, l2=l2 if release.reads_arguments else l1, lr_power=lr_power)

    def _declare_state(self, param: Any) -> None:
        self._add_accumulator("squared", param)
        self._add_accumulator("linear", param)

    def _update_batch(self, batch: _Batch) -> None:
        state = self._state_of(batch, "squared", "linear")
        legacy_update.ftrl_(*batch[:3], *state, self._l1, self._l2, self._lr_power, batch.skip)


class LarsMomentumOptimizer(_Legacy):
    """Momentum with a rate for each parameter, but those whose names hold an excluded string."""

    type = "lars_momentum"

    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        lars_coeff: float = 0.001,
        lars_weight_decay: float = 0.0005,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        exclude_from_weight_decay: Any = None,
        epsilon: float = 0,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
    ) -> None:
        shared = self._adapt(learning_rate, parameter_list, regularization, grad_clip, name)
        super().__init__(**shared)
        self._multi_precision, self._excluded = multi_precision, exclude_from_weight_decay or ()
        self._set_options(momentum=momentum, epsilon=epsilon, rescale_grad=rescale_grad)
        self._lars_coeff, self._lars_weight_decay = lars_coeff, lars_weight_decay

    def _traits(self, param: Any) -> float:
        excluded = any(part in param.name for part in self._excluded)
        return 0.0 if excluded else self._lars_weight_decay

    def _declare_state(self, param: Any) -> None:
        self._add_accumulator("velocity", param)

    def _update_batch(self, batch: _Batch) -> None:
        state = self._state_of(batch, "velocity")
        options = self._momentum, self._lars_coeff, batch.traits, self._epsilon, self._rescale_grad
        legacy_update.lars_momentum_(*batch[:3], *state, *options, batch.skip)


class DpsgdOptimizer(_Legacy):
    """Descent along gradients clipped to the norm `clip`, plus noise of `sigma / batch_size`."""

    type = "dpsgd"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        clip: float = 0.9,
        batch_size: float = 0.999,
        sigma: float = 1e-08,
        parameter_list: Any = None,
    ) -> None:
        super().__init__(**self._adapt(learning_rate, parameter_list, None, None, None))
        self._set_options(clip=clip, batch_size=batch_size, sigma=sigma)

    def _update_batch(self, batch: _Batch) -> None:
        spread = self._sigma / self._batch_size
        clipped = gradient_lists.clip_each_by_norm(batch.grads, self._clip)
        noisy = [grad + random.gaussian([], 0.0, spread, 0, grad.dtype) for grad in clipped]
        update.sgd_(batch.params, noisy, batch.learning_rate, batch.skip)


class ModelAverage(averaging.ModelAverage):
    """`paddle.incubate.ModelAverage`, over the main program. `regularization` has no effect."""

    def __init__(
        self,
        average_window_rate: float,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        regularization: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(average_window_rate, None, min_average_window, max_average_window, name)


class LookaheadOptimizer(averaging.LookAhead):
    """`paddle.incubate.LookAhead`, with the slow weights of Paddle 1.8 under that release.

    There they start as the startup program leaves the parameters, not as the first step does.
    """

    def minimize(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameters: Any = None,
        no_grad_set: Any = None,
    ) -> Any:
        if release.looks_ahead_late or in_dynamic_mode():
            return super().minimize(loss, startup_program, parameters, no_grad_set)
        result = self.inner_optimizer.minimize(loss, startup_program, parameters, no_grad_set)
        program = loss.block.program
        with recording_update(program, startup_program):
            k = create_global_var([1], self.k, "int32", True, name="lookahead_k")
            alpha = create_global_var([1], self.alpha, "float32", True, name="lookahead_alpha")
            step = create_global_var([1], 0, "int32", True, name="lookahead_step")
            step._overwrite(step + 1)
            is_due = step % k == 0
            for param in program.all_parameters():
                _move_slow_weights(param, cast(alpha, param.dtype), is_due)
        return result


def _move_slow_weights(param: Any, alpha: Any, is_due: Any) -> None:
    name = f"{param.name}@SLOW"
    slow = persistent(name, param.shape, param.dtype, lambda x: x._overwrite(assign(param)))
    mixed = param * alpha + slow * (1 - alpha)
    slow._overwrite(where(is_due, mixed, slow))
    param._overwrite(where(is_due, mixed, param))


class RecomputeOptimizer:
    """Acts as `optimizer`. The checkpoints are a hint: every activation is kept."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer

    def _set_checkpoints(self, checkpoints: Any) -> None:
        self._checkpoints = checkpoints

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_optimizer"), name)


DecayedAdagrad = DecayedAdagradOptimizer
Dpsgd = DpsgdOptimizer
Ftrl = FtrlOptimizer
LarsMomentum = LarsMomentumOptimizer
SGD = SGDOptimizer
Momentum = MomentumOptimizer
Adagrad = AdagradOptimizer
Adam = AdamOptimizer
Adamax = AdamaxOptimizer
Adadelta = AdadeltaOptimizer
RMSProp = RMSPropOptimizer
Lamb = LambOptimizer

export(globals())
mark_unsupported(globals(), "DGCMomentumOptimizer", "use Momentum, which sends whole gradients")
mark_unsupported(globals(), "PipelineOptimizer", "use the pipeline of paddle.distributed.fleet")
