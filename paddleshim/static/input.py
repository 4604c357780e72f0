"""The inputs of programs."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from paddleshim._core.dtype import as_torch, default_dtype
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._graph.program import default_main_program
from paddleshim._graph.recorder import in_dynamic_mode
from paddleshim._graph.variable import Variable


def _sizes(shape: Sequence[int | None]) -> tuple[int, ...]:
    if not isinstance(shape, (list, tuple)):
        raise TypeError(f"shape must be a list or a tuple, but received {type(shape).__name__}")
    sizes = tuple(UNKNOWN if size is None else operator.index(size) for size in shape)
    if min(sizes, default=0) < UNKNOWN:
        raise ValueError(f"a size must be None, -1 or at least 0, but the shape is {list(shape)}")
    return sizes


def data(name: str, shape: Sequence[int | None], dtype: Any = None, lod_level: int = 0) -> Variable:
    """Declare a feed of the default main program. None or -1 is a size that may vary."""
    if in_dynamic_mode():
        raise AssertionError("static.data() is for static mode; call paddle.enable_static() first")
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, but received {type(name).__name__}")
    if lod_level:
        raise NotImplementedError(
            "LoD tensors (lod_level > 0) are not supported; pad the sequences"
        )
    spec = Spec(_sizes(shape), default_dtype() if dtype is None else as_torch(dtype))
    block = default_main_program().global_block()
    existing = block.vars.get(name)
    if existing is not None and existing.is_data and existing.versions[0].spec == spec:
        return existing
    variable = block.add_input(name, spec)
    variable.is_data = variable.stop_gradient = True
    return variable


export(globals())
