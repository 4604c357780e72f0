"""Runs optimisers, layers and programs on the fake accelerator, and prints what failed, as JSON.

test_fake_device.py runs it in a process of its own.
"""

import json
import re
import traceback
from itertools import filterfalse

import torch
from device import accelerator, layer_calls
from device.accelerator import DEVICE
from ops import table
from optimizer import scenarios

import paddleshim as paddle
from paddleshim import nn
from paddleshim._core.place import set_current_device
from paddleshim._ir.recorder import recording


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
        (optimizer := paddle.optimizer.SGD()).minimize(loss)
    executor = paddle.static.Executor()
    executor.run(startup)
    optimizer.set_lr(0.1)  # or else the first run would read the one that startup made, once
    feed = {"x": paddle.ones([2, 3, 4])}
    fetched = executor.run(main, feed, [loss, y, rows], return_numpy=False)
    assert [(t._t.device, t.shape()) for t in fetched] == [(DEVICE, s) for s in ([], [4, 2], [])]


def first_state(name):
    """A state that is kept batch first, as decoders do, is not contiguous."""
    h = paddle.randn([3, 2, 5]).transpose([1, 0, 2])
    net = getattr(nn, name)(4, 5, num_layers=2)
    backward(table.flatten(net(paddle.randn([3, 6, 4]), (h, h) if name == "LSTM" else h)))


#: Calls on float32 whose temporaries are float64 where the device has that.
NARROW = [
    "paddle.linspace(0, 1, 5)",
    "paddle.logspace(0, 1, 5)",
    "paddle.range(0.0, 1.0, 0.25)",
    "paddle.median(paddle.ones([5]))",
    "paddle.quantile(paddle.ones([5]), 0.5)",
    "paddle.create_parameter([2], 'float32', default_initializer=TruncatedNormal(a=3, b=4))",
]


def narrow(call):
    assert eval(call, {**vars(nn.initializer), "paddle": paddle})._t.device == DEVICE


def control(call):
    """The device must really refuse these, or the other cases prove nothing."""
    x = torch.ones([2, 2, 2], device=DEVICE)
    try:
        eval(call, {"torch": torch, "x": x})
    except (RuntimeError, ValueError) as error:
        assert re.search("same device|different devices|on a GPU", str(error))
        return
    raise AssertionError("it was not refused")


CONTROLS = [
    "x + torch.ones([2])",
    "x.long() @ x.long()",
    "x.double()",
    "torch.linalg.inv(x.half())",
    "x.index_select(0, torch.tensor([0]))",
    "torch.rnn_tanh(x, x.mT, [x[0]] * 4, False, 2, 0.0, False, False, False)",
]


def failures(float64, *checks):
    found = {}
    with accelerator.running(float64):
        for check, cases in checks:
            for case in cases:
                try:
                    check(case)
                except Exception:
                    found[case] = traceback.format_exc()
    return found


def usual_failures():
    as_on_a_mac = failures(
        False,
        (control, CONTROLS),
        (layers, ["O0", "O1", "O2"]),
        (layer, filterfalse(EXCUSED.search, LAYERS)),
        (first_state, ["LSTM", "SimpleRNN"]),
        (narrow, NARROW),
        (recorded, ["recorded"]),
    )
    return as_on_a_mac | failures(
        True,
        (scenario, scenarios.RUNS),
        (layer_row, filterfalse(EXCUSED.search, LAYER_ROWS)),
        (every_layer, ["every layer"]),
    )


if __name__ == "__main__":
    set_current_device(DEVICE)
    print(json.dumps(usual_failures()))
