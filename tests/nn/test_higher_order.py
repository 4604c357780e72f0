"""Operators whose fused form has only a first derivative."""

import numpy as np
import pytest
import torch

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import nn
from paddleshim._kernels.higher_order import any_order


def ctc():
    labels, times, sizes = map(paddle.to_tensor, ([[1, 2], [3, 3], [1, 0]], [2, 2, 1], [2, 2, 1]))
    return lambda x: F.ctc_loss(x, labels, times, sizes)


def attention():
    return lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True)


def recurrent(network):
    layer = network(4, 3, direction="bidirect")
    return lambda x: layer(x)[0]


def test_the_composite_form_runs_only_when_it_must():
    calls, hooked = [], []

    def composite(x, y):
        calls.append(x)
        return x * y

    x = torch.tensor(3.0, requires_grad=True)
    x.register_hook(hooked.append)
    assert torch.autograd.grad(any_order(torch.mul, composite, x, x), x) == (6,) and not calls
    (slope,) = torch.autograd.grad(any_order(torch.mul, composite, x, x), x, create_graph=True)
    assert slope == 6 and len(calls) == 1 and len(hooked) == 2
    assert torch.autograd.grad(slope, x) == (2,)


@pytest.mark.parametrize(
    "make",
    [
        ctc,
        attention,
        lambda: recurrent(nn.LSTM),
        lambda: recurrent(nn.GRU),
        lambda: nn.TransformerEncoderLayer(4, 2, 4, 0.0, "gelu"),
        lambda: nn.Sequential(
            nn.LeakyReLU(), nn.Hardsigmoid(), nn.Hardswish(), nn.GLU(), nn.SELU()
        ),
        lambda: nn.Sequential(nn.Mish(), nn.LogSigmoid(), nn.Silu(), nn.Softplus(), nn.PReLU()),
    ],
)
def test_reverse_and_forward_mode_agree_to_the_third_order(make):
    """In float32, which is what the fused kernels take."""
    function, x, direction = make(), paddle.randn([2, 3, 4]), paddle.randn([2, 3, 4])

    def along(t):
        return paddle.sin(function(x + t * direction)).sum()

    t = paddle.to_tensor(0.0, stop_gradient=False)
    fused = paddle.grad(along(t), t)[0]
    reverse, forward = along(t), along
    for order in range(3):
        reverse = paddle.grad(reverse, t, create_graph=True)[0]
        forward = paddle.func.jacfwd(forward)
        np.testing.assert_allclose(reverse.numpy(), forward(t).numpy(), rtol=2e-3, atol=1e-4)
        if order == 0:
            np.testing.assert_allclose(reverse.numpy(), fused.numpy(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("make", [ctc, attention, lambda: recurrent(nn.LSTM)])
def test_vmap(make):
    function, xs = make(), paddle.randn([2, 2, 3, 4])
    want = np.stack([function(x).numpy() for x in xs])
    np.testing.assert_allclose(paddle.func.vmap(function)(xs).numpy(), want, atol=1e-5)
