"""What NumPy and Python have dropped since `fluid` programs were written.

Importing this module makes the names come back whenever a release that has `fluid` is selected.
"""

from __future__ import annotations

import collections
import collections.abc
import fractions
import inspect
import math
import time
from types import ModuleType
from typing import Any, SupportsIndex

import numpy as np

from paddleshim._core import versions

_ArgSpec = collections.namedtuple("_ArgSpec", "args varargs keywords defaults")

_REMOVED: dict[ModuleType, dict[str, Any]] = {
    np: {
        **{kind.__name__: kind for kind in (bool, int, float, complex, object, str)},
        "long": int,
        "unicode": str,
        "bool8": np.bool_,
        "float_": np.float64,
        "complex_": np.complex128,
        "string_": np.bytes_,
        "unicode_": np.str_,
        **dict.fromkeys(["Inf", "Infinity", "infty", "PINF"], math.inf),
        "NINF": -math.inf,
        **dict.fromkeys(["NaN", "NAN"], math.nan),
        "product": np.prod,
        "cumproduct": np.cumprod,
        "alltrue": np.all,
        "sometrue": np.any,
        "round_": np.round,
        "row_stack": np.vstack,
        "mat": np.asmatrix,
        "math": math,
        "asscalar": lambda a: a.item(),
        "in1d": lambda *args, **kwargs: np.isin(*args, **kwargs).ravel(),
    },
    collections: {name: getattr(collections.abc, name) for name in collections.abc.__all__},
    fractions: {"gcd": math.gcd},
    inspect: {"getargspec": lambda function: _ArgSpec(*inspect.getfullargspec(function)[:4])},
    time: {"clock": time.process_time},
}


def _restore() -> None:
    """A name that still exists is left alone."""
    for module, names in _REMOVED.items() if versions.release.has_fluid else ():
        vars(module).update({name: names[name] for name in names.keys() - vars(module).keys()})


class OneNumber(np.ndarray):
    """An array of one element that `float` and `int` accept, as they did before NumPy 2.4.

    It prints and pickles as a plain array, and arithmetic on it gives another of its kind.
    """

    def __float__(self) -> float:
        return float(self._element())

    def __int__(self) -> int:
        return int(self._element())

    def _element(self) -> Any:
        return self.item() if self.size == 1 else np.asarray(self)  # which raises NumPy's error

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if not plain.ndim else plain.view(OneNumber) if plain.size == 1 else plain

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


versions.follow(_restore)
