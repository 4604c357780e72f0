"""`paddle.jit.dy2static`."""

from paddleshim._core.namespace import reexport

reexport(globals())
