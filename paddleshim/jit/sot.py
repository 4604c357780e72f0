"""The settings of Paddle's bytecode tracer. They are hints, as `to_static` runs code as written."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext

from paddleshim._core.namespace import alias_module, export


def sot_mode_guard(value: bool) -> AbstractContextManager[None]:
    """A hint: whether to trace bytecode."""
    return nullcontext()


def min_graph_size_guard(size: int) -> AbstractContextManager[None]:
    """A hint: the fewest operators that are worth compiling."""
    return nullcontext()


class OpcodeExecutorCache(dict[object, object]):
    """The traced functions, of which there are never any."""


__path__: list[str] = []
for _path in (
    "utils",
    "utils.envs",
    "opcode_translator",
    "opcode_translator.executor",
    "opcode_translator.executor.executor_cache",
):
    alias_module(f"{__name__}.{_path}", sys.modules[__name__])

export(globals())
