"""Buffers that `forward` replaces, as in `self.total = self.total + x`.

In a saved model the new tensor is written into the buffer, so the next call starts from it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.liveness import LivePart
from paddleshim._ir.node import Value
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable


def _can_overwrite(state: Variable, new: Variable, live: LivePart) -> bool:
    """Whether `new` can be computed straight into the memory of `state`."""
    old, node = state.value, new.value.node
    if new.is_state or len(new.versions) > 1 or node not in live.live:
        return False
    if new._spec.bare() != old.spec.bare() or old in live.yields:
        return False
    # A view of the old elements counts as a use of them.
    stale, computed = {old}, False
    for step in live.source.nodes:
        if step in live.live and not stale.isdisjoint(step.operands):
            if computed or (step is node and step.blocks):
                return False
            stale.update(step.results if step.kernel.view or step.kernel.moves else ())
        computed = computed or step is node
    return stale.isdisjoint(live.yields)


def store_replacements(
    program: Program,
    before: Mapping[str, TensorBase],
    after: Mapping[str, TensorBase],
    results: Sequence[Value],
) -> list[TensorBase]:
    """Make each replacement the next value of its buffer. Returns the buffers where that fails."""
    block = program.global_block()
    replaced = {name: old for name, old in before.items() if after.get(name) is not old}
    if not replaced:
        return []
    live = LivePart(block, results)
    read = {id(v.captured): v for v in block.vars.values() if v.versions[0] in live.needed}
    failed = []
    for name, old in replaced.items():
        state, new = read.get(id(old)), after.get(name)
        if state is not None and isinstance(new, Variable) and _can_overwrite(state, new, live):
            block.forget(new)
            state.rebind(new.value)
        else:
            failed.append(old)
    return failed
