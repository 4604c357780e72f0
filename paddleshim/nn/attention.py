"""`paddle.nn.attention`: hints about how attention is computed."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator
from typing import Any

from paddleshim._core.namespace import export


class SDPBackend(enum.IntEnum):
    """The implementations of scaled dot-product attention."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2


@contextlib.contextmanager
def sdpa_kernel(
    backends: SDPBackend | list[SDPBackend], set_priority: bool = False
) -> Iterator[dict[str, Any]]:
    """A hint about which implementations to use. Torch picks one regardless."""
    listed = backends if isinstance(backends, list) else [backends]
    if not listed or not all(isinstance(backend, SDPBackend) for backend in listed):
        raise ValueError(f"backends must be one or more of SDPBackend, but received {backends!r}")
    yield {}


export(globals())
