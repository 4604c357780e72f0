"""`paddle.distribution`. The figures are those of Paddle 3.3.1."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import to_tensor
from paddleshim.distribution import Categorical, Normal, Uniform, kl_divergence, register_kl


def categorical():
    return Categorical([[1.0, 2, 3], [2, 2, 1]])


CASES = [
    (lambda: Normal([0, 1], 2).log_prob(to_tensor([0.5, 1])), [-1.6433, -1.6121]),
    (lambda: Normal([0, 1], 2).probs(to_tensor([0.5, 1], "float64")), [0.1933, 0.1995]),
    (lambda: Normal(0, 1).entropy(), 1.4189),
    (lambda: kl_divergence(Normal([0, 1], 2), Normal(1, 1)), [1.3069, 0.8069]),
    (lambda: Uniform(0, [1, 4]).log_prob(to_tensor([1.0, 1])), [-np.inf, -1.3863]),
    (lambda: Uniform(0, [1, 4]).probs(to_tensor([0.5, 1])), [1, 0.25]),
    (lambda: categorical().entropy(), [0.8324, 1.0174]),
    (lambda: categorical().probs(to_tensor([0, 2])), [[0.1667, 0.5], [0.4, 0.2]]),
    (lambda: categorical().log_prob(to_tensor([[0], [1]])), [[-1.7918], [-0.9163]]),
    (lambda: categorical().kl_divergence(Categorical([1, 1, 1])), [[0.2662], [0.0813]]),
    (lambda: Categorical([1, 3]).probs(to_tensor([[1], [0]])), [[0.75], [0.25]]),
]


@pytest.mark.filterwarnings("ignore:value is converted")
@pytest.mark.parametrize(("compute", "expected"), CASES)
def test_figures_in_both_modes(compute, expected, request):
    eager = compute().numpy()
    for result in (eager, request.getfixturevalue("static")(compute())):
        assert (result.shape, result.dtype) == (np.shape(expected), np.float32)
        np.testing.assert_allclose(result, expected, atol=1e-4)


def test_samples_have_the_right_moments():
    normal = Normal([0, 5], 2).sample([20_000]).numpy()
    np.testing.assert_allclose([normal.mean(0), normal.std(0)], [[0, 5], [2, 2]], atol=0.06)
    uniform = Uniform(1, 3).sample([20_000]).numpy()
    np.testing.assert_allclose([uniform.min(), uniform.mean(), uniform.max()], [1, 2, 3], atol=0.02)
    ones = Categorical(np.log([[1, 3], [9, 1]])).sample([100, 200]).numpy().mean((0, 1))
    np.testing.assert_allclose(ones, [0.75, 0.1], atol=0.02)


def test_samples_carry_gradients_and_follow_a_seed():
    loc = to_tensor([1.0], stop_gradient=False)
    normal = Normal(loc, to_tensor([2.0]))
    normal.sample([3]).sum().backward()
    assert loc.grad.tolist() == [3]
    assert normal.sample([2], seed=7).tolist() == normal.sample([2], seed=7).tolist()


def test_sampling_a_batch_of_unknown_size(static):
    x = paddle.static.data("x", [-1, 3])
    draws = [Normal(x, x).sample([2]), Categorical(x).sample([2])]
    assert [draw.shape for draw in draws] == [[2, -1, 3], [2, -1]]
    assert [a.shape for a in static(draws, x=np.ones((5, 3), "float32"))] == [(2, 5, 3), (2, 5)]


def test_divergence_rules():
    class Mine(Uniform):
        pass

    with pytest.raises(NotImplementedError):
        kl_divergence(Mine(0, 1), Normal(0, 1))
    register_kl(Mine, Normal)(lambda p, q: p.high)
    assert float(kl_divergence(Mine(0, 3), Normal(0, 1))) == 3
    with pytest.raises(ValueError, match="all must be"):
        Normal(to_tensor(0.0), 1.0)


def test_the_complex_normal():
    normal = Normal(1j, 2)
    assert float(normal.entropy()) == pytest.approx(1 + np.log(4 * np.pi))
    assert complex(normal.probs(to_tensor(2 + 1j))) == pytest.approx(np.exp(-1) / (4 * np.pi))
    assert normal.sample([20_000]).numpy().var() == pytest.approx(4, abs=0.1)
    with pytest.raises(TypeError, match="complex"):
        Uniform(0, 1j)
