"""`paddle.fluid.core`: `paddle.base.core`, and the names that it has dropped."""

# ruff: noqa: F401, F403  (it gathers names)

from paddleshim._core.namespace import reexport
from paddleshim.base.core import *
from paddleshim.base.core import _Scope, globals

reexport(vars())
