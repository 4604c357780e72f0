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
