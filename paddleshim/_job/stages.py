"""What the two kinds of pipeline share: the order of work, and the links between stages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from paddleshim._core import errors
from paddleshim._job.group import get_rank, new_group

SCHEDULES = ("1F1B", "F-then-B", "FThenB")


class Stages:
    """This process's place among the stages of one pipeline. `lines` has each pipeline's ranks."""

    def __init__(self, lines: Sequence[Sequence[int]], schedule: str) -> None:
        errors.check_choice("schedule_mode", schedule, SCHEDULES)
        self.lines, self._schedule = lines, schedule
        for line in lines:
            # NCCL takes a group's messages in order, so two that cross need a group each.
            links = new_group(line), new_group(line)
            if get_rank() in line:
                self.ranks, (self.down, self.up) = list(line), links
        self.count, self.index = len(self.ranks), self.ranks.index(get_rank())
        self.is_first, self.is_last = self.index == 0, self.index == self.count - 1

    def passes(self, batches: int) -> Iterator[bool]:
        """Whether each pass goes forward. The micro-batches come back in the order they went."""
        ahead = min(self.count - 1 - self.index if self._schedule == "1F1B" else batches, batches)
        yield from [True] * ahead + [True, False] * (batches - ahead) + [False] * ahead
