"""`paddle.quantization.imperative`: the older way to quantise a layer."""

from paddleshim._core.namespace import reexport

reexport(globals())
