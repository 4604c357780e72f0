"""`paddle.fluid.incubate.fleet`. Only its collective training is implemented."""

from paddleshim._core.namespace import reexport

reexport(globals())
