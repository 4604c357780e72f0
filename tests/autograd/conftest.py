import numpy as np
import pytest

import paddleshim as paddle
from paddleshim._core import nest


@pytest.fixture(params=["eager", "static"])
def evaluate(request):
    """Gives `evaluate(function, *arrays)`: the function's results as arrays, in each mode."""

    def eager(function, *arrays):
        result = function(*map(paddle.to_tensor, arrays))
        return nest.refill(result, [y.numpy() for y in nest.flatten(result)[0]])

    def static(function, *arrays):
        paddle.enable_static()
        feed = {f"x{at}": np.asarray(array) for at, array in enumerate(arrays)}
        with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
            result = function(*(paddle.static.data(k, a.shape, a.dtype) for k, a in feed.items()))
            executor, fetch = paddle.static.Executor(), nest.flatten(result)[0]
            executor.run(paddle.static.default_startup_program())
            results = executor.run(feed=feed, fetch_list=fetch)
        assert [list(y.shape) for y in fetch] == [list(y.shape) for y in results]
        return nest.refill(result, results)

    return {"eager": eager, "static": static}[request.param]


@pytest.fixture
def prim():
    paddle.incubate.autograd.enable_prim()
    yield
    paddle.incubate.autograd.disable_prim()
