"""Reading an `aoa_config`: Paddle's notation for how one state's tensors are made from another's.

    layers.$LAYER_ID.q^T, layers.$LAYER_ID.k^T -> blocks.$LAYER_ID.qk, axis=1

A statement has names on both sides of an arrow, and then options. `^T` transposes, `$LAYER_ID` and
`$EXPERT_ID` repeat the statement for each number that the source has there, `*` lists the names
with any number there, `name[0:2]` is `name_0, name_1`, and `_` is nothing.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

FUSIONS = ("fused_qkv", "fused_qkv_old", "fused_ffn")
_OPTIONS = (
    "axis",
    "permute",
    "dtype",
    "src_dtype",
    "dst_dtype",
    "num_heads",
    "num_key_value_groups",
)
_ITEM = re.compile(r"""(?:[^,"']|"[^"]*"|'[^']*')+""")
_NAME = re.compile(r"[A-Za-z_][\w.$*]*(\[\d+:\d+\])?(\^T)?")
_COUNTER = re.compile(r"\$(LAYER_ID_OFFSET|LAYER_ID|EXPERT_ID)")


@dataclass(frozen=True)
class Statement:
    """One statement, in the direction in which it is applied."""

    text: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    #: A fusion is an option whose value is True.
    options: Mapping[str, Any]


def statements(
    config: Mapping[str, Any], sources: Collection[str], targets: Collection[str]
) -> list[Statement]:
    """A configuration's statements with every name spelled out, given the names of both states."""
    unknown = set(config) - {"aoa_statements", "aoa_config_reverse", "enable_traceback"}
    if unknown:
        raise ValueError(f"aoa_config has no setting {min(unknown)!r}")
    lines = [line for text in config.get("aoa_statements", ()) for line in text.splitlines()]
    written = [_parse(line) for line in lines if line.strip()]
    if config.get("aoa_config_reverse"):
        written = [_reversed(statement) for statement in reversed(written)]
    return [
        replace(each, inputs=_listed(each.inputs, sources), outputs=_listed(each.outputs, targets))
        for statement in written
        for each in _repeated(statement, sources)
    ]


def _parse(text: str) -> Statement:
    left, arrow, right = text.partition("->")
    inputs, outputs, options = [item.strip() for item in left.split(",")], [], dict[str, Any]()
    for item in map(str.strip, _ITEM.findall(right)):
        key, equals, value = (part.strip() for part in item.partition("="))
        if item in FUSIONS:
            options[item] = True
        elif not equals:
            outputs.append(item)
        elif key in _OPTIONS and re.fullmatch(r"""\d+|"[^"]*"|'[^']*'""", value):
            options[key] = ast.literal_eval(value)
        else:
            raise ValueError(f"{item!r} is not an option, in the aoa statement {text!r}")
    if not (arrow and outputs and all(map(_NAME.fullmatch, inputs + outputs))):
        raise ValueError(f"{text!r} is not an aoa statement, such as 'a^T, b -> c, axis=1'")
    if any(name.endswith("^T") for name in outputs):
        raise ValueError(f"^T belongs on the left of the arrow, in the aoa statement {text!r}")
    if "permute" in options:
        options["permute"] = [int(axis) for axis in re.findall(r"\d+", options["permute"])]
    return Statement(text, tuple(inputs), tuple(outputs), options)


def _reversed(statement: Statement) -> Statement:
    options = dict(statement.options)
    if "dtype" in options:
        raise AssertionError(f"to be reversed, {statement.text!r} needs src_dtype and dst_dtype")
    if "src_dtype" in options:
        options["dst_dtype"] = options["src_dtype"]
    if order := options.get("permute"):
        options["permute"] = sorted(range(len(order)), key=order.__getitem__)
    return Statement(statement.text, statement.outputs, statement.inputs, options)


def _repeated(statement: Statement, sources: Collection[str]) -> Iterator[Statement]:
    """The statement for each value of its counters, which the first name that has any decides."""
    names = (*statement.inputs, *statement.outputs)
    first = next((name.removesuffix("^T") for name in names if _COUNTER.search(name)), None)
    if first is None:
        yield statement
        return
    counters = _COUNTER.findall(first)
    pattern = r"(\d+)".join(map(re.escape, _COUNTER.split(first)[::2]))
    for numbers in _matches(pattern, sources):
        values = dict(zip(counters, numbers, strict=True))
        shifted = {key: n - (key == "LAYER_ID_OFFSET") for key, n in values.items()}
        inputs, outputs = _filled(statement.inputs, values), _filled(statement.outputs, shifted)
        yield replace(statement, inputs=inputs, outputs=outputs)


def _filled(names: tuple[str, ...], values: Mapping[str, int]) -> tuple[str, ...]:
    return tuple(_COUNTER.sub(lambda it: str(values.get(it[1], it[0])), name) for name in names)


def _matches(pattern: str, names: Collection[str]) -> list[tuple[int, ...]]:
    found = map(re.compile(pattern).fullmatch, names)
    return sorted(tuple(map(int, match.groups())) for match in found if match)


def _listed(names: tuple[str, ...], known: Collection[str]) -> tuple[str, ...]:
    """The names, with each `*` and `[start:stop]` spelled out."""
    result: list[str] = []
    for name in names:
        stem, turned, _ = name.partition("^T")
        if span := re.fullmatch(r"(.*)\[(\d+):(\d+)\]", stem):
            result += (f"{span[1]}_{n}{turned}" for n in range(int(span[2]), int(span[3])))
        elif "*" in stem:
            before, _, after = stem.partition("*")
            numbers = _matches(rf"{re.escape(before)}(\d+){re.escape(after)}", known)
            result += (f"{before}{n}{after}{turned}" for (n,) in numbers)
        else:
            result.append(name)
    return tuple(result)
