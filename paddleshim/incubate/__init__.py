"""`paddle.incubate`."""

from paddleshim._core.namespace import reexport

reexport(globals())
