"""Quasi-Newton minimisation of a function, in both modes."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import alias_module, export
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir.lifting import lift
from paddleshim._kernels.quasi_newton import Dense, Estimate, History, Limits, minimize


def _run(
    name: str,
    objective: Callable[[Any], Any],
    tensors: list[Any],
    estimate: Callable[..., Estimate],
    limits: Limits,
    line_search_fn: str,
    dtype: str,
) -> tuple[Any, ...]:
    """`tensors` are the initial position and, if there is one, the initial inverse Hessian."""
    check_choice("dtype", dtype, ("float32", "float64"))
    if line_search_fn != "strong_wolfe":
        raise NotImplementedError(f"the only line search is 'strong_wolfe', not {line_search_fn!r}")
    for tensor in tensors:
        if not isinstance(tensor, TensorBase):
            raise TypeError(f"{name} takes tensors, but received {type(tensor).__name__}")
        if dtype_name(tensor.dtype) != dtype:
            raise ValueError(f"dtype is {dtype!r}, but {name} received {describe(tensor)}")
    x = tensors[0]._spec.bare()
    if x.ndim != 1:
        raise ValueError(f"initial_position must be 1-D, but is {describe(x)}")

    def transform(function: Callable[..., Any], inputs: Sequence[torch.Tensor]) -> list[Any]:
        start, *given = (tensor.detach() for tensor in inputs)
        initial = given[0] if given else None
        if initial is not None and (
            not initial.equal(initial.T) or torch.linalg.cholesky_ex(initial).info
        ):
            raise ValueError("initial_inverse_hessian_estimate must be symmetric positive definite")
        return minimize(lambda at: function(at)[0], start, estimate(initial, start), limits)

    def results(values: list[Spec]) -> list[Spec]:
        matrix = [x.with_shape(x.shape * 2)] if estimate is Dense else []
        return [Spec((1,), torch.bool), Spec((1,), torch.int64), x, values[0], x, *matrix]

    return tuple(lift(name, transform, lambda at: [objective(at)], tensors, results, [x]))


def minimize_bfgs(
    objective_func: Callable[[Any], Any],
    initial_position: TensorLike,
    max_iters: int = 50,
    tolerance_grad: float = 1e-7,
    tolerance_change: float = 1e-9,
    initial_inverse_hessian_estimate: TensorLike = None,
    line_search_fn: str = "strong_wolfe",
    max_line_search_iters: int = 50,
    initial_step_length: float = 1.0,
    dtype: str = "float32",
    name: str | None = None,
) -> tuple[Any, ...]:
    """Minimise a function of a vector by BFGS.

    Returns whether it converged, the number of evaluations, the position, the value, the gradient
    and the estimate of the inverse Hessian.
    """
    limits = Limits(
        max_iters, tolerance_grad, tolerance_change, max_line_search_iters, initial_step_length
    )
    given = [] if initial_inverse_hessian_estimate is None else [initial_inverse_hessian_estimate]
    tensors = [initial_position, *given]
    return _run("minimize_bfgs", objective_func, tensors, Dense, limits, line_search_fn, dtype)


def minimize_lbfgs(
    objective_func: Callable[[Any], Any],
    initial_position: TensorLike,
    history_size: int = 100,
    max_iters: int = 50,
    tolerance_grad: float = 1e-8,
    tolerance_change: float = 1e-8,
    initial_inverse_hessian_estimate: TensorLike = None,
    line_search_fn: str = "strong_wolfe",
    max_line_search_iters: int = 50,
    initial_step_length: float = 1.0,
    dtype: str = "float32",
    name: str | None = None,
) -> tuple[Any, ...]:
    """As `minimize_bfgs`, but keeping the last `history_size` steps in place of a matrix."""
    limits = Limits(
        max_iters, tolerance_grad, tolerance_change, max_line_search_iters, initial_step_length
    )
    given = [] if initial_inverse_hessian_estimate is None else [initial_inverse_hessian_estimate]
    history = functools.partial(History, size=history_size)
    tensors = [initial_position, *given]
    return _run("minimize_lbfgs", objective_func, tensors, history, limits, line_search_fn, dtype)


export(globals())

__path__: list[str] = []  # Paddle has a module for each method
for _name in ("bfgs", "lbfgs"):
    alias_module(f"{__name__}.{_name}", sys.modules[__name__])
