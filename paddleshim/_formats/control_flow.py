"""Recording the branches and loops of a program that is being read.

Paddle fills the paths on which a variable is never used with placeholders of any shape and dtype.
The kernels take whatever comes, so only the specs have to be made to agree.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from paddleshim._core.kernel import share_data
from paddleshim._core.spec import Spec, common_shape
from paddleshim._ir import control
from paddleshim._ir.editor import Editor
from paddleshim._ir.node import Value
from paddleshim._ir.variable import Variable
from paddleshim._ops.builders import k


def _kind(spec: Spec) -> tuple[Any, ...]:
    return spec.dtype, spec.ndim, spec.array


def _reconcile(values: Sequence[Value], declared: Spec | None) -> None:
    """Give values of different kinds that of the likeliest: the declared one, or the largest."""

    def likelihood(spec: Spec) -> tuple[Any, ...]:
        return spec.array, declared is not None and _kind(spec) == _kind(declared), spec.ndim

    best = max((value.spec for value in reversed(values)), key=likelihood)
    for value in values:
        if _kind(value.spec) != _kind(best):
            value.spec = best.bare()


def choose(
    index: Variable,
    branches: Sequence[Callable[[], Sequence[Any]]],
    declared: Sequence[Spec | None] = (),
) -> list[Variable]:
    """The results of the branch that `index` numbers. The last is recorded first."""
    bodies: list[control.Body] = []
    for branch in reversed(branches):
        with control.body() as body:
            body.returns([share_data(result) for result in branch()])
        bodies.insert(0, body)
    for at, values in enumerate(zip(*(body.results for body in bodies), strict=True)):
        _reconcile(values, declared[at] if declared else None)
    return control.record_switch(k.cast(index, "int64"), bodies)


def repeat(
    first: Sequence[Variable], step: Callable[[list[Variable]], Sequence[Any]]
) -> list[Variable]:
    """Apply `step` to the values for as long as the first of them is true.

    If it changes a size, it is recorded again with that size unknown.
    """
    carried = [share_data(variable) for variable in first]
    entry = [variable.value for variable in carried]
    while True:
        with control.body(loop=True) as loop:
            results = [share_data(result) for result in step(carried)]
            for variable, result in zip(carried, results, strict=True):
                variable._receive(result)
        pairs = [(value, loop.rebound[value.variable]) for value in entry]
        if not sum(_widen(value, last.spec) for value, last in pairs):
            break
        Editor(loop.block).discard()
    for value, last in pairs:
        _reconcile([value, last], last.spec)
    control.record_loop(carried[0], loop)
    return carried


def _widen(value: Value, other: Spec) -> bool:
    """Forget the sizes of a value on which another spec differs, and say if there were any."""
    spec = value.spec
    if spec.ndim == other.ndim:
        value.spec = replace(spec.bare(), shape=common_shape(spec.shape, other.shape))
    return value.spec.shape != spec.shape
