"""The compiled tier gives the plain tier's results, or steps aside with one warning."""

import shutil
import warnings

import numpy as np
import pytest
import torch

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import nn
from paddleshim._runtime import compiling

RANDOM = np.random.default_rng(0)
FEEDS = [{"x": RANDOM.standard_normal((rows, 2, 4), "float32")} for rows in (6, 6, 6, 3, 3, 6)]
pytestmark = pytest.mark.filterwarnings("error:the program runs uncompiled")


@pytest.fixture
def traces(monkeypatch):
    """The traced graphs, which run as they are: Inductor takes many seconds for each."""
    graphs = []
    monkeypatch.setattr(torch, "compile", lambda graph, **options: graphs.append(graph) or graph)
    return graphs


def training(x):
    rows = paddle.reshape(x, [paddle.shape(x)[0], 8])
    net = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1D(8), nn.Dropout(0.3), nn.Linear(8, 1))
    loss = F.mse_loss(net(rows), rows.sum(1, keepdim=True))
    schedule = paddle.optimizer.lr.StepDecay(0.1, 1, 0.5)
    paddle.optimizer.Momentum(schedule).minimize(loss)
    return [loss, net[0].weight, net[1]._variance], schedule.step


def curvature(x):
    x.stop_gradient = False
    return paddle.static.gradients(paddle.static.gradients(paddle.tanh(x * x), x), x), lambda: None


def quantiser(x):
    x.stop_gradient = False
    levels = (x * 4).astype("int32").clip(-3, 3).astype("float32")
    return paddle.static.gradients(levels * x * 3, x), lambda: None


def results(build, monkeypatch, setting, wrap=lambda program: program):
    monkeypatch.setenv(compiling.SWITCH, setting)
    paddle.enable_static()
    paddle.seed(1)
    main, startup, executor = (
        paddle.static.Program(),
        paddle.static.Program(),
        paddle.static.Executor(),
    )
    with paddle.static.program_guard(main, startup):
        fetches, between = build(paddle.static.data("x", [None, 2, 4]))
    executor.run(startup)
    found = []
    for feed in FEEDS:
        found += executor.run(wrap(main), feed, fetches)
        between()
    return found


def assert_tiers_agree(build, monkeypatch):
    plain = results(build, monkeypatch, "0")
    for got, want in zip(results(build, monkeypatch, "1"), plain, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("build", [training, quantiser, curvature])
def test_a_trace_for_each_shape_that_comes_again(build, monkeypatch, traces):
    assert_tiers_agree(build, monkeypatch)
    assert len(traces) == 2


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
def test_inductor(monkeypatch):
    monkeypatch.setattr(compiling, "MOST_SHAPES", 1)
    assert_tiers_agree(training, monkeypatch)


@pytest.mark.cuda
@pytest.mark.parametrize("build", [training, curvature])
def test_cuda_graphs(build, monkeypatch):
    monkeypatch.setattr(compiling, "MOST_SHAPES", 1)
    assert_tiers_agree(build, monkeypatch)


def test_a_compiled_program_waits_until_compiling_would_pay(monkeypatch, traces):
    results(curvature, monkeypatch, "", paddle.static.CompiledProgram)
    monkeypatch.setattr(compiling, "PATIENCE_SECONDS", 0.0)
    results(curvature, monkeypatch, "")
    results(curvature, monkeypatch, "0", paddle.static.CompiledProgram)
    assert not traces
    results(curvature, monkeypatch, "", paddle.static.CompiledProgram)
    assert traces


def counted(x):
    return [paddle.ones(paddle.shape(paddle.nonzero(x > 0)))], lambda: None


def branching(x):
    x.stop_gradient = False
    y = paddle.static.nn.cond(x.sum() > 0, lambda: x * x, lambda: x * 3)
    return paddle.static.gradients(y, x), lambda: None


def no_compiler(graph, **options):
    raise RuntimeError("no compiler")


def wrong_compiler(graph, **options):
    return lambda *xs: [y + 1 for y in graph(*xs)]


@pytest.mark.parametrize(
    ("build", "compiler"),
    [
        (counted, lambda graph, **options: graph),
        (branching, None),
        (training, no_compiler),
        (curvature, wrong_compiler),
    ],
)
def test_falling_back(build, compiler, monkeypatch):
    monkeypatch.setattr(torch, "compile", compiler)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_tiers_agree(build, monkeypatch)
    assert ["uncompiled" in str(warning.message) for warning in caught].count(True) == 1
