"""Counters of how often a program has run."""

from __future__ import annotations

from typing import Any

from paddleshim._core.kernel import cast
from paddleshim._ir.program import default_main_program
from paddleshim.fluid._mode import assume_static
from paddleshim.static.variables import create_global_var
from paddleshim.tensor.arithmetic import increment


def autoincreased_step_counter(
    counter_name: str | None = None, begin: int = 1, step: int = 1
) -> Any:
    """A counter that starts at `begin - 1`, and gains `step` once a run. Names are shared."""
    assume_static()
    program, name = default_main_program(), counter_name or "@STEP_COUNTER@"
    block = program.global_block()
    if name not in block.vars:
        with program.appending_to(block):
            increment(create_global_var([1], begin - 1, "int64", True, name=name), step)
    return block.vars[name]


def _decay_step_counter(begin: int = 0) -> Any:
    """The step that all of a program's schedules share, as a float."""
    return cast(autoincreased_step_counter("@LR_DECAY_COUNTER@", begin), "float32")
