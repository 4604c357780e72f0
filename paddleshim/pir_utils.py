"""`paddle.pir_utils`: choosing the view that new programs take. What runs is the same."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from paddleshim._core.namespace import export
from paddleshim._ir.program import Program, counterparts, defaults, program_guard
from paddleshim._ir.recorder import disable_static, enable_static, in_dynamic_mode
from paddleshim.base.framework import use_pir_api


@contextmanager
def _view(legacy: bool) -> Iterator[None]:
    if use_pir_api() != legacy:
        yield
        return
    outer, defaults.legacy = defaults.legacy, legacy
    try:
        with program_guard(*counterparts.setdefault(defaults.main, (Program(), Program()))):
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


def _switch_to_pir_() -> None:
    """New programs show as PIR from now on."""
    defaults.legacy = False


def _switch_to_old_ir_() -> None:
    """New programs show as ProgramDesc from now on."""
    defaults.legacy = True


def test_with_pir_api(func: Callable[..., object]) -> Callable[..., None]:
    """Run a test as it is, and again in static mode with programs that show as PIR."""

    @functools.wraps(func)
    def twice(*args: object, **kwargs: object) -> None:
        func(*args, **kwargs)
        with IrGuard():
            func(*args, **kwargs)

    return twice


# Test files import it by name, and pytest would take it for a test.
vars(test_with_pir_api)["__test__"] = False

export(globals())
