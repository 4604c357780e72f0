"""Running a program on every batch of a dataset."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paddleshim._ir.program import Program
from paddleshim._ir.scope import Scope, global_scope
from paddleshim._ir.variable import Variable
from paddleshim.static.compiled import CompiledProgram


class FetchHandler:
    """Is shown some state, by the keys of `var_dict`, every `period_secs` of a pass."""

    def __init__(self, var_dict: Mapping[str, Variable], period_secs: float = 60) -> None:
        self.var_dict, self.period_secs = var_dict, period_secs

    def handler(self, res_dict: Mapping[str, np.ndarray | None]) -> None:
        """Print the first row of each. A variable that the scope lacks is None."""
        shown = [f"{key}[0]: {rows[0]}" for key, rows in res_dict.items() if rows is not None]
        sys.stdout.write(" ".join(shown) + "\n")


def _show_state(handler: FetchHandler, scope: Scope) -> None:
    slots = {key: scope.find_var(variable.name) for key, variable in handler.var_dict.items()}
    held = {key: np.array(slot.get_tensor()) for key, slot in slots.items() if slot}
    handler.handler(dict.fromkeys(slots) | held)


class DatasetRuns:
    """The methods of an `Executor` that take a dataset."""

    def train_from_dataset(
        self: Any,
        program: Program | CompiledProgram | None = None,
        dataset: Any = None,
        scope: Scope | None = None,
        thread: int = 0,
        debug: bool = False,
        fetch_list: Sequence[Variable] | None = None,
        fetch_info: Sequence[str] | None = None,
        print_period: int = 100,
        fetch_handler: FetchHandler | None = None,
    ) -> None:
        """Run `program` on each batch of a `QueueDataset` or an `InMemoryDataset`, in turn.

        After every `print_period` batches it prints `fetch_list`, labelled by `fetch_info`.
        `thread` and `debug` are hints.
        """
        if dataset is None:
            raise RuntimeError("a dataset is needed")
        fetches, labels = list(fetch_list or ()), list(fetch_info or ())
        if len(fetches) != len(labels):
            raise AssertionError(f"there are {len(fetches)} fetches, but {len(labels)} labels")
        program = program._program if isinstance(program, CompiledProgram) else program
        shown = time.monotonic()
        for count, feed in enumerate(dataset._feeds(), 1):
            results = self.run(program, feed, fetches, scope=scope, return_numpy=False)
            if fetches and count % print_period == 0:
                pairs = zip(labels, map(np.array, results), strict=True)
                print(f"batch: [{count}]", *(f"{label}: {x}" for label, x in pairs), sep=", ")
            if fetch_handler and time.monotonic() - shown >= fetch_handler.period_secs:
                _show_state(fetch_handler, scope or global_scope())
                shown = time.monotonic()

    def infer_from_dataset(self, *args: Any, **kwargs: Any) -> None:
        """`train_from_dataset`. Paddle differs only in sending no gradients to a server."""
        self.train_from_dataset(*args, **kwargs)
