import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import paddleshim as paddle

X = np.array([[-1.0, 0.5], [2.0, 3.0]], "float32")


@pytest.fixture
def x(static):
    x = paddle.static.data("x", [None, 2])
    x.stop_gradient = False
    return x


def test_py_func_with_its_own_gradient(static, x):
    out = x.block.create_var(name="out", shape=x.shape, dtype=x.dtype)
    paddle.static.py_func(np.tanh, x, out, lambda y, dy: np.array(dy) * (1 - np.square(y)), x)
    want = [np.tanh(X), 1 - np.tanh(X) ** 2]
    assert_allclose(static([out, *paddle.static.gradients(out, x)], x=X), want, rtol=1e-6)


def test_py_func_runs_for_its_effect_and_is_checked(static, x):
    seen = []
    paddle.static.py_func(lambda value: seen.append(np.array(value)), x, None)
    static([], x=X)
    assert_allclose(seen, [X])
    out = x.block.create_var(name="out", shape=[3], dtype="float32")
    with pytest.raises(ValueError, match=r"float32\[2, 2\] for float32\[3\]"):
        static(paddle.static.py_func(np.tanh, x, out), x=X)


def test_print_shows_values_and_gradients(static, x, capsys):
    y = paddle.static.Print(x, first_n=1, message="here", summarize=3)
    grads = paddle.static.gradients(y * 2, x)
    for _ in range(2):
        static(grads, x=X)
    text = capsys.readouterr().out
    assert text.count("message: here") == 2
    assert "data: [-1 0.5 2]" in text and "x@GRAD" in text and "data: [2 2 2]" in text


@torch.library.custom_op("paddleshim_tests::cube", mutates_args=())
def cube(x: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(x.numpy(force=True) ** 3)


cube.register_fake(torch.empty_like)
cube.register_autograd(
    lambda ctx, grad: grad * 3 * ctx.x**2,
    setup_context=lambda ctx, inputs, output: setattr(ctx, "x", inputs[0]),
)


@pytest.mark.parametrize("function", [lambda x: x**3, cube, torch.ops.paddleshim_tests.cube])
def test_a_custom_op_in_both_modes(static, x, function):
    op = paddle.custom_op(function)
    y = op(x)
    assert y.shape == [-1, 2]
    assert_allclose(static([y, *paddle.static.gradients(y, x)], x=X), [X**3, 3 * X**2])
    paddle.disable_static()
    tensor = paddle.to_tensor(X, stop_gradient=False)
    op(tensor).backward()
    assert_allclose(tensor.grad, 3 * X**2)


def test_a_custom_op_that_reads_values_states_its_shapes(static, x):
    def above(x, *, limit):
        return x[x > float(limit.item())]

    limit = paddle.ones([])
    with pytest.raises(ValueError, match="infer="):
        paddle.custom_op(above)(x, limit=limit)
    op = paddle.custom_op(above, infer=lambda x, limit: paddle.static.InputSpec([None], x.dtype))
    assert_allclose(static(op(x, limit=limit), x=X), [2, 3])
