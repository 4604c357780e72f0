"""Trains on a fake accelerator, which refuses mixed devices and has no values to read.

Registering the device changes torch for the whole process, so test_fake_device.py runs this apart.
It prints what failed, as JSON.
"""

import json
import re
import traceback
from itertools import filterfalse

import torch
from device import layer_calls
from ops import table
from optimizer import scenarios
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode, unset_fake_temporarily
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

import paddleshim as paddle
from paddleshim import nn
from paddleshim._core.place import set_current_device
from paddleshim._ir.recorder import recording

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


LAYER = re.compile(r"(?<![.\w])nn\.([A-Z]\w+)")
LAYER_ROWS = {r.id: r for name in table.names() for r in table.load(name) if LAYER.search(r.target)}
#: These read values, as docs/gpus.md says. Torch's own GRU does not run on this device.
EXCUSED = re.compile(
    r"CTCLoss|RNNTLoss|GaussianNLLLoss|TripletMarginWithDistanceLoss|AdaptiveLogSoftmaxWithLoss"
    r"|max_norm|dynamic_decode|GRU\("
)
LAYERS = layer_calls.calls()


def backward(outputs):
    assert outputs and all(y._t.device == DEVICE for y in outputs)
    if terms := [y.sum() for y in outputs if not y.stop_gradient]:
        paddle.autograd.backward(terms)


def layer_row(name):
    row = LAYER_ROWS[name]
    backward(row.run(paddle, table.eager_inputs(paddle, row, gradients=True)))


def layer(name):
    backward(table.flatten(LAYERS[name]()))


def every_layer(_):
    """Each class in `nn` is called above, or is another spelling of one that is."""
    named = LAYER.findall(" ".join(row.target for row in LAYER_ROWS.values()))
    called = {getattr(nn, name) for name in (*named, *LAYERS, *layer_calls.ABSTRACT)}
    classes = [item for item in map(vars(nn).get, nn.__all__) if isinstance(item, type)]
    assert not [cls for cls in classes if issubclass(cls, nn.Layer) and cls not in called]


def recorded(_):
    """A recorded step whose sizes are computed from shapes, and are also used as tensors."""
    main, startup = paddle.static.Program(), paddle.static.Program()
    with recording(main.global_block()), paddle.static.program_guard(main, startup):
        x = paddle.static.data("x", [None, None, 4])
        rows, length = paddle.shape(x)[0], paddle.shape(x)[1]
        flat = x[:, : length - 1].reshape([rows * (length - 1), 4])
        y = nn.Linear(4, 2)(flat) + paddle.ones([flat.size // 4, 1])
        loss = paddle.scale(y.sum() / rows.astype("float32"), paddle.full([1], 2.0))
        paddle.optimizer.SGD().minimize(loss)
    executor = paddle.static.Executor()
    executor.run(startup)
    feed = {"x": paddle.ones([2, 3, 4])}
    fetched = executor.run(main, feed, [loss, y, rows], return_numpy=False)
    assert [(t._t.device, t.shape()) for t in fetched] == [(DEVICE, s) for s in ([], [4, 2], [])]


def control(_):
    """The device must really refuse a host tensor, or the other cases prove nothing."""
    try:
        paddle.ones([2]) + paddle.ones([2]).cpu()
    except (RuntimeError, ValueError) as error:
        assert re.search("same device|different devices", str(error))  # the words vary with torch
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
            (layer_row, filterfalse(EXCUSED.search, LAYER_ROWS)),
            (layer, filterfalse(EXCUSED.search, LAYERS)),
            (every_layer, ["every layer"]),
            (recorded, ["recorded"]),
        ):
            for case in cases:
                try:
                    check(case)
                except Exception:
                    failures[case] = traceback.format_exc()
    print(json.dumps(failures))
