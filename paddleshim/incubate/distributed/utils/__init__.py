"""`paddle.incubate.distributed.utils`."""

from paddleshim._core.namespace import reexport

reexport(globals())
