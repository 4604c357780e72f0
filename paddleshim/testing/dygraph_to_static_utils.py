"""What a test file's `dygraph_to_static_utils` import gives.

Paddle runs each test once for each of its tracers and program formats, and these decorators
choose among them. paddleshim has one of each, so every test runs once.
"""

from __future__ import annotations

import enum
import unittest
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from paddleshim.jit import ProgramTranslator, enable_to_static
from paddleshim.testing.helpers import static_guard as static_guard

_Test = TypeVar("_Test")

ToStaticMode = enum.Flag("ToStaticMode", "AST SOT SOT_MGS10")
IrMode = enum.Flag("IrMode", "LEGACY_IR PT PIR")
BackendMode = enum.Flag("BackendMode", "PHI CINN")


class Dy2StTestBase(unittest.TestCase):
    """A test of `to_static`."""


def _once(test: _Test) -> _Test:
    return test


# Test files import it under names that pytest would take for tests.
vars(_once)["__test__"] = False

test_ast_only = test_sot_only = test_sot_mgs0_only = test_sot_with_pir_only = _once
test_legacy_only = test_pt_only = test_pir_only = test_default_mode_only = _once
test_legacy_and_pt = test_legacy_and_pir = test_pt_and_pir = test_default_and_pir = _once
test_legacy_and_pt_and_pir = test_phi_only = test_cinn_only = compare_legacy_with_pt = _once
to_ast_test = to_sot_test = to_legacy_ir_test = to_pt_test = to_pir_test = _once


def set_to_static_mode(mode: object) -> Callable[[_Test], _Test]:
    """A hint: the engines that a test is for, or is not for."""
    return _once


set_ir_mode = set_backend_mode = disable_test_case = set_to_static_mode


@contextmanager
def enable_to_static_guard(flag: bool) -> Iterator[None]:
    """`enable_to_static` within the block."""
    before = ProgramTranslator.enable_to_static
    enable_to_static(flag)
    try:
        yield
    finally:
        enable_to_static(before)


def exe_sequential_run_guard(value: bool) -> AbstractContextManager[None]:
    """A hint. Operators always run in the order in which they were recorded."""
    return nullcontext()
