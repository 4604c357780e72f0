"""When a result counts as right."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim.testing._case import Data
from paddleshim.testing.helpers import convert_uint16_to_float

#: The least relative and absolute tolerances, by dtype. uint16 holds bfloat16.
_HALF_TOLERANCES = {"float16": (1e-3, 1e-3), "uint16": (1e-2, 3e-2)}
#: Torch adds in another order than Paddle, so even a test that asks for less gets these.
_LEAST_TOLERANCES = (1e-5, 1e-6)


def numbers(array: Any) -> np.ndarray:
    """An array in which half precision has become float32."""
    array = np.asarray(array)
    if array.dtype == np.uint16:
        return convert_uint16_to_float(array)
    return array.astype(np.float32) if array.dtype == np.float16 else array


def _same_shape(what: str, actual: np.ndarray, expected: np.ndarray) -> None:
    is_scalar = actual.size == expected.size == 1
    if actual.shape != expected.shape and not is_scalar and (actual.size or expected.size):
        raise AssertionError(f"{what} has the shape {actual.shape}, not {expected.shape}")


def assert_output(
    what: str, result: Any, expected: Data, rtol: float, atol: float, equal_nan: bool
) -> None:
    """Compare the shape, the elements and any sequence lengths."""
    actual = np.array(result)
    _same_shape(what, actual, expected.array)
    least = _HALF_TOLERANCES.get(actual.dtype.name, _LEAST_TOLERANCES)
    if actual.dtype.kind in "ib":
        rtol, least = 0, (0, least[1])
    np.testing.assert_allclose(
        numbers(actual).ravel(),
        numbers(expected.array).ravel(),
        rtol=max(rtol, least[0]),
        atol=max(atol, least[1]),
        equal_nan=equal_nan,
        err_msg=what,
    )
    if expected.lengths and (lengths := result.recursive_sequence_lengths()) != expected.lengths:
        raise AssertionError(f"{what} has the lengths {lengths}, not {expected.lengths}")
