"""What activations do with values that are not finite."""

import numpy as np

import paddleshim as paddle


def test_relu_drops_nan_and_its_gradient():
    x = paddle.to_tensor([np.nan, np.inf, -np.inf, 2.0] * 9, stop_gradient=False)
    y = paddle.nn.functional.relu(x)
    y.backward()
    assert y.tolist() == [0, np.inf, 0, 2] * 9
    assert x.grad.tolist() == [0, 1, 0, 1] * 9


def test_no_gradient_passes_a_nan_at_the_end_of_a_large_tensor():
    x = paddle.to_tensor([1.0] * 4098 + [np.nan], stop_gradient=False)
    paddle.nn.functional.relu6(x).backward()
    assert x.grad[-2:].tolist() == [1, 0]
