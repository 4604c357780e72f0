"""Filling and making parameters by function, and changing the layers that hold them."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import nn


def test_init_fills_in_place():
    x = paddle.empty([400, 100])
    nn.init.kaiming_normal_(x, mode="fan_out", nonlinearity="relu")
    assert x.std().item() == pytest.approx((2 / 100) ** 0.5, rel=0.03)
    nn.init.xavier_uniform_(x, gain=2.0)
    assert x.max().item() == pytest.approx(2 * (6 / 500) ** 0.5, rel=0.01)
    nn.init.eye_(x)
    np.testing.assert_array_equal(x, np.eye(400, 100))


def test_float16_leaves_a_layer_on_the_cpu_alone():
    layer = nn.Linear(1, 1)
    expected = paddle.float32 if layer.weight.place.is_cpu_place() else paddle.float16
    assert layer.float16().weight.dtype == expected


def test_a_bad_insertion_loses_no_layer():
    layers = nn.Sequential(nn.ReLU(), nn.Tanh()).insert(-1, nn.GELU())
    for index, item, error in ((0, 1, AssertionError), (4, nn.ReLU(), IndexError)):
        with pytest.raises(error):
            layers.insert(index, item)
    assert [type(layer) for layer in layers] == [nn.ReLU, nn.GELU, nn.Tanh]


def test_full_gives_every_tensor_by_path():
    net = nn.Sequential(nn.Linear(2, 3))
    assert [(name, x.shape) for name, x in net.full()] == [("0.bias", [3]), ("0.weight", [2, 3])]


def test_noise_contrastive_loss(static):
    x, label = paddle.static.data("x", [None, 2]), paddle.static.data("label", [None, 1], "int64")
    half = nn.initializer.Constant(0.5)
    loss = paddle.static.nn.nce(x, label, 4, None, half, num_neg_samples=3)
    found = static(loss, x=np.ones([1, 2], "float32"), label=np.array([[2]]))
    model, noise = 1 / (1 + np.exp(-1)), 3 / 4
    expected = -np.log(model / (model + noise)) - 3 * np.log(noise / (model + noise))
    np.testing.assert_allclose(found, [[expected / 4]], rtol=1e-5)


def test_a_deformable_convolution_without_offsets_is_a_plain_one(static):
    x, offsets = paddle.static.data("x", [None, 2, 3, 3]), paddle.zeros([1, 8, 2, 2])
    y = paddle.static.nn.deform_conv2d(x, offsets, None, 3, 2, bias_attr=False)
    plain = nn.functional.conv2d(x, *paddle.static.default_main_program().all_parameters())
    feed = np.arange(18, dtype="float32").reshape(1, 2, 3, 3)
    np.testing.assert_allclose(*static([y, plain], x=feed), atol=1e-4)
