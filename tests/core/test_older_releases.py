import pickle

import numpy as np
import pytest

import paddleshim as paddle


def test_scalars_had_one_dimension_in_2_4(paddle_version):
    x = paddle.ones([2, 3])
    with pytest.raises(IndexError, match=r"--paddle-version 2\.4"):
        x.sum()[0]
    paddle_version("2.4")
    assert [y.shape for y in (x.sum(), x[0, 0], paddle.to_tensor(1.0))] == [[1]] * 3
    assert paddle.__version__ == "2.4.2"


def test_a_recorded_scalar_keeps_its_operators_name_in_2_4(static, paddle_version):
    paddle_version("2.4")
    y = paddle.mean(paddle.static.data("x", [2]))
    assert y.name == "mean_0.tmp_0"
    assert static(y.name, x=np.ones(2, "float32")).tolist() == [1]


@pytest.mark.parametrize(("version", "want"), [("2.4", 0), ("2.6", 5), ("3.3", 5)])
def test_slices_were_copies_in_2_4(paddle_version, version, want):
    paddle_version(version)
    x = paddle.zeros([2])
    first = x[:1]
    x[0] = 5
    assert float(first) == want


def test_float_with_int_took_the_left_dtype_before_3(paddle_version):
    x, n = paddle.to_tensor([1.5]), paddle.to_tensor([2])
    with pytest.raises(TypeError, match=r"--paddle-version 2\.6"):
        x * n
    paddle_version("2.6")
    assert ((x * n).tolist(), (n * x).tolist()) == ([3.0], [2])


@pytest.mark.parametrize(("version", "low"), [("2.6", -1), ("3.3", 0)])
def test_the_default_range_of_uniform(paddle_version, version, low):
    paddle_version(version)
    assert float(paddle.uniform([1000]).min()) == pytest.approx(low, abs=0.05)


def test_an_unknown_release_is_refused(paddle_version):
    with pytest.raises(ValueError, match=r"2\.4, 2\.6, 3\.3"):
        paddle_version("2.5")


@pytest.mark.parametrize(("version", "kind"), [("2.6", tuple), ("3.3", list)])
def test_a_variables_shape_serves_scripts_of_either_era(static, paddle_version, version, kind):
    paddle_version(version)
    shape = paddle.static.data("x", [None, 2]).shape
    assert isinstance(shape, kind) and shape == [-1, 2] and shape == (-1, 2)
    assert [3] + shape[1:] + (4,) == [3, 2, 4]


@pytest.mark.parametrize(("version", "eager"), [("2.4", False), ("3.3", True)])
def test_program_guard_records_in_2_4(paddle_version, version, eager):
    paddle_version(version)
    with paddle.static.program_guard(paddle.static.Program()):
        assert isinstance(paddle.ones([1]), paddle.Tensor) == eager
    assert paddle.in_dynamic_mode()


def test_fluids_oldest_feeds_take_any_shape(static):
    y = paddle.fluid.layers.data("x", [1]) * 2
    assert static(y, x=np.ones(3, "float32")).tolist() == [2, 2, 2]


@pytest.mark.parametrize(("version", "shapes"), [("2.4", [[1], [3, 1]]), ("2.6", [[], [3]])])
def test_dot_kept_the_last_axis_in_2_4(paddle_version, version, shapes):
    paddle_version(version)
    assert [x.dot(x).shape for x in (paddle.ones([2]), paddle.ones([3, 2]))] == shapes


@pytest.mark.parametrize(("version", "want"), [("2.6", [2, 2, 3]), ("3.3", [2, 0, 3])])
def test_each_repeated_index_had_a_gradient_before_3(paddle_version, version, want):
    paddle_version(version)
    x, values = paddle.zeros([2]), paddle.ones([3]).requires_grad_()
    x[paddle.to_tensor([0, 0, 1])] = values
    x.backward(paddle.to_tensor([2.0, 3.0]))
    assert values.grad.tolist() == want


def test_a_list_of_tensors_was_converted_like_numbers_before_3(paddle_version):
    paddle_version("2.6")
    assert paddle.to_tensor([paddle.ones([], "float64"), 1.0]).dtype == paddle.float32
    assert paddle.to_tensor([paddle.ones([], "int32")]).dtype == paddle.int64


def test_cosines_took_the_norms_before_broadcasting_before_3(paddle_version):
    paddle_version("2.6")
    x, y = paddle.to_tensor([[3.0, 4.0]]), paddle.to_tensor([[2.0]])
    assert paddle.nn.functional.cosine_similarity(x, y).item() == pytest.approx(1.4)


@pytest.mark.parametrize(
    ("function", "gradient"),
    [
        (lambda x: paddle.nn.functional.hardshrink(x, 1.0), [0, 0]),
        (lambda x: paddle.linalg.norm((2 * x - 1)[None], np.inf, [0, 1]), [-2, 2]),
        (lambda x: paddle.nn.functional.multi_margin_loss(x[None], paddle.to_tensor([1])), [0, 0]),
    ],
)
def test_ties_and_bounds_in_2_6(paddle_version, function, gradient):
    paddle_version("2.6")
    x = paddle.to_tensor([0.0, 1.0], stop_gradient=False)
    function(x).sum().backward()
    assert x.grad.tolist() == gradient


def _with_gradients(function, *operands):
    inputs = [paddle.to_tensor(operand, stop_gradient=False) for operand in operands]
    result = function(*inputs)
    result.backward()
    return [result.numpy(), *(x.grad.numpy() for x in inputs)]


@pytest.mark.parametrize("function", [paddle.maximum, paddle.minimum])
def test_extremes_lost_one_operands_nan_before_3(paddle_version, function):
    paddle_version("2.6")
    x, y = [np.nan, 1.0, 3.0], [2.0, np.nan, 3.0]
    found = _with_gradients(function, x, y)
    np.testing.assert_equal(found, [[2, np.nan, 3], [0, 0, 0], [0, 0, 1]])
    found = _with_gradients(function, x, [y])
    np.testing.assert_equal(found, [[[np.nan, 1, 3]], [0, 0, 0], [[0, 0, 1]]])


def test_max_at_infinity_and_nan_before_3(paddle_version):
    paddle_version("2.6")
    found = _with_gradients(lambda x: x.max(1), [[1.0, np.inf, np.inf], [1.0, np.nan, np.nan]])
    np.testing.assert_equal(found, [[np.inf, np.nan], [[0, 1, 1], [0, 0, 0]]])


@pytest.mark.parametrize(
    ("version", "number", "name"), [("2.6", 5, "FP32"), ("3.3", 10, "FLOAT32")]
)
def test_each_release_numbers_its_dtypes(paddle_version, version, number, name):
    paddle_version(version)
    single = paddle.float32
    assert (int(single), single.value, single.name) == (number, number, name)
    assert paddle.dtype(number) is getattr(paddle.dtype, name) is single
    assert paddle.ones([1], paddle.dtype(int(paddle.int64))).dtype == paddle.int64
    assert (single == number) is (version == "2.6")


def test_a_pickled_dtype_keeps_its_meaning_in_another_release(paddle_version):
    data = pickle.dumps(paddle.int16)
    paddle_version("2.6")
    assert pickle.loads(data) is paddle.int16


def test_saved_results_were_named_by_a_scale_before_3(paddle_version, tmp_path):
    paddle_version("2.6")
    prefix = str(tmp_path / "model")
    paddle.jit.save(paddle.nn.ReLU(), prefix, [paddle.static.InputSpec([2], name="x")])
    paddle.enable_static()
    program, _, _ = paddle.static.load_inference_model(prefix, executor := paddle.static.Executor())
    feed = {"x": np.array([-1, 2], "float32")}
    assert executor.run(program, feed, ["save_infer_model/scale_0.tmp_0"])[0].tolist() == [0, 2]
