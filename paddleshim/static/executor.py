"""`Executor`: runs programs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import torch

from paddleshim._core import convert, lod
from paddleshim._core.aliases import PlaceLike
from paddleshim._core.arguments import map_tree
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device, as_place
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._ir.editor import editing
from paddleshim._ir.node import Node, Role
from paddleshim._ir.program import Program, default_main_program
from paddleshim._ir.scope import DenseTensor, Scope, global_scope
from paddleshim._ir.variable import Variable
from paddleshim._ops.views import Operation
from paddleshim._runtime import compiling
from paddleshim._runtime.run import Run
from paddleshim.static.compiled import CompiledProgram
from paddleshim.static.dataset_runs import DatasetRuns

_Feed = Mapping[str, Any]


def _variable(program: Program, item: Any) -> Variable:
    if isinstance(item, Variable) and item.block.program is program:
        return item
    if isinstance(item, TensorBase) and item.persistable:
        return program.resolve(item)
    name = item if isinstance(item, str) else item.name
    found = program.find(name)
    if found is None:
        raise ValueError(f"cannot fetch {name!r}: the program has no such variable")
    return found


def _is_minimize_result(item: Sequence[Any]) -> bool:
    """Whether this is (operators, gradients), of which only the operators count."""
    first = item[0] if isinstance(item, tuple) and len(item) == 2 else None
    return isinstance(first, list) and any(isinstance(op, Operation) for op in first)


def _sort_fetches(program: Program, item: Any, fetches: list[Variable], nodes: list[Node]) -> None:
    """Split a fetch list into variables, and operators that have to run."""
    if isinstance(item, (str, TensorBase)):
        fetches.append(_variable(program, item))
    elif isinstance(item, (list, tuple)):
        for inner in item[0] if _is_minimize_result(item) else item:
            _sort_fetches(program, inner, fetches, nodes)
    elif isinstance(item, Operation):
        nodes += item._nodes
    else:
        raise TypeError(f"fetch_list holds variables and operators, not {type(item).__name__}")


def _shares(name: str, data: DenseTensor, count: int) -> list[DenseTensor]:
    """Whole sequences for each place."""
    whole, total = data.grouping(data._t, f"the feed {name!r}"), len(data._lod[0])
    size = -(-total // count)
    if size * (count - 1) >= total:
        raise ValueError(f"the feed {name!r} has {total} sequences, too few for {count} places")
    chosen = np.split(np.arange(total), range(size, total, size))
    return [DenseTensor(lod.sequences_at(whole, share)) for share in chosen]


def _parts(feed: _Feed | Sequence[_Feed], count: int) -> list[_Feed]:
    """The feed of each place: as given, or split along the first axis."""
    if isinstance(feed, (list, tuple)) and all(isinstance(part, Mapping) for part in feed):
        if len(feed) != count:
            raise ValueError(f"there are {len(feed)} feeds for {count} place(s)")
        return list(feed)
    if not isinstance(feed, Mapping):
        raise TypeError(f"feed must be a dict of names to arrays, not {type(feed).__name__}")
    if count == 1:
        return [feed]
    parts: list[Any] = [{} for _ in range(count)]
    for name, data in feed.items():
        if isinstance(data, DenseTensor) and data._lod:
            for part, piece in zip(parts, _shares(name, data, count), strict=True):
                part[name] = piece
            continue
        array = np.asarray(data)
        size = -(-len(array) // count) if array.ndim else 0
        if array.size != 1 and size * (count - 1) >= len(array):
            raise ValueError(f"the feed {name!r} has {len(array)} rows, too few for {count} places")
        for at, part in enumerate(parts):
            part[name] = array if array.size == 1 else array[at * size : (at + 1) * size]
    return parts


def _cut_at(program: Program, feed: _Feed) -> Program:
    """The program, or a copy of it that takes from the feed what it would otherwise compute."""
    named = program.global_block().vars
    cuts = tuple(n for n in feed if n in named and named[n].versions[0].node is not None)
    if cuts and ("cut", cuts) not in program.compiled:
        twin = program.compiled["cut", cuts] = program.clone()
        with editing(twin.global_block()) as edit:
            for name in cuts:
                edit.make_input(edit.block.vars[name])
    return program.compiled["cut", cuts] if cuts else program


class Executor(DatasetRuns):
    """Runs programs on one place, by default the current device."""

    def __init__(self, place: PlaceLike = None) -> None:
        self._device = as_device(place)
        self.place = as_place(self._device)
        self._closed = False

    def close(self) -> None:
        """Refuse further runs."""
        self._closed = True

    def flush(self) -> None:
        """Every run has stored its state in the scope already, so there is nothing to wait for."""

    def split_program_by_device(self, program: Program) -> None:
        """None, which says that the whole program runs on one place."""

    def run(
        self,
        program: Program | CompiledProgram | None = None,
        feed: _Feed | Sequence[_Feed] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
        *,
        return_merged: bool = True,
    ) -> list[Any]:
        """Run `program` once, and return the value of each item of `fetch_list`.

        State changes as the program says, whatever variables are fetched. If updates are fetched,
        as `minimize` returns them, no others run. `use_prune` drops what neither the fetches nor
        the updates need, but as in Paddle not from a PIR program.
        """
        if self._closed:
            raise RuntimeError("Attempted to use a closed Executor")
        places, average, asked = None, True, isinstance(program, CompiledProgram)
        if isinstance(program, CompiledProgram):
            places, average = program._places, program._averages
            program = program._program
        program = default_main_program() if program is None else program
        if not isinstance(program, Program):
            raise TypeError(f"Executor.run takes a Program, but received {type(program).__name__}")
        feeds = _parts(feed or {}, len(places) if places else 1)
        for reader in program.readers:
            feeds = [{**reader.next_feed(), **part} for part in feeds]
        if use_prune and program.legacy:
            program = _cut_at(program, feeds[0])
        fetches: list[Variable] = []
        nodes: list[Node] = []
        _sort_fetches(program, () if fetch_list is None else fetch_list, fetches, nodes)

        replicas: Literal["sum", "mean"] | None = None
        if len(feeds) > 1 or (places and not return_merged):
            replicas = "mean" if average else "sum"
        compiled = compiling.is_wanted(asked)
        values = (variable.value for variable in fetches)
        key = (release.version, compiled, replicas, use_prune, *feeds[0], *values, *nodes)
        if (run := program.compiled.get(key)) is None:
            keep = nodes or None
            if use_prune and program.legacy and not nodes:
                keep = [n for n in program.global_block().nodes if n.role is Role.OPTIMIZE]
            run = Run(program, list(feeds[0]), fetches, keep, compiled, replicas)
            program.compiled[key] = run
        results = run(feeds, scope or global_scope(), self._device)
        if replicas and return_merged:
            results = [lod.concatenated(torch.atleast_1d(parts)) for parts in results]
        return map_tree(
            convert.to_numpy if return_numpy else DenseTensor.copy_of, results, torch.Tensor
        )


export(globals())
