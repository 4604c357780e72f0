"""Trains on a fake accelerator, which refuses mixed devices and has no values to read.

Registering the device changes torch for the whole process, so test_devices.py runs this apart.
It prints what failed, as JSON.
"""

import json
import traceback

import scenarios
import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode, unset_fake_temporarily
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

import paddleshim as paddle
from paddleshim import nn
from paddleshim._core.place import set_current_device

FAKE = FakeTensorMode()


def as_fake(tensor):
    return (
        tensor if isinstance(tensor, FakeTensor) else FAKE.from_tensor(tensor, static_shapes=True)
    )


class RealHost(TorchDispatchMode):
    """Within FakeTensorMode, keeps real whatever does not involve the accelerator."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        leaves = tree_leaves((args, kwargs))
        devices = [x.device if isinstance(x, torch.Tensor) else x for x in leaves]
        if any(isinstance(x, FakeTensor) for x in leaves) or DEVICE in devices:
            args, kwargs = tree_map_only(torch.Tensor, as_fake, (args, kwargs))
            return function(*args, **kwargs)
        with unset_fake_temporarily():
            return function(*args, **kwargs)


def train(optimizer, loss):
    for _ in range(2):
        loss().backward()
        optimizer.step()
        optimizer.clear_grad()
    for name, state in optimizer.state_dict().items():
        if isinstance(state, paddle.Tensor):
            assert state._t.device == DEVICE or state.shape == [1], name


def scenario(text):
    optimizer, params = scenarios.build(paddle, text)
    train(optimizer, lambda: scenarios.loss_of(paddle, params, paddle.ones([4, 2])))


def layers(level):
    net = nn.Sequential(
        *(nn.Conv2D(1, 2, 3), nn.BatchNorm2D(2), nn.ReLU(), nn.MaxPool2D(2), nn.Flatten()),
        *(nn.LayerNorm(8), nn.Dropout(), nn.Linear(8, 3)),
    )
    clip = nn.ClipGradByGlobalNorm(1.0)
    optimizer = paddle.optimizer.AdamW(parameters=net.parameters(), grad_clip=clip)
    if level != "O0":
        paddle.amp.decorate(net, optimizer, level)

    def loss():
        with paddle.amp.auto_cast(level=level):
            logits = net(paddle.randn([2, 1, 6, 6]))
            assert logits.dtype == (paddle.float32 if level == "O0" else paddle.float16)
            return nn.functional.mse_loss(logits, paddle.ones([2, 3]))

    train(optimizer, loss)


def control(_):
    """The device must really refuse a host tensor, or the other cases prove nothing."""
    try:
        paddle.ones([2]) + paddle.ones([2]).cpu()
    except (RuntimeError, ValueError) as error:
        assert "same device" in str(error)
        return
    raise AssertionError("devices were mixed")


if __name__ == "__main__":
    _setup_privateuseone_for_python_backend("fake")
    DEVICE = torch.device("fake", 0)
    set_current_device(DEVICE)
    library = torch.library.Library("aten", "IMPL")  # torch has no shape rule for this one
    library.impl("_fused_sgd_", lambda *args, **kwargs: None, "Meta")
    failures = {}
    torch.autograd.set_multithreading_enabled(False)
    with FAKE, RealHost():
        for check, cases in (
            (control, [""]),
            (scenario, scenarios.RUNS),
            (layers, ["O0", "O1", "O2"]),
        ):
            for case in cases:
                try:
                    check(case)
                except Exception:
                    failures[case] = traceback.format_exc()
    print(json.dumps(failures))
