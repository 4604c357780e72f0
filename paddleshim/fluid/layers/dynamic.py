"""Control flow in which each row or sequence of a batch takes its own path."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.kernel import cast, share_data
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN
from paddleshim._ir import control
from paddleshim._ir.program import default_main_program
from paddleshim._ir.variable import Variable
from paddleshim._kernels import creation, logic, rank_tables
from paddleshim.fluid.layers.creation import fill_constant, fill_constant_batch_size_like
from paddleshim.framework.control_flow import While
from paddleshim.static.nn.sequence_lod import _rows
from paddleshim.tensor.array import array_read, array_write, create_array


def lod_rank_table(x: TensorLike, level: int = 0) -> TensorLike:
    """The index and the length of each sequence of one level, from the longest to the shortest."""
    table = rank_tables.lod_rank_table(_rows(x), level)
    table.lod_level = level
    return table


def max_sequence_len(rank_table: TensorLike) -> TensorLike:
    """The length of the longest sequence."""
    return rank_tables.max_sequence_len(rank_table)


def lod_tensor_to_array(x: TensorLike, table: TensorLike) -> TensorLike:
    """A tensor for each step, with that item of each sequence that is long enough, by rank."""
    steps = rank_tables.lod_tensor_to_array(_rows(x), table)
    steps.lod_level = max(_rows(x).lod_level - _rows(table).lod_level - 1, 0)
    return steps


def array_to_lod_tensor(x: TensorLike, table: TensorLike) -> TensorLike:
    """The inverse of `lod_tensor_to_array`."""
    whole = rank_tables.array_to_lod_tensor(_rows(x), table)
    whole.lod_level = _rows(x).lod_level + _rows(table).lod_level + 1
    return whole


def shrink_memory(x: TensorLike, i: TensorLike, table: TensorLike) -> TensorLike:
    """The leading rows or sequences of `x`: one for each sequence that has a step `i`."""
    return rank_tables.shrink_rnn_memory(x, table, _rows(i))


def reorder_lod_tensor_by_rank(x: TensorLike, rank_table: TensorLike) -> TensorLike:
    """The sequences of `x`, or its rows if it is dense, in the order of the table."""
    return rank_tables.reorder_lod_tensor_by_rank(x, rank_table)


def split_lod_tensor(
    input: TensorLike, mask: TensorLike, level: int = 0
) -> tuple[TensorLike, TensorLike]:
    """The rows, or the sequences of a level, at which `mask` is true, and the others."""
    return rank_tables.split_lod_tensor(input, mask, level)


def merge_lod_tensor(
    in_true: TensorLike, in_false: TensorLike, x: TensorLike, mask: TensorLike, level: int = 0
) -> TensorLike:
    """The inverse of `split_lod_tensor` of `x`."""
    return rank_tables.merge_lod_tensor(in_true, in_false, x, mask, level)


class DynamicRNN:
    """Repeats its `block()` along the sequences of a LoD tensor. Call it for the outputs.

    Within the block the sequences are sorted from the longest to the shortest, and each leaves the
    batch when it ends. The outputs are in the order of the input again.
    """

    def __init__(self, name: str | None = None) -> None:
        self._stepping = False
        self.lod_rank_table: Any = None
        self.outputs: list[Any] | None = None
        #: For each memory that a step reads: the variable that the loop carries.
        self._carried: dict[Variable, Variable] = {}
        self._updates: dict[Variable, Any] = {}
        self._steps: list[Any] = []
        self._arrays: list[Any] = []

    @contextmanager
    def block(self) -> Iterator[None]:
        """Record one step."""
        if self._stepping or self.outputs is not None:
            raise ValueError("a DynamicRNN has one block()")
        self._outer = default_main_program().current_block()
        self.step_idx: Any = fill_constant([1], "int64", 0)
        running: Any = fill_constant([1], "bool", True)
        with While(running).block():
            self._stepping = True
            yield
            self._table("block")
            self._stepping = False
            # Copy first: one memory may be updated with another.
            for memory, new in [(m, share_data(new)) for m, new in self._updates.items()]:
                memory._receive(new)
            self.step_idx._receive(self.step_idx + 1)
            running._receive(self.step_idx < self.max_seq_len)
        self.outputs = [array_to_lod_tensor(x, self.lod_rank_table) for x in self._arrays]

    def _before_loop(self) -> AbstractContextManager[Any]:
        if not self._stepping:
            raise ValueError("this method belongs within `with rnn.block()`")
        return self._outer.program.appending_to(self._outer)

    def _table(self, caller: str, error: type[Exception] = ValueError) -> Any:
        if self.lod_rank_table is None:
            raise error(f"{caller}() needs a step_input() first")
        return self.lod_rank_table

    def step_input(self, x: TensorLike, level: int = 0) -> TensorLike:
        """This step's item of each sequence of `x`. Every step input has the same lengths."""
        with self._before_loop():
            if self.lod_rank_table is None:
                self.lod_rank_table = lod_rank_table(x, level)
                self.max_seq_len = max_sequence_len(self.lod_rank_table)
            self._steps.append(lod_tensor_to_array(x, self.lod_rank_table))
        return array_read(self._steps[-1], self.step_idx)

    def static_input(self, x: TensorLike) -> TensorLike:
        """The whole row or sequence of `x` for each sequence that is still running."""
        with self._before_loop():
            ranked = reorder_lod_tensor_by_rank(_rows(x), self._table("static_input", RuntimeError))
        return shrink_memory(ranked, self.step_idx, self.lod_rank_table)

    def memory(
        self,
        init: TensorLike | None = None,
        shape: Sequence[int] | None = None,
        value: float = 0.0,
        need_reorder: bool = False,
        dtype: DTypeLike = "float32",
    ) -> TensorLike:
        """A state that starts as `value`, or as `init`, which is by rank unless `need_reorder`."""
        with self._before_loop():
            if init is not None:
                init = _rows(init)
                table = self._table("memory")
                carried: Any = (
                    reorder_lod_tensor_by_rank(init, table) if need_reorder else share_data(init)
                )
            elif isinstance(shape, (list, tuple)):
                self._table("memory")
                first = array_read(self._steps[0], 0)
                carried = fill_constant_batch_size_like(first, [-1, *shape], dtype, value)
            else:
                raise TypeError("a memory needs init, or else a list as its shape")
        now: Any = shrink_memory(carried, self.step_idx, self.lod_rank_table)
        self._carried[now] = carried
        return now

    def update_memory(self, ex_mem: TensorLike, new_mem: TensorLike) -> None:
        """Make `new_mem` the next step's `ex_mem`."""
        with self._before_loop():
            new_mem = _rows(new_mem)
            if _rows(ex_mem) not in self._carried:
                raise ValueError("ex_mem must be what memory() returned")
            self._updates[self._carried[_rows(ex_mem)]] = new_mem

    def output(self, *outputs: TensorLike) -> None:
        """Collect each of these from every step."""
        for output in map(_rows, outputs):
            with self._before_loop():
                self._arrays.append(create_array(output.dtype))
            array_write(output, self.step_idx, self._arrays[-1]).lod_level = output.lod_level

    def __call__(self) -> Any:
        if self.outputs is None:
            raise ValueError("a DynamicRNN has outputs after its block()")
        return self.outputs[0] if len(self.outputs) == 1 else self.outputs


def _no_rows(like: Variable) -> Variable:
    shape = [0 if size == UNKNOWN else size for size in like._spec.shape]
    return creation.full([0, *shape[1:]][: len(shape)], 0, like.dtype)


class IfElse:
    """Sends each row of a batch down the branch that its `cond` chooses. Call it for the outputs.

    A branch that gets no rows does not run.
    """

    def __init__(self, cond: TensorLike, name: str | None = None) -> None:
        self.cond = _rows(cond)
        self._side: bool | None = None
        self._splits: dict[Variable, tuple[Any, Any]] = {}
        self._outputs: dict[bool, list[Any]] = {True: [], False: []}

    @contextmanager
    def _branch(self, side: bool) -> Iterator[None]:
        if self._side is not None:
            raise ValueError("one block of an IfElse cannot be within another")
        self._outer, self._side = default_main_program().current_block(), side
        self._share: Any = self.cond
        self._results: list[Variable] = []
        with control.body() as taken:
            yield
            taken.returns(self._results)
        self._side = None
        if not self._results:
            raise ValueError("each block of an IfElse needs an output()")
        with control.body() as skipped:
            skipped.returns(list(map(_no_rows, self._results)))
        is_skipped = cast(logic.is_empty(self._share), "int64")
        self._outputs[side] += control.record_switch(is_skipped, [taken, skipped])

    def true_block(self) -> AbstractContextManager[None]:
        """Record what is done with the rows at which the condition holds."""
        return self._branch(True)

    def false_block(self) -> AbstractContextManager[None]:
        """Record what is done with the other rows."""
        return self._branch(False)

    def _check_within(self) -> None:
        if self._side is None:
            raise ValueError("this method belongs within true_block() or false_block()")

    def input(self, x: TensorLike) -> TensorLike:
        """This branch's rows of `x`, or its sequences if it has a LoD."""
        self._check_within()
        if (x := _rows(x)) not in self._splits:
            with self._outer.program.appending_to(self._outer):
                self._splits[x] = split_lod_tensor(x, self.cond)
        self._share = self._splits[x][not self._side]
        return self._share

    def output(self, *outs: TensorLike) -> None:
        """Declare results of this branch."""
        self._check_within()
        self._results += [share_data(_rows(result)) for result in outs]

    def __call__(self) -> list[Any]:
        true, false = self._outputs[True], self._outputs[False]
        if self._side is not None or not (true or false):
            raise ValueError("an IfElse has outputs after its blocks")
        if not (true and false):
            return true or false
        if len(true) != len(false):
            raise ValueError(f"one block has {len(true)} outputs, and the other {len(false)}")
        pairs = zip(true, false, strict=True)
        return [merge_lod_tensor(*pair, self.cond, self.cond) for pair in pairs]


export(globals())
