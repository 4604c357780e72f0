"""The operators that mixed precision runs in half precision, and those that it keeps in float32."""

from __future__ import annotations

from paddleshim._core import autocast as _policy
from paddleshim._core.namespace import export

WHITE_LIST = FP16_WHITE_LIST = BF16_WHITE_LIST = set(_policy.WHITE)
EXTRA_BLACK_LIST = set(_policy.ALWAYS_BLACK)
FP16_BLACK_LIST = BF16_BLACK_LIST = set(_policy.BLACK - _policy.ALWAYS_BLACK)


def _by_dtype(**levels: frozenset[str]) -> dict[str, dict[str, set[str]]]:
    return {dtype: {key: set(names) for key, names in levels.items()} for dtype in _policy.HALVES}


def white_list() -> dict[str, dict[str, set[str]]]:
    """A copy of the white list, by dtype and level."""
    return _by_dtype(OD=_policy.WHITE, O1=_policy.WHITE, O2=_policy.WHITE)


def black_list() -> dict[str, dict[str, set[str]]]:
    """A copy of the black list, by dtype and level."""
    return _by_dtype(OD=frozenset(), O1=_policy.BLACK, O2=_policy.ALWAYS_BLACK)


export(globals())
