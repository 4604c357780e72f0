"""The import hook that gives test files `paddleshim.testing` for the support modules of Paddle's.

Paddle's own `op_test.py` and its kin are built on its C++ internals. A module of the same name
that somebody else wrote is left alone.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

#: For each support module: ours, and words that only Paddle's own has all of.
_MODULES = {
    "op_test": ("op_test", b"class OpTest( OpProtoHolder append_input_output"),
    "eager_op_test": ("op_test", b"class OpTest( OpProtoHolder append_input_output"),
    "dygraph_to_static_utils": ("dygraph_to_static_utils", b"class Dy2StTestMeta( ToStaticMode"),
    "op": ("op", b"class OperatorFactory get_all_op_protos"),
    "testsuite": ("op", b"def create_op( append_loss_ops Operator.get_op_inputs"),
}
#: These names are too common to answer for when there is no such file.
_ONLY_IN_PLACE = ("op", "testsuite")


def is_paddles_own(name: str, path: str) -> bool:
    """Whether the file of a module is a support module that ours stands for."""
    if name not in _MODULES or not path.endswith(".py"):
        return False
    with open(path, "rb") as file:
        source = file.read()
    return all(word in source for word in _MODULES[name][1].split())


class SupportFinder:
    """Answers for those modules, at the top level or within a package of tests."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        stem = name.rpartition(".")[2]
        if stem not in _MODULES or name.startswith("paddleshim."):
            return None
        found = PathFinder.find_spec(name, path)
        if found is None:
            is_ours = path is None and stem not in _ONLY_IN_PLACE
        else:
            is_ours = is_paddles_own(stem, found.origin or "")
        return ModuleSpec(name, self) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, blank: ModuleType) -> None:
        import_module("paddle")
        ours, _ = _MODULES[blank.__name__.rpartition(".")[2]]
        sys.modules[blank.__name__] = import_module(f"paddleshim.testing.{ours}")
