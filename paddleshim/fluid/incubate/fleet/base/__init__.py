"""`paddle.fluid.incubate.fleet.base`."""

from paddleshim._core.namespace import reexport

reexport(globals())
