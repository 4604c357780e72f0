"""Gradients of integer tensors whose `stop_gradient` is cleared."""

import copy

import numpy as np
import pytest

import paddleshim as paddle

# The gradient at [[1, 2], [3, 4]].
CASES = {
    "index": (lambda x: x[[1, 1], 0] + 1, [[0, 0], [2, 0]]),
    "square": (lambda x: (x * x).sum(), [[2, 4], [6, 8]]),
    "join": (lambda x: paddle.concat([x.T * 3, paddle.ones_like(x)])[:1], [[3, 0], [3, 0]]),
    "to floats": (lambda x: x.astype("float32") * 2.5, [[2, 2], [2, 2]]),
    "as an index too": (lambda x: x.flatten().gather(x[0]), [[0, 1], [1, 0]]),
    "past bits": (lambda x: (x & 1) + x, [[1, 1], [1, 1]]),
}


@pytest.mark.parametrize("name", CASES)
def test_eager(name):
    function, expected = CASES[name]
    x = paddle.to_tensor([[1, 2], [3, 4]], "int32", stop_gradient=False)
    y, plain = function(x), function(x.detach())
    assert (y.dtype, y.tolist(), y.stop_gradient) == (plain.dtype, plain.tolist(), False)
    assert paddle.grad(y, x, retain_graph=True)[0].tolist() == expected
    y.backward()
    assert (x.grad.dtype, x.grad.tolist()) == (paddle.int32, expected)


@pytest.mark.parametrize("name", CASES)
def test_static(static, name):
    function, expected = CASES[name]
    x = paddle.static.data("x", [2, 2], "int32")
    x.stop_gradient = False
    found = static(paddle.static.gradients(function(x), x)[0], x=np.int32([[1, 2], [3, 4]]))
    assert (found.dtype, found.tolist()) == (np.int32, expected)


def test_a_write_in_place_cuts_the_gradient_there():
    x = paddle.to_tensor([1, 2, 3], stop_gradient=False)
    y = x * 2
    y[1] = 0
    y.backward()
    assert (y.tolist(), x.grad.tolist()) == ([2, 0, 6], [2, 0, 2])


def test_it_is_an_ordinary_tensor_otherwise():
    ids = paddle.to_tensor([2**60 + 1, 1], stop_gradient=False)
    assert (ids + 1).tolist() == (copy.deepcopy(ids) + 1).tolist() == [2**60 + 2, 2]
    assert paddle.nn.Embedding(3, 4)(ids[1:]).shape == [1, 4]
    with paddle.no_grad():
        assert (ids + 1).stop_gradient
    ids.stop_gradient = True
    assert type(ids) is paddle.Tensor
    assert (ids + 1).stop_gradient
