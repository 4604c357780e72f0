"""InterpretDL: which pixels a small classifier's answer depends on, by two methods."""

import _kit as kit
import numpy as np
import paddle
from _parts import absent, attempt
from paddle import nn

absent("IPython")
import interpretdl as it  # noqa: E402

image = kit.normal("image", 1, 3, 16, 16)
quiet = {"visual": False}


def model():
    features = nn.Sequential(nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.MaxPool2D(2))
    net = nn.Sequential(features, nn.Conv2D(4, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(100, 3))
    kit.fill(net)
    net.eval()
    return net


def explain(kind, *arguments, **options):
    np.random.seed(0)
    return kit.sample(
        np.float32(kind(model(), "cpu").interpret(image, *arguments, **quiet, **options))
    )


paddle.set_device("cpu")
attempt(
    smooth=lambda: explain(it.SmoothGradInterpreter, n_samples=3),
    occlusion=lambda: explain(it.OcclusionInterpreter, (1, 8, 8), strides=(1, 8, 8)),
)
