"""Operators give the right numbers when recorded, and refuse bad operands as they are recorded."""

import operator

import numpy as np
import pytest
import strictly
from numpy.testing import assert_allclose, assert_array_equal

import paddleshim as paddle
from paddleshim import fluid
from paddleshim.distributed.fleet.meta_parallel.parallel_layers.random import dropout
from paddleshim.static import data

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("release", ["2.4", "3.3"])
@pytest.mark.parametrize("dtype", ["int64", "float32"])
@pytest.mark.parametrize("number", [2, 2.0, 1.5])
@pytest.mark.parametrize("name", ["sub", "rsub", "truediv", "rtruediv", "mod", "rpow"])
def test_arithmetic_with_a_number(static, paddle_version, release, dtype, number, name):
    paddle_version(release)
    function, order = getattr(operator, name.removeprefix("r")), -1 if name[0] == "r" else 1
    found = static(function(*(paddle.full([2], 5, dtype), number)[::order]))
    integral = dtype == "int64" and isinstance(number, int) and "div" not in name
    assert found.dtype == ("int64" if integral else "float32")
    assert_allclose(found, [function(*(5, number)[::order])] * 2, rtol=1e-6)


def test_floor_division_by_an_int_stays_integral(static):
    strictly.assert_allclose(static(paddle.full([1], 7, "int64") // 2), np.int64([3]), rtol=0)


def test_inner_refuses_bad_operands_when_recorded(static):
    with pytest.raises(TypeError):
        paddle.inner(data("a", [6], "int8"), data("b", [6], "int8"))
    with pytest.raises(ValueError, match="inner"):
        paddle.inner(data("c", [4, 6]), data("d", [4]))


@pytest.mark.parametrize(
    ("x", "y", "error"),
    [
        (np.ones(4, "int8"), np.ones(4, "int8"), RuntimeError),
        (np.ones((3, 4)), np.ones((3, 2)), ValueError),
        (np.ones(4, "float32"), np.ones(4), ValueError),
    ],
)
def test_inner_refuses_bad_operands_when_eager(x, y, error):
    with pytest.raises(error):
        paddle.inner(paddle.to_tensor(x), paddle.to_tensor(y))
    for operands in [(x, paddle.ones([4])), (paddle.ones([4]), y), (x, y)]:
        with pytest.raises(ValueError, match="Tensor"):
            paddle.inner(*operands)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_a_loss_layer_names_its_result(static, reduction):
    feed = {name: RANDOM.normal(size=(3, 2)) for name in "abc"}
    criterion = paddle.nn.loss.MarginRankingLoss(0.3, reduction, name="ranking_loss")
    loss = criterion(*(data(name, [3, 2], "float64") for name in feed))
    each = np.maximum(0, 0.3 - feed["c"] * (feed["a"] - feed["b"]))
    assert "ranking_loss" in loss.name
    assert_allclose(
        static(loss, **feed), each if reduction == "none" else getattr(each, reduction)()
    )


def test_shapes_may_be_tensors_or_hold_them(static):
    x, sizes = data("x", [2, 6]), data("sizes", [2], "int32")
    four = fluid.layers.fill_constant([1], "int32", 4)
    reshaped = [x.reshape([four, 3]), x.reshape(sizes), fluid.layers.reshape(x, [6, 2], sizes)]
    elements = np.arange(12, dtype="float32")
    found = static(reshaped, x=elements.reshape(2, 6), sizes=np.int32([3, 4]))
    for result, shape in zip(found, [(4, 3), (3, 4), (3, 4)], strict=True):
        assert_array_equal(result, elements.reshape(shape))


def test_randn_takes_sizes_that_are_fed(static):
    rows = fluid.layers.fill_constant([1], "int64", 50)
    draws = [paddle.randn([rows, 200], "float64"), paddle.randn(data("sizes", [2], "int32"))]
    for found in static(draws, sizes=np.int32([50, 200])):
        assert found.shape == (50, 200)
        assert_allclose([found.mean(), found.std()], [0, 1], atol=0.05)


def test_tensors_like_a_feed_take_its_shape(static):
    x = fluid.data("x", [None, 3])
    made = [paddle.full_like(x, 2.5), paddle.full_like(x, 2, "int32"), paddle.empty_like(x)]
    floats, ints, empty = static(made, x=np.ones((4, 3), "float32"))
    strictly.assert_allclose(floats, np.full((4, 3), 2.5, "float32"), rtol=0)
    strictly.assert_allclose(ints, np.full((4, 3), 2, "int32"), rtol=0)
    assert (empty.shape, empty.dtype) == ((4, 3), "float32")


@pytest.mark.parametrize("stops", [(False, False), (False, True), (True, False), (True, True)])
def test_mv_whichever_operands_want_gradients(static, stops):
    matrix, vector = data("m", [2, 3], "float64"), data("v", [3], "float64")
    matrix.stop_gradient, vector.stop_gradient = stops
    m, v = RANDOM.normal(size=(2, 3)), RANDOM.normal(size=3)
    assert_allclose(static(paddle.mv(matrix, vector), m=m, v=v), m @ v)


@pytest.mark.parametrize("p", [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_cond_is_computed_and_refuses_empty_input(static, paddle_version, p):
    paddle_version("2.4")
    x = RANDOM.normal(size=(2, 3, 3))
    found = static(paddle.linalg.cond(data("x", x.shape, "float64"), p), x=x)
    assert_allclose(found, np.linalg.cond(x, p))
    with pytest.raises(ValueError, match="cond"):
        paddle.linalg.cond(data("empty", [0, 3, 3]), p)


def test_generators_with_one_seed_give_one_dropout_mask(static):
    x, ones = data("x", [20, 20]), np.ones((20, 20), "float32")
    for name in ("left", "right"):
        fluid.core.set_random_seed_generator(name, 7)
    masks = [dropout(x, 0.5, rng_name=name) for name in ("left", "right", None)]
    first, second = static(masks, x=ones), static(masks, x=ones)
    for left, right, other in (first, second):
        assert_array_equal(left, right)
        assert set(left.flat) == {0, 2}
        assert (left != other).any()
    assert (first[0] != second[0]).any()


def test_a_custom_operator_has_gradients_that_are_fetched_by_name(static):
    affine = paddle.custom_op(lambda x, weight, bias: x @ weight + bias)
    feed = {"x": RANDOM.normal(size=(4, 3)), "w": RANDOM.normal(size=(3, 2)), "b": np.ones(2)}
    inputs = [
        data("x", [None, 3], "float64"),
        data("w", [3, 2], "float64"),
        data("b", [2], "float64"),
    ]
    for variable in inputs:
        variable.stop_gradient = False
    y = affine(*inputs)
    paddle.static.append_backward(y.mean())
    found, dx, dw, db = static([y.name, "x@GRAD", "w@GRAD", "b@GRAD"], **feed)
    dy = np.full((4, 2), 1 / 8)
    assert_allclose(found, feed["x"] @ feed["w"] + 1)
    assert_allclose(dx, dy @ feed["w"].T)
    assert_allclose(dw, feed["x"].T @ dy)
    assert_allclose(db, dy.sum(0))


@pytest.mark.parametrize("parallel", [False, True])
def test_a_custom_activation_runs_plainly_and_in_parallel(static, parallel):
    x = data("x", [None, 2], "float64")
    x.stop_gradient = False
    y = paddle.custom_op(lambda x: x.clamp(min=0))(x)
    paddle.static.append_backward(y)
    program, values = paddle.static.default_main_program(), RANDOM.normal(size=(4, 2))
    if parallel:
        places = paddle.static.cpu_places(2)
        program = paddle.static.CompiledProgram(program).with_data_parallel(y.name, places=places)
    assert_allclose(
        paddle.static.Executor().run(program, {"x": values}, [y.name])[0], values.clip(0)
    )
