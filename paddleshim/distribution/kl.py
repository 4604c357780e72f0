"""The Kullback-Leibler divergence, by the classes of the two distributions."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.distribution.bernoulli import Bernoulli
from paddleshim.distribution.beta import Beta
from paddleshim.distribution.binomial import Binomial
from paddleshim.distribution.categorical import Categorical
from paddleshim.distribution.cauchy import Cauchy
from paddleshim.distribution.continuous_bernoulli import ContinuousBernoulli
from paddleshim.distribution.dirichlet import Dirichlet
from paddleshim.distribution.distribution import Distribution
from paddleshim.distribution.exponential import Exponential
from paddleshim.distribution.exponential_family import ExponentialFamily
from paddleshim.distribution.gamma import Gamma
from paddleshim.distribution.geometric import Geometric
from paddleshim.distribution.laplace import Laplace
from paddleshim.distribution.lognormal import LogNormal
from paddleshim.distribution.multivariate_normal import MultivariateNormal
from paddleshim.distribution.normal import Normal
from paddleshim.distribution.poisson import Poisson
from paddleshim.distribution.uniform import Uniform

_Rule = Callable[[Any, Any], Any]

#: The classes that have the rule for two of their kind as a method.
_WITH_METHODS = (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Cauchy,
    ContinuousBernoulli,
    Dirichlet,
    Exponential,
    Gamma,
    Geometric,
    Laplace,
    LogNormal,
    MultivariateNormal,
    Normal,
    Poisson,
    Uniform,
)

_RULES: dict[tuple[type, ...], _Rule] = {
    (kind, kind): lambda p, q: p.kl_divergence(q) for kind in _WITH_METHODS
}


def register_kl(cls_p: type, cls_q: type) -> Callable[[_Rule], _Rule]:
    """Decorate the function that gives KL(p || q) for these classes and their subclasses."""
    if not (issubclass(cls_p, Distribution) and issubclass(cls_q, Distribution)):
        raise TypeError("cls_p and cls_q must be subclasses of Distribution")

    def register(rule: _Rule) -> _Rule:
        _RULES[cls_p, cls_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> TensorLike:
    """KL(p || q), by the rule for the nearest classes."""
    for kinds in itertools.product(type(p).__mro__, type(q).__mro__):
        if kinds in _RULES:
            return _RULES[kinds](p, q)
    raise _no_rule(p, q)


def _no_rule(p: Distribution, q: Distribution) -> Exception:
    return NotImplementedError(f"there is no rule for KL({type(p).__name__} || {type(q).__name__})")


@register_kl(ExponentialFamily, ExponentialFamily)
def _kl_expfamily_expfamily(p: ExponentialFamily, q: ExponentialFamily) -> Any:
    """The Bregman divergence of the log-normaliser."""
    if type(p) is not type(q):
        raise _no_rule(p, q)
    theirs = q._natural_parameters
    return q._log_normalizer(*theirs) - p._tangent_at(theirs)


export(globals())
