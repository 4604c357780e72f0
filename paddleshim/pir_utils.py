"""`paddle.pir_utils`: choosing the view that new programs take. What runs is the same."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from weakref import WeakKeyDictionary

from paddleshim._core.namespace import export
from paddleshim._ir.program import Program, defaults, program_guard
from paddleshim._ir.recorder import disable_static, enable_static, in_dynamic_mode
from paddleshim.base.framework import use_pir_api

_Guard = Callable[[], AbstractContextManager[None]]
#: As in Paddle, each view has default programs of its own. These are the other view's.
_counterparts: WeakKeyDictionary[Program, tuple[Program, Program]] = WeakKeyDictionary()


@contextmanager
def _view(legacy: bool) -> Iterator[None]:
    if use_pir_api() != legacy:
        yield
        return
    outer, defaults.legacy = defaults.legacy, legacy
    try:
        with program_guard(*_counterparts.setdefault(defaults.main, (Program(), Program()))):
            yield
    finally:
        defaults.legacy = outer


@contextmanager
def _static(legacy: bool) -> Iterator[None]:
    was_eager = in_dynamic_mode()
    enable_static()
    try:
        with _view(legacy):
            yield
    finally:
        if was_eager:
            disable_static()


def IrGuard() -> AbstractContextManager[None]:
    """Static mode, with programs that show as PIR."""
    return _static(legacy=False)


def OldIrGuard() -> AbstractContextManager[None]:
    """Static mode, with programs that show as ProgramDesc."""
    return _static(legacy=True)


def DygraphPirGuard() -> AbstractContextManager[None]:
    """Programs show as PIR. The mode stays as it is."""
    return _view(legacy=False)


def DygraphOldIrGuard() -> AbstractContextManager[None]:
    """Programs show as ProgramDesc. The mode stays as it is."""
    return _view(legacy=True)


def _in_turn(test: Callable[..., object], *guards: _Guard) -> Callable[..., None]:
    @functools.wraps(test)
    def run(*args: object, **kwargs: object) -> None:
        for guard in guards:
            with guard():
                test(*args, **kwargs)

    return run


def test_with_pir_api(func: Callable[..., object]) -> Callable[..., None]:
    """Run a test as it is, and again in static mode with programs that show as PIR."""
    return _in_turn(func, nullcontext, IrGuard)


def test_with_old_ir_only(func: Callable[..., object]) -> Callable[..., None]:
    """Run a test in static mode, with programs that show as ProgramDesc."""
    return _in_turn(func, OldIrGuard)


def test_with_dygraph_pir(func: Callable[..., object]) -> Callable[..., None]:
    """Run a test with programs that show as ProgramDesc, and again as PIR."""
    return _in_turn(func, DygraphOldIrGuard, DygraphPirGuard)


# Test files import these by name, and pytest would take them for tests.
for _decorator in (test_with_pir_api, test_with_old_ir_only, test_with_dygraph_pir):
    vars(_decorator)["__test__"] = False

export(globals())
