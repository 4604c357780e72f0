"""The dtypes of results, and the numbers that differ between releases."""

import numpy as np
import pytest

import paddleshim as paddle


def ones(dtype, shape=(2,)):
    return paddle.ones(shape, dtype)


@pytest.mark.parametrize("default", ["float32", "float64"])
@pytest.mark.parametrize(
    ("dtype", "number", "result"),
    [
        ("bool", 2, paddle.int64),
        ("uint8", 2, paddle.uint8),
        ("int32", True, paddle.int32),
        ("int64", 2.0, paddle.float32),
        ("float16", 2.5, paddle.float16),
        ("float32", np.float64(2.5), paddle.float32),
        ("float64", 1j, paddle.complex128),
    ],
)
def test_a_number_widens_only_the_kind_whatever_the_default(default, dtype, number, result):
    paddle.set_default_dtype(default)
    x = ones(dtype)
    assert {(x + number).dtype, (number - x).dtype, (number * x).dtype} == {result}


def test_integers_divide_to_float32_whatever_the_default():
    paddle.set_default_dtype("float64")
    assert (ones("int64") / ones("int64")).dtype == (1 / ones("int32")).dtype == paddle.float32


def test_a_number_keeps_its_precision_beside_float64():
    x = ones("float64")
    assert (x * 0.1).tolist() == paddle.where(x < 0, x, 0.1).tolist() == [0.1, 0.1]


@pytest.mark.parametrize(("left", "right"), [("float32", "int64"), ("int32", "int64")])
def test_different_kinds_are_refused_now_and_were_cast_before(left, right, paddle_version):
    with pytest.raises(TypeError, match=r"--paddle-version 2\.6"):
        ones(left) + ones(right)
    assert (ones(left) + ones(right, [])).dtype == ones(left).dtype
    paddle_version("2.6")
    assert (ones(left) + ones(right)).dtype == ones(left).dtype


@pytest.mark.parametrize(
    ("source", "answers"),
    [
        ("paddle.divide(T([7, -7]), T([2, 2]))", ([3, -3], [3, -3], [3.5, -3.5])),
        ("T([7, -7]) / T([2, 2])", ([3.5, -3.5],) * 3),
        ("T([7, -7]) // 2", ([3, -3], [3, -4], [3, -4])),
        ("T([0.5, -2.5, 1.4]).round()", ([1, -3, 1], [1, -3, 1], [0, -2, 1])),
        ("T([100, 100], 'int8').cumsum()", ([100, -56], [100, -56], [100, 200])),
        ("T([[1.0, 2.0], [3.0, 4.0]]).norm(1, [0, 1])", ([10], 10, 6)),
        ("T([1.0, 2.0]).sum()", ([3], 3, 3)),
        ("paddle.where(T([True, False, True]))[0]", ([[0], [2]], [[0], [2]], [0, 2])),
    ],
)
def test_each_release_gives_its_own_answer(source, answers, paddle_version):
    for version, answer in zip(["2.4", "2.6", "3.3"], answers, strict=True):
        paddle_version(version)
        assert eval(source, {"paddle": paddle, "T": paddle.to_tensor}).tolist() == answer


def test_a_numpy_float_has_no_bits():
    with pytest.raises(TypeError):
        np.float32(5) | paddle.to_tensor([1])


def test_erfinv_of_unsigned_integers():
    assert paddle.erfinv(paddle.to_tensor([0, 1, 9], "uint8")).tolist() == [0, np.inf, np.inf]


def test_a_program_refuses_to_make_a_dtype_that_paddle_lacks(static):
    with pytest.raises(TypeError, match="int8"):
        paddle.randperm(3, "int8")
