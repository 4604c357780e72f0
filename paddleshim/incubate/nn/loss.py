"""Marking a tensor as the loss."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import assign
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels.reduction import mean, sum

_REDUCTIONS: dict[Any, Any] = {"sum": sum, "mean": mean, "none": assign, 0: sum, 1: mean, 2: assign}


@public
def identity_loss(x: TensorLike, reduction: str | int = "none") -> TensorLike:
    """The "sum" (0) or "mean" (1) of `x`, or with "none" (2) a copy."""
    reduce = _REDUCTIONS.get(reduction.lower() if isinstance(reduction, str) else reduction)
    if reduce is None:
        error = TypeError if isinstance(reduction, str) else ValueError
        raise error(f"reduction must be one of {list(_REDUCTIONS)}, but received {reduction!r}")
    if not (isinstance(x, TensorBase) and x._spec.dtype.is_floating_point):
        raise TypeError("identity_loss takes a Tensor of floats")
    return reduce(x)


export(globals())
