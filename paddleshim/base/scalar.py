"""Numbers as the attributes of operators hold them."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.namespace import export


class Scalar:
    """A bool, an integer, a float or a complex number."""

    def __init__(self, number: Any) -> None:
        number = number.value() if isinstance(number, Scalar) else number
        if not isinstance(number, (int, float, complex, np.number, np.bool_)):
            raise TypeError(f"expected a number, but received {type(number).__name__}")
        self._number = number.item() if isinstance(number, np.generic) else number

    def value(self) -> Any:
        """The Python number."""
        return self._number

    def __eq__(self, other: object) -> bool:
        return bool(self._number == (other.value() if isinstance(other, Scalar) else other))

    def __hash__(self) -> int:
        return hash(self._number)

    def __repr__(self) -> str:
        return f"Scalar({self._number!r})"


def wrap_as_scalar(number: Any) -> Scalar:
    """A number as a `Scalar`."""
    return Scalar(number)


def wrap_as_scalars(array: Any) -> list[Scalar]:
    """The numbers of a list or an array, each as a `Scalar`."""
    return [Scalar(item) for item in (array.flat if isinstance(array, np.ndarray) else array)]


def extract_plain_list(array: Any) -> list[Any]:
    """The Python numbers in a list attribute."""
    return [scalar.value() for scalar in wrap_as_scalars(array)]


export(globals())
