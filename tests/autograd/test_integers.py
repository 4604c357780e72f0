"""Gradients of integer tensors whose `stop_gradient` is cleared, and of casts to integers."""

import copy

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim.nn.initializer import Constant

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


def whole(x, dtype="int64"):
    return x.astype(dtype)


# Paddle's gradient of `float(function(x)) * 2.5 + x` at [0.5, 2.5].
ROUND_TRIPS = {
    "int64": (whole, [3, 3]),
    "bool": (lambda x: paddle.cast(x, "bool"), [2, 2]),
    "wraps around": (lambda x: whole(x, "uint8").astype("float32") * -1, [255, 255]),
    "arithmetic": (lambda x: whole(x) * 3 + 1, [7, 7]),
    "clip": (lambda x: whole(x).clip(0, 1), [3, 1]),
    "truncated at each step": (lambda x: whole(x * 10).astype("float32") / 10, [1, 1]),
    "twice": (lambda x: whole(whole(x).astype("float32") * 1.7), [4, 4]),
    "fraction": (lambda x: x - whole(x).astype("float32"), [1.5, 1.5]),
    "floor division": (lambda x: whole(x) // 2, [1, 1]),
    "comparison": (lambda x: whole(x) > 1, [1, 1]),
    "logic": (lambda x: ~whole(x, "bool") | (x > 1), [1, 1]),
    "index": (lambda x: x.gather(whole(x / 2)), [3.5, 3.5]),
}


@pytest.mark.parametrize("name", ROUND_TRIPS)
def test_through_a_cast(name):
    function, expected = ROUND_TRIPS[name]
    x = paddle.to_tensor([0.5, 2.5], stop_gradient=False)
    (function(x).astype("float32") * 2.5 + x).backward()
    assert x.grad.tolist() == expected


@pytest.mark.parametrize("name", ROUND_TRIPS)
def test_through_a_recorded_cast(static, name):
    function, expected = ROUND_TRIPS[name]
    x = paddle.static.data("x", [2])
    x.stop_gradient = False
    (gradient,) = paddle.static.gradients(function(x).astype("float32") * 2.5 + x, x)
    assert static(gradient, x=np.float32([0.5, 2.5])).tolist() == expected


@pytest.mark.parametrize("way", ["plain", "branch", "stopped", "compared"])
def test_a_recorded_quantiser_trains(static, way):
    w = paddle.static.create_parameter([1], "float32", default_initializer=Constant(1.5))
    levels = whole(w * 2)
    levels.stop_gradient = way == "stopped"
    levels = levels > 0 if way == "compared" else levels
    if way == "branch":
        loss = paddle.static.nn.cond(w > 0, lambda: (levels * 2).astype("float32"), lambda: w * 0)
    else:
        loss = levels.astype("float32") * 2
    pairs = paddle.static.append_backward(loss.sum())
    paddle.static.Executor().run(paddle.static.default_startup_program())
    expected = [4] if way in ("plain", "branch") else []
    assert [static(gradient).item() for _, gradient in pairs] == expected


def test_through_a_loaded_cast(tmp_path):
    spec = [paddle.static.InputSpec([1])]
    paddle.jit.save(lambda x: whole(x).astype("float32") * 2.5, str(tmp_path / "model"), spec)
    x = paddle.to_tensor([0.5], stop_gradient=False)
    paddle.jit.load(str(tmp_path / "model"))(x).backward()
    assert x.grad.tolist() == [2]


def test_through_casts_in_place():
    x = paddle.to_tensor([0.5, 2.5], stop_gradient=False)
    y = paddle.zeros([3], "int64")
    y[1:] = (x * 1).cast_("int64")
    (y.cast_("float32") * 2.5).backward()
    assert x.grad.tolist() == [2, 2]


def test_through_the_operator_by_name():
    x = paddle.to_tensor([0.5], stop_gradient=False)
    (paddle._C_ops.cast(x, paddle.int64).astype("float32") * 2.5).backward()
    assert x.grad.tolist() == [2]


def test_a_hook_sees_integers():
    x = paddle.to_tensor([0.5], stop_gradient=False)
    y = whole(x)
    y.register_hook(lambda gradient: gradient << 2)
    (y.astype("float32") * 2.5).backward()
    assert x.grad.tolist() == [8]
