"""Draws agree with the formulas, and the formulas with each other."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import distribution as D
from paddleshim import to_tensor as T

COUNT = 20_000
COVARIANCE = [[2.0, 0.6], [0.6, 1.0]]
LAWS = {
    "Bernoulli": lambda: D.Bernoulli(T([0.2, 0.7])),
    "Beta": lambda: D.Beta(T([0.8, 3.0]), 2.0),
    "Binomial": lambda: D.Binomial(T([3, 9]), 0.4),
    "Chi2": lambda: D.Chi2(3.0),
    "ContinuousBernoulli": lambda: D.ContinuousBernoulli(T([0.1, 0.5, 0.8])),
    "Dirichlet": lambda: D.Dirichlet(T([1.0, 2, 3])),
    "Exponential": lambda: D.Exponential(T([0.5, 2])),
    "Gamma": lambda: D.Gamma(T([0.7, 4]), T(2.0)),
    "Gumbel": lambda: D.Gumbel(1.0, T([0.5, 2])),
    "Independent": lambda: D.Independent(D.Normal([0, 1], 2), 1),
    "Laplace": lambda: D.Laplace(T([0.0, 3]), 2),
    "LogNormal": lambda: D.LogNormal(0.2, 0.4),
    "Multinomial": lambda: D.Multinomial(5, T([[1.0, 0, 3], [1, 1, 1]])),
    "MultivariateNormal": lambda: D.MultivariateNormal(T([1.0, 2]), precision_matrix=T(COVARIANCE)),
    "Poisson": lambda: D.Poisson(T([0.0, 0.5, 7])),
    "StudentT": lambda: D.StudentT(T([9.0, 20]), 1.0, 2.0),
}


def figures(law):
    draws = law.sample([COUNT])
    return [draws, law.log_prob(draws), law.mean, law.variance, law.entropy()]


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("name", LAWS)
def test_moments_and_entropy(name, recorded, request):
    run = request.getfixturevalue("static") if recorded else lambda xs: [x.numpy() for x in xs]
    law = LAWS[name]()
    draws, log_probs, mean, variance, entropy = run(figures(law))
    assert draws.shape == (COUNT, *law.batch_shape, *law.event_shape)
    np.testing.assert_allclose(draws.mean(0), mean, rtol=0.03, atol=0.05)
    np.testing.assert_allclose(draws.var(0), variance, rtol=0.08, atol=1e-3)
    np.testing.assert_allclose(-log_probs.mean(0), entropy, atol=0.04)


def test_the_laws_without_those_figures():
    quartiles = np.quantile(D.Cauchy(1.0, 2.0).sample([COUNT]).numpy(), [0.25, 0.5, 0.75])
    np.testing.assert_allclose(quartiles, [-1, 1, 3], atol=0.15)
    assert float(D.Geometric(0.25).sample([COUNT]).mean()) == pytest.approx(3, abs=0.1)
    relaxed = D.Bernoulli(0.3).rsample([COUNT], temperature=0.1)
    assert (relaxed > 0).numpy().mean() == pytest.approx(0.3, abs=0.015)


@pytest.mark.parametrize("method", ["onion", "cvine"])
def test_each_lkj_correlation_has_the_same_variance(method):
    factors = D.LKJCholesky(4, T([1.0, 3.0]), method).sample([5000]).numpy()
    matrices = factors @ factors.swapaxes(-1, -2)
    assert not np.triu(factors, 1).any()
    np.testing.assert_allclose(matrices.diagonal(0, -2, -1), 1, atol=1e-5)
    variances = matrices.var(0)[:, np.tri(4, k=-1, dtype=bool)]
    np.testing.assert_allclose(variances, [[1 / 5] * 6, [1 / 9] * 6], rtol=0.08)


def test_only_rsample_has_gradients():
    rate = T([2.0], stop_gradient=False)
    assert D.Exponential(rate).sample([2]).stop_gradient
    draws = D.Exponential(rate).rsample([3])
    draws.sum().backward()
    assert float(rate.grad) == pytest.approx(-float(draws.sum()) / 2)


def test_impossible_counts_have_no_chance():
    assert D.Binomial(3, 0.5).prob(T([-1.0, 5])).tolist() == [0, 0]
    assert D.Poisson(0.0).prob(T([0.0, 1])).tolist() == [1, 0]


@pytest.mark.parametrize(
    "function",
    [
        lambda p: D.Bernoulli(p).entropy() + D.Bernoulli(p).log_prob(T(1.0, "float64")),
        lambda p: D.kl_divergence(D.Binomial(4, p), D.Binomial(4, p * p)),
        lambda p: D.Multinomial(3, paddle.stack([p, p * p])).entropy(),
        lambda p: D.MultivariateNormal(p, precision_matrix=T(COVARIANCE, "float64") * p).log_prob(
            T([1.0, 2])
        ),
    ],
)
def test_gradients_that_paddle_gets_wrong(function):
    p = T(0.5, "float64", stop_gradient=False)
    function(p).backward()
    slope = (function(p + 1e-6) - function(p - 1e-6)) / 2e-6
    assert float(p.grad) == pytest.approx(float(slope), abs=1e-6)


def test_a_family_gets_its_entropy_and_divergence_from_its_normaliser():
    class Waiting(D.ExponentialFamily):
        _mean_carrier_measure = 0

        def __init__(self, rate):
            self.rate = rate
            super().__init__(rate.shape)

        _natural_parameters = D.Exponential._natural_parameters
        _log_normalizer = D.Exponential._log_normalizer

    def results(kind):
        p, q = (T([rate], stop_gradient=False) for rate in (2.0, 3.0))
        total = kind(p).entropy() + D.kl_divergence(kind(p), kind(q))
        return [float(x) for x in (total, *paddle.grad(total, [p, q]))]

    assert results(Waiting) == pytest.approx(results(D.Exponential))
    with pytest.raises(NotImplementedError, match="no rule"):
        D.kl_divergence(Waiting(T(1.0)), D.Beta(1, 2))


def test_a_constant_stretch_counts_once_for_each_element_of_an_event():
    base, value = D.Independent(D.Normal([0, 0, 0], 1), 1), T([0.5, 1, 2])
    scaled = D.AffineTransform(T(0.0), T(2.0))(base)
    assert float(scaled.log_prob(value)) == pytest.approx(
        float(D.Normal(0, 2).log_prob(value).sum())
    )


def test_transforms_between_shapes():
    sticks = D.StickBreakingTransform()
    chain = D.ChainTransform([D.ReshapeTransform([2, 2], [4]), sticks])
    assert (chain.forward_shape([3, 2, 2]), chain.inverse_shape([3, 5])) == ((3, 5), (3, 2, 2))
    x = T([0.3, -1.0], "float64", stop_gradient=False)
    np.testing.assert_allclose(sticks.inverse(sticks(x)), x)
    volume = paddle.linalg.det(paddle.autograd.jacobian(sticks(x)[:2], x)[:])
    assert float(sticks.forward_log_det_jacobian(x)) == pytest.approx(float(volume.log()))
    assert chain._codomain.constraint(T([[0.5, 0.5], [0.5, 0.6]])).tolist() == [True, False]


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda: D.Cauchy([0.0], 1.0)),
        (TypeError, lambda: D.Laplace(0, 1).sample(3)),
        (ValueError, lambda: D.Chi2(0.0)),
        (ValueError, lambda: D.Cauchy(0, 1).variance),
        (ValueError, lambda: D.MultivariateNormal(T([0.0]))),
        (ValueError, lambda: D.Independent(D.Normal(0, 1), 1)),
        (NotImplementedError, lambda: D.AbsTransform().forward_log_det_jacobian(T(1.0))),
    ],
)
def test_bad_arguments(error, call):
    with pytest.raises(error):
        call()
