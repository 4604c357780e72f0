"""Window functions, which are those of SciPy."""

from __future__ import annotations

from typing import Any

from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim.tensor.creation import to_tensor

_PLAIN = "bartlett blackman bohman cosine hamming hann nuttall taylor triang tukey".split()  # noqa: SIM905
_SHAPED = "exponential gaussian general_cosine general_gaussian general_hamming kaiser".split()  # noqa: SIM905


def get_window(window: Any, win_length: int, fftbins: bool = True, dtype: Any = "float64") -> Any:
    """The window of this name, or of `(name, *parameters)`. It is periodic if `fftbins`."""
    from scipy.signal import windows

    name, *parameters = window if isinstance(window, tuple) else (window,)
    check_choice("window", name, _PLAIN + _SHAPED)
    if name in _SHAPED and not isinstance(window, tuple):
        raise ValueError(f"the {name} window has parameters: pass ({name!r}, ...)")
    return to_tensor(getattr(windows, name)(win_length, *parameters, sym=not fftbins), dtype)


export(globals())
