"""Random tensors: their distributions, and when they repeat."""

import math
import pickle

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim._kernels import random as kernels

N = 20_000
LOG_NORMAL = math.exp(0.125), math.sqrt((math.exp(0.25) - 1) * math.exp(0.25))
MOMENTS = {
    "paddle.rand([N])": (0.5, 12**-0.5),
    "paddle.rand_like(x, dtype='float64')": (0.5, 12**-0.5),
    "paddle.uniform([N], min=-2, max=paddle.full([], 4))": (1, 3**0.5),
    "x.uniform_()": (0.5, 12**-0.5),
    "paddle.randn(N // 2, 2)": (0, 1),
    "paddle.randn([N], 'complex64').as_real()": (0, 0.5**0.5),
    "paddle.randn_like(x)": (0, 1),
    "paddle.normal(1, 2, [N])": (1, 2),
    "paddle.normal(x, 2.0)": (3, 2),
    "paddle.normal(1.0, x)": (1, 3),
    "paddle.normal(x[:1], x)": (3, 3),
    "x.normal_(-1, 0.5)": (-1, 0.5),
    "paddle.log_normal(0, 0.5, [N])": LOG_NORMAL,
    "x.log_normal_(0, 0.5)": LOG_NORMAL,
    "kernels.truncated_gaussian_random([N], 1.0, 2.0, 0, 1.0, 99.0, 'float32')": (2.596, 1.206),
    "paddle.randint(4, shape=[N])": (1.5, 1.25**0.5),
    "paddle.randint_like(x, -1, 1)": (-0.5, 0.5),
    "x.random_(2, 4)": (2.5, 0.5),
    "paddle.bernoulli(x / 15)": (0.2, 0.4),
    "x.bernoulli_(0.8)": (0.8, 0.4),
    "paddle.binomial(x, x / 6)": (1.5, 0.75**0.5),
    "paddle.multinomial(paddle.to_tensor([4.0, 1.0]), N, True)": (0.2, 0.4),
    "paddle.poisson(x)": (3, 3**0.5),
    "paddle.standard_gamma(x)": (3, 3**0.5),
    "x.exponential_(2)": (0.5, 0.5),
    "x.geometric_(0.3)": (2.804, 2.804),
    "x.cauchy_(0, 1).atan()": (0, math.pi / 12**0.5),
}


@pytest.mark.parametrize("source", MOMENTS)
def test_moments(source):
    draws = eval(source, {**globals(), "kernels": kernels, "x": paddle.full([N], 3)}).numpy()
    mean, std = MOMENTS[source]
    assert draws.mean() == pytest.approx(mean, abs=0.04 * std)
    assert draws.std() == pytest.approx(std, rel=0.04)


def test_seed_and_state_repeat_the_stream():
    assert paddle.seed(5).initial_seed() == 5
    first = paddle.randn([3]).tolist()
    state = pickle.loads(pickle.dumps(paddle.get_rng_state()))
    second = paddle.randperm(9).tolist()
    paddle.set_rng_state(state)
    assert paddle.randperm(9).tolist() == second
    paddle.seed(5)
    assert paddle.randn([3]).tolist() == first
    assert sorted(second) == list(range(9))


def test_an_operators_own_seed_leaves_the_stream_alone():
    state = paddle.get_rng_state()
    assert paddle.uniform([3], seed=1).tolist() == paddle.uniform([3], seed=1).tolist()
    assert paddle.get_rng_state() == state


def test_recording_draws_nothing_and_each_run_draws_anew(static):
    state = paddle.get_rng_state()
    x = paddle.static.data("x", [None, 2])
    noise = [paddle.randn_like(x), paddle.rand(paddle.shape(x)), paddle.normal(x)]
    assert paddle.get_rng_state() == state
    assert all(y.shape == [-1, 2] for y in noise)
    runs = [static(noise, x=np.zeros((3, 2), "float32")) for _ in range(2)]
    assert all(a.shape == (3, 2) and (a != b).all() for a, b in zip(*runs, strict=True))


def test_filling_a_parameter_keeps_it_trainable():
    w = paddle.to_tensor([5.0, 5.0], stop_gradient=False)
    assert w.uniform_() is w
    (w * 2).backward()
    assert max(w.tolist()) < 1
    assert w.grad.tolist() == [2, 2]


def test_filling_a_result_cuts_its_gradient():
    w = paddle.to_tensor([5.0], stop_gradient=False)
    (w * 2).normal_().backward()
    assert w.grad.tolist() == [0]


def test_older_releases(paddle_version):
    paddle_version("2.6")
    assert paddle.uniform([100]).numpy().min() < 0
    assert paddle.uniform([100], min=0).numpy().min() >= 0
    with pytest.raises(TypeError, match="--paddle-version"):
        paddle.randn(1)


@pytest.mark.parametrize("recorded", [False, True])
def test_bad_arguments(recorded):
    if recorded:
        paddle.enable_static()
    with pytest.raises(TypeError, match="int32"):
        paddle.randn([2], "int32")
    with pytest.raises(TypeError, match="float32"):
        paddle.randint(3, dtype="float32")
    with pytest.raises(ValueError, match="less than"):
        paddle.randint(5, 5)
    with pytest.raises(ValueError, match="no less than 0"):
        paddle.rand([-1, 2])


def test_impossible_categories_are_never_drawn():
    with pytest.raises(ValueError, match="without replacement"):
        paddle.multinomial(paddle.to_tensor([1.0, 0.0, 0.0]), 2)


def test_a_negative_poisson_rate_gives_zero():
    assert paddle.poisson(paddle.to_tensor([-1.0, -20.0])).tolist() == [0, 0]


def test_bernoulli_in_place_saturates():
    p = paddle.to_tensor([[-0.5], [1.5]])
    assert paddle.empty([2, 2]).bernoulli_(p).tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, [0, 5 / 6, 1 / 6]),
        ({"mode": "non-truncated"}, [0, 5 / 8, 3 / 8]),
        ({"threshold": 0.4}, [0, 1, 0]),
    ],
)
def test_top_p_sampling_draws_from_the_nucleus(options, shares):
    x = paddle.to_tensor([[0.2, 0.5, 0.3]] * 4000)
    if "threshold" in options:
        options = {"threshold": paddle.full([4000], options["threshold"])}
    scores, ids = paddle.tensor.top_p_sampling(x, paddle.full([4000], 0.6), **options)
    assert scores.tolist() == x.take_along_axis(ids, 1).tolist()
    np.testing.assert_allclose(
        np.bincount(ids.numpy()[:, 0], minlength=3) / 4000, shares, atol=0.03
    )
