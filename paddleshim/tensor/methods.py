from paddleshim._core.public import method
from paddleshim._kernels import creation
from paddleshim.tensor._forms import refill


@method
def zero_(x):
    return refill(x, creation.full_like, 0)
