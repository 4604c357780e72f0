"""What activations do with values that are not finite."""

import numpy as np

import paddleshim as paddle


def test_relu_drops_nan_and_its_gradient():
    x = paddle.to_tensor([np.nan, np.inf, -np.inf, 2.0] * 9, stop_gradient=False)
    y = paddle.nn.functional.relu(x)
    y.backward()
    assert y.tolist() == [0, np.inf, 0, 2] * 9
    assert x.grad.tolist() == [0, 1, 0, 1] * 9
