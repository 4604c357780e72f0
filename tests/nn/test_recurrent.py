import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import nn


class Summing(nn.RNNCellBase):
    """A cell with nested states and outputs."""

    def forward(self, inputs, states, step=1.0):
        total, count = states["total"] + inputs, states["count"] + step
        return (total, count), {"total": total, "count": count}

    @property
    def state_shape(self):
        return {"total": [2], "count": [1]}


class Countdown(nn.decode.Decoder):
    def initialize(self, inits):
        return inits, inits, inits <= 0

    def step(self, time, inputs, states):
        return states, states - 1, inputs, states <= 1


def test_each_parameter_has_both_of_paddles_keys():
    lstm = nn.LSTM(2, 3, direction="bidirect")
    state, kinds = lstm.state_dict(), ["weight_ih", "weight_hh", "bias_ih", "bias_hh"]
    flat = [f"{kind}_l0{suffix}" for suffix in ("", "_reverse") for kind in kinds]
    nested = [f"0.cell_{way}.{kind}" for way in ("fw", "bw") for kind in kinds]
    assert list(state) == flat + nested
    assert all(state[a] is state[b] for a, b in zip(flat, nested, strict=True))
    assert [p.name for p in lstm.parameters()][3:5] == ["lstm_cell_0.b_1", "lstm_cell_1.w_0"]
    assert all(abs(p.numpy()).max() <= 3**-0.5 for p in lstm.parameters())


@pytest.mark.parametrize("network", [nn.SimpleRNN, nn.GRU, nn.LSTM])
def test_the_fused_network_trains_as_its_cell_does(network):
    layer, x = network(2, 3), paddle.randn([2, 4, 2])
    got, want = (paddle.grad(f(x)[0].square(), layer.parameters()) for f in (layer, layer[0]))
    for a, b in zip(got, want, strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), atol=1e-5)


def test_dropout_is_between_layers_and_only_in_training():
    x = paddle.randn([2, 4, 2])
    one, two = nn.GRU(2, 8, dropout=0.5), nn.GRU(2, 8, 2, dropout=0.5)
    assert one(x)[0].tolist() == one(x)[0].tolist()
    assert two(x)[0].tolist() != two(x)[0].tolist()
    assert two.eval()(x)[0].tolist() == two(x)[0].tolist()


def test_misshapen_arguments_are_named():
    gru, x = nn.GRU(2, 3), paddle.ones([4, 5, 2])
    with pytest.raises(ValueError, match=r"\[batch, time, 2\]"):
        gru(paddle.ones([4, 5, 3]))
    with pytest.raises(ValueError, match=r"\[1, 4, 3\]"):
        gru(x, paddle.ones([1, 1, 3]))
    with pytest.raises(ValueError, match="sequence_length"):
        gru(x, None, paddle.to_tensor([2]))


def test_an_lstm_takes_any_batch_and_length(static):
    outputs, (h, _) = nn.LSTM(2, 3, 2)(paddle.static.data("x", [None, None, 2]))
    assert (list(outputs.shape), list(h.shape)) == ([-1, -1, 3], [2, -1, 3])
    for batch, length in [(1, 4), (3, 1)]:
        got, last = static([outputs, h], x=np.ones([batch, length, 2], "float32"))
        assert got.shape == (batch, length, 3) and (got[:, -1] == last[1]).all()


@pytest.mark.parametrize("length", [3, None])
def test_any_cell_runs_backwards_in_static_mode(static, length):
    x, n = paddle.static.data("x", [None, length, 2]), paddle.static.data("n", [None], "int64")
    x.stop_gradient = False
    (totals, _), last = nn.RNN(Summing(), is_reverse=True)(x, None, n, step=2.0)
    fetch = [totals, last["count"], *paddle.static.gradients(last["total"], x)]
    totals, count, grad = static(fetch, x=np.ones([2, 3, 2], "float32"), n=np.array([3, 2]))
    assert totals[..., 0].tolist() == [[3, 2, 1], [2, 1, 1]]
    assert count.tolist() == [[6], [4]]
    assert grad[..., 0].tolist() == [[1, 1, 1], [1, 1, 0]]


def test_decoding_stops_when_every_sequence_has_finished():
    start = paddle.to_tensor([1.0, 3])
    outputs, _, lengths = nn.dynamic_decode(Countdown(), start, return_length=True)
    assert (outputs.tolist(), lengths.tolist()) == ([[1, 0, -1], [3, 2, 1]], [0, 2])
    assert nn.dynamic_decode(Countdown(), start, 1, output_time_major=True)[0].shape == [2, 2]


def test_static_decoding_counts_the_last_step_and_freezes_finished_states(static):
    start = paddle.static.data("start", [None])
    results = nn.dynamic_decode(Countdown(), start, impute_finished=True, return_length=True)
    got = static(results, start=np.array([1, 3], "float32"))
    assert [item.tolist() for item in got] == [[[1, 0, 0], [3, 2, 1]], [0, 0], [1, 3]]
