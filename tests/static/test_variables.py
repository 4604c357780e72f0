"""Variables under NumPy's functions, in-place loops, integer gradients and the persistable flag."""

import numpy as np
import pytest

import paddleshim as paddle

X = np.array([1, 4], "float32")


def test_numpys_functions_are_recorded(static):
    x, array = paddle.static.data("x", [2]), X.copy()
    array += x
    results = [np.sqrt(x), np.log(x), X - x * 2, np.float32(8) / x, x[::-1] > X, x[::-1] > X, array]
    expected = [[1, 2], np.log(X), -X, [8, 2], [True, False], [True, False], 2 * X]
    np.testing.assert_allclose(static(results, x=X), expected, rtol=1e-6)
    with pytest.raises(TypeError, match="no value for numpy"):
        np.add.reduce(x)


def test_a_loop_that_writes_in_place_changes_the_callers_variable(static):
    i, j = paddle.zeros([1], "int64"), paddle.zeros([1], "int64")
    last = paddle.static.nn.while_loop(
        lambda i, j: i < 3, lambda i, j: (paddle.increment(i), j + 2), [i, j]
    )
    assert [r.item() for r in static([i + 0, j + 0, *last])] == [3, 0, 3, 6]


def test_append_backward_gives_integers_gradients_if_they_are_listed(static):
    x = paddle.arange(3)
    x.stop_gradient = False
    ((_, gradient),) = paddle.static.append_backward(x[1] * 5, [x])
    result = static(gradient)
    assert (result.tolist(), result.dtype) == ([0, 5, 0], np.int64)


@pytest.mark.parametrize("version", ["3.3", "2.6"])
def test_a_model_is_saved_whose_feed_and_result_are_persistable(
    static, paddle_version, tmp_path, version
):
    paddle_version(version)
    x = paddle.static.data("x", [1, 2])
    y = paddle.nn.Linear(2, 2)(x)
    x.persistable = y.persistable = True
    expected, executor = static(y, x=X[None]), paddle.static.Executor()
    paddle.static.save_inference_model(tmp_path / "m", [x], [y], executor)
    program, _, fetches = paddle.static.load_inference_model(tmp_path / "m", executor)
    np.testing.assert_allclose(executor.run(program, {"x": X[None]}, fetches)[0], expected)


def test_one_size_of_random_numbers_follows_the_batch(static):
    x = paddle.static.data("x", [None])
    drawn = static(paddle.tensor.random.uniform_random_batch_size_like(x, [9, 3], min=0), x=X)
    assert drawn.shape == (2, 3)
    assert drawn.min() >= 0


def test_a_write_in_an_inner_loop_reaches_the_outermost_variable(static):
    i, j, loop = paddle.zeros([1]), paddle.zeros([1]), paddle.static.nn.while_loop

    def body(i, j):
        return i + 1, *loop(lambda j: j < 3, paddle.increment, [j])

    loop(lambda i, j: i < 1, body, [i, j])
    assert static(j + 0).item() == 3


def test_a_column_of_sparse_values_adds_no_axis_to_the_shape(static):
    indices, values = paddle.to_tensor([[0, 0, 1], [0, 1, 1]]), paddle.static.data("v", [3, 1])
    y = paddle.sparse.nn.functional.softmax(
        paddle.sparse.sparse_coo_tensor(indices, values, [2, 2])
    )
    assert static(y.to_dense(), v=np.ones([3, 1], "float32")).tolist() == [[0.5, 0.5], [0, 1]]
