"""Operators for model parallelism."""

from paddleshim._core.namespace import reexport

reexport(globals())
