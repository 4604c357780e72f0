"""Figures about a recorded program."""

from __future__ import annotations

import math
from collections import Counter

from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN
from paddleshim._ir.program import Program


def _check(program: object) -> None:
    if not isinstance(program, Program):
        raise TypeError(f"expected a Program, but received {type(program).__name__}")


def memory_usage(program: Program, batch_size: int) -> tuple[float, float, str]:
    """A low and a high estimate of the memory that a run's results take, and their unit.

    Each unknown size is taken to be `batch_size`.
    """
    _check(program)
    if batch_size <= 0:
        raise ValueError(f"batch_size must be positive, but is {batch_size}")
    specs = {v.variable: v.spec for node in program.global_block().nodes for v in node.results}
    total = sum(
        spec.dtype.itemsize * math.prod(batch_size if n == UNKNOWN else n for n in spec.shape)
        for spec in specs.values()
    )
    power = (total > 2**10) + (total > 2**20)
    return total * 1.05 / 1024**power, total * 1.1 / 1024**power, ("B", "KB", "MB")[power]


def op_freq_statistic(program: Program) -> tuple[list[tuple[str, int]], list[tuple[str, int]]]:
    """How often each operator occurs, and each pair "a->b" in which `b` reads a result of `a`."""
    _check(program)
    parameters = {parameter.name for parameter in program.all_parameters()}
    singles: Counter[str] = Counter()
    pairs: Counter[str] = Counter()
    writers: dict[str, str] = {}
    for op in program.global_block().ops:
        pairs.update(f"{writers[x]}->{op.type}" for x in op.input_arg_names if x in writers)
        if written := set(op.output_arg_names) - parameters:
            singles[op.type] += 1
            writers.update(dict.fromkeys(written, op.type))
    return singles.most_common(), pairs.most_common()


export(globals())
