"""Layers that span processes."""

from paddleshim._core.namespace import reexport

reexport(globals())
