"""Python's operators, and the derivatives and errors that no table row shows."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim._kernels.scan import cumsum


def leaf(values):
    return paddle.to_tensor(values, dtype="float64", stop_gradient=False)


def derivative(y, *xs):
    for x in xs:
        (y,) = paddle.grad(y, x, create_graph=True)
    return y


def test_augmented_assignment_binds_a_new_tensor():
    x = alias = paddle.ones([2])
    x += 1
    x *= 3
    assert (x.tolist(), alias.tolist()) == ([6, 6], [1, 1])


def test_what_is_not_a_number_is_unequal_and_tensors_stay_hashable():
    x = paddle.ones([2])
    assert (x == None) is False  # noqa: E711
    assert (x != "one") is True
    assert {x: 1}[x] == 1


def test_arrays_and_numpy_scalars_work_on_either_side():
    x, array = paddle.to_tensor([1.0, 2.0]), np.array([3, 4], "float32")
    assert (array - x).tolist() == [2, 2]
    assert (array < x).tolist() == [False, False]
    assert (array @ x).item() == (x @ array).item() == 11
    assert (np.float64(2) ** x).dtype == paddle.float32


@pytest.mark.parametrize("operand", [None, [1.0], "1"])
def test_arithmetic_refuses_other_operands(operand):
    with pytest.raises(TypeError, match="must be a Tensor"):
        paddle.ones([1]) + operand


def test_operators_are_recorded(static):
    x = paddle.static.data("x", [None], "int64")
    got = static([(7 - x) // 2, 1 / x, ~(x == 2)], x=np.array([2, 8]))
    assert [array.tolist() for array in got] == [[2, -1], [0.5, 0.125], [False, True]]


def test_pow_has_mixed_derivatives_where_the_exponent_is_zero():
    x, y = leaf(2.0), leaf(0.0)
    assert derivative(x**y, x, y).item() == pytest.approx(0.5)
    assert derivative(x**y, x, x, y).item() == pytest.approx(-0.25)
    assert derivative(x**y, y, y, y).item() == pytest.approx(np.log(2) ** 3)


def test_zero_to_the_zero_has_finite_derivatives():
    x, y = leaf(0.0), leaf(0.0)
    assert (x**y).item() == 1
    for xs in [(x,), (y,), (x, x), (x, y), (y, x), (x, x, x)]:
        assert derivative(x**y, *xs).item() == 0


@pytest.mark.parametrize("exponent", [2, np.array(2.0)])
def test_derivatives_of_a_square_at_zero(exponent):
    x = leaf(0.0)
    assert [derivative(x**exponent, *[x] * order).item() for order in (1, 2, 3)] == [0, 2, 0]


def test_running_sum_from_the_end_and_without_the_element():
    x = paddle.to_tensor([1.0, 2.0, np.inf])
    assert cumsum(x, 0, exclusive=True).tolist() == [0, 1, 3]
    assert cumsum(x[:2], 0, exclusive=True, reverse=True).tolist() == [2, 0]


@pytest.mark.parametrize("recording", [False, True])
@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("m @ m.astype('float64')", ValueError),
        ("m @ paddle.ones([2, 2])", ValueError),
        ("m + paddle.ones([2])", ValueError),
        ("paddle.mv(m, m)", ValueError),
        ("paddle.inner(m, paddle.ones([2]))", ValueError),
        ("paddle.inner(m.astype('int8'), m.astype('int8'))", TypeError),
        ("paddle.sum(m, 2)", ValueError),
        ("paddle.clip(m, 1, 0)", ValueError),
        ("paddle.topk(m, 4)", ValueError),
        ("paddle.where(m, m, m)", ValueError),
        ("paddle.add_n([m, m[0]])", ValueError),
        ("paddle.quantile(m, 1.5)", ValueError),
        ("paddle.argmax(m, dtype='float32')", TypeError),
        ("paddle.linalg.cond(m, 3)", ValueError),
        ("paddle.linalg.cond(m[:2], 'fro')", ValueError),
    ],
)
def test_bad_arguments(source, error, recording):
    if recording:
        paddle.enable_static()
    m = paddle.ones([3, 3])
    with pytest.raises(error):
        eval(source, {"paddle": paddle, "m": m})


def test_a_singular_matrix_has_no_inverse():
    with pytest.raises(ValueError, match="singular"):
        paddle.inverse(paddle.zeros([2, 2]))


def test_the_size_of_a_decomposition_is_unknown_if_a_side_is(static):
    x = paddle.static.data("x", [None, 2])
    u, s, vh = paddle.linalg.svd(x)
    assert (u.shape, s.shape, vh.shape) == ([-1, -1], [-1], [-1, 2])
    assert static(s, x=np.array([[3, 4]], "float32")) == pytest.approx([5])


def test_an_array_in_a_matrix_product_takes_the_tensors_dtype():
    x, array = paddle.ones([2]), np.array([1.5, 2.0])
    assert [(y.dtype, float(y)) for y in (x @ array, array @ x)] == [(paddle.float32, 3.5)] * 2


def test_incomplete_gamma_refuses_negative_arguments():
    with pytest.raises(ValueError, match="negative"):
        paddle.gammaincc(paddle.ones([2]), paddle.to_tensor([1.0, -1]))
