"""`paddle.framework.random`: seeds, generator states and named generators."""

from paddleshim._core.namespace import reexport

reexport(globals())
