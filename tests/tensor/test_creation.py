"""Making tensors: what is copied, what is kept, and what is refused."""

import numpy as np
import pytest

import paddleshim as paddle


def test_to_tensor_copies():
    array = np.ones(2, "float32")
    x = paddle.to_tensor(array, stop_gradient=False)
    y = paddle.to_tensor(x)
    array[0] = 5
    y[1] = 6
    assert (x.tolist(), x.stop_gradient, y.stop_gradient) == ([1, 1], False, True)


def test_a_recorded_constant_does_not_follow_its_array(static):
    array = np.ones(2, "float32")
    x = paddle.to_tensor(array)
    array[0] = 5
    assert static(x).tolist() == [1, 1]


def test_from_numpy_shares():
    array = np.ones(2)
    shared = [paddle.from_numpy(array), paddle.asarray(array, copy=False)]
    array[0] = 5
    assert [x.tolist() for x in shared] == [[5, 1], [5, 1]]
    with pytest.raises(ValueError, match="needs a copy"):
        paddle.asarray(array, dtype="float32", copy=False)


def test_default_dtype():
    paddle.set_default_dtype("float64")
    made = [paddle.to_tensor(0.1), paddle.full([], 1), paddle.arange(1.0), paddle.eye(1)]
    assert {x.dtype for x in made} == {paddle.float64}
    assert made[0].item() == 0.1


@pytest.mark.parametrize(
    ("data", "error"), [("a", TypeError), (None, TypeError), ([[1], [1, 2]], ValueError)]
)
def test_bad_data(data, error):
    with pytest.raises(error):
        paddle.to_tensor(data)


def test_torch_keywords():
    out = paddle.empty([2])
    assert paddle.ones(2, out=out, device="cpu") is out
    assert out.tolist() == [1, 1]
    assert not paddle.tensor([1.0], requires_grad=True).stop_gradient
    assert paddle.LongTensor([1.5]).tolist() == [1]
    assert paddle.FloatTensor(2, 3).shape == [2, 3]
    with pytest.raises(ValueError, match="not available"):
        paddle.zeros([1], device="gpu:99")
    with pytest.raises(RuntimeError, match="pin_memory"):
        paddle.zeros([1], device="cpu", pin_memory=True)


def test_assign_writes_through_views_and_keeps_parameters():
    x, w = paddle.zeros([2, 1]), paddle.to_tensor([1.0], stop_gradient=False)
    paddle.assign(paddle.ones([1]), x[1])
    paddle.assign(np.array([3], "float32"), w)
    (w * w).backward()
    assert (x.tolist(), w.grad.tolist()) == ([[0], [1]], [6])


def test_assign_rebinds_a_variable(static):
    total = paddle.tensor.create_tensor("float32")
    paddle.assign(paddle.ones([2]), total)
    before = total * 1
    paddle.assign(total + 1, total)
    assert [y.tolist() for y in static([before, total])] == [[1, 1], [2, 2]]


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize(
    "source",
    [
        "paddle.concat([x, x.astype('float64')])",
        "paddle.concat([x, x[:, :1]])",
        "paddle.concat([])",
        "paddle.stack([x, x[0]])",
        "paddle.split(x, 2, 1)",
        "paddle.split(x, [1, 1], 1)",
        "paddle.split(x, [-1, -1])",
        "x.reshape([4, -1])",
        "x.transpose([0, 0])",
        "x.squeeze(2)",
        "x.flatten(1, 0)",
        "x.expand([4, 3])",
        "x.tile([-1])",
        "paddle.crop(x, [2, 2], [1, 0])",
        "paddle.arange(0, 1, 0)",
    ],
)
def test_bad_shapes_are_refused_in_both_modes(source, recorded):
    if recorded:
        paddle.enable_static()
    with pytest.raises(ValueError, match=r"InvalidArgument|axis"):
        eval(source, {"paddle": paddle, "x": paddle.ones([2, 3])})


def test_split_refuses_torchs_keyword():
    with pytest.raises(TypeError, match="dim"):
        paddle.split(paddle.ones([4]), 2, dim=0)


def test_functions_are_at_paddles_paths():
    from paddleshim.tensor.creation import tril
    from paddleshim.tensor.manipulation import gather

    assert (tril, gather) == (paddle.tril, paddle.gather)
    assert not hasattr(paddle, "fill_constant")
    assert not hasattr(paddle.tensor.creation, "no_such_function")


def test_limits():
    assert (paddle.iinfo("int8").min, paddle.iinfo(paddle.uint8).max) == (-128, 255)
    assert (paddle.finfo(paddle.float16).max, paddle.finfo("bfloat16").eps) == (65504, 2**-7)
    assert paddle.finfo("complex64").dtype == "float32"
    with pytest.raises(ValueError, match="float"):
        paddle.finfo("int32")


def test_dtypes_of_older_releases(paddle_version, static):
    paddle_version("2.6")
    sizes = paddle.shape(paddle.static.data("x", [None, 3]))
    assert (sizes.dtype, paddle.assign(np.ones(1)).dtype) == (paddle.int32, paddle.float32)
    assert paddle.ones(sizes).shape == (-1, 3)


def test_empty_like_an_array():
    x = paddle.empty_like(np.ones((2, 3), "int32"))
    assert (x.shape, x.dtype) == ([2, 3], paddle.int32)


def test_a_mapped_file_is_read_and_never_written(tmp_path):
    path = tmp_path / "weights"
    np.arange(6, dtype="float32").tofile(path)
    storage = paddle.MmapStorage(path, 24)
    assert storage.get_slice("float32", 8, 11).tolist() == [2, 3, 4]
    storage.get_slice().zero_()
    assert np.fromfile(path, "float32").tolist() == [0, 1, 2, 3, 4, 5]
    with pytest.raises(ValueError, match="24 bytes are mapped"):
        storage.get_slice("float32", 0, 7)


def test_a_list_of_int32_arrays_gives_int64():
    row = np.int32([1, 2])
    assert paddle.to_tensor(row).dtype == paddle.int32
    assert paddle.to_tensor([row, row]).dtype == paddle.int64


def test_zero_copy_shares_the_array():
    array = np.zeros(1, "float32")
    shared, copied = paddle.Tensor(array, zero_copy=True), paddle.Tensor(array)
    held = paddle.static.Scope().var("x").get_tensor()
    held.set(array, paddle.CPUPlace(), zero_copy=True)
    array[0] = 9
    assert (shared.item(), np.array(held).item(), copied.item()) == (9, 9, 0)
