"""Recording the part of a training step that changes the parameters."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from paddleshim._core.mode import mode
from paddleshim._ir.node import Role
from paddleshim._ir.program import Program
from paddleshim._ir.recorder import recording


@contextmanager
def recording_update(program: Program, startup: Program | None) -> Iterator[None]:
    """Record the update part of a training step into `program`."""
    with (
        recording(program.current_block(), startup),
        program.in_role(Role.OPTIMIZE),
        mode.using(autocast=None),
    ):
        yield
