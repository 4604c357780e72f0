"""`Program.current_block_idx`, which old programs set to record outside an open loop."""

from __future__ import annotations

from paddleshim._ir.block import Block
from paddleshim._ir.editor import Editor
from paddleshim._ir.program import Program


def _switch(program: Program, index: int) -> None:
    """What an outer block has gained runs before the open ones, so they must see its writes."""
    left, program._current = program._current, program.blocks[index]
    block: Block | None = program._current
    while block is not None and block is not left and block.sees(left):
        for variable in left.vars.values():
            for earlier in variable.versions[:-1] if variable.value.block is left else ():
                Editor(block).replace_uses(earlier, variable.value)
        block = block.parent


Program.current_block_idx = property(lambda program: program._current.idx, _switch)  # type: ignore[attr-defined]
