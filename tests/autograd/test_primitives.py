import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from autograd.scipy.special import erf, expit
from numpy.testing import assert_allclose, assert_array_equal

import paddleshim as paddle
from paddleshim.incubate.autograd import forward_grad, grad, prim2orig, primx
from paddleshim.nn import functional as F

X = np.random.RandomState(0).uniform(0.3, 1.5, (2, 3))
FUNCTIONS = {
    "gelu": (F.gelu, lambda x: x * (1 + erf(x / np.sqrt(2))) / 2),
    "gelu_tanh": (
        lambda x: F.gelu(x, True),
        lambda x: x * (1 + anp.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2,
    ),
    "sigmoid": (F.sigmoid, expit),
    "silu": (F.silu, lambda x: x * expit(x)),
    "power": (lambda x: paddle.pow(x, x), lambda x: x**x),
    "scale": (lambda x: paddle.scale(x, 2.0, 1.0, False).rsqrt(), lambda x: (2 * x + 2) ** -0.5),
    "mean": (
        lambda x: x.square().mean(1, True).sin() * x,
        lambda x: anp.sin(anp.mean(x**2, 1, keepdims=True)) * x,
    ),
    "matmul": (
        lambda x: F.linear(paddle.matmul(x, x, False, True).cos(), x),
        lambda x: anp.cos(x @ x.T) @ x,
    ),
}


@pytest.fixture
def x(static):
    return paddle.static.data("x", X.shape, "float64")


def types(block):
    return [op.type for op in block.ops]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_rewrite_keeps_the_numbers(static, x, name):
    ours, theirs = FUNCTIONS[name]
    y = ours(x)
    primx.orig2prim()
    assert all(name.endswith("_p") for name in types(x.block) if name != "data")
    assert_allclose(static(y, x=X), theirs(X))
    prim2orig()
    assert not any(kind.endswith("_p") for kind in types(x.block))
    assert_allclose(static(y, x=X), theirs(X))


def test_the_block_shows_each_form(paddle_version, x):
    paddle_version("2.6")
    F.gelu(x)
    assert types(x.block) == ["gelu"]
    primx.orig2prim(x.block)
    assert sorted(types(x.block)) == ["add_p", "erf_p", *["fill_constant_p"] * 3, *["mul_p"] * 3]
    prim2orig(x.block, blacklist=["erf_p"])
    assert set(types(x.block)) == {"elementwise_add", "elementwise_mul", "erf_p", "fill_constant"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_third_derivatives_against_autograd(static, prim, x, name):
    ours, theirs = FUNCTIONS[name]
    y = grad(forward_grad(grad(ours(x), x), x), x)
    first = autograd.elementwise_grad(theirs)
    want = autograd.elementwise_grad(lambda x: autograd.jacobian(first)(x).sum((2, 3)))
    assert_allclose(static(y, x=X), want(X), rtol=1e-6)


def test_lowered_dropout_keeps_its_mask(static, prim):
    x = paddle.static.data("x", [1000])
    y = F.dropout(x, 0.25)
    primx.orig2prim()
    assert "bernoulli_p" in types(x.block)
    got, pulled, pushed = static([y, grad(y, x), forward_grad(y, x)], x=np.ones(1000, "float32"))
    assert_array_equal([got, got], [pulled, pushed])
    assert_allclose(np.unique(got), [0, 4 / 3])
    assert 650 < np.count_nonzero(got) < 850


def test_forward_grad_needs_primitive_mode(x):
    with pytest.raises(RuntimeError, match="enable_prim"):
        forward_grad(x * 2, x)


@pytest.mark.parametrize("derivative", [grad, forward_grad])
def test_bad_arguments(prim, x, derivative):
    for arguments in ((1, x), (x, 1)):
        with pytest.raises(TypeError, match="must be a tensor"):
            derivative(*arguments)
    with pytest.raises(ValueError, match=r"float64\[2, 3\].*float64\[3\]"):
        derivative(x * 2, x, x[0])
