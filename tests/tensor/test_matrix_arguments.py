"""What the linear algebra refuses, whether it runs or is recorded."""

import pytest

import paddleshim as paddle


@pytest.mark.parametrize("name", ["inv", "eigh", "eigvalsh"])
@pytest.mark.parametrize("recorded", [False, True])
def test_low_precision_and_vectors_are_refused(name, recorded, request):
    if recorded:
        request.getfixturevalue("static")
    function = getattr(paddle.linalg, name)
    with pytest.raises(TypeError, match="64-bit floats"):
        function(paddle.ones([2, 2], "float16"))
    with pytest.raises(ValueError, match="matrices are needed"):
        function(paddle.ones([2]))


@pytest.mark.parametrize("shapes", [([3, 4], [3]), ([2, 4, 3], [3, 3]), ([3], [])])
def test_reflections_that_do_not_fit_fail_as_paddles_assertions_do(shapes):
    with pytest.raises(AssertionError, match="m >= n >= k"):
        paddle.linalg.householder_product(*map(paddle.ones, shapes))


def test_float8_product_with_an_epilogue():
    x = paddle.to_tensor([[1.0, 2], [-3, 0.5]]).astype("float8_e4m3fn")
    bias = paddle.ones([2], "float16")
    y = paddle.linalg.fp8_fp8_half_gemm_fused(x, x, False, True, bias, 2.0, act="relu")
    assert (y.dtype, y.tolist()) == (paddle.float16, [[11, 0], [0, 19.5]])
