"""Reading `.pdmodel` and `__model__` programs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from paddleshim._formats import control_flow, program_desc
from paddleshim._formats.model import (
    keep_stopped,
    new_program,
    refuse_unknown,
)
from paddleshim._formats.program_desc import OpDesc, VarDesc
from paddleshim._graph.operators.builders import build_legacy, run
from paddleshim._graph.operators.schema import NoSchemaError
from paddleshim._graph.operators.table import LEGACY_SCHEMAS
from paddleshim._graph.program import Program
from paddleshim._graph.variable import Variable

_CONTROL_FLOW = ("conditional_block", "select_input", "while")


def _declare(program: Program, declared: VarDesc) -> Variable:
    if declared.spec is None or declared.lod_level:
        raise NotImplementedError(f"{declared.name} is not a dense tensor without LoD")
    variable = program.global_block().add_input(
        declared.name, declared.spec, declared.persistable, declared.parameter
    )
    variable.stop_gradient, variable.is_data = declared.stop_gradient, not declared.persistable
    return variable


def _by_column(operators: list[OpDesc], kind: str) -> list[OpDesc]:
    found = [op for op in operators if op.type == kind]
    return sorted(found, key=lambda op: op.attributes["col"][1])


class _Reader:
    """Variables are assigned by name, more than once, and a sub-block assigns to outer ones."""

    def __init__(
        self, program: Program, variables: list[VarDesc], blocks: list[list[OpDesc]]
    ) -> None:
        self.program, self.blocks = program, blocks
        self.declared = {variable.name: variable for variable in reversed(variables)}
        self.state = {v.name: None for v in variables if v.persistable and v.spec is not None}
        names = [*program.feed_names, *self.state]
        self.current = {name: _declare(program, self.declared[name]) for name in names}

    def read(self, name: str) -> Variable:
        if name not in self.current:  # a program with no `feed` operators
            self.current[name] = _declare(self.program, self.declared[name])
        return self.current[name]

    def write(self, name: str, result: Variable) -> None:
        declared, top = self.declared[name], self.program.global_block()
        if result.ndim == 0 and declared.spec and declared.spec.shape == (1,):  # before 2.5
            result = run("reshape", result, [1])
        if name in self.state:
            self.current[name]._overwrite(result)
            return
        keep_stopped(result, declared.stop_gradient)
        if result.block is top and not (name in top.vars and top.vars[name].is_data):
            result.name = name
        self.current[name] = result

    def record(self, operators: list[OpDesc]) -> None:
        for op in operators:
            if op.type in _CONTROL_FLOW:
                written = getattr(self, f"_{op.type}")(op)
            elif op.type in ("feed", "fetch"):
                continue
            else:
                inputs = {slot: list(map(self.read, names)) for slot, names in op.inputs.items()}
                attributes = {name: value for name, (_, value) in op.attributes.items()}
                written = build_legacy(op.type, inputs, op.outputs, attributes)
            for name, result in written:
                self.write(name, result)

    def _assigned(self, op: OpDesc) -> list[str]:
        return [name for name in op.outputs["Out"] if name not in self.state]

    def _sub_block(self, op: OpDesc, names: list[str], entry: Sequence[Variable] = ()) -> list[Any]:
        """The values of `names` after the block, before which they are `entry`."""
        outer, self.current = self.current, self.current | dict(zip(names, entry, strict=False))
        self.record(self.blocks[op.attributes["sub_block"][1]])
        results, self.current = list(map(self.read, names)), outer
        return results

    def _conditional_block(self, op: OpDesc) -> Any:
        if not op.attributes["is_scalar_condition"][1]:
            raise NoSchemaError("conditional_block is supported with a scalar condition only")
        names, results = self._assigned(op), []

        def taken() -> list[Any]:
            results.extend(self._sub_block(op, names))
            return results

        def skipped() -> list[Any]:
            """What only the branch assigns is never read otherwise, so it may be anything."""
            return [
                self.current[name]
                if name in self.current
                else run("full", [max(size, 0) for size in like._spec.shape], 0, like._spec.dtype)
                for name, like in zip(names, results, strict=True)
            ]

        condition = self.read(op.inputs["Cond"][0])
        return zip(names, control_flow.choose(condition, [skipped, taken]), strict=True)

    def _select_input(self, op: OpDesc) -> Any:
        branches: list[Any] = [partial(list, [self.read(name)]) for name in op.inputs["X"]]
        mask = self.read(op.inputs["Mask"][0])
        return zip(op.outputs["Out"], control_flow.choose(mask, branches), strict=True)

    def _while(self, op: OpDesc) -> Any:
        names = list(dict.fromkeys([*op.inputs["Condition"], *self._assigned(op)]))
        first = list(map(self.read, names))
        return zip(
            names, control_flow.repeat(first, partial(self._sub_block, op, names)), strict=True
        )


def decode_program(data: bytes) -> Program:
    """The program in a ProgramDesc, with its `feed_names` and `fetch_names`."""
    decoded = program_desc.decode(data)
    variables, blocks = [v for b in decoded for v in b.variables], [b.operators for b in decoded]
    known = {"feed", "fetch", *_CONTROL_FLOW, *LEGACY_SCHEMAS}
    refuse_unknown({op.type for block in blocks for op in block} - known)
    with new_program(legacy=True) as program:
        program.feed_names = [op.outputs["Out"][0] for op in _by_column(blocks[0], "feed")]
        reader = _Reader(program, variables, blocks)
        reader.record(blocks[0])
        fetches = _by_column(blocks[0], "fetch")
        program.fetch_names = [reader.read(op.inputs["X"][0]).name for op in fetches]
    return program
