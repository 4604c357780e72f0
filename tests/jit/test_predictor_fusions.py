"""The predictor's fused convolutions give the eager layers' numbers, at every size."""

import random
import shutil

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import inference, nn
from paddleshim._kernels import torch_private
from paddleshim._passes import fusing
from paddleshim._runtime import compiling
from paddleshim.static import InputSpec

pytestmark = pytest.mark.skipif(not torch_private.has_onednn(), reason="torch lacks oneDNN")

#: Large enough to stay in blocks, to leave them half way, and never to enter them.
SHAPES = [2, 3, 70, 45], [1, 3, 24, 21], [1, 3, 1, 1], [3, 3, 2, 50]


@pytest.fixture(autouse=True)
def blocks_on_any_processor(monkeypatch):
    monkeypatch.setattr(fusing, "BLOCKS_CHANNELS", True)


class Affine(nn.Layer):
    def forward(self, x):
        return x * 0.7 + 0.2


class Gate(nn.Layer):
    def forward(self, x):
        return x + x * nn.functional.sigmoid(x.mean([2, 3], keepdim=True))


class Residual(nn.Sequential):
    def forward(self, x):
        return nn.functional.relu(super().forward(x) + x)


class Pyramid(nn.Layer):
    def __init__(self, step, pooled=False, **resize):
        super().__init__()
        self.fine, self.coarse = nn.Conv2D(3, 8, 1), nn.Conv2D(3, 8, step, step)
        self.gate = nn.AdaptiveAvgPool2D(1) if pooled else Gate()
        self.resize = nn.Upsample(**resize)

    def forward(self, x):
        fine = self.fine(x)
        return self.gate(fine) + self.resize(self.coarse(x)) + (fine + self.resize(self.coarse(x)))


def mobile_network(seed):
    choose, width = random.Random(seed).choice, 5

    def activation():
        return choose([nn.Hardswish, nn.ReLU, nn.ReLU6, nn.Sigmoid, nn.Silu, nn.Identity])()

    layers = [nn.Conv2D(3, width, 3, 1, 1)]
    for size in (choose([3, 5]), 5, choose([3, 5]), choose([3, 5])):
        dilation, wider = choose([1, 1, 2]), choose([6, 8, 12, 16])
        stride, padding = choose([1, 1, 2, (2, 1)]), size // 2 * dilation
        layers += [nn.Conv2D(width, width, size, stride, padding, dilation, width), activation()]
        layers += [nn.Conv2D(width, wider, 1), activation(), choose([Affine, Affine, Gate])()]
        width = wider
    tail = nn.Conv2D(width, width, 5, 1, 2, groups=width), nn.Conv2D(width, width, 1, groups=2)
    return nn.Sequential(*layers, Residual(*tail))


def predictor_of(net, folder, *options):
    paddle.jit.save(net, folder / "m", [InputSpec([None, 3, None, None])])
    config = inference.Config(folder, "m")
    for option in options:
        option(config)
    return inference.create_predictor(config)


def kernels_of(predictor):
    return [node.kernel.name for node in predictor._run._bind().plan.nodes]


def check(predictor, net, shapes=SHAPES):
    for shape in shapes:
        x = paddle.randn(shape)
        before = x.numpy()
        np.testing.assert_allclose(predictor.run([x])[0], net(x), rtol=1e-4, atol=1e-4)
        np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("blocks", [True, False])
def test_mobile_networks(tmp_path, monkeypatch, seed, blocks):
    monkeypatch.setattr(fusing, "BLOCKS_CHANNELS", blocks)
    net = mobile_network(seed)
    predictor = predictor_of(net, tmp_path)
    assert ("blocked_conv2d" in kernels_of(predictor)) == blocks
    check(predictor, net)
    with pytest.raises(ValueError, match="channels"):
        predictor.run([paddle.ones([1, 4, 30, 30])])


@pytest.mark.parametrize(
    ("windows", "tiles"),
    [
        ([(2, 2)], True),
        ([(2, 2), (2, 2)], True),
        ([((2, 3), (2, 3)), ((3, 1), (3, 1)), (1, 1)], True),
        ([(3, 2)], False),
        ([(2, 3)], False),
        ([(2, 2, 0, 1)], False),
    ],
)
@pytest.mark.parametrize("channels", [1, 4])
def test_transposed_convolutions(tmp_path, windows, tiles, channels):
    widths, layers = [3, *[5] * (len(windows) - 1), channels], []
    for at, geometry in enumerate(windows):
        layers += [nn.Conv2DTranspose(*widths[at : at + 2], *geometry), nn.Tanh()]
        layers[-2].bias.set_value(paddle.randn([widths[at + 1]]))
    net = nn.Sequential(*layers)
    predictor = predictor_of(net, tmp_path)
    assert kernels_of(predictor).count("tiling_conv2d") == tiles
    check(predictor, net)


@pytest.mark.skipif(not shutil.which("g++"), reason="Inductor needs a C++ compiler")
@pytest.mark.filterwarnings("error:.* runs uncompiled")
def test_compiled_code_calls_the_packed_convolutions(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(compiling.SWITCH, "1")
    stem = Pyramid(2, scale_factor=2), nn.Conv2D(8, 3, 1), nn.Tanh(), Affine(), Gate()
    net = nn.Sequential(*stem, mobile_network(0)[:12], Gate())
    check(predictor_of(net, tmp_path), net, [[2, 3, 70, 46]] * 3)
    assert "compiling the program" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("step", "options", "fused"),
    [
        (2, {"scale_factor": 2}, True),
        (2, {"scale_factor": [2.0, 2.0]}, True),
        (3, {"scale_factor": 3}, False),
        (2, {"scale_factor": 2, "pooled": True}, True),
        ((2, 3), {"scale_factor": [2, 3]}, False),
        (2, {"scale_factor": 2, "mode": "bilinear"}, False),
    ],
)
def test_feature_pyramids(tmp_path, step, options, fused):
    net = Pyramid(step, **options)
    predictor = predictor_of(net, tmp_path)
    assert kernels_of(predictor).count("upsampled_add") == 2 * fused
    check(predictor, net, [[2, 3, 12, 18], [1, 3, 6, 6]])
    with pytest.raises(ValueError):
        predictor.run([paddle.ones([1, 3, 7, 7])])


@pytest.mark.parametrize(
    ("second", "left"),
    [
        ((20, 4, 1), 1),
        ((20, 200, 1), 2),
        ((20, 4, 1, 2), 2),
        ((20, 4, 1, 1, 1), 2),
        ((20, 4, 3, 1, 1), 2),
    ],
)
def test_a_pointwise_convolution_joins_the_one_before_if_that_is_less_work(tmp_path, second, left):
    net = nn.Sequential(nn.Conv2D(3, 20, 3, 2, 1), Affine(), nn.Conv2D(*second), nn.ReLU())
    net[2].bias.set_value(paddle.randn(net[2].bias.shape))
    predictor = predictor_of(net, tmp_path)
    assert kernels_of(predictor).count("fused_conv2d") == left
    check(predictor, net)
