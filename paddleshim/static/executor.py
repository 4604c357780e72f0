"""`Executor`: runs programs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from paddleshim._core import convert
from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device, as_place
from paddleshim._core.tensor import TensorBase
from paddleshim._graph.program import Program, default_main_program
from paddleshim._graph.run import Run
from paddleshim._graph.scope import DenseTensor, Scope, global_scope
from paddleshim._graph.variable import Variable


def _variable(program: Program, item: Any) -> Variable:
    if isinstance(item, Variable) and item.block.program is program:
        return item
    if isinstance(item, TensorBase) and item.persistable:
        return program.resolve(item)
    found = program.find(item if isinstance(item, str) else item.name)
    if found is None:
        raise ValueError(
            f"cannot fetch {getattr(item, 'name', item)!r}: the program has no such variable"
        )
    return found


def _fetches(program: Program, fetch_list: Any) -> list[Variable]:
    for item in fetch_list:
        if not isinstance(item, (str, TensorBase, list, tuple)):
            raise TypeError(
                f"fetch_list holds variables and their names, but received {type(item).__name__}"
            )
    return [_variable(program, item) for item in leaves(fetch_list, (str, TensorBase))]


class Executor:
    """Runs programs on one place, by default the current device."""

    def __init__(self, place: Any = None) -> None:
        self._device = as_device(place)
        self.place = as_place(self._device)
        self._closed = False

    def close(self) -> None:
        """Refuse further runs."""
        self._closed = True

    def run(
        self,
        program: Any = None,
        feed: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """Run `program` once, and return the value of each item of `fetch_list`.

        State changes as the program says, whatever is fetched, unless `use_prune` is set.
        """
        if self._closed:
            raise RuntimeError("Attempted to use a closed Executor")
        program = default_main_program() if program is None else program
        if not isinstance(program, Program):
            raise TypeError(f"Executor.run takes a Program, but received {type(program).__name__}")
        feed = {} if feed is None else feed
        if not isinstance(feed, Mapping):
            raise TypeError(f"feed must be a dict of names to arrays, not {type(feed).__name__}")
        if not isinstance(fetch_list, (list, tuple)):
            fetch_list = [] if fetch_list is None else [fetch_list]
        fetches = _fetches(program, fetch_list)

        key = (tuple(feed), tuple(map(id, fetches)), use_prune)
        run = program.compiled.get(key)
        if run is None:
            run = program.compiled[key] = Run(program, list(feed), fetches, use_prune)
        with mode.using(device=self._device, recorder=None, autocast=None):
            results = run(feed, scope or global_scope(), self._device)
        export_one = convert.to_numpy if return_numpy else lambda t: DenseTensor(t.detach().clone())
        return map_tree(export_one, results, torch.Tensor)


export(globals())
