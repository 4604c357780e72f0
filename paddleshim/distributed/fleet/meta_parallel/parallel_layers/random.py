"""Dropout from a named generator, and the model-parallel streams at their older path."""

from __future__ import annotations

from typing import Any

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels import dropout as kernels
from paddleshim.distributed.fleet.layers.mpu.random import *  # noqa: F403
from paddleshim.nn.functional import dropout as _plain_dropout


@public
def dropout(
    x: Any,
    p: Any = 0.5,
    axis: Any = None,
    rng_name: str | None = None,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Any:
    """`nn.functional.dropout`, with masks from the generator that `rng_name` names.

    As in Paddle, named generators serve static mode only: eager mode draws from the global one.
    """
    if rng_name is None or in_dynamic_mode():
        return _plain_dropout(x, p, axis, training=training, mode=mode)
    if axis is not None:
        raise AssertionError("axis cannot be given together with rng_name")
    if isinstance(p, (int, float)) and not 0 <= p <= 1:
        raise ValueError(f"p must be between 0 and 1, but received {p}")
    errors.check_choice("mode", mode, ("upscale_in_train", "downscale_in_infer"))
    return kernels.dropout(x, p, not training, mode, rng_name=rng_name)


export(globals())
