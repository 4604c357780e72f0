"""Loss scaling, which keeps small float16 gradients from vanishing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from paddleshim._core import autocast as _policy
from paddleshim._core import errors, unique_name
from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.parameter import persistent
from paddleshim._core.tensor import TensorBase, wrap
from paddleshim._ir.updating import recording_update
from paddleshim._kernels.creation import full
from paddleshim._kernels.elementwise import multiply
from paddleshim._kernels.gradient_lists import check_finite_and_unscale_, update_loss_scaling_
from paddleshim.amp.auto_cast import amp_global_state
from paddleshim.optimizer.optimizer import _eager_pairs

#: The settings and counts that a checkpoint keeps beside the scale.
_SAVED = (
    "incr_ratio",
    "decr_ratio",
    "incr_every_n_steps",
    "decr_every_n_nan_or_inf",
    "incr_count",
    "decr_count",
    "use_dynamic_loss_scaling",
)


def _state(key: str, value: float, dtype: str) -> Any:
    name = unique_name.generate(key)
    return persistent(name, [1], dtype, lambda x: x._overwrite(full([1], value, dtype)))


class AmpScaler:
    """Multiplies the loss by a scale, divides it out of the gradients, and skips overflowed steps.

    A dynamic scale grows after `incr_every_n_steps` finite steps, and shrinks after
    `decr_every_n_nan_or_inf` overflows in a row. In eager mode on the CPU it is disabled.
    """

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**15,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 1000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        if enable and mode.recorder is None and not _policy.accelerated():
            errors.warn(f"{type(self).__name__} has no effect on the CPU")
            enable = False
        self._enable = enable
        self._use_dynamic_loss_scaling = enable and use_dynamic_loss_scaling
        self._init_loss_scaling = init_loss_scaling if enable else 1.0
        self._incr_ratio, self._decr_ratio = incr_ratio, decr_ratio
        if enable:
            self.set_incr_ratio(incr_ratio)
            self.set_decr_ratio(decr_ratio)
        self._incr_every_n_steps = incr_every_n_steps
        self._decr_every_n_nan_or_inf = decr_every_n_nan_or_inf
        self._incr_count = self._decr_count = 0
        self._scale = _state("loss_scaling", init_loss_scaling, "float32") if enable else None
        self._found_inf: Any = False
        #: Whether any optimiser has skipped its step since the last `update`.
        self._cache_found_inf = False
        #: Since then, by the optimiser's id: whether its gradients overflowed, once unscaled.
        self._unscaled: dict[int, Any] = {}
        self._stepped: set[int] = set()

    def scale(self, var: TensorLike) -> TensorLike:
        """`var` times the scale. A dynamic scaler turns itself off unless float16 is in use."""
        if not isinstance(var, TensorBase):
            raise TypeError(f"scale takes a Tensor, but received {type(var).__name__}")
        dtype = amp_global_state().amp_dtype
        if self._use_dynamic_loss_scaling and dtype != "float16":
            errors.warn(f"{dtype} needs no dynamic loss scaling, so the scaler is disabled")
            self._enable = self._use_dynamic_loss_scaling = False
            self._init_loss_scaling = 1.0
        return self._scaled(var) if self._enable else var

    def _scaled(self, loss: Any) -> Any:
        with mode.using(autocast=None):
            wide = cast(loss, "float32") if loss._spec.dtype in _policy.HALVES.values() else loss
            return multiply(wide, cast(self._scale, wide.dtype))

    def unscale_(self, optimizer: Any) -> None:
        """Divide the scale out of the optimiser's gradients now, so that they can be clipped."""
        if not self._enable:
            return
        if id(optimizer) in self._unscaled:
            earlier = "step" if id(optimizer) in self._stepped else "unscale_"
            raise RuntimeError(f"unscale_() cannot follow {earlier}() until update() is called")
        groups = getattr(optimizer, "_param_groups", None) or optimizer._parameter_list
        params = [p for x in groups for p in (x["params"] if isinstance(x, dict) else [x])]
        grads = [grad for _, grad in _eager_pairs({id(p): p for p in params}.values())]
        grads = [wrap(grad._t.values()) if grad._t.is_sparse else grad for grad in grads]
        self._found_inf = check_finite_and_unscale_(grads, self._scale)
        self._unscaled[id(optimizer)] = self._found_inf

    _unscale = unscale_

    def _unless_overflowed(self, optimizer: Any, step: Callable[[], Any]) -> Any:
        if id(optimizer) in self._stepped:
            raise RuntimeError("step() has been called for this optimizer since the last update()")
        if id(optimizer) not in self._unscaled:
            self._unscale(optimizer)
        self._stepped.add(id(optimizer))
        if self._unscaled[id(optimizer)]:
            self._cache_found_inf = True
            return None
        return step()

    def step(self, optimizer: Any) -> None:
        """Unscale the gradients, and step the optimiser if they are all finite."""
        if not self._enable:
            optimizer.step()
            return
        self._unless_overflowed(optimizer, optimizer.step)
        if not self._use_dynamic_loss_scaling:
            self.update()

    def update(self) -> None:
        """End an iteration, and adjust a dynamic scale."""
        overflowed, self._cache_found_inf = self._cache_found_inf, False
        self._unscaled, self._stepped = {}, set()
        if not self._use_dynamic_loss_scaling:
            return
        self._incr_count = 0 if overflowed else self._incr_count + 1
        self._decr_count = self._decr_count + 1 if overflowed else 0
        if self._incr_count == self._incr_every_n_steps:
            self._scale, self._incr_count = multiply(self._scale, self._incr_ratio), 0
        elif self._decr_count == self._decr_every_n_nan_or_inf:
            self._scale, self._decr_count = multiply(self._scale, self._decr_ratio), 0

    def minimize(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """`optimizer.minimize(scaled_loss, ...)` if the gradients are finite, then `update`."""
        if not self._enable:
            return optimizer.minimize(*args, **kwargs)
        if mode.recorder is not None:
            pairs = optimizer.backward(*args, **kwargs)
            startup = args[1] if len(args) > 1 else kwargs.get("startup_program")
            return self._record_step(optimizer, startup, pairs), pairs
        result = self._unless_overflowed(optimizer, lambda: optimizer.minimize(*args, **kwargs))
        self.update()
        return result or (None, None)

    def _record_step(self, optimizer: Any, startup: Any, pairs: list[Any]) -> list[Any]:
        """Record the unscaling, the adjustment of the scale, and an update that may be skipped."""
        if not pairs:
            return []
        with recording_update(pairs[0][1].block.program, startup):
            self._found_inf = check_finite_and_unscale_([grad for _, grad in pairs], self._scale)
            if self._use_dynamic_loss_scaling:
                update_loss_scaling_(
                    self._found_inf,
                    self._scale,
                    _state("num_good_steps", 0, "int32"),
                    _state("num_bad_steps", 0, "int32"),
                    self._incr_every_n_steps,
                    self._decr_every_n_nan_or_inf,
                    self._incr_ratio,
                    self._decr_ratio,
                )
            optimizer._set_auxiliary_var("found_inf", self._found_inf)
            try:
                return optimizer.apply_gradients(pairs)
            finally:
                optimizer._set_auxiliary_var("found_inf", False)

    def state_dict(self) -> dict[str, Any]:
        """The scale, its settings and its counts. It is empty if the scaler is disabled."""
        if not self._enable:
            return {}
        return {"scale": np.array(self._scale), **{key: vars(self)[f"_{key}"] for key in _SAVED}}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continue from a `state_dict`."""
        if not self._enable:
            return
        if not state_dict:
            raise RuntimeError("the state is empty: it was saved from a disabled scaler")
        self.set_init_loss_scaling(np.asarray(state_dict["scale"]).item())
        vars(self).update({f"_{key}": state_dict[key] for key in _SAVED})

    def is_enable(self) -> bool:
        """Whether it scales at all."""
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        """Whether the scale adapts."""
        return self._use_dynamic_loss_scaling

    def get_init_loss_scaling(self) -> float:
        """The scale that it started from."""
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        """Start again from this scale."""
        self._init_loss_scaling = new_init_loss_scaling
        self._scale = _state("loss_scaling", new_init_loss_scaling, "float32")

    def get_incr_ratio(self) -> float:
        """The factor by which the scale grows."""
        return self._incr_ratio

    def set_incr_ratio(self, new_incr_ratio: float) -> None:
        """Change the factor by which the scale grows."""
        if new_incr_ratio <= 1:
            raise AssertionError(f"incr_ratio must be above 1, but received {new_incr_ratio}")
        self._incr_ratio = new_incr_ratio

    def get_decr_ratio(self) -> float:
        """The factor by which the scale shrinks."""
        return self._decr_ratio

    def set_decr_ratio(self, new_decr_ratio: float) -> None:
        """Change the factor by which the scale shrinks."""
        if new_decr_ratio >= 1:
            raise AssertionError(f"decr_ratio must be below 1, but received {new_decr_ratio}")
        self._decr_ratio = new_decr_ratio

    def get_incr_every_n_steps(self) -> int:
        """How many finite steps make the scale grow."""
        return self._incr_every_n_steps

    def set_incr_every_n_steps(self, new_incr_every_n_steps: int) -> None:
        """Change how many finite steps make the scale grow."""
        self._incr_every_n_steps = new_incr_every_n_steps

    def get_decr_every_n_nan_or_inf(self) -> int:
        """How many overflows make the scale shrink."""
        return self._decr_every_n_nan_or_inf

    def set_decr_every_n_nan_or_inf(self, new_decr_every_n_nan_or_inf: int) -> None:
        """Change how many overflows make the scale shrink."""
        self._decr_every_n_nan_or_inf = new_decr_every_n_nan_or_inf


class GradScaler(AmpScaler):
    """`AmpScaler`, with a larger scale that grows more slowly by default."""

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**16,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        ratios, counts = (incr_ratio, decr_ratio), (incr_every_n_steps, decr_every_n_nan_or_inf)
        super().__init__(enable, init_loss_scaling, *ratios, *counts, use_dynamic_loss_scaling)


export(globals())
