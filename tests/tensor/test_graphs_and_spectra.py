"""What the operator tables cannot hold of `paddle.geometric`, `paddle.fft` and `paddle.signal`."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import fft, geometric, signal
from paddleshim import to_tensor as T


def test_neighbours_are_sampled_without_replacement_and_by_weight():
    row, colptr, nodes = T([10, 11, 12, 13]), T([0, 3, 4]), T([0, 1] * 2000)
    neighbours, count = geometric.sample_neighbors(row, colptr, nodes, 2)
    assert count.tolist() == [2, 1] * 2000
    first, second, only = neighbours.numpy().reshape(-1, 3).T
    assert (first != second).all() and (only == 13).all()
    assert (first == 10).mean() == pytest.approx(2 / 3, abs=0.04)
    picked, _ = geometric.weighted_sample_neighbors(row, colptr, T([1.0, 0, 3, 1]), nodes, 1)
    np.testing.assert_allclose(np.bincount(picked[::2] - 10) / 2000, [0.25, 0, 0.75], atol=0.04)


def test_istft_undoes_stft():
    x, window = paddle.randn([2, 40]), paddle.rand([7]) + 0.1
    np.testing.assert_allclose(
        x.stft(9, 2, 7, window).istft(9, 2, 7, window, length=40), x, atol=1e-4
    )


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda x: geometric.segment_sum(x, T([1, 0]))),
        (ValueError, lambda x: geometric.segment_sum(x, T([0]))),
        (IndexError, lambda x: geometric.send_u_recv(x, T([0]), T([2]))),
        (ValueError, lambda x: geometric.reindex_graph(T([0]), T([1, 2]), T([1]))),
        (ValueError, lambda x: fft.fft(x, n=0)),
        (ValueError, lambda x: fft.fftn(x, axes=[1, -1])),
        (ValueError, lambda x: fft.fft2(x, s=[2])),
        (RuntimeError, lambda x: fft.rfft(fft.fft(x))),
        (AssertionError, lambda x: signal.stft(x, 9)),
        (ValueError, lambda x: signal.istft(x.stft(4), 4, window=paddle.zeros([4]))),
    ],
)
def test_bad_arguments(error, call):
    with pytest.raises(error):
        call(paddle.ones([2, 8]))
