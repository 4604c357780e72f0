"""Training steps on a GPU: the CPU's numbers, and no waiting for the device."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import nn

pytestmark = pytest.mark.cuda


class Text(nn.Layer):
    def __init__(self, body):
        super().__init__()
        self.table, self.body, self.head = nn.Embedding(50, 32, 0), body, nn.Linear(32, 10)

    def forward(self, ids):
        states = self.body(self.table(ids))
        return self.head((states[0] if isinstance(states, tuple) else states).mean(1))


def encoder():
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, 64, dropout=0.0), 2)


def convnet():
    block = nn.Conv2D(3, 8, 3), nn.BatchNorm2D(8), nn.ReLU(), nn.MaxPool2D(2)
    return nn.Sequential(*block, nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(8, 10))


RANDOM = np.random.default_rng(0)
IDS, IMAGES = RANDOM.integers(0, 50, (8, 12)), RANDOM.standard_normal((8, 3, 16, 16), "float32")
LABELS = RANDOM.integers(0, 10, (8, 1))
NETWORKS = {
    "convnet": (convnet, IMAGES),
    "transformer": (lambda: Text(encoder()), IDS),
    "lstm": (lambda: Text(nn.LSTM(32, 16, 2, "bidirect")), IDS),
    "gru": (lambda: Text(nn.GRU(32, 32)), IDS),
}


def on_device(name, device):
    make, inputs = NETWORKS[name]
    paddle.set_device("cpu")
    paddle.seed(0)
    net = make()
    paddle.set_device(device)
    net.to(device)
    clip = nn.ClipGradByGlobalNorm(1.0)
    optimizer = paddle.optimizer.AdamW(1e-3, parameters=net.parameters(), grad_clip=clip)
    return net, optimizer, paddle.to_tensor(inputs), paddle.to_tensor(LABELS)


@contextmanager
def never_waiting():
    if paddle.get_device() == "cpu":  # it is standing in
        yield
        return
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def train(net, optimizer, x, y, dtype=None, steps=3):
    losses = []
    for _ in range(steps):
        with paddle.amp.auto_cast(dtype is not None, dtype=dtype or "float16"):
            losses.append(F.cross_entropy(net(x), y))
        losses[-1].backward()
        optimizer.step()
        optimizer.clear_grad()
    return paddle.stack(losses)


@pytest.mark.filterwarnings("error:RNN module weights")
@pytest.mark.parametrize("dtype", [None, "float16", "bfloat16"])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_gives_the_cpus_loss_and_never_waits(name, dtype):
    want = train(*on_device(name, "cpu"))
    parts = on_device(name, "gpu")
    first = train(*parts, dtype, steps=1)
    with never_waiting():
        rest = train(*parts, dtype, steps=2)
    got = paddle.concat([first, rest]).astype("float32")
    np.testing.assert_allclose(got, want, rtol=3e-2 if dtype else 1e-3)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_recorded_step_never_waits(name, static):
    make, inputs = NETWORKS[name]
    x, y = (
        paddle.static.data("x", inputs.shape, inputs.dtype),
        paddle.static.data("y", [8, 1], "int64"),
    )
    loss = F.cross_entropy(make()(x), y)
    paddle.optimizer.Adam(1e-2).minimize(loss)
    first = static(loss, x=inputs, y=LABELS)
    paddle.disable_static()
    feed = {"x": paddle.to_tensor(inputs), "y": paddle.to_tensor(LABELS)}
    with never_waiting():
        for _ in range(5):
            (last,) = paddle.static.Executor().run(feed=feed, fetch_list=[loss], return_numpy=False)
    assert np.array(last) < first


def test_a_loader_delivers_to_the_gpu():
    loader = paddle.io.DataLoader(list(zip(IMAGES, LABELS, strict=True)), batch_size=4)
    batches = list(loader)
    assert all(x.place.is_gpu_place() for batch in batches for x in batch)
    np.testing.assert_array_equal(paddle.concat([x for x, _ in batches]), IMAGES)


def test_a_tensor_on_the_cpu_follows_one_on_the_gpu():
    near = paddle.to_tensor([[1.0, 2.0]], place="cpu", stop_gradient=False)
    result = paddle.concat([near, near * paddle.to_tensor([3.0, 4.0])])
    result.sum().backward()
    assert result.place.is_gpu_place() and near.place.is_cpu_place()
    assert (result.tolist(), near.grad.tolist()) == ([[1, 2], [3, 8]], [[4, 5]])
