"""What the records of all optimisers share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import k, run
from paddleshim._ops.schema import camel_case, define

MASTER, MASTER_OUT = "master_param?", "master_param_out@master_param?"
MIXED = {"multi_precision": False}


def define_step(names: str, inputs: str, outputs: str, /, **attributes: Any) -> None:
    """`_legacy_C_ops` takes a step's outputs after its inputs, but not its switches."""
    words = [re.sub(r"@.*|[?*]", "", word) for word in f"{inputs} {outputs}".split()]
    slots = [word.partition(":")[2] or camel_case(word) for word in words]
    legacy_call = " ".join(slot for slot in slots if slot != "SkipUpdate")
    define(names, f"{inputs} -> {outputs}", legacy_call, **attributes)


def outputs_for(inputs: str) -> str:
    """An output `NAME_out` for each of these inputs, with the same marks."""
    return re.sub(r"(\w+)", r"\1_out@\1", inputs)


def listed(slots: str) -> str:
    return " ".join(f"{word}*" for word in slots.split())


def step(
    kernel: str,
    param: TensorBase,
    grad: TensorBase,
    master_param: TensorBase | None = None,
    multi_precision: bool = False,
    **arguments: Any,
) -> None:
    """Step a parameter, or its float32 master and then copy that to it."""
    if multi_precision and master_param is not None:
        run(kernel, [master_param], [grad], **arguments)
        k.copy_each_([param], [master_param])
    else:
        run(kernel, [param], [grad], **arguments)


def for_each(count: int, **lists: Sequence[Any] | None) -> list[dict[str, Any]]:
    """The arguments for each of `count` parameters. A list of one item serves them all."""
    for name, items in lists.items():
        if items and len(items) not in (1, count):
            raise ValueError(f"{name} has {len(items)} items for {count} parameters")
    return [
        {name: items[at % len(items)] if items else None for name, items in lists.items()}
        for at in range(count)
    ]
