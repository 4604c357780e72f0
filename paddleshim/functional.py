"""`paddle.functional`: the functions that torch keeps in `torch.functional`."""

# ruff: noqa: F401
from paddleshim._core.namespace import reexport
from paddleshim.compat.functions import split
from paddleshim.tensor.arithmetic import broadcast_shapes
from paddleshim.tensor.linalg import norm
from paddleshim.tensor.manipulation import atleast_1d, atleast_2d, atleast_3d, meshgrid
from paddleshim.tensor.products import einsum
from paddleshim.tensor.search import unique_consecutive

reexport(globals())
