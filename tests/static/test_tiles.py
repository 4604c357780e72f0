"""Large elementwise programs run tile by tile, with the results of running them whole."""

import numpy as np
import pytest
import strictly

import paddleshim as paddle
from paddleshim._runtime import tiled as tiling

X, W = np.random.default_rng(0).standard_normal((2, 7, 9), "float32")


@pytest.fixture
def tiled(monkeypatch):
    """Tiles of 8 elements. Gives a list with an item for each run that was tiled."""
    runs, by_tiles = [], tiling._by_tiles
    monkeypatch.setattr(tiling, "TILE", 8)
    monkeypatch.setattr(tiling, "_by_tiles", lambda *a: runs.append(a) or by_tiles(*a))
    return runs


def data(name):
    variable = paddle.static.data(name, [None, None])
    variable.stop_gradient = False
    return variable


def test_derivatives_and_what_follows_them(static, tiled):
    x, w = data("x"), data("w")
    y, positive = paddle.sin(x * w), x > 0
    (second,) = paddle.static.gradients(paddle.static.gradients(y, x), x)
    got = static([second, positive, second.sum(0)], x=X, w=W)
    want = -(W**2) * np.sin(X * W)
    for result, expected in zip(got, [want, X > 0, want.sum(0)], strict=True):
        strictly.assert_allclose(result, expected, atol=1e-5)
    assert len(tiled) == 1


def test_a_gradient_through_integers(static, tiled):
    x = data("x")
    (gradient,) = paddle.static.gradients(x.astype("int32").astype("float32") * data("w"), x)
    np.testing.assert_array_equal(static(gradient, x=X, w=W * 3), np.trunc(W * 3))
    assert len(tiled) == 1


@pytest.mark.parametrize("w", [W[:1], W[:1, :1], np.asfortranarray(W)], ids=["row", "one", "order"])
def test_operands_that_differ_run_whole(static, tiled, w):
    (gradient,) = paddle.static.gradients(data("x") * (weight := data("w")), weight)
    want = X if w.shape == X.shape else X.sum((0, 1) if w.size == 1 else 0, keepdims=True)
    np.testing.assert_allclose(static(gradient, x=X, w=w), want, atol=1e-5)
    assert not tiled


def test_a_gradient_through_a_reduction_runs_whole(static, tiled):
    (gradient,) = paddle.static.gradients((x := data("x")).square().mean(), x)
    np.testing.assert_allclose(static(gradient, x=X), 2 * X / X.size, atol=1e-6)
    assert not tiled
