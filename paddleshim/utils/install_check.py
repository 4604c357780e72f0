"""`paddle.utils.run_check`."""

from __future__ import annotations

import numpy as np
import torch

from paddleshim import static, tensor
from paddleshim._core import unique_name
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._graph.recorder import recording
from paddleshim.autograd import enable_grad, grad
from paddleshim.device import get_device

_POINT = np.array([[1, 2], [3, 4]], "float32")
#: The gradient of `sum(x @ x)` at `_POINT`.
_GRADIENT = [[7, 11], [9, 13]]


def run_check() -> None:
    """Take a gradient in eager and in static mode on the current device, and say that it works."""
    program = static.Program()
    with unique_name.guard(), enable_grad(), mode.using(recorder=None, autocast=None):
        x = tensor.to_tensor(_POINT, stop_gradient=False)
        results = grad(tensor.sum(x @ x), x)
        with recording(program.global_block()):
            x = static.data("x", [2, 2], "float32")
            x.stop_gradient = False
            fetches = static.gradients(tensor.sum(x @ x), x)
        results = [*results, *static.Executor().run(program, {"x": _POINT}, fetches)]
    for result in results:
        np.testing.assert_allclose(result, _GRADIENT)
    print(f"paddleshim works, with torch {torch.__version__} on {get_device()}.")


export(globals())
