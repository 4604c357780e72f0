"""`paddle.incubate.nn`."""

from paddleshim._core.namespace import reexport

reexport(globals())
