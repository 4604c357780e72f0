"""The operators that mixed precision runs in half precision, and those that it keeps in float32."""

from __future__ import annotations

from paddleshim._core.autocast import HALVES
from paddleshim._core.namespace import export
from paddleshim._ops.builders import all_kernels


def _names(*classes: str) -> frozenset[str]:
    return frozenset().union(*(k.names() for k in all_kernels().values() if k.amp in classes))


_WHITE, _BLACK = _names("white"), _names("black", "reduction")
_ALWAYS_BLACK = _names("always_black")
WHITE_LIST = FP16_WHITE_LIST = BF16_WHITE_LIST = set(_WHITE)
EXTRA_BLACK_LIST = set(_ALWAYS_BLACK)
FP16_BLACK_LIST = BF16_BLACK_LIST = set(_BLACK)


def _by_dtype(**levels: frozenset[str]) -> dict[str, dict[str, set[str]]]:
    return {dtype: {key: set(names) for key, names in levels.items()} for dtype in HALVES}


def white_list() -> dict[str, dict[str, set[str]]]:
    """A copy of the white list, by dtype and level."""
    return _by_dtype(OD=_WHITE, O1=_WHITE, O2=_WHITE)


def black_list() -> dict[str, dict[str, set[str]]]:
    """A copy of the black list, by dtype and level."""
    return _by_dtype(OD=frozenset(), O1=_BLACK | _ALWAYS_BLACK, O2=_ALWAYS_BLACK)


export(globals())
