import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddleshim as paddle
from paddleshim.static import data, gradients
from paddleshim.static.nn import case, cond, switch_case, while_loop


def scalar(name, dtype="float32"):
    x = data(name, [], dtype)
    x.stop_gradient = dtype != "float32"
    return x


def test_only_the_chosen_branch_runs_and_is_differentiated(static):
    x = scalar("x")
    y = cond(x > 0, lambda: {"y": paddle.log(x) * x}, lambda: {"y": x * x})["y"]
    (first,) = gradients(y, x)
    fetch = [y, first, *gradients(first, x)]
    assert_allclose(static(fetch, x=1.0), [0, 1, 1])
    assert_allclose(static(fetch, x=-3.0), [9, -6, 2])


def test_a_branch_writes_outer_variables_and_state(static):
    x = scalar("x")
    total = paddle.static.create_global_var([], 0.0, "float32", persistable=True)
    y = x + 0

    def write():
        paddle.assign(total + x, total)
        paddle.assign(x * 10, y)

    assert cond(x > 0, write) is None
    assert [static([y, total], x=v) for v in (1.0, -2.0, 3.0)] == [[10, 1], [-2, 1], [30, 4]]


def test_an_optimiser_inside_a_branch(static):
    w = paddle.create_parameter([], "float32", is_bias=True)
    train = scalar("train", "bool")
    loss = w * 2
    cond(train, lambda: paddle.optimizer.SGD(1.0).minimize(loss) and None)
    assert [static(w, train=flag) for flag in (True, False, True)] == [-2, -2, -4]


def test_branches_must_agree(static):
    x = scalar("x")
    with pytest.raises(ValueError, match="same structure"):
        cond(x > 0, lambda: (x, x), lambda: x)
    with pytest.raises(TypeError, match=r"float32\[\].*int64\[\]"):
        cond(x > 0, lambda: x, lambda: x.astype("int64"))
    assert cond(x > 0, lambda: paddle.ones([2, 3]), lambda: paddle.ones([4, 3])).shape == [-1, 3]


def test_a_variable_cannot_leak_from_a_branch(static):
    x, leaked = scalar("x"), []
    cond(x > 0, lambda: leaked.append(x + 1))
    with pytest.raises(ValueError, match="inside a branch"):
        leaked[0] * 2


@pytest.mark.parametrize(("i", "want"), [(1, [1, 1, 1, 1]), (5, [2, 2, 2, 2]), (9, [2, 3, 2, 3])])
@pytest.mark.parametrize("eager", [False, True])
def test_case_and_switch_case(static, eager, i, want):
    if eager:
        paddle.disable_static()
    index = paddle.to_tensor(i) if eager else scalar("i", "int64")
    one, two, three = (lambda v=v: paddle.full([], v) for v in (1, 2, 3))
    pairs = [(index < 2, one), (index < 6, two)]
    keyed = {5: two, 1: one}
    got = [
        case(pairs),
        case(pairs, three),
        switch_case(index, keyed),
        switch_case(index, keyed, three),
    ]
    assert [float(v) for v in (got if eager else static(got, i=i))] == want


@pytest.mark.parametrize("version", ["3.3", "2.6"])
def test_a_loop_runs_as_often_as_its_feed_says(static, paddle_version, version):
    paddle_version(version)
    x, n = scalar("x"), scalar("n", "int64")
    start = paddle.zeros([], "int64")
    _, y = while_loop(lambda i, y: i < n, lambda i, y: (i + 1, y * x), [start, x + 0])
    (first,) = gradients(y, x)
    fetch = [y, first, *gradients(first, x), start]
    assert_allclose(static(fetch, x=2.0, n=3), [16, 32, 48, 3 if version == "2.6" else 0])
    assert_allclose(static(fetch, x=2.0, n=0), [2, 1, 0, 0])


def test_loop_variables_swap_at_once(static):
    i, a, b = (paddle.full([], v, "int64") for v in (0, 0, 1))
    result = while_loop(lambda i, *_: i < 10, lambda i, a, b: (i + 1, b, a + b), [i, a, b])
    assert static(result) == [10, 55, 89]


def test_a_constant_accumulator_passes_gradients(static):
    x = scalar("x")
    state = [paddle.to_tensor(0), paddle.to_tensor(0.0)]
    _, total = while_loop(lambda i, _: i < 3, lambda i, total: (i + 1, total + x), state)
    assert static(gradients(total, x), x=1.0) == [3]


def test_nested_loops_and_branches_survive_cloning(static):
    def outer(i, total):
        def inner(j, total):
            return j + 1, cond(j % 2 == 0, lambda: total + i, lambda: total)

        return i + 1, while_loop(lambda j, _: j < i, inner, [paddle.to_tensor(0), total])[1]

    _, total = while_loop(lambda i, _: i < 5, outer, [paddle.to_tensor(0), paddle.to_tensor(0)])
    want = sum(i for i in range(5) for j in range(i) if j % 2 == 0)
    clone = paddle.static.default_main_program().clone(for_test=True)
    assert static(total) == want
    assert paddle.static.Executor().run(clone, fetch_list=[total]) == [want]


def test_a_loop_counter_is_not_taken_for_a_constant(static):
    x = data("x", [4])

    def body(i, total):
        assert x[:i].shape == [-1]
        return i + 1, total + x[:i].sum()

    _, total = while_loop(lambda i, _: i < 4, body, [paddle.full([], 1, "int64"), paddle.zeros([])])
    assert static(total, x=np.ones(4, "float32")) == 6


def test_a_loop_fills_an_array(static):
    x = data("x", [None, 2])
    x.stop_gradient = False
    array = paddle.tensor.create_array("float32")

    def body(i):
        paddle.tensor.array_write(x[i] * x[i], i, array)
        return i + 1

    while_loop(lambda i: i < paddle.shape(x)[0], body, [paddle.zeros([], "int64")])
    y, _ = paddle.tensor.tensor_array_to_tensor(array, axis=0, use_stack=True)
    values = np.arange(6, dtype="float32").reshape(3, 2)
    fetch = [y, *gradients(y, x), paddle.tensor.array_length(array), array[1]]
    for got, want in zip(static(fetch, x=values), [values**2, 2 * values, 3, [4, 9]], strict=True):
        assert_array_equal(got, want)


def test_reading_past_an_arrays_end_raises(static):
    array = paddle.tensor.array_write(paddle.ones([1]), 0)
    with pytest.raises(IndexError, match="length 1"):
        static(paddle.tensor.array_read(array, scalar("i", "int64")), i=1)


def test_a_persistable_array_starts_empty_in_each_run(static):
    array = paddle.tensor.create_array("float32")
    array.persistable = True
    paddle.tensor.array_write(paddle.ones([2]), paddle.tensor.array_length(array), array)
    length = paddle.tensor.array_length(array)
    assert [static(length).item() for _ in range(2)] == [1, 1]
