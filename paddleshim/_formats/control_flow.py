"""Recording the branches and loops of a program that is being read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddleshim._core.kernel import share_data
from paddleshim._graph import control
from paddleshim._graph.operators.builders import run
from paddleshim._graph.variable import Variable


def choose(index: Variable, branches: Sequence[Callable[[], Sequence[Any]]]) -> list[Variable]:
    """The results of the branch that `index` numbers. The last is recorded first."""
    bodies = []
    for branch in reversed(branches):
        with control.body() as body:
            body.returns(branch())
        bodies.append(body)
    return control.record_switch(run("cast", index, "int64"), bodies[::-1])


def repeat(
    first: Sequence[Variable], step: Callable[[list[Variable]], Sequence[Any]]
) -> list[Variable]:
    """Apply `step` to the values for as long as the first of them is true."""
    carried = [share_data(variable) for variable in first]
    with control.body(loop=True) as loop:
        results = [share_data(result) for result in step(carried)]
        for variable, result in zip(carried, results, strict=True):
            variable._receive(result)
    control.record_loop(carried[0], loop)
    return carried
