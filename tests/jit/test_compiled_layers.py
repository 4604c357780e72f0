"""Under `--compile`, an eager script's outermost layers are compiled, and nothing else changes."""

import itertools
import warnings

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim import nn
from paddleshim._core.mode import mode
from paddleshim._kernels import torch_private
from paddleshim._runtime import compiling, traced


@pytest.fixture
def graphs(monkeypatch):
    """The traced graphs, which run as they are: Inductor takes many seconds for each."""
    found = []
    monkeypatch.setattr(torch_private, "inductor", lambda graph, *_: found.append(graph) or graph)
    monkeypatch.setattr(traced._LayerLedger, "_warnings", itertools.count())
    monkeypatch.setenv(compiling.SWITCH, "1")
    with mode.guard(compiles_layers=True):
        yield found


class Block(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)

    def forward(self, x):
        with paddle.amp.auto_cast(paddle.is_compiled_with_xpu() and paddle.is_compiled_with_cuda()):
            return self.linear(x).reshape([x.shape[0], -1]).tanh()


class Choosy(nn.Layer):
    def __init__(self):
        super().__init__()
        self.block = Block()

    def forward(self, x):
        return self.block(x if x.sum() > 0 else -x)


def test_a_growing_size_is_compiled_twice(graphs, capsys):
    block = Block()
    for length in range(2, 14):
        x = paddle.randn([length, 4])
        want = np.tanh(x.numpy() @ block.linear.weight.numpy())
        np.testing.assert_allclose(block(x), want, atol=1e-6)
    assert len(graphs) == 2
    assert capsys.readouterr().err.count("compiling Block ...") == 2


def test_the_parts_of_what_cannot_be_compiled_are_with_one_warning(graphs):
    layers, x = [Choosy(), Choosy()], paddle.ones([2, 4])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for layer in layers:
            results = [layer(x).tolist() for _ in range(4)]
            assert results == results[:1] * 4
    assert len(graphs) == 2
    assert ["Choosy runs uncompiled" in str(w.message) for w in caught].count(True) == 1


def test_the_reasons_can_be_seen(graphs, monkeypatch, capsys):
    monkeypatch.setenv(compiling.EXPLAIN, "1")
    layer = Choosy()
    for _ in range(2):
        layer(paddle.ones([2, 4]))
    assert "if x.sum() > 0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("got", "want"),
    [([1.0, 0.002], [1.0, 0.0]), ([1] + [0] * 999, [0] * 1000), ([float("nan")], [0.0])],
)
def test_more_than_rounding_is_a_disagreement(got, want):
    with pytest.raises(ValueError, match="other numbers"):
        compiling.check_agreement([torch.tensor(got)], [torch.tensor(want)])


def test_a_compiler_that_fails_is_not_asked_again_for_each_part(graphs, monkeypatch):
    def fail(graph, *_):
        graphs.append(graph)
        raise OSError("there is no C++ compiler")

    monkeypatch.setattr(torch_private, "inductor", fail)
    layer, x = nn.Sequential(Block(), Block()), paddle.ones([2, 4])
    with pytest.warns(UserWarning, match="Sequential runs uncompiled"):
        results = [layer(x).tolist() for _ in range(5)]
    assert (results, len(graphs)) == (results[:1] * 5, 1)


class Decoder(nn.Layer):
    """What language models do with a length: slice, reshape, compare, and make a layer."""

    def __init__(self):
        super().__init__()
        self.table = paddle.randn([50, 2, 4])

    def forward(self, x, cache):
        length = cache.shape[0] + 1
        cache = paddle.concat([cache, x], axis=0) * self.table[:length, :, ...]
        assert cache.shape == [length, 2, 4]
        rows = paddle.reshape(cache.tile([1, 1, 1]), shape=[length, 0, -1]).transpose([1, 0, 2])
        rows = rows + paddle.zeros([2, length, 4]) + paddle.ones((length, 1)).expand([length, 4])
        rows[:, : length - 1] = 1
        assert not hasattr(self, "fused")
        # The Dynamo of torch 2.11 cannot trace the making of a layer.
        softmax = nn.Softmax() if torch.__version__ >= "2.13" else nn.functional.softmax
        return softmax(rows.transpose([0, 2, 1]) + paddle.arange(length, dtype="float32"))


@pytest.mark.filterwarnings("error:.* runs uncompiled")
def test_code_that_computes_with_a_length_is_not_tied_to_it(graphs):
    layer, x = Decoder(), paddle.randn([1, 2, 4])
    for length in range(5, 12):
        cache = paddle.randn([length, 2, 4])
        np.testing.assert_allclose(layer(x, cache), layer.forward(x, cache), atol=1e-6)
    assert len(graphs) == 2


@pytest.mark.filterwarnings("error:.* runs uncompiled")
def test_compiled_code_treats_nan_as_plain_code_does(graphs):
    layer = nn.Sequential(nn.Hardswish(), nn.ReLU())
    results = []
    for _ in range(3):
        x = paddle.to_tensor([np.nan, 4.0, -np.inf], stop_gradient=False)
        y = layer(x)
        results.append([y.numpy(), paddle.grad(y, x)[0].numpy()])
    assert (len(graphs), results[0][0].tolist()) == (1, [0, 4, 0])
    np.testing.assert_array_equal(results[2], results[0])
