"""`paddle.static.amp.amp_nn`: the two operators of dynamic loss scaling."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._ops.by_name import operator


def check_finite_and_unscale(
    x: Sequence[TensorLike],
    scale: TensorLike,
    name: str | None = None,
    float_status: TensorLike | None = None,
) -> tuple[list[TensorLike], TensorLike]:
    """Divide each of `x` by `scale` in place. Returns them, and whether any is not finite.

    `float_status` is a register of some vendors' hardware, and has no effect.
    """
    return operator("check_finite_and_unscale_")(list(x), scale)


def update_loss_scaling(
    x: Sequence[TensorLike],
    found_inf: TensorLike,
    prev_loss_scaling: TensorLike,
    num_good_steps: TensorLike,
    num_bad_steps: TensorLike,
    incr_every_n_steps: int,
    decr_every_n_nan_or_inf: int,
    incr_ratio: float,
    decr_ratio: float,
    stop_update: bool | TensorLike = False,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """Adjust the scale and its counters in place. Returns `x`, zeroed if `found_inf` is true."""
    state = prev_loss_scaling, num_good_steps, num_bad_steps
    rules = incr_every_n_steps, decr_every_n_nan_or_inf, incr_ratio, decr_ratio
    operator("update_loss_scaling_")(list(x), found_inf, *state, *rules, stop_update)
    return x


export(globals())
