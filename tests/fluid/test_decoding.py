"""The decoders and distributions of `fluid.layers`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import paddleshim as paddle
from paddleshim import fluid
from paddleshim.fluid import layers as L

X = np.random.default_rng(0).normal(size=(2, 3, 4)).astype("float32")


@pytest.mark.parametrize("time_major", [False, True])
def test_teacher_forcing_is_the_plain_recurrence(static, time_major):
    x, lengths = fluid.data("x", [None, None, 4]), fluid.data("lengths", [None], "int32")
    cell = L.GRUCell(5)
    helper = L.TrainingHelper(L.transpose(x, [1, 0, 2]) if time_major else x, lengths, time_major)
    found, _ = L.dynamic_decode(L.BasicDecoder(cell, helper), cell.get_initial_states(x))
    scores, tokens, wanted = static([*found, L.rnn(cell, x)[0]], x=X, lengths=np.int32([3, 2]))
    assert_allclose(scores, wanted, atol=1e-6)
    assert_array_equal(tokens, wanted.argmax(-1))


@pytest.mark.parametrize("helper", [L.GreedyEmbeddingHelper, L.SampleEmbeddingHelper])
def test_each_token_is_fed_back_until_the_end(helper):
    def next_token(x, states):
        return paddle.roll(x, 1, 1) * 100, states

    chooser = helper(lambda ids: fluid.one_hot(ids, 4), paddle.to_tensor([0, 1]), 3)
    found, _ = L.dynamic_decode(L.BasicDecoder(next_token, chooser), paddle.zeros([2, 1]), 9)
    assert found.sample_ids.tolist() == [[1, 2, 3], [2, 3, 0]]


def test_categorical_keeps_the_last_axis():
    p, q = (np.exp(x) / np.exp(x).sum(1, keepdims=True) for x in X)
    first, second = L.Categorical(X[0]), L.Categorical(X[1])
    assert_allclose(first.entropy(), stats.entropy(p, axis=1)[:, None], rtol=1e-5)
    assert_allclose(first.kl_divergence(second), stats.entropy(p, q, axis=1)[:, None], rtol=1e-5)


def test_the_scale_of_a_diagonal_normal_is_its_covariance():
    first = L.MultivariateNormalDiag([0.0, 1.0], np.diag([4.0, 1.0]))
    second = L.MultivariateNormalDiag([1.0, 1.0], np.diag([1.0, 1.0]))
    assert_allclose(first.entropy(), [stats.norm(0, [2, 1]).entropy().sum()], rtol=1e-6)
    assert_allclose(first.kl_divergence(second), [2 - np.log(2)], rtol=1e-6)
