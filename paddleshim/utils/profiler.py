"""`paddle.utils.profiler`: where Paddle 2.4 also kept `fluid.profiler`."""

# ruff: noqa: F401  (it gathers names)

from paddleshim._core.namespace import reexport
from paddleshim.fluid.profiler import (
    cuda_profiler,
    profiler,
    reset_profiler,
    start_profiler,
    stop_profiler,
)

reexport(globals())
