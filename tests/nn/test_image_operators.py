"""What the operator tables cannot say about the operators on images."""

import pickle

import numpy as np
import pytest
import torch

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import nn
from paddleshim._core.tensor import wrap


def ones(*shape):
    return paddle.ones(shape)


def ramp(x, size):
    return paddle.linspace(0.5, 1.5, size, x.dtype)


OPERATORS = {
    "batch_norm": lambda x: F.batch_norm(x, ramp(x, 2), ramp(x, 2), ramp(x, 2), training=True),
    "layer_norm": lambda x: F.layer_norm(x, [3, 2], ramp(x, 6), ramp(x, 6)),
    "group_norm": lambda x: F.group_norm(x, 1, bias=ramp(x, 2)),
    "instance_norm": F.instance_norm,
    "grid_sample": lambda x: F.grid_sample(x, x, padding_mode="reflection"),
    "affine_grid": lambda x: F.affine_grid(x.reshape([-1, 2, 3]), [4, 1, 2, 2]),
    "conv2d": lambda x: F.conv2d(x, x, padding=1),
    "conv2d_transpose": lambda x: F.conv2d_transpose(x, x, stride=2),
    "max_pool2d": lambda x: F.max_pool2d(x, 2, 1),
    "adaptive_avg_pool2d": lambda x: F.adaptive_avg_pool2d(x, 2),
    "interpolate": lambda x: F.interpolate(x, [4, 3], mode="bicubic"),
    "pad": lambda x: F.pad(x, [1, 1, 1, 1], "reflect"),
}


def on_torch(name):
    return lambda x: OPERATORS[name](wrap(x))._t


@pytest.mark.parametrize("name", OPERATORS)
def test_four_derivatives_against_differences(name):
    x, direction = torch.rand(2, 2, 2, 3, 2, dtype=torch.float64) * 2 - 1

    def derivatives(distance):
        t = torch.tensor(distance, dtype=x.dtype, requires_grad=True)
        y = on_torch(name)(x + t * direction).flatten()
        found = [(y + torch.arange(len(y))).sin().sum()]
        for _ in range(4):
            found += torch.autograd.grad(found[-1], t, create_graph=True)
        return torch.stack(found).detach()

    slopes = (derivatives(1e-6) - derivatives(-1e-6)) / 2e-6
    torch.testing.assert_close(derivatives(0.0)[1:], slopes[:-1], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", sorted(OPERATORS.keys() - {"batch_norm"}))
def test_forward_mode_and_vmap(name):
    function, (x, step) = on_torch(name), torch.rand(2, 2, 2, 3, 2, dtype=torch.float64)
    high, low = torch.func.vmap(function)(torch.stack([x + 1e-6 * step, x - 1e-6 * step]))
    y, slope = torch.func.jvp(function, (x,), (step,))
    torch.testing.assert_close(y, function(x))
    torch.testing.assert_close(slope, (high - low) / 2e-6, rtol=1e-5, atol=1e-6)


def test_unknown_sizes_are_read_at_each_run(static):
    x = paddle.static.data("x", [None, 1, None, None], "float32")
    y = F.max_pool2d(nn.Conv2D(1, 2, 3, 2, "SAME")(x), 2, ceil_mode=True)
    results = [
        y,
        F.interpolate(y, paddle.shape(x)[2:], mode="bilinear"),
        F.interpolate(y, scale_factor=1.5),
        F.adaptive_avg_pool2d(x, [None, 2]),
        nn.Conv2DTranspose(2, 1, 4, 4, 0)(y, output_size=paddle.shape(y)[2:] * 4 + 1),
    ]
    assert (y.shape, results[3].shape) == ([-1, 2, -1, -1], [-1, 1, -1, 2])
    for size, small in ((5, 2), (14, 4)):
        found = static(results, x=np.ones((1, 1, size, size), "float32"))
        assert [z.shape[2] for z in found] == [small, size, small * 3 // 2, size, small * 4 + 1]


def test_default_convolution_weights_have_a_variance_of_two_over_fan_in():
    assert nn.Conv2D(50, 200, 2).weight.numpy().std() == pytest.approx(0.1, rel=0.02)


def test_a_layer_reads_its_attributes_at_each_call_and_pickles():
    layer = nn.MaxPool2D(2)
    layer.stride = 1
    assert pickle.loads(pickle.dumps(layer))(ones(1, 1, 4, 4)).shape == [1, 1, 3, 3]
    assert repr(layer) == "MaxPool2D(kernel_size=2, stride=1, padding=0)"


def test_layers_take_the_positional_arguments_of_paddle_2():
    conv = nn.Conv2D(1, 1, 3, 1, 1, 1, 1, "reflect", None, False)
    assert (conv._padding_mode, conv.bias) == ("reflect", None)
    assert list(nn.LayerNorm(2, 1e-5, False).state_dict()) == ["bias"]
    assert list(nn.GroupNorm(1, 2, 1e-5, None, False).state_dict()) == ["weight"]


def test_area_resizing_honours_the_layout():
    x = paddle.rand([1, 4, 3])
    y = F.interpolate(x, [1], mode="area", data_format="NWC")
    np.testing.assert_allclose(y, x.numpy().mean(1, keepdims=True), rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: F.conv2d(x, ones(1, 3, 1, 1)), "input of 3 channels"),
        (lambda x: F.conv2d(x[0], ones(1, 2, 1, 1)), "must be 4-D"),
        (lambda x: F.conv2d(x, ones(3, 1, 1, 1), groups=2), "groups=2 must divide"),
        (lambda x: F.conv2d(x, x, padding=[[0, 1], [0, 0], [0, 0], [0, 0]]), "cannot be padded"),
        (lambda x: F.conv2d(x, x, padding="full"), "'SAME', 'VALID'"),
        (lambda x: F.conv2d(x, x, stride=0), "stride must be at least 1"),
        (lambda x: F.conv2d_transpose(x, ones(2, 1, 1, 1), output_size=9), "at least"),
        (lambda x: F.max_pool2d(x, 9, 1), "does not fit"),
        (lambda x: F.avg_pool2d(x, 2, padding="VALID", ceil_mode=True), "ceil_mode"),
        (lambda x: F.max_unpool2d(x, x.astype("int32") * 99, 2), "out of bounds"),
        (lambda x: F.interpolate(x, [2, 2], 2), "one of size and scale_factor"),
        (lambda x: F.interpolate(x, [2, 2], mode="linear"), "cannot resize"),
        (lambda x: F.interpolate(x, scale_factor=0.1), "must be positive"),
        (lambda x: F.pad(x, [1, 1], "reflect"), "takes 4 paddings"),
        (lambda x: F.layer_norm(x, [3]), "must end with it"),
        (lambda x: F.group_norm(x, 3), "2 channels in 3 groups"),
        (lambda x: nn.BatchNorm2D(3)(x), "has 2 channels"),
        (lambda x: nn.BatchNorm1D(2)(x), "2-D or 3-D"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(ones(1, 2, 4, 4))
