"""Paddle 2's path for `set_dynamic_shape`."""

# ruff: noqa: F401  (it gathers names)

from paddleshim._core.namespace import reexport
from paddleshim.jit.dy2static.utils import set_dynamic_shape

reexport(globals())
