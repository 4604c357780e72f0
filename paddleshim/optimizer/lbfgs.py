"""Limited-memory BFGS."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
import torch

from paddleshim._core import convert, errors
from paddleshim._core.aliases import TensorLike
from paddleshim._core.arguments import map_tree, wrap_tree
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor
from paddleshim._ir.program import Program
from paddleshim._kernels.line_search import Point, strong_wolfe
from paddleshim.nn.clip import ClipGradBase
from paddleshim.optimizer.optimizer import Optimizer, _eager_only


class LBFGS(Optimizer):
    """A quasi-Newton method for eager mode. One `step(closure)` takes up to `max_iter` iterations.

    As in Paddle, it neither decays weights nor clips gradients.
    """

    def __init__(
        self,
        learning_rate: float = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(1.0, parameters, None, None, name)
        if weight_decay or grad_clip is not None:
            errors.warn("LBFGS applies neither weight_decay nor grad_clip; put them in the closure")
        self.learning_rate, self.line_search_fn = learning_rate, line_search_fn
        self.max_iter = max_iter
        self.max_eval = max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad, self.tolerance_change = tolerance_grad, tolerance_change
        self.history_size = history_size
        #: Under Paddle's keys: `old_sk` has the latest moves, `old_yk` the changes of gradient.
        self._state: dict[str, Any] = {}

    @property
    def state(self) -> dict[str, Any]:
        """The counts `n_iter` and `func_evals`, and the history."""
        return {key: wrap_tree(value) for key, value in self._state.items()}

    def state_dict(self) -> dict[str, Any]:
        """`{"state": self.state}`."""
        return {"state": self.state}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continue from a `state_dict`."""
        device = self._all_parameters()[0]._t.device

        def loaded(item: Any) -> torch.Tensor:
            return convert.from_data(np.asarray(item), None, device)

        entries = state_dict["state"].items()
        self._state = {key: map_tree(loaded, x, (Tensor, np.ndarray)) for key, x in entries}

    load_state_dict = set_state_dict

    def minimize(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameters: Any = None,
        no_grad_set: Any = None,
    ) -> NoReturn:
        """Refused: the method has to evaluate the loss many times."""
        raise NotImplementedError("LBFGS has no minimize(); call step(closure)")

    def _tensors(self) -> list[torch.Tensor]:
        return [param._t for param in self._all_parameters()]

    def _evaluate(self, closure: Callable[[], Any]) -> tuple[Any, torch.Tensor]:
        """What the closure returns, and all the gradients in one vector."""
        with torch.enable_grad():
            loss = closure()
        self._state["func_evals"] += 1
        grads = [
            torch.zeros_like(t) if t.grad is None else t.grad.to_dense() for t in self._tensors()
        ]
        return loss, torch.cat([grad.flatten() for grad in grads])

    def _place(self, vector: torch.Tensor) -> None:
        tensors = self._tensors()
        for tensor, part in zip(tensors, vector.split([t.numel() for t in tensors]), strict=True):
            tensor.data.copy_(part.view(tensor.shape))

    def _probe(self, closure: Callable[[], Any], origin: torch.Tensor, step: float) -> Point:
        direction = self._state["d"]
        self._place(origin + step * direction)
        loss, grad = self._evaluate(closure)
        return Point(step, float(loss), grad.dot(direction).item(), grad)

    def _remember(self, grad: torch.Tensor) -> None:
        """Add the last move to the history, if the objective curved upwards along it."""
        state = self._state
        move, change = state["d"] * state["alpha"], grad - state["prev_flat_grad"]
        curvature = change.dot(move)
        if curvature > 1e-10:
            for key, item in (("old_sk", move), ("old_yk", change), ("ro", 1 / curvature)):
                state[key] = [*state[key], item][-self.history_size :]
            state["H_diag"] = curvature / change.dot(change)

    def _direction(self, grad: torch.Tensor) -> torch.Tensor:
        """Minus the estimated inverse Hessian times `grad`, by the two-loop recursion."""
        history = list(zip(*(self._state[key] for key in ("old_sk", "old_yk", "ro")), strict=True))
        direction, weights = -grad, []
        for move, change, ro in reversed(history):
            weights.append(move.dot(direction) * ro)
            direction.addcmul_(change, weights[-1], value=-1)
        direction *= self._state["H_diag"]
        for move, change, ro in history:
            direction.addcmul_(move, weights.pop() - change.dot(direction) * ro)
        return direction

    @torch.no_grad()
    def step(self, closure: Callable[[], Any]) -> TensorLike:  # type: ignore[override]
        """Minimise `closure()`, which clears the gradients, computes them, and returns the loss.

        Returns the loss from before the step.
        """
        _eager_only("step")
        if self.line_search_fn not in (None, "strong_wolfe"):
            raise RuntimeError(f"line_search_fn {self.line_search_fn!r} is not 'strong_wolfe'")
        state = self._state
        budget = state.setdefault("func_evals", 0) + self.max_eval
        state.setdefault("n_iter", 0)
        first_loss, grad = self._evaluate(closure)
        loss = float(first_loss)
        for iteration in range(1, self.max_iter + 1):
            if grad.abs().max() <= self.tolerance_grad:
                break
            state["n_iter"] += 1
            length = self.learning_rate
            if state["n_iter"] == 1:
                state.update(old_yk=[], old_sk=[], ro=[], H_diag=grad.new_ones(()))
                length *= min(1.0, 1 / grad.abs().sum().item())
            else:
                self._remember(grad)
            direction = self._direction(grad)
            state.update(d=direction, alpha=length, prev_flat_grad=grad, prev_loss=loss)
            start = Point(0.0, loss, grad.dot(direction).item(), grad)
            if start.slope > -self.tolerance_change:
                break
            origin = torch.cat([tensor.flatten() for tensor in self._tensors()])
            probe = functools.partial(self._probe, closure, origin)
            reach = direction.abs().max().item()
            if self.line_search_fn is not None:
                length, loss, _, grad = strong_wolfe(probe, start, length, reach)
            elif iteration < self.max_iter:  # otherwise the next step evaluates it
                _, loss, _, grad = probe(length)
            state["alpha"] = length
            self._place(origin + length * direction)
            stalled = abs(loss - start.loss) < self.tolerance_change
            if stalled or reach * length <= self.tolerance_change or state["func_evals"] >= budget:
                break
        return first_loss


export(globals())
