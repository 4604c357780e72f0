"""`paddle.dataset`: the readers that came before `paddle.io`."""

from paddleshim._core.namespace import reexport

reexport(globals())
