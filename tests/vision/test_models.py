import zlib

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim.vision import models


def fingerprint(model, shape):
    """A checksum of the keys, names and shapes, and the first outputs for weights made of them."""
    layout = [(key, p.name, list(p.shape)) for key, p in model.state_dict().items()]
    for (key, _, size), p in zip(layout, model.state_dict().values(), strict=True):
        draws = np.random.default_rng(zlib.crc32(key.encode())).random(size, "float32")
        p.set_value(
            draws + 0.5
            if len(size) == 1
            else ((draws - 0.5) * size[0] / draws.size * 9).astype("float32")
        )
    model.eval()
    x = np.random.default_rng(0).random(shape, "float32")
    y = model(paddle.to_tensor(x))
    last = y[-1] if isinstance(y, tuple) else y
    return zlib.crc32(repr(layout).encode()), last.numpy().ravel()[:3]


@pytest.mark.parametrize(
    ("name", "options", "checksum", "outputs"),
    [  # as Paddle 3.3.1 gives them
        ("LeNet", {}, 222594951, [2.25267, -1.0009, 0.699787]),
        ("resnet18", {}, 588749963, [1.21108, 1.41086, 1.11041]),
        ("resnext50_32x4d", {"num_classes": 2}, 3341394568, [-14.8331, 16.9532]),
        ("mobilenet_v1", {"scale": 0.25}, 807606753, [1.23321, 1.39676, 1.09765]),
        ("mobilenet_v2", {"scale": 0.35}, 2440854849, [0.703313, 0.976775, 1.43843]),
        ("alexnet", {"num_classes": 0}, 1127898475, [0.641886, 1.34422, 1.12244]),
        ("densenet121", {"bn_size": 1}, 3110332210, [1.14071, 1.33604, 1.4629]),
        ("googlenet", {"num_classes": 3}, 4056789524, [-9.40549, 24.9684, -3.25116]),
        ("inception_v3", {"num_classes": 3}, 2304508376, [1.11658, 20.5245, 9.21183]),
        ("mobilenet_v3_small", {"scale": 0.5}, 1014684099, [0.499861, 0.590263, 0.459339]),
        ("mobilenet_v3_large", {"scale": 0.35}, 1438450886, [0.508795, 0.599713, 0.4735]),
        ("shufflenet_v2_x0_25", {}, 1137450947, [1.3984, 1.23402, 1.07496]),
        ("squeezenet1_1", {}, 263938866, [1.51943, 1.27231, 1.08687]),
        (
            "vgg11",
            {"batch_norm": True, "num_classes": 0, "with_pool": False},
            841156021,
            [0.0, 0.997015, 1.72681],
        ),
    ],
)
def test_models_match_paddle(name, options, checksum, outputs):
    side = {"alexnet": 64, "googlenet": 224, "inception_v3": 75}.get(name, 32)
    shape = (1, 1, 28, 28) if name == "LeNet" else (1, 3, side, side)
    found = fingerprint(getattr(models, name)(**options), shape)
    assert found[0] == checksum
    np.testing.assert_allclose(found[1], outputs, rtol=1e-3)


def test_feature_maps_are_taken_from_a_classifier():
    from paddleshim.vision.models._utils import IntermediateLayerGetter

    model, x = paddle.vision.models.LeNet(), paddle.rand([2, 1, 28, 28])
    found = IntermediateLayerGetter(model, {"fc": "scores", "features": "maps"})(x)
    assert list(found) == ["maps", "scores"]
    assert found["scores"].tolist() == model(x).tolist()
    assert list(IntermediateLayerGetter(model, {"features": "maps"})) == ["features"]
    with pytest.raises(ValueError, match="head"):
        IntermediateLayerGetter(model, {"head": "scores"})
