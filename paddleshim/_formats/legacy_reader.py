"""Reading `.pdmodel` and `__model__` programs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any

from paddleshim._formats import control_flow, program_desc
from paddleshim._formats.damage import check_depth
from paddleshim._formats.model import keep_stopped, new_program, placeholder, refine
from paddleshim._formats.program_desc import BlockDesc, OpDesc, VarDesc
from paddleshim._formats.survey import Survey, at_operator
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim._ops.builders import build_legacy, k
from paddleshim._ops.call import legacy_attribute_names
from paddleshim._ops.schema import LEGACY_SCHEMAS
from paddleshim._unsupported import require

_WITH_BLOCK = ("conditional_block", "conditional_block_infer", "while")
#: These compute nothing. An assertion is not checked.
_SKIPPED = ("feed", "fetch", "assert")

Written = Iterable[tuple[str, Variable]]


def _names(slots: dict[str, list[str]]) -> list[str]:
    return [name for names in slots.values() for name in names]


def _reads(op: OpDesc) -> list[str]:
    """What an operator reads itself. Its block's operators speak for themselves."""
    if op.type in _WITH_BLOCK:
        return op.inputs["Condition" if op.type == "while" else "Cond"]
    attributes = [
        [v] if kind == "var" else v for kind, v in op.attributes.values() if "var" in kind
    ]
    updated = op.outputs["Out"] if op.type == "write_to_array" else []
    return [*_names(op.inputs), *(name for names in attributes for name in names), *updated]


def _by_column(block: BlockDesc, kind: str) -> list[str]:
    """The names that are fed or fetched."""
    found = [op for op in block.operators if op.type == kind]
    found.sort(key=lambda op: op.attributes["col"][1])
    return [op.outputs["Out"][0] if kind == "feed" else op.inputs["X"][0] for op in found]


def _state(blocks: list[BlockDesc]) -> dict[str, VarDesc]:
    variables = (v for block in reversed(blocks) for v in block.variables)
    fed = set(_by_column(blocks[0], "feed"))
    return {v.name: v for v in variables if v.persistable and v.spec and v.name not in fed}


class _Reader:
    """Variables are assigned by name, more than once, and a sub-block assigns to outer ones."""

    def __init__(self, program: Program, blocks: list[BlockDesc]) -> None:
        self.program, self.blocks, self.state = program, blocks, _state(blocks)
        self.declared = {v.name: v for block in reversed(blocks) for v in block.variables}
        self.reads = Counter(name for op in self.walk(0) for name in _reads(op))
        self.current = {name: self.declare(name) for name in (*program.feed_names, *self.state)}
        self.assigned = {name for op in self.walk(0) for name in _names(op.outputs)}

    def walk(self, index: int) -> Iterator[OpDesc]:
        """The operators of a block and of those within it."""
        pending, seen = [(index, 0)], set()
        while pending:
            index, depth = pending.pop()
            check_depth(depth)
            if index in seen or not 0 <= index < len(self.blocks):
                raise ValueError(f"its block {index} is missing, or is used twice")
            seen.add(index)
            for op in self.blocks[index].operators:
                yield op
                if op.type in _WITH_BLOCK:
                    pending.append((op.attributes["sub_block"][1], depth + 1))

    def declare(self, name: str) -> Variable:
        declared, is_state = self.declared[name], name in self.state
        if declared.spec is None or declared.spec.array:
            raise NotImplementedError(f"{name} is fed or stored, but is not a tensor")
        top = self.program.global_block()
        variable = top.add_input(name, declared.spec, is_state, is_state and declared.parameter)
        variable.stop_gradient, variable.is_data = declared.stop_gradient, not is_state
        variable.lod_level = declared.lod_level
        variable.is_stored_feed = declared.persistable and not is_state
        return variable

    def read(self, name: str) -> Variable:
        if name not in self.current:
            spec = self.declared[name].spec
            if spec is not None and spec.array:  # no operator makes one
                return placeholder(spec)
            require(name not in self.assigned, f"using {name}, which only gradients should need,")
            if self.program.feed_names:
                raise ValueError(f"it reads {name}, which is neither fed nor computed")
            self.current[name] = self.declare(name)
        return self.current[name]

    def before(self, name: str) -> Variable:
        """What a variable holds before a block that may be the first to assign it."""
        if name in self.current:
            return self.current[name]
        return placeholder(self.declared[name].spec)

    def write(self, name: str, result: Variable) -> None:
        declared, top = self.declared[name], self.program.global_block()
        result = refine(result, declared.spec)
        if result.ndim == 0 and declared.spec and declared.spec.shape == (1,):  # before 2.5
            result = result if result._spec.array else k.reshape(result, [1])
        if name in self.state:
            self.current[name]._overwrite(result)
            return
        keep_stopped(result, declared.stop_gradient)
        result.lod_level = declared.lod_level
        if result.block is top and not (name in top.vars and top.vars[name].is_data):
            result.name = name
        self.current[name] = result

    def record(self, block: BlockDesc) -> None:
        for op in block.operators:
            if op.type not in _SKIPPED:
                with at_operator(op.type):
                    for name, result in _HANDLERS.get(op.type, _Reader.call)(self, op):
                        self.write(name, result)

    def call(self, op: OpDesc) -> Written:
        slots = op.inputs | (op.outputs if op.type == "write_to_array" else {})
        inputs = {slot: list(map(self.read, names)) for slot, names in slots.items()}
        attributes = {name: self.attribute(*typed) for name, typed in op.attributes.items()}
        return build_legacy(op.type, inputs, op.outputs, attributes, self.reads.get)

    def attribute(self, kind: str, value: Any) -> Any:
        if kind == "vars":
            return list(map(self.read, value))
        return self.read(value) if kind == "var" else value

    def escaping(self, op: OpDesc) -> list[str]:
        """What an operator's block assigns that outlives one run of it."""
        index = op.attributes["sub_block"][1]
        inside = Counter(name for inner in self.walk(index) for name in _reads(inner))
        local = {variable.name for variable in self.blocks[index].variables} - {*op.outputs["Out"]}
        names = dict.fromkeys(name for inner in self.walk(index) for name in _names(inner.outputs))
        return [
            name
            for name in names
            if name not in self.state and name not in local and self.declared[name].spec
            if name in self.current or self.reads[name] > inside[name] or self.is_array(name)
        ]

    def is_array(self, name: str) -> bool:
        return getattr(self.declared[name].spec, "array", False)

    def sub_block(self, op: OpDesc, names: list[str], entry: Sequence[Variable] = ()) -> list[Any]:
        """The values of `names` after the block, before which they are `entry`."""
        outer, self.current = self.current, self.current | dict(zip(names, entry, strict=False))
        self.record(self.blocks[op.attributes["sub_block"][1]])
        results, self.current = list(map(self.before, names)), outer
        return results

    def condition(self, op: OpDesc) -> Variable:
        """A block of an `IfElse` has no scalar. It runs unless one of its inputs is empty."""
        if op.attributes["is_scalar_condition"][1]:
            return self.read(op.inputs["Cond"][0])
        inputs = [
            self.read(n) for n in (*op.inputs["Cond"], *op.inputs["Input"]) if n in self.current
        ]
        empty = [k.is_empty(x) for x in inputs if not x._spec.array]
        return k.logical_not(reduce(k.logical_or, empty))

    def conditional(self, op: OpDesc) -> Written:
        names, results = self.escaping(op), []

        def taken() -> list[Any]:
            results.extend(self.sub_block(op, names))
            return results

        def skipped() -> list[Any]:
            pairs = zip(names, results, strict=True)
            return [
                self.current[n] if n in self.current else placeholder(r._spec) for n, r in pairs
            ]

        condition, specs = self.condition(op), [self.declared[n].spec for n in names]
        return zip(names, control_flow.choose(condition, [skipped, taken], specs), strict=True)

    def select(self, op: OpDesc) -> Written:
        branches: list[Any] = [partial(list, [self.before(name)]) for name in op.inputs["X"]]
        mask, (name,) = self.read(op.inputs["Mask"][0]), op.outputs["Out"]
        return [(name, control_flow.choose(mask, branches, [self.declared[name].spec])[0])]

    def loop(self, op: OpDesc) -> Written:
        names = list(dict.fromkeys([*op.inputs["Condition"], *self.escaping(op)]))
        first, step = list(map(self.before, names)), partial(self.sub_block, op, names)
        return zip(names, control_flow.repeat(first, step), strict=True)


_HANDLERS = {
    "conditional_block": _Reader.conditional,
    "conditional_block_infer": _Reader.conditional,
    "select_input": _Reader.select,
    "while": _Reader.loop,
}


def _declare_padded_weights(block: BlockDesc) -> None:
    """Paddle's pass that pads the weight of an `fc` gives the copy no shape or dtype."""
    declared = {variable.name: variable for variable in block.variables}
    for op in block.operators:
        if op.type == "fc" and op.attributes.get("padding_weights") == ("bool", True):
            x, weight = (declared.get("".join(op.inputs.get(slot, ()))) for slot in ("Input", "W"))
            if x and x.spec and weight and weight.spec and not weight.spec.ndim:
                weight.spec = x.spec.with_shape([None, None])


def parse(data: bytes) -> list[BlockDesc]:
    """The contents of a file, for `survey` and `record`."""
    blocks = program_desc.decode(data)
    for block in blocks:
        _declare_padded_weights(block)
    return blocks


def survey(blocks: list[BlockDesc]) -> Survey:
    """What a ProgramDesc holds."""
    specs = {variable.name: variable.spec for variable in blocks[0].variables}
    inputs, outputs = ({n: specs[n] for n in _by_column(blocks[0], c)} for c in ("feed", "fetch"))
    state = {name: variable.spec for name, variable in _state(blocks).items() if variable.spec}
    found = Survey("ProgramDesc", inputs, outputs, state)
    for op in (op for block in blocks for op in block.operators):
        if op.type in LEGACY_SCHEMAS:
            known = legacy_attribute_names(LEGACY_SCHEMAS[op.type])
            found.add(op.type, {n: v for n, (_, v) in op.attributes.items() if n not in known})
        elif op.type not in ("feed", "fetch"):
            found.add(op.type, {} if op.type in (*_HANDLERS, *_SKIPPED) else None)
    return found


def record(blocks: list[BlockDesc]) -> Program:
    """The program in a ProgramDesc, with its `feed_names` and `fetch_names`."""
    with new_program(legacy=True) as program:
        program.feed_names = _by_column(blocks[0], "feed")
        reader = _Reader(program, blocks)
        reader.record(blocks[0])
        program.fetch_names = [reader.read(name).name for name in _by_column(blocks[0], "fetch")]
    return program
