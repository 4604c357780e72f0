"""`paddle.fluid.core`: `paddle.base.core`, and the names that it has dropped."""

# ruff: noqa: F401, F403  (it gathers names)

import enum

from paddleshim._core.namespace import reexport
from paddleshim.base.core import *
from paddleshim.base.core import _Scope, globals

AmpLevel = enum.Enum("AmpLevel", ["O0", "O1", "O2", "O3", "OD"], start=0)

reexport(vars())
