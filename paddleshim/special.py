"""`paddle.special`: special functions, under the path that torch gives them."""

# ruff: noqa: F401
from paddleshim._core.namespace import reexport
from paddleshim.tensor import expm1, logsumexp, softmax

reexport(globals())
