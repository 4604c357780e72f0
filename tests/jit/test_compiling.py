"""A compiled `to_static` function does what it does in eager mode, or steps aside and warns."""

import copy
import shutil
import warnings

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import nn
from paddleshim._core import autocast as _policy
from paddleshim._kernels import torch_private
from paddleshim._runtime import compiling

pytestmark = pytest.mark.filterwarnings("error:.* runs uncompiled")


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.delenv(compiling.SWITCH, raising=False)
    monkeypatch.setattr(compiling, "PATIENCE_SECONDS", 0.0)


@pytest.fixture
def graphs(monkeypatch):
    """The traced graphs, which run as they are: Inductor takes many seconds for each."""
    traced = []
    monkeypatch.setattr(torch_private, "inductor", lambda graph, *_: traced.append(graph) or graph)
    return traced


def compiled(function):
    return paddle.jit.to_static(function, backend="CINN")


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1D(8), nn.Dropout(0.3))
        self.head, self.gain = nn.Linear(8, 1), 1.0

    @paddle.jit.to_static
    def squash(self, x):
        return paddle.tanh(x) * paddle.to_tensor(self.gain)

    def forward(self, x):
        self.seen = x.sum()
        return self.head(self.squash(self.body(x)))


def train(net):
    """Everything that a few steps leave behind, with the layer's attributes changed on the way."""
    paddle.seed(3)
    optimizer, found = paddle.optimizer.Momentum(0.1, parameters=net.parameters()), []
    for step in range(5):
        net.gain = 1.0 if step < 3 else 0.5
        loss = net(paddle.randn([6, 4])).square().mean()
        loss.backward(retain_graph=True)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        found.append(loss)
    net.eval()
    with paddle.no_grad():
        found += [net(paddle.randn([6, 4])) for _ in range(3)]
    return [*found, *net.state_dict().values(), net.seen]


def assert_trains_as_in_eager_mode():
    net = Net()
    for got, want in zip(train(compiled(copy.deepcopy(net))), train(net), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-4)


def test_training_follows_the_layers_state(graphs):
    assert_trains_as_in_eager_mode()
    assert len(graphs) == 3  # one for each gain, and one for evaluation


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.cuda)])
def test_inductor(device):
    assert_trains_as_in_eager_mode()


def test_mixed_precision_is_followed(graphs, monkeypatch):
    monkeypatch.setattr(_policy, "accelerated", lambda: True)
    layer, x = compiled(nn.Linear(4, 4)), paddle.ones([2, 4])
    for enable in (False, False, True, False):
        with paddle.amp.auto_cast(enable, dtype="bfloat16"):
            assert layer(x).dtype == (paddle.bfloat16 if enable else paddle.float32)
    assert len(graphs) == 2


def test_mixed_precision_within_the_function_is_followed(graphs, monkeypatch):
    monkeypatch.setattr(_policy, "accelerated", lambda: True)

    def product(x):
        with paddle.amp.auto_cast(dtype="bfloat16"):
            return paddle.matmul(x, x)

    function, x = compiled(product), paddle.ones([2, 2])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it may run uncompiled, but not in float32
        assert [function(x).dtype for _ in range(3)] == [paddle.bfloat16] * 3
    assert paddle.matmul(x, x).dtype == paddle.float32


@pytest.mark.parametrize(
    ("options", "setting", "expected"),
    [({}, "", 0), ({}, "1", 1), ({"backend": None}, "", 0), ({"backend": "CINN"}, "0", 0)],
)
def test_only_what_asks_is_compiled(graphs, monkeypatch, options, setting, expected):
    monkeypatch.setenv(compiling.SWITCH, setting)
    double = paddle.jit.to_static(lambda x: x * 2, **options)
    assert [double(paddle.ones([])).item() for _ in range(3)] == [2, 2, 2]
    assert len(graphs) == expected


def no_compiler(*_):
    raise RuntimeError("no compiler")


def wrong_values(graph, *_):
    return lambda *xs: [y + 1 for y in graph(*xs)]


def wrong_gradients(graph, *_):
    return lambda *xs: [2 * y - y.detach() for y in graph(*xs)]


@pytest.mark.parametrize(
    ("compiler", "branches", "order"),
    [
        (no_compiler, 0, 1),
        (wrong_values, 0, 1),
        (wrong_gradients, 0, 1),
        (None, 1, 1),
        (None, 0, 2),
    ],
)
def test_falling_back(monkeypatch, compiler, branches, order):
    monkeypatch.setattr(torch_private, "inductor", compiler)
    calls, x = [], paddle.to_tensor(2.0, stop_gradient=False)

    @compiled
    def cube(x):
        calls.append(1)
        return -x if branches and x < 0 else x**3

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            y = cube(x)
            for remaining in reversed(range(order)):
                (y,) = paddle.grad(y, x, create_graph=remaining > 0)
            assert y.item() == 12
    assert len(calls) == 3
    assert ["uncompiled" in str(warning.message) for warning in caught].count(True) == 1


def test_the_functions_own_error_is_raised_and_not_held_against_it(graphs):
    table = compiled(nn.Embedding(3, 2))
    for _ in range(2):
        want = table(paddle.to_tensor([1]))
    with pytest.raises(ValueError, match="less than 3"):
        table(paddle.to_tensor([5]))
    np.testing.assert_array_equal(table(paddle.to_tensor([1])), want)


def test_casts_in_a_whole_graph_are_compiled(graphs):
    function = paddle.jit.to_static(lambda x: float(int(x)) * 2, backend="CINN", full_graph=True)
    for _ in range(4):
        assert function(paddle.to_tensor([1.5, 2.5])).tolist() == [2, 4]
    assert graphs
