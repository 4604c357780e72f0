"""`paddle.incubate.optimizer`."""

from paddleshim._core.namespace import reexport

reexport(globals())
