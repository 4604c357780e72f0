"""The Kullback-Leibler divergence, by the classes of the two distributions."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim.distribution.categorical import Categorical
from paddleshim.distribution.distribution import Distribution
from paddleshim.distribution.normal import Normal

_Rule = Callable[[Any, Any], Any]

_RULES: dict[tuple[type, ...], _Rule] = {
    (kind, kind): lambda p, q: p.kl_divergence(q) for kind in (Categorical, Normal)
}


def register_kl(cls_p: type, cls_q: type) -> Callable[[_Rule], _Rule]:
    """Decorate the function that gives KL(p || q) for these classes and their subclasses."""
    if not (issubclass(cls_p, Distribution) and issubclass(cls_q, Distribution)):
        raise TypeError("cls_p and cls_q must be subclasses of Distribution")

    def register(rule: _Rule) -> _Rule:
        _RULES[cls_p, cls_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Any:
    """KL(p || q), by the rule for the nearest classes."""
    for kinds in itertools.product(type(p).__mro__, type(q).__mro__):
        if kinds in _RULES:
            return _RULES[kinds](p, q)
    raise NotImplementedError(f"there is no rule for KL({type(p).__name__} || {type(q).__name__})")


export(globals())
