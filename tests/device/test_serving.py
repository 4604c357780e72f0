"""Predictors that share a GPU, one for each thread."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import inference, nn

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("compiled", ["0", "1"], ids=["plain", "compiled"])
def test_each_thread_gets_its_own_answers(tmp_path, monkeypatch, compiled):
    net = nn.Sequential(nn.Conv2D(3, 8, 3), nn.BatchNorm2D(8), nn.ReLU(), nn.AdaptiveAvgPool2D(1))
    net.eval()
    images = paddle.randn([4, 1, 3, 16, 16])
    expected = [net(image).numpy() for image in images]
    paddle.jit.save(net, tmp_path / "m", [images[0]])
    monkeypatch.setenv("PADDLESHIM_COMPILE", compiled)
    config = inference.Config(tmp_path, "m")
    config.enable_use_gpu(64)
    predictors = inference.PredictorPool(config, len(images))

    def serve(index):
        for _ in range(50):
            (answer,) = predictors.retrieve(index).run([images[index]])
            np.testing.assert_allclose(answer.numpy(), expected[index], atol=1e-4)

    serve(0)  # compiled, the main thread has a CUDA graph from here on
    with ThreadPoolExecutor(len(images)) as pool:
        others = pool.map(serve, range(1, len(images)))
        serve(0)
        list(others)
