"""`fleet.util`: small exchanges of Python data among the workers."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._job.group import get_rank, get_world_size, gloo_barrier
from paddleshim.distributed.objects import all_gather_object

_REDUCTIONS: dict[str, Any] = {"sum": np.sum, "max": np.max, "min": np.min}


def _check_world(comm_world: str) -> None:
    errors.check_choice("comm_world, with no parameter server,", comm_world, ("worker", "all"))


class UtilBase:
    """It works at once in either mode."""

    def all_gather(self, input: Any, comm_world: str = "worker") -> list[Any]:
        """Every worker's `input`."""
        _check_world(comm_world)
        all_gather_object(results := list[Any](), input)
        return results

    def all_reduce(self, input: Any, mode: str = "sum", comm_world: str = "worker") -> Any:
        """The "sum", "max" or "min" of every worker's array."""
        errors.check_choice("mode", mode, _REDUCTIONS)
        return _REDUCTIONS[mode](self.all_gather(np.asarray(input), comm_world), axis=0)

    def barrier(self, comm_world: str = "worker") -> None:
        """Wait until every worker has come here."""
        _check_world(comm_world)
        gloo_barrier()

    def get_file_shard(self, files: list[str]) -> list[str]:
        """This worker's run of the files. The first workers have the longer runs."""
        if not isinstance(files, list):
            raise TypeError(f"files must be a list, but received {type(files).__name__}")
        return [files[at] for at in np.array_split(range(len(files)), get_world_size())[get_rank()]]

    def print_on_rank(self, message: str, rank_id: int) -> None:
        """Print in one worker only."""
        if get_rank() == rank_id:
            print(message)


export(globals())
