"""Window functions, with torch's signatures."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import DTypeLike
from paddleshim._core.call_forms import placed
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import Function
from paddleshim._core.namespace import export
from paddleshim._kernels import creation


def _window(kind: str, length: int, periodic: bool, shape: Any, dtype: Any, layout: Any) -> Any:
    check_choice("layout", layout, (None,))
    return creation.window(kind, length, periodic, shape, dtype or "float32")


def _without_parameters(kind: str) -> Function:
    def window(
        window_length: int, periodic: bool = True, *, dtype: Any = "float32", layout: None = None
    ) -> Any:
        return _window(kind, window_length, periodic, (), dtype, layout)

    window.__name__ = window.__qualname__ = f"{kind}_window"
    window.__doc__ = f"The {kind.title()} window. A periodic one lacks the last point of the next."
    return placed(window)


bartlett_window = _without_parameters("bartlett")
blackman_window = _without_parameters("blackman")
hann_window = _without_parameters("hann")


@placed
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: DTypeLike = "float32",
    layout: None = None,
) -> Any:
    """The Hamming window, `alpha - beta * cos(angle)`."""
    return _window("hamming", window_length, periodic, (alpha, beta), dtype, layout)


@placed
def kaiser_window(
    window_length: int,
    periodic: bool = True,
    beta: float = 12.0,
    *,
    dtype: DTypeLike = "float32",
    layout: None = None,
) -> Any:
    """The Kaiser window. A larger `beta` makes it narrower."""
    return _window("kaiser", window_length, periodic, (beta,), dtype, layout)


export(globals())
