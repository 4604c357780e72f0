"""`paddle.incubate.distributed`."""

from paddleshim._core.namespace import reexport

reexport(globals())
