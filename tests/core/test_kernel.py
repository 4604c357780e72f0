import subprocess
import sys

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim._core.kernel import kernel
from paddleshim.static import data


def test_a_non_tensor_names_the_argument():
    with pytest.raises(ValueError, match=r"tanh\(\): argument 'x'.*ndarray"):
        paddle.tanh(np.ones(2))


def test_torchs_errors_take_paddles_type_and_show_the_operands():
    with pytest.raises(ValueError, match=r"add\(float32\[2\], float32\[3\]\)"):
        paddle.ones([2]) + paddle.ones([3])


def test_a_variable_in_eager_mode_is_refused(static):
    x = data("x", [1])
    paddle.disable_static()
    with pytest.raises(TypeError, match="enable_static"):
        x + 1


def test_an_unknown_tensor_annotation_is_refused():
    def function(xs: "list[torch.Tensor]"): ...

    with pytest.raises(TypeError, match="annotations"):
        kernel(function)


def test_a_missing_name_says_so():
    assert not hasattr(paddle.nn, "Nonesuch")
    with pytest.raises(AttributeError, match=r"'paddle\.nn'.*does not implement"):
        _ = paddle.nn.Nonesuch


def test_overwriting_what_a_gradient_needs_raises():
    hidden = paddle.to_tensor([1.0], stop_gradient=False) * 1
    y = hidden * hidden
    hidden[0] = 2
    with pytest.raises(RuntimeError, match="changed in place"):
        y.backward()


@pytest.mark.parametrize(
    ("function", "shapes", "want"),
    [
        (paddle.matmul, [[None, None], [5, 3]], [-1, 3]),
        (lambda a, b: paddle.concat([a, b]), [[None, 3], [4, None]], [-1, 3]),
        (paddle.add, [[None, None, 1], [4, None]], [-1, 4, -1]),
        (paddle.diagonal, [[None, 3]], [-1]),
        (lambda x: x[:5], [[None]], [-1]),
        (lambda x: x.reshape([0, -1]), [[None, 2, 3]], [-1, 6]),
        (lambda x: paddle.zeros([paddle.shape(x)[1], paddle.shape(x)[0]]), [[None, 3]], [3, -1]),
        (lambda x: paddle.zeros(paddle.shape(x)[::-1]), [[None, 3]], [3, -1]),
        (lambda x: paddle.nn.functional.avg_pool2d(x, 2), [[None, 3, None, 8]], [-1, 3, -1, 4]),
    ],
)
def test_shapes_with_unknown_sizes(static, function, shapes, want):
    assert function(*(data(f"x{at}", shape) for at, shape in enumerate(shapes))).shape == want


def test_a_shape_error_is_raised_when_recording(static):
    with pytest.raises(ValueError, match=r"matmul\(float32\[-1, 2\], float32\[3, 3\]\)"):
        paddle.matmul(data("x", [None, 2]), data("y", [3, 3]))


def test_results_are_row_major_whatever_the_layout_of_the_operands():
    y = paddle.arange(6.0).reshape([2, 3]).T + 1
    assert y.view([6]).tolist() == [1, 4, 2, 5, 3, 6]
    y.reshape([6])[0] = 0
    assert y[0, 0].item() == 0


def test_a_zero_dim_float_yields_its_width_only_in_arithmetic():
    x, y = paddle.ones([2]), paddle.ones([], "float64")
    assert ((x + y).dtype, paddle.maximum(x, y).dtype) == (paddle.float32, paddle.float64)


def test_torch_can_import_from_within_a_kernel():
    code = "import paddleshim as paddle; assert (paddle.to_tensor([1, 2]) == 1.0).sum() == 1"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
