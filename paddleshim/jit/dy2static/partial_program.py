"""Paddle's path for the caller of a concrete program."""

# ruff: noqa: F401  (it gathers names)

from paddleshim._core.namespace import reexport
from paddleshim.jit.dy2static.program_cache import PartialProgramLayer, partial_program_from

reexport(globals())
