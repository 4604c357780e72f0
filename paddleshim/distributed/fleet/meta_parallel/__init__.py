"""Of model parallelism, only the dropout with named generators."""

from paddleshim._core.namespace import reexport

reexport(globals())
