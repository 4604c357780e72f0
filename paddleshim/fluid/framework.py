"""`paddle.fluid.framework`: `paddle.base.framework`, and the names that it has dropped."""

# ruff: noqa: F401, F403  (it gathers names)

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.namespace import reexport
from paddleshim._core.parameter import EagerParamBase as ParamBase
from paddleshim._ir import program as _programs
from paddleshim._ir.program import Program
from paddleshim.base.framework import *
from paddleshim.base.framework import (
    _current_expected_place,
    _dygraph_guard,
    _dygraph_place_guard,
    _dygraph_tracer,
    _get_var,
    _non_static_mode,
)
from paddleshim.fluid import core
from paddleshim.fluid._mode import assume_static as _assume_static
from paddleshim.utils.deprecation import require_version


@contextmanager  # type: ignore[no-redef]
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Record into these programs within the block. It switches to static mode."""
    with _programs.program_guard(main_program, startup_program):
        _assume_static()
        yield


def cuda_pinned_places(device_count: int | None = None) -> list[core.CUDAPinnedPlace]:
    """So many places of page-locked memory, by default as many as `cpu_places` gives."""
    return [core.CUDAPinnedPlace() for _ in cpu_places(device_count)]  # noqa: F405


def _varbase_creator(*args: Any, **kwargs: Any) -> core.VarBase:
    """An empty eager tensor, to be the output of an operator that is called by name."""
    return core.VarBase()


def _var_base_to_np(var_base: core.VarBase) -> Any:
    return var_base.numpy()


@contextmanager
def _test_eager_guard(place: Any = None) -> Iterator[None]:
    """Paddle 2.3 and 2.4 had two eager engines, and this chose the newer. There is only that."""
    yield


def _enable_legacy_dygraph() -> None:
    """A hint to use the older engine, which gave the same numbers."""


def _disable_legacy_dygraph() -> None:
    """Takes back `_enable_legacy_dygraph`."""


def _in_legacy_dygraph() -> bool:
    return False


def _in_eager_without_dygraph_check() -> bool:
    return True


reexport(globals())
