import itertools

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddleshim as paddle
from paddleshim.incubate.autograd import Hessian, Jacobian, jvp, vjp
from paddleshim.incubate.optimizer.functional import minimize_bfgs, minimize_lbfgs
from paddleshim.nn import functional as F

random = np.random.RandomState(0)
A, B, V = random.uniform(0.5, 1.5, (3, 2, 2))


def test_products_against_autograd(evaluate):
    def ours(a, b):
        return paddle.tanh(a @ b)

    def theirs(a):
        return anp.tanh(a @ B)

    pulled, pushed = evaluate(
        lambda a, b, v: (vjp(ours, [a, b], v), jvp(ours, [a, b], [v, v * 0])), A, B, V
    )
    assert_allclose(pulled[1][0], autograd.make_vjp(theirs)(A)[0](V))
    assert_allclose(pushed, autograd.make_jvp(theirs)(A)(V))


@pytest.mark.parametrize("order", itertools.product([vjp, jvp], repeat=3))
def test_reverse_and_forward_nest_in_any_order(evaluate, order):
    def ours(x):
        return paddle.tanh(x) * paddle.log(x)

    def theirs(x):
        return anp.tanh(x) * anp.log(x)

    for product in order:
        ours = lambda x, product=product, inner=ours: product(inner, x)[1]  # noqa: E731
        theirs = autograd.elementwise_grad(theirs)
    assert_allclose(evaluate(ours, A), theirs(A))


def lstm(x):
    paddle.seed(0)
    paddle.set_default_dtype("float64")
    layer = paddle.nn.LSTM(2, 2)
    return lambda x: layer(x.reshape([1, 2, 2]))[0]


def attention(x):
    return lambda x: F.scaled_dot_product_attention(*[x.reshape([1, 2, 1, 2])] * 3)


def sampling(x):
    return lambda x: F.grid_sample((x * x).reshape([1, 1, 2, 2]), x.reshape([1, 1, 2, 2]) - 1) ** 2


@pytest.mark.parametrize("build", [lstm, attention, sampling])
@pytest.mark.parametrize("order", [(jvp, vjp, jvp), (vjp, jvp, vjp)])
def test_fused_operators_to_third_order(evaluate, build, order):
    def derivatives(x, step):
        function = build(x)
        for product in order[:-1]:
            function = lambda x, p=product, inner=function: p(inner, x)[1]  # noqa: E731
        exact = order[-1](lambda x: function(x).sum(), x)[1].sum()
        return exact, (function(x + step).sum() - function(x - step).sum()) / (2 * step)

    exact, differences = evaluate(derivatives, A, np.float64(1e-5))
    assert abs(exact) > 1e-6
    assert_allclose(exact, differences, rtol=1e-4)


@pytest.mark.parametrize("product", [vjp, jvp])
def test_dropout_keeps_its_mask(evaluate, product):
    y, derivative = evaluate(lambda x: product(F.dropout, x), np.ones(100))
    assert_array_equal(y, derivative)


def test_unused_inputs_and_integer_outputs_are_as_in_paddle(evaluate):
    def results(a, b):
        unused = vjp(lambda a, b: a * 2, [a, b])[1][1]
        constant = jvp(lambda a: [a, paddle.ones([2, 2], "float64")], a)[1][1]
        return unused, constant, *(p(lambda a: a.astype("int32"), a)[1] for p in (vjp, jvp))

    unused, constant, pulled, pushed = evaluate(results, A, B)
    assert_array_equal([unused, constant, pulled - 1, pushed - 1], np.zeros((4, 2, 2)))
    assert (pulled.dtype, pushed.dtype) == ("float64", "int32")


def test_the_same_tensor_twice_is_two_inputs(evaluate):
    assert_allclose(evaluate(lambda a: vjp(lambda x, y: x * y * y, [a, a])[1], A), [A**2, 2 * A**2])


def test_a_vector_of_the_wrong_shape_names_both(evaluate):
    with pytest.raises(RuntimeError, match=r"float64\[2\].*float64\[2, 2\]"):
        evaluate(lambda a, v: vjp(paddle.tanh, a, v), A, A[0])


@pytest.mark.parametrize(
    "index", [np.s_[:], np.s_[1], np.s_[:, 5], np.s_[3:0:-2, 1:], np.s_[-1, 2], np.s_[2:2]]
)
def test_jacobian_indexing(evaluate, index):
    blocks = [autograd.jacobian(lambda a, b: anp.sin(a @ b), at)(A, B) for at in (0, 1)]
    want = np.hstack([block.reshape(4, 4) for block in blocks])
    got = evaluate(lambda *xs: Jacobian(lambda a, b: paddle.sin(a @ b), xs)[index], A, B)
    assert_allclose(got, want[index])


def test_a_jacobian_computes_only_the_rows_asked_for():
    passes = []

    def function(x):
        y = x * x
        y.register_hook(passes.append)
        return y

    matrix = Jacobian(function, paddle.to_tensor(A))
    assert matrix[1].shape == [4] and matrix[1:3, 0].shape == [2]
    assert len(passes) == 2


def test_hessians(evaluate):
    def both(x):
        whole = Hessian(lambda x: (x @ x).sin().sum(), x)[:]
        return whole, Hessian(lambda x: x.prod(1, keepdim=True) ** 2, x, is_batched=True)[:]

    whole, batched = evaluate(both, A)
    assert_allclose(whole, autograd.hessian(lambda x: anp.sin(x @ x).sum())(A).reshape(4, 4))
    assert_allclose(batched, [autograd.hessian(lambda x: anp.prod(x) ** 2)(row) for row in A])


def test_a_batched_jacobian_of_unknown_batch_size(static):
    matrix = Jacobian(lambda x: x * x, paddle.static.data("x", [None, 2], "float64"), True)
    assert matrix.shape == (-1, 2, 2)
    assert_allclose(static(matrix[:], x=A), [np.diag(2 * row) for row in A])


def test_batch_sizes_that_differ_are_both_named(evaluate):
    with pytest.raises(ValueError, match=r"float64\[1, 2\].*float64\[2, 2\]"):
        evaluate(lambda x: Jacobian(lambda x: x[:1], x, is_batched=True)[:], A)


@pytest.mark.parametrize("minimize", [minimize_bfgs, minimize_lbfgs])
def test_quasi_newton_finds_rosenbrocks_minimum(evaluate, minimize):
    def solve(start, a):
        def rosenbrock(x):
            return (a - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2

        return minimize(rosenbrock, start, max_iters=200, dtype="float64")

    converged, calls, position, value, *_ = evaluate(solve, np.array([-1.2, 1.0]), np.float64(2))
    assert converged and calls > 10 and value < 1e-12
    assert_allclose(position, [2, 4], rtol=1e-6)


def test_a_second_derivative_that_vanishes_is_zero():
    x, w = (paddle.to_tensor([value], stop_gradient=False) for value in (1.0, 2.0))
    (slope,) = paddle.grad(x * w, x, create_graph=True)
    assert [g.item() for g in paddle.grad(slope * 3, [x, w])] == [0, 3]
    with pytest.raises(ValueError, match="not in the graph"):
        paddle.grad(w * 3, x)
