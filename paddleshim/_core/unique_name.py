"""Generated names, such as `linear_0.w_0`. Checkpoints and optimiser state depend on them."""

from __future__ import annotations

import itertools
import sys
import traceback
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from torch.compiler import is_dynamo_compiling

from paddleshim._core.settings import Override, Settings

_P = ParamSpec("_P")
_R = TypeVar("_R")


class UniqueNameGenerator:
    """Numbers each key from zero."""

    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or ""
        self.ids: dict[tuple[str, str], Iterator[int]] = {}

    def __call__(self, key: str, series: str = "") -> str:
        if is_dynamo_compiling():  # code that counted would be compiled again at every call
            return f"{self.prefix}{key}_compiled"
        number = next(self.ids.setdefault((series, key), itertools.count()))  # atomic
        return f"{self.prefix}{key}_{number}"


class _Names(Settings):
    generator = UniqueNameGenerator()


_names = _Names()


def generate(key: str) -> str:
    """The next name for `key`: `key_0`, `key_1` and so on."""
    return _names.generator(key)


def unnamed() -> str:
    """The name of a program's next variable that was given none."""
    return generate("_generated_var")


def skip_unnamed(count: int) -> None:
    """Pass over the names of variables that Paddle makes on the way, and paddleshim does not need.

    A later variable of this series may be in a checkpoint, so it must get Paddle's number.
    """
    for _ in range(count):
        unnamed()


def temporary(key: str) -> str:
    """As `generate`, but counted apart, so that recording an operator renames no parameter."""
    return _names.generator(key, "temporary")


def switch(new_generator: UniqueNameGenerator | None = None) -> UniqueNameGenerator:
    """Start counting afresh, or go back to `new_generator`. Returns the one that was in use."""
    old, _names.generator = _names.generator, new_generator or UniqueNameGenerator()
    return old


@contextmanager
def guard(new_generator: UniqueNameGenerator | str | bytes | None = None) -> Iterator[None]:
    """Count afresh within the block. A string is put before every name."""
    if isinstance(new_generator, bytes):
        new_generator = new_generator.decode()
    if isinstance(new_generator, str):
        new_generator = UniqueNameGenerator(new_generator)
    with _names.guard(generator=new_generator or UniqueNameGenerator()):
        yield


def private(prefix: str = "") -> Override:
    """As `guard`, for paddleshim's own work: other threads go on with their usual names."""
    return _names.using(generator=UniqueNameGenerator(prefix))


class _Replay(UniqueNameGenerator):
    """The names for one call of a step: what each line got in an earlier call, or new ones."""

    def __init__(self, given: dict[Hashable, str]) -> None:
        super().__init__()
        self.outer, self.given, self.caller = _names.generator, given, sys._getframe(1)

    def __call__(self, key: str, series: str = "") -> str:
        if series:
            return self.outer(key, series)
        stack = traceback.walk_stack(sys._getframe())
        within = itertools.takewhile(lambda entry: entry[0] is not self.caller, stack)
        site = key, *((frame.f_code, frame.f_lasti) for frame, _ in within)
        use = site, super().__call__(str(hash(site)))
        if use not in self.given:
            self.given[use] = self.outer(key)
        return self.given[use]


def repeating(step: Callable[_P, _R]) -> Callable[_P, _R]:
    """`step`, generating the same names in every call, and so sharing the parameters it makes.

    Paddle records the body of a recurrence once, whereas paddleshim may unroll it.
    """
    given: dict[Hashable, str] = {}

    def repeated(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        with _names.using(generator=_Replay(given)):
            return step(*args, **kwargs)

    return repeated
