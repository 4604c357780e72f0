"""Checkpoints that each process writes a part of, in Paddle's format."""

from paddleshim._core.namespace import reexport

reexport(globals())
