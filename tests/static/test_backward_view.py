"""Under PIR a gradient shows as Paddle's backward operators. The lists are Paddle 3.3.1's."""

import numpy as np
import pytest

import paddleshim as paddle
import paddleshim.nn.functional as F

X = np.array([[1.0, 2.0], [3.0, 5.0]], "float32")
Y = np.array([[0.5, -1.0], [2.0, 4.0]], "float32")
ONES = np.ones_like(X)


def feeds(dtype="float32"):
    x, y = (paddle.static.data(name, [None, 2], dtype) for name in "xy")
    x.stop_gradient = y.stop_gradient = False
    return x, y


def backward(loss):
    """The operators that `append_backward` adds."""
    count = len(loss.block.ops)
    paddle.static.append_backward(loss)
    return loss.block.ops[count:]


def names(ops):
    return " ".join(op.name().partition(".")[2] for op in ops)


#: A loss, its backward operators after the seed, and the gradient at some (operator, result).
PASSES = {
    "breadth first": (
        lambda x, y: (x * 2).square() + y * 3,
        "add_grad square_grad scale scale",
        {(-1, 0): 8 * X, (-2, 0): 3 * ONES, (-3, 0): 4 * X, (-4, 1): ONES},
    ),
    "a value that is read twice": (
        lambda x, y: x * y + x,
        "add_grad multiply_grad combine add_n",
        {(-1, 0): Y + 1, (-3, 1): X},
    ),
    "a list of inputs": (
        lambda x, y: paddle.concat([x, y * y]),
        "combine concat_grad split multiply_grad combine add_n",
        {(-4, 0): ONES, (-4, 1): ONES, (-1, 0): 2 * Y},
    ),
    "a part that nothing reads": (
        lambda x, y: paddle.split(x * y, 2, axis=1)[0],
        "full full_like combine concat multiply_grad",
        {(-2, 0): [[1, 0], [1, 0]], (-1, 1): X * [1, 0]},
    ),
    "a kernel that is two operators": (
        lambda x, y: F.linear(x, y, paddle.ones([2])),
        "add_grad matmul_grad",
        {(-1, 0): ONES @ Y.T, (-1, 1): X.T @ ONES},
    ),
    "an index has no result": (
        lambda x, y: paddle.scatter(x, paddle.arange(1, -1, -1), y * 2),
        "scatter_grad scale",
        {(-2, 1): ONES, (-1, 0): 2 * ONES},
    ),
    "a copy for each term": (
        lambda x, y: paddle.add_n([x, y * 2]),
        "full scale full scale scale",
        {(-4, 0): ONES, (-1, 0): 2 * ONES},
    ),
    "an operator with no gradient": (
        lambda x, y: x * paddle.full_like(y, 3),
        "multiply_grad",
        {(-1, 0): 3 * ONES},
    ),
}


@pytest.mark.parametrize(("loss", "listed", "gradients"), PASSES.values(), ids=PASSES)
def test_operators_and_their_results(static, loss, listed, gradients):
    ops = backward(loss(*feeds()))
    found = static([ops[at].result(index) for at, index in gradients], x=X, y=Y)
    for array, expected in zip(found, gradients.values(), strict=True):
        np.testing.assert_allclose(array, expected)
    shown = paddle.static.default_main_program().global_block().ops[-len(ops) :]
    assert names(ops) == names(shown) == f"full full_like {listed}"
    assert all(op._is_backward_op() for op in ops[:2])


def test_a_gradient_knows_its_operator(static):
    x, y = feeds()
    (gradient,) = paddle.static.gradients(x * y, y)
    last = x.block.ops[-1]
    assert gradient.get_defining_op() is last
    assert gradient.index() == last.result(1).index() == 1
    assert last.result(1).is_same(gradient)


def test_a_result_can_be_computed_with(static):
    x, y = feeds()
    ops = backward((x * y).square())
    (slope,) = paddle.static.gradients(ops[-2].result(0) * 1, x)
    np.testing.assert_allclose(static(slope, x=X, y=Y), 2 * Y)


def test_a_value_that_was_overwritten_later_keeps_its_own_gradient(static):
    x, y = feeds()
    changed = x * 2
    ops = backward(changed * 3)
    paddle.assign(y, changed)
    np.testing.assert_array_equal(static(ops[-2].result(0), x=X, y=Y), 3 * ONES)


def test_an_integer_loss_gives_integer_gradients(static):
    x, y = feeds("int64")
    paddle.static.append_backward((x * y).sum())
    last, whole = x.block.ops[-1], X.astype("int64")
    found = static([*last.results(), "y@GRAD"], x=whole, y=2 * whole)
    assert (last.name(), found[0].dtype) == ("pd_op.multiply_grad", np.int64)
    np.testing.assert_array_equal(found, [2 * whole, whole, whole])


@pytest.mark.parametrize(
    ("loss", "place", "reason"),
    [
        (lambda x, y: x * x, (-3, 0), "a step inside the backward pass"),
        (lambda x, y: F.linear(x, y, paddle.ones([2])), (-2, 0), "a step inside"),
        (lambda x, y: x * y.detach(), (-1, 1), "a null value"),
        (lambda x, y: F.cosine_similarity(x, y), (-1, 0), "other operators for"),
        (lambda x, y: paddle.einsum("ij,jk", x, y), (-1, 0), "other operators for einsum"),
        (lambda x, y: x * paddle.assign(y, x * 1), (-1, 0), "other operators for assign"),
        (lambda x, y: x * y.astype("int32").astype("float32"), (-1, 0), "may go on to other"),
    ],
)
def test_a_result_that_may_not_be_paddles_is_refused(static, loss, place, reason):
    result = backward(loss(*feeds()))[place[0]].result(place[1])
    assert result.initialized() is (reason != "a null value")
    with pytest.raises(ValueError, match=reason):
        static(result, x=X, y=Y)


def test_a_pass_to_one_variable_ends_with_its_gradient_in_any_case(static):
    x, _ = feeds()
    ops = backward(F.normalize(x))
    np.testing.assert_array_equal(*static([ops[-1].result(0), "x@GRAD"], x=X))
    with pytest.raises(ValueError, match=r"other operators(?s:.*)F\.normalize\(x\)"):
        static(ops[1].result(0), x=X)


def test_the_operators_cannot_be_edited(static):
    x, y = feeds()
    last = backward(x * y)[-1]
    for edit in (
        lambda: x.block.remove_op(last),
        lambda: x.block._insert_op(last.idx, "relu", {"X": x}, {"Out": x}),
        lambda: last._set_attr("axis", 0),
        lambda: last.operand_source(0),
    ):
        with pytest.raises(NotImplementedError, match="multiply_grad"):
            edit()
    np.testing.assert_array_equal(static(last.result(0), x=X, y=Y), Y)
