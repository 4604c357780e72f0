"""What surrounds an optimiser's step: clipping, loss scaling, schedules and averages."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import as_dtype, as_scalar, builds, k, updates
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, long, operand, verbatim

_SUMS = [f"sum_{n}" for n in (1, 2, 3)]
_COUNTS = ["num_accumulates", "old_num_accumulates", "num_updates"]
_READ = [f"in_{name}" for name in _SUMS + _COUNTS]
_WRITTEN = [f"out_{name}" for name in _SUMS + _COUNTS]

define("merge_selected_rows=share_data get_tensor_from_selected_rows", "x")
define("embedding_grad_add_to:", "token_indices main_grad_ out_grad -> main_grad_out@main_grad_")
define("clip_by_norm", "x", max_norm=1.0)
define(
    "check_finite_and_unscale_:check_finite_and_unscale",
    "x* scale -> out@x* found_infinite",
    "X Scale Out FoundInfinite",
)
define(
    "update_loss_scaling_:update_loss_scaling",
    "x* found_infinite prev_loss_scaling in_good_steps in_bad_steps -> out@x* "
    "loss_scaling@prev_loss_scaling out_good_steps@in_good_steps out_bad_steps@in_bad_steps",
    "X FoundInfinite PrevLossScaling InGoodSteps InBadSteps "
    "Out LossScaling OutGoodSteps OutBadSteps",
    incr_every_n_steps=1000,
    decr_every_n_nan_or_inf=2,
    incr_ratio=2.0,
    decr_ratio=0.5,
    stop_update=operand(False, tensor="StopUpdate"),
)
define(
    "average_accumulates_:average_accumulates",
    verbatim(" ".join(["param", *_READ, "->", *map("{}@{}".format, _WRITTEN, _READ)])),
    " ".join(["param", *_READ, *_WRITTEN]),
    average_window=A(0.0, parameter="rate"),
    max_average_window=long(2**63 - 1, parameter="longest"),
    min_average_window=long(10000, parameter="shortest"),
)
define(
    "legacy_pow2_decay:pow2_decay_with_linear_warmup",
    "learning_rate step -> learning_rate_out step_out",
    warmup_steps=long(0),
    total_steps=long(0),
    base_lr=0.0,
    end_lr=0.0,
)


builds("get_tensor_from_selected_rows")(lambda x: k.split_rows(x)[1])


@builds("embedding_grad_add_to")
def _add_rows(token_indices: TensorBase, main_grad_: TensorBase, out_grad: TensorBase) -> Any:
    rows = as_dtype(k.flatten(out_grad, 0, -2), main_grad_._spec.dtype)
    return k.index_add(main_grad_, k.flatten(token_indices), 0, rows)


@builds("clip_by_norm")
def _clip_by_norm(x: TensorBase, max_norm: float) -> Any:
    return k.multiply(x, k.divide(max_norm, k.maximum(k.p_norm(x), max_norm)))


@updates("check_finite_and_unscale_")
def _unscale(x: list[TensorBase], scale: TensorBase) -> Any:
    return k.check_finite_and_unscale_(x, scale)


@updates("update_loss_scaling_")
def _update_loss_scaling(
    x: list[TensorBase], found_infinite: TensorBase, stop_update: Any, **others: Any
) -> None:
    """After an overflow the gradients become zeros, whether or not the scale is updated."""
    if x:
        k.copy_each_(x, [k.masked_fill(item, as_scalar(found_infinite), 0) for item in x])
    state = [others.pop(name) for name in ("prev_loss_scaling", "in_good_steps", "in_bad_steps")]
    if not isinstance(stop_update, TensorBase):
        if not stop_update:
            k.update_loss_scaling_(found_infinite, *state, **others)
        return
    stepped = list(map(k.assign, state))
    k.update_loss_scaling_(found_infinite, *stepped, **others)
    pairs = zip(state, stepped, strict=True)
    k.copy_each_(state, [k.where(as_scalar(stop_update), old, new) for old, new in pairs])


@updates("average_accumulates_")
def _average_accumulates(**arguments: Any) -> None:
    state = [arguments.pop(name) for name in _READ]
    k.average_accumulates_(state[: len(_SUMS)], state[len(_SUMS) :], **arguments)


@builds("legacy_pow2_decay")
def _pow2_decay(
    learning_rate: Any, step: Any, warmup_steps: int, total_steps: int, **rates: float
) -> Any:
    step, base, end = k.add(step, 1), rates["base_lr"], rates["end_lr"]
    count = k.cast(step, torch.float64)
    left = k.relu(k.divide(k.subtract(total_steps, count), max(total_steps - warmup_steps, 1)))
    warming = k.multiply(count, base / max(warmup_steps, 1))
    decaying = k.add(k.multiply(k.square(left), base - end), end)
    rate = k.where(k.less_equal(step, warmup_steps), warming, decaying)
    return k.cast(rate, learning_rate._spec.dtype), step
