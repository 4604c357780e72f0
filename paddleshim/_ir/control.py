"""Branches and loops.

A sub-block runs as a function. It takes the outer values that it reads, and yields its results and
the new value of each outer variable that it rebinds.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from paddleshim._core.arguments import Tree
from paddleshim._core.kernel import Kernel
from paddleshim._core.spec import Spec, common_shape
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir.block import Block
from paddleshim._ir.node import Value
from paddleshim._ir.program import defaults
from paddleshim._ir.recorder import append, value_of, variables
from paddleshim._ir.variable import Variable
from paddleshim._kernels.programs import SWITCH, WHILE_LOOP, as_views


class Body:
    """A sub-block that has been recorded, and what it leaves behind."""

    def __init__(self, loop: bool) -> None:
        self.block = Block(defaults.main, defaults.main.current_block(), loop)
        self.results: list[Value] = []
        #: The last value, within the block, of each outer variable that it rebinds.
        self.rebound: dict[Variable, Value] = {}

    def returns(self, tensors: Sequence[TensorBase]) -> None:
        self.results = [value_of(tensor) for tensor in tensors]


@contextmanager
def body(loop: bool = False) -> Iterator[Body]:
    """Record a sub-block. Afterwards the outer variables are as they were before it."""
    recorded = Body(loop)
    try:
        with defaults.main.appending_to(recorded.block):
            yield recorded
    finally:
        for variable, before in recorded.block.rebound.items():
            recorded.rebound[variable], variable.value = variable.value, before


def _captured(blocks: Sequence[Block]) -> list[Value]:
    used = (
        value
        for block in blocks
        for values in (*(node.operands for node in block.nodes), block.yields)
        for value in values
        if value.block is not block
    )
    return list(dict.fromkeys(used))


def _joined(what: str, specs: Sequence[Spec]) -> Spec:
    """What is known of a value that may be any of these."""
    joined = specs[0].bare()
    for spec in specs[1:]:
        if joined.array and spec.array and joined.ndim != spec.ndim:
            joined = max(joined, spec, key=lambda s: s.ndim)  # the other is still empty
        elif (joined.dtype, joined.ndim, joined.array) != (spec.dtype, spec.ndim, spec.array):
            raise (ValueError if joined.dtype is spec.dtype else TypeError)(
                f"{what} must keep one dtype and rank, but is {describe(joined)} on one path "
                f"and {describe(spec)} on another"
            )
        else:
            joined = Spec(common_shape(joined.shape, spec.shape), spec.dtype, array=spec.array)
    return joined


def _adopt(rebound: Sequence[Variable], values: Sequence[Value]) -> None:
    for variable, value in zip(rebound, values, strict=True):
        value.block.forget(value.variable)
        variable.rebind(value)


def record_switch(index: TensorBase, branches: Sequence[Body]) -> list[Variable]:
    """Run the branch that `index` numbers, and return its results."""
    rebound = list(dict.fromkeys(variable for branch in branches for variable in branch.rebound))
    blocks = [branch.block for branch in branches]
    for branch in branches:
        branch.block.yields = [*branch.results, *(branch.rebound.get(v, v.value) for v in rebound)]
    captured = _captured(blocks)
    for block in blocks:
        block.captured = captured
    count = len(branches[0].results)
    names = [*(f"result {at} of the branches" for at in range(count)), *(v.name for v in rebound)]
    paths = zip(*([value.spec for value in block.yields] for block in blocks), strict=True)
    specs = [_joined(name, specs) for name, specs in zip(names, paths, strict=True)]
    node = append(SWITCH, [value_of(index), blocks, captured], specs)
    _adopt(rebound, node.returns[count:])
    return variables(node.returns[:count])


def record_loop(condition: Variable, loop: Body) -> None:
    """Run `loop` for as long as `condition`, which it must rebind, is true."""
    if condition not in loop.rebound:
        raise ValueError(f"the loop never updates its condition, {condition.name}")
    rebound = list(dict.fromkeys([condition, *loop.rebound]))
    # Within the block, a carried variable's value from before the loop names its value on entry.
    carried = [variable.value for variable in rebound]
    block = loop.block
    block.yields = [loop.rebound[variable] for variable in rebound]
    entry = set(carried)
    captured = [value for value in _captured([block]) if value not in entry]
    block.arguments, block.captured = carried, captured
    specs = [_joined(v.name, [v.value.spec, loop.rebound[v].spec]) for v in rebound]
    _adopt(rebound, append(WHILE_LOOP, [block, carried, captured], specs).returns)


def _transformed(transform: Any, body: Any, inputs: Tree, captured: Tree) -> list[Any]:
    return as_views(list(transform(lambda *arguments: body(*arguments, *captured), inputs)))


@functools.cache
def _transform_kernel(name: str) -> Kernel:
    return Kernel(name, _transformed, inspect.signature(_transformed), shards="itself", lod="none")


def record_transform(
    name: str,
    transform: Callable[..., Any],
    function: Callable[..., Sequence[TensorBase]],
    inputs: Sequence[TensorBase],
    arguments: Sequence[Spec],
    results: Callable[[list[Spec]], list[Spec]],
) -> list[Variable]:
    """Record `function` of `arguments`, and a node that calls `transform(its code, inputs)`."""
    with body() as recorded:
        block = recorded.block
        given = [block.add_input(defaults.main.fresh_name("argument"), s) for s in arguments]
        entry = [variable.value for variable in given]
        recorded.returns(function(*given))
    if recorded.rebound:
        changed = ", ".join(variable.name for variable in recorded.rebound)
        raise ValueError(f"the function given to {name} cannot change outer variables: {changed}")
    block.yields = recorded.results
    captured = _captured([block])
    block.arguments, block.captured = entry, captured
    specs = results([value.spec.bare() for value in block.yields])
    operands = [transform, block, [value_of(x) for x in inputs], captured]
    return variables(append(_transform_kernel(name), operands, specs).returns)
