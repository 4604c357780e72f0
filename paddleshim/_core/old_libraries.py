"""What NumPy, Python and Pillow have dropped since `fluid` programs were written.

Importing this module brings it back, now or as soon as a release that has `fluid` is selected.
"""

from __future__ import annotations

import collections
import collections.abc
import ctypes
import fractions
import functools
import importlib.util
import inspect
import math
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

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
#: Pillow is optional, so its names are looked up only if it is installed.
_PILLOW_FILTERS = {"ANTIALIAS": "LANCZOS", "CUBIC": "BICUBIC", "LINEAR": "BILINEAR"}
#: `Py_TPFLAGS_IMMUTABLETYPE`, and how many words of a type come between its header and its flags.
_IMMUTABLE, _WORDS_BEFORE_FLAGS = 1 << 8, 19


def _taking_one_element(convert: Callable[[np.ndarray], Any]) -> Callable[[np.ndarray], Any]:
    def converted(array: np.ndarray) -> Any:
        is_number = array.size == 1 and versions.release.has_fluid
        return convert(np.asarray(array).reshape(()) if is_number else array)

    return converted


def _let_arrays_be_numbers() -> None:
    """Make `float(array)`, `int(array)` and `"%f" % array` take any array of one element.

    NumPy 2.4 takes only 0-D arrays. The programs do this to arrays of their own too, so a subclass
    would not do. Python lets nobody assign to the methods of `ndarray` while a flag of the type is
    set, so that is cleared for a moment.
    """
    offset = object.__basicsize__ + _WORDS_BEFORE_FLAGS * ctypes.sizeof(ctypes.c_void_p)
    flags = ctypes.c_ulong.from_address(id(np.ndarray) + offset)
    if flags.value != np.ndarray.__flags__:  # this Python lays its types out in another way
        return
    flags.value &= ~_IMMUTABLE
    for name in ("__float__", "__int__"):
        setattr(np.ndarray, name, _taking_one_element(getattr(np.ndarray, name)))
    flags.value |= _IMMUTABLE


@functools.cache
def _restore() -> None:
    """A name that still exists is left alone."""
    removed = dict(_REMOVED)
    if importlib.util.find_spec("PIL"):
        image = importlib.import_module("PIL.Image")
        removed[image] = {old: getattr(image, new) for old, new in _PILLOW_FILTERS.items()}
    for module, names in removed.items():
        vars(module).update({name: names[name] for name in names.keys() - vars(module).keys()})
    if np.lib.NumpyVersion(np.__version__) >= "2.4.0":
        _let_arrays_be_numbers()


versions.follow(lambda: _restore() if versions.release.has_fluid else None)
