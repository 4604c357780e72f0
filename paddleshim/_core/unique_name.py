"""Generated names, such as `linear_0.w_0`. Checkpoints and optimiser state depend on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class UniqueNameGenerator:
    """Numbers each key from zero."""

    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or ""
        self.ids: Counter[tuple[str, str]] = Counter()

    def __call__(self, key: str, series: str = "") -> str:
        self.ids[series, key] += 1
        return f"{self.prefix}{key}_{self.ids[series, key] - 1}"


_generator = UniqueNameGenerator()


def generate(key: str) -> str:
    """The next name for `key`: `key_0`, `key_1` and so on."""
    return _generator(key)


def temporary(key: str) -> str:
    """As `generate`, but counted apart, so that recording an operator renames no parameter."""
    return _generator(key, "temporary")


def switch(new_generator: UniqueNameGenerator | None = None) -> UniqueNameGenerator:
    """Start counting afresh, or go back to `new_generator`. Returns the one that was in use."""
    global _generator
    old, _generator = _generator, new_generator or UniqueNameGenerator()
    return old


@contextmanager
def guard(new_generator: UniqueNameGenerator | str | bytes | None = None) -> Iterator[None]:
    """Count afresh within the block. A string is put before every name."""
    if isinstance(new_generator, bytes):
        new_generator = new_generator.decode()
    if isinstance(new_generator, str):
        new_generator = UniqueNameGenerator(new_generator)
    old = switch(new_generator)
    try:
        yield
    finally:
        switch(old)
