"""Programs as text, with the user's own lines as comments."""

from __future__ import annotations

import linecache
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import numpy as np
import torch

from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import Origin
from paddleshim._core.tensor import describe
from paddleshim._ir.block import Block
from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.variable import Parameter
from paddleshim._ops.call import Call

_INDENT = "    "
_MOST_ITEMS = 8
#: Gives the operators that a node of a block shows as.
_Operations = Callable[[Block, Node], Iterable[object]]


def _name(value: Value) -> str:
    """A variable's later values are `w'1`, `w'2` and so on."""
    versions = value.variable.versions
    return value.name + (f"'{versions.index(value)}" if value in versions[1:] else "")


def _typed(value: Value) -> str:
    described = describe(value.spec)
    return f"{_name(value)}: {f'list[{described}]' if value.spec.array else described}"


def _text(item: Any) -> str:
    if isinstance(item, Value):
        return _name(item)
    if isinstance(item, Region):
        return f"block_{item.idx}"  # type: ignore[attr-defined]
    if isinstance(item, torch.dtype):
        return dtype_name(item)
    if isinstance(item, np.ndarray):
        return _text(item.ravel()[: _MOST_ITEMS + 1].tolist())
    if isinstance(item, (list, tuple)):
        cut = len(item) > _MOST_ITEMS and isinstance(item[0], (int, float, complex))
        return (
            f"[{', '.join([*map(_text, item[:_MOST_ITEMS]), '...'] if cut else map(_text, item))}]"
        )
    if isinstance(item, slice):
        bounds = ["" if at is None else _text(at) for at in (item.start, item.stop, item.step)]
        return ":".join(bounds).removesuffix(":")
    if isinstance(item, float):
        return repr(float(f"{item:.7g}"))
    return item.__name__ if callable(item) and hasattr(item, "__name__") else repr(item)


def call_text(call: Call, pir_name: str, legacy: bool) -> str:
    """One operator, such as `y: float32[2] = pd_op.scale(x, scale=2.0)`."""
    inputs = [call.arguments[slot.name] for slot in call.schema.inputs]
    while inputs and inputs[-1] is None:
        inputs.pop()
    arguments = [_text(item) for item in inputs] + [
        f"{attribute.legacy if legacy else name}={_text(call.arguments[name])}"
        for name, attribute in call.schema.attributes.items()
        if call.arguments[name] is not None and attribute.only is None
    ]
    results = ", ".join(_typed(v) for values in call.legacy_outputs().values() for v in values)
    name = (call.schema.legacy or call.schema.name) if legacy else pir_name
    applied = f"{name}({', '.join(arguments)})"
    return f"{results} = {applied}" if results else applied


def _comment(origin: Origin) -> str:
    source = linecache.getline(origin.file, origin.line).strip()
    return f"# {os.path.basename(origin.file)}:{origin.line}  {source}".rstrip()


def _body(block: Block, operations: _Operations) -> Iterator[str]:
    if block.parent is None:
        for variable in block.vars.values():
            if variable.versions[0].node is None:
                kind = "parameter" if isinstance(variable, Parameter) else "state"
                yield f"{kind if variable.is_state else 'data'} {_typed(variable.versions[0])}"
    comment = None
    for node in block.nodes:
        if _comment(node.origin) != comment:
            yield (comment := _comment(node.origin))
        yield from map(repr, operations(block, node))
        for inner in node.blocks:
            yield from (_INDENT + line for line in _lines(cast(Block, inner), operations))
    if block.parent is not None:
        yield f"yield {', '.join(map(_text, block.yields))}".rstrip()


def _lines(block: Block, operations: _Operations) -> Iterator[str]:
    arguments = f"({', '.join(map(_typed, block.arguments))})" if block.parent else ""
    yield f"block_{block.idx}{arguments} {{"
    yield from (_INDENT + line for line in _body(block, operations))
    yield "}"


def block_text(block: Block, operations: _Operations) -> str:
    """A block, with its sub-blocks below the operators that run them."""
    return "\n".join(_lines(block, operations))
