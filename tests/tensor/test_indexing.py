"""Subscripts: agreement with numpy, inferred shapes, errors and what is written in place."""

import itertools

import numpy as np
import pytest

import paddleshim as paddle

ARRAY = np.arange(24, dtype="float32").reshape(2, 3, 4)
ITEMS = [0, -1, slice(None), slice(1, None), slice(None, None, -2), None, [1, 0], [[0], [1]]]


def test_every_slice_agrees_with_numpy():
    bounds = [None, -7, -2, 0, 1, 4, 7]
    for start, stop, step in itertools.product(bounds, bounds, [None, 2, -1, -3]):
        index, want = slice(start, stop, step), np.arange(5)
        x = paddle.to_tensor(want)
        assert x[index].tolist() == want[index].tolist()
        x[index] = -x[index]
        want[index] *= -1
        assert x.tolist() == want.tolist()


def test_inferred_shapes_are_exact():
    indices = list(itertools.product(ITEMS, repeat=3))
    shapes = [paddle.to_tensor(ARRAY)[index].shape for index in indices]
    paddle.enable_static()
    x = paddle.static.data("x", [2, 3, 4])
    assert [x[index].shape for index in indices] == shapes


def test_unknown_sizes_stay_unknown(static):
    x, i = paddle.static.data("x", [None, 3, 4]), paddle.static.data("i", [], "int64")
    results = [x[:1], x[0, i:], x[x > 20], x[:, i], x[..., ::-1]]
    assert [y.shape for y in results] == [[-1, 3, 4], [-1, 4], [-1], [-1, 4], [-1, 3, 4]]
    wanted = [ARRAY[:1], ARRAY[0, 1:], ARRAY[ARRAY > 20], ARRAY[:, 1], ARRAY[..., ::-1]]
    for got, want in zip(static(results, x=ARRAY, i=np.array(1)), wanted, strict=True):
        np.testing.assert_array_equal(got, want)


def test_known_sizes_survive_a_shape_tensor(static):
    sizes = paddle.shape(paddle.static.data("x", [None, 3, 4]))
    assert paddle.zeros([sizes[0], sizes[-1]]).shape == [-1, 4]
    assert paddle.zeros(paddle.concat([sizes[2:], sizes[:2]])).shape == [4, -1, 3]


def test_static_setitem_leaves_its_argument(static):
    x = paddle.static.data("x", [2])
    y = paddle.static.setitem(x, 0, 5)
    before, after = static([x + 0, y], x=np.zeros(2, "float32"))
    assert (before.tolist(), after.tolist()) == ([0, 0], [5, 0])


@pytest.mark.parametrize("index", [2, -3, [2], (0, 0, 0, 0), [True], (0, [0], [4])], ids=str)
def test_out_of_range(index):
    x = paddle.to_tensor(ARRAY)
    with pytest.raises(IndexError):
        x[index]
    with pytest.raises(IndexError):
        x[index] = 0
    np.testing.assert_array_equal(x, ARRAY)


@pytest.mark.parametrize("index", [1.0, "a", [0.5], slice(0, 1, 0), (..., ...)], ids=str)
def test_not_an_index(index):
    with pytest.raises(ValueError, match=r"index|step"):
        paddle.to_tensor(ARRAY)[index]


def test_bytes_are_not_a_mask():
    with pytest.raises(ValueError, match="uint8"):
        paddle.ones([2])[paddle.to_tensor([1, 0], "uint8")]


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: paddle.gather(x, i),
        lambda x, i: paddle.index_select(x, i, 1),
        lambda x, i: paddle.gather_nd(x, i),
        lambda x, i: paddle.take_along_axis(x, i[None], 0),
        lambda x, i: paddle.take(x, i),
        lambda x, i: paddle.scatter(x, i, x[:1]),
        lambda x, i: paddle.put_along_axis(x, i[None], 1.0, 0),
    ],
)
@pytest.mark.parametrize("index", [4, -5])
def test_gather_and_scatter_check_their_indices(call, index):
    with pytest.raises(IndexError):
        call(paddle.ones([2, 2]), paddle.to_tensor([index]))


def test_the_last_of_many_updates_wins():
    updates = paddle.arange(100_000.0).reshape([-1, 2])
    result = paddle.scatter(paddle.zeros([1, 2]), paddle.zeros([50_000], "int64"), updates)
    assert result.tolist() == [[99_998, 99_999]]


def test_assignment_is_in_place():
    x = paddle.zeros([2, 3])
    row, address = x[1], x.data_ptr()
    x[1, ::-1] = paddle.arange(3)
    x[0][1] = 7
    assert (row.tolist(), x[0].tolist(), x.data_ptr()) == ([2, 1, 0], [0, 7, 0], address)


def test_overlapping_assignment():
    x = paddle.arange(5)
    x[1:] = x[:-1]
    assert x.tolist() == [0, 0, 1, 2, 3]


def test_assigned_value_brings_its_gradient():
    x, value = paddle.zeros([3]), paddle.to_tensor(2.0, stop_gradient=False)
    x[:2] = value
    x.backward()
    assert value.grad.item() == 2


def test_a_parameter_is_assigned_to_only_without_gradients():
    w = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    with pytest.raises(ValueError, match="no_grad"):
        w[0] = 5
    with paddle.no_grad():
        w[0] = 6
    w[1:][0] = 7  # Paddle protects the leaf, but not its views
    assert (w.tolist(), w.is_leaf, w.stop_gradient) == ([6, 7], True, False)


def test_views_made_without_gradients_have_none():
    w = paddle.to_tensor([[1.0, 2.0]], stop_gradient=False)
    with paddle.no_grad():
        views = [w[0], w.T, w.reshape([2]), w.flatten(), w.squeeze(), w.unsqueeze(0), *w.unbind()]
    assert all((view * 2).stop_gradient for view in views)


def test_scalars_before_zero_dim(paddle_version):
    with pytest.raises(IndexError, match=r"--paddle-version 2\.4"):
        paddle.to_tensor(1.0)[0]
    paddle_version("2.4")
    x = paddle.to_tensor(ARRAY)
    assert x[0, 0, 1].shape == x[0, 0, 1][0].shape == paddle.to_tensor(1).shape == [1]
    assert paddle.zeros([paddle.shape(x)[1], 2]).shape == [3, 2]


def test_a_static_tensor_array_is_indexed_like_a_list(static):
    array = paddle.tensor.create_array("float32")
    array[0] = paddle.ones([2])
    array[paddle.full([1], 1, "int64")] = array[0] * 3
    assert static(array[1]).tolist() == [3, 3]
