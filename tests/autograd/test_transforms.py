import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddleshim as paddle
from paddleshim import func

random = np.random.RandomState(0)
A, B = random.uniform(-1, 1, (3, 4)), random.uniform(-1, 1, (4, 3))


def test_vmap_over_mixed_axes_calls_the_function_once(evaluate):
    shapes = []

    def function(a, pair, factor):
        shapes.append(a.shape)
        return {"dot": a.dot(pair[0]) * factor, "sum": a + pair[1]}

    mapped = func.vmap(function, (0, (1, None), None), {"dot": 0, "sum": -1})
    got = evaluate(lambda a, b: mapped(a, (b, b[:, 0]), 2.0), A, B)
    assert shapes == [[4]]
    assert_allclose(got["dot"], 2 * np.diag(A @ B))
    assert_allclose(got["sum"], A.T + B[:, :1])


def test_vmap_nests_and_takes_an_unknown_batch(static):
    a, b = (paddle.static.data(name, [None, 4], "float64") for name in "ab")
    y = func.vmap(lambda row: func.vmap(lambda other: row.dot(other))(b))(a)
    assert_allclose(static(y, a=A, b=B.T[:2]), A @ B[:, :2])


def test_batch_sizes_that_differ_are_both_named(evaluate):
    with pytest.raises(ValueError, match=r"3 \(axis 0.*4 \(axis 0"):
        evaluate(func.vmap(paddle.add), A, B)


def test_gradients_with_values_and_extras(evaluate):
    def function(a, b):
        return (a @ b).sin().sum(), {"extra": a * 2}

    (value, extra), grads = evaluate(func.value_and_grad(function, (0, 1), has_aux=True), A, B)
    want, want_grads = autograd.value_and_grad(lambda a, b: anp.sin(a @ b).sum(), (0, 1))(A, B)
    for got, expected in zip(
        [value, extra["extra"], *grads], [want, 2 * A, *want_grads], strict=True
    ):
        assert_allclose(got, expected)
    with pytest.raises(ValueError, match="one element"):
        evaluate(func.grad(paddle.sin), A)


@pytest.mark.parametrize("jacobian", [func.jacrev, func.jacfwd])
def test_jacobians(evaluate, jacobian):
    got = evaluate(jacobian(lambda a, b: (a @ b).tanh(), 1), A, B)
    assert_allclose(got, autograd.jacobian(lambda a, b: anp.tanh(a @ b), 1)(A, B))


def test_a_batch_of_hessians(evaluate):
    got = evaluate(func.vmap(func.hessian(lambda x: paddle.logsumexp(x * x))), A)
    want = autograd.hessian(lambda x: anp.log(anp.exp(x * x).sum()))
    assert_allclose(got, [want(row) for row in A])


@pytest.mark.parametrize("product", ["vjp", "jvp"])
def test_paddles_own_products_work_under_vmap(evaluate, product):
    function = getattr(paddle.incubate.autograd, product)
    got = evaluate(func.vmap(lambda x, v: function(paddle.sin, x, v)[1], (0, 1)), A, B)
    assert_allclose(got, np.cos(A) * B.T)


def test_the_tape_passes_through_a_transform(evaluate):
    inner = func.vmap(func.grad(lambda x: (x**3).sum()))
    assert_allclose(evaluate(lambda x: paddle.incubate.autograd.vjp(inner, x)[1], A), 6 * A)


def test_per_sample_gradients_of_a_layer(evaluate):
    def per_sample(x):
        paddle.set_default_dtype("float64")
        layer = paddle.nn.Linear(4, 3, paddle.nn.initializer.Assign(B))

        def loss(state, sample):
            return (func.functional_call(layer, state, sample) ** 2).sum()

        return func.vmap(func.grad(loss), (None, 0))(dict(layer.named_parameters()), x)

    got = evaluate(per_sample, A)
    assert_allclose(got["bias"], 2 * A @ B)
    assert_allclose(got["weight"], A[:, :, None] * (2 * A @ B)[:, None])
