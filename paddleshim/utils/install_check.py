"""`paddle.utils.run_check`."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from paddleshim import nn, optimizer, static, tensor
from paddleshim._core import unique_name
from paddleshim._core.dtype import get_default_dtype
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._ir.recorder import recording
from paddleshim._ir.scope import private_scope
from paddleshim.autograd import enable_grad
from paddleshim.device import get_device

#: Two points of the line y = 2x + 1. Each step of SGD at this rate halves the distance to it.
_X, _Y, _RATE, _STEPS = [[-1.0], [1.0]], [[-1.0], [3.0]], 0.25, 12


def _untrained() -> tuple[Any, Any]:
    """A function that gives a flat line's loss, and its optimiser. It draws no random number."""
    zero = nn.initializer.Constant(0)
    line = nn.Linear(1, 1, zero, zero)
    x, y = (tensor.to_tensor(points, get_default_dtype()) for points in (_X, _Y))
    descent = optimizer.SGD(_RATE, parameters=line.parameters())
    return lambda: nn.functional.mse_loss(line(x), y), descent


def _eager_losses() -> list[float]:
    compute_loss, descent = _untrained()
    losses = []
    for _ in range(_STEPS):
        loss = compute_loss()
        loss.backward()
        descent.step()
        descent.clear_grad()
        losses.append(loss.item())
    return losses


def _static_losses() -> list[float]:
    main, startup, scope = static.Program(), static.Program(), static.Scope()
    with recording(main.global_block(), startup):
        compute_loss, descent = _untrained()
        loss = compute_loss()
        descent.minimize(loss)
    executor = static.Executor()
    with private_scope(scope):
        executor.run(startup)
        return [executor.run(main, fetch_list=[loss])[0].item() for _ in range(_STEPS)]


def run_check() -> None:
    """Train a small model in eager and in static mode on the current device, and say so."""
    with unique_name.private(), enable_grad(), mode.using(recorder=None, autocast=None):
        for name, losses in (("eager", _eager_losses()), ("static", _static_losses())):
            if not np.allclose(losses, 5 / 4.0 ** np.arange(_STEPS), rtol=0.01, atol=1e-3):
                raise RuntimeError(f"training in {name} mode gave the wrong losses: {losses}")
    print(f"paddleshim works, with torch {torch.__version__} on {get_device()}.")


export(globals())
