"""`paddle._legacy_C_ops`: operators by their old names, as `op(*inputs, "attribute", value, ...)`.

Nothing in such a call names its tensors, so an operator is served only where their order is known.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

from paddleshim._core.namespace import missing
from paddleshim._ops.builders import build, run
from paddleshim._ops.call import read_legacy
from paddleshim._ops.schema import LEGACY_SCHEMAS, Schema

#: The operators whose inputs and results are in the order of a kernel's, and that kernel.
_KERNELS = {
    "box_coder": "box_coder",
    "generate_proposals_v2": "generate_proposals",
    "matrix_nms": "matrix_nms",
    "multiclass_nms3": "multiclass_nms3",
    "prior_box": "prior_box",
    "top_k_v2": "topk",
}
_RENAMED = {"pre_nms_topN": "pre_nms_top_n", "post_nms_topN": "post_nms_top_n"}


def _split(arguments: tuple[Any, ...]) -> tuple[list[Any], dict[str, Any]]:
    inputs = list(itertools.takewhile(lambda item: not isinstance(item, str), arguments))
    pairs = arguments[len(inputs) :]
    if len(pairs) % 2:
        raise ValueError(f"attributes come as a name and a value, but received {pairs!r}")
    return inputs, dict(zip(pairs[::2], pairs[1::2], strict=True))


def _by_kernel(kernel: str, *arguments: Any) -> Any:
    inputs, attributes = _split(arguments)
    return run(kernel, *inputs, **{_RENAMED.get(k, k): v for k, v in attributes.items()})


def _by_schema(schema: Schema, *arguments: Any) -> Any:
    inputs, attributes = _split(arguments)
    count = len(schema.inputs)
    if len(inputs) < count or any(extra is not None for extra in inputs[count:]):
        raise ValueError(f"{schema.legacy} takes {count} tensor(s), and then attributes")
    slots = {slot.legacy: [tensor] for slot, tensor in zip(schema.inputs, inputs, strict=False)}
    result = build(schema, read_legacy(schema, slots, attributes))
    return (result, None) if len(schema.outputs) > 1 else result  # `XShape` is for the gradient


def _is_plain(schema: Schema) -> bool:
    """Whether it makes one tensor of `X`, or of `X` and `Y`."""
    slots = [slot for slot in (*schema.inputs, *schema.outputs) if slot.legacy != "XShape"]
    is_single = not any(slot.many for slot in slots)
    return is_single and [slot.legacy for slot in slots] in (["X", "Out"], ["X", "Y", "Out"])


def argsort(*arguments: Any) -> Any:
    """The sorted elements, and their indices."""
    return _by_kernel("argsort", *arguments)


def distribute_fpn_proposals(fpn_rois: Any, rois_num: Any, _: int, __: int, *pairs: Any) -> Any:
    """The boxes of each level, where each box went, and how many are from each image."""
    boxes, counts, restore = _by_kernel("distribute_fpn_proposals", fpn_rois, rois_num, *pairs)
    return boxes, restore, counts


def __getattr__(name: str) -> Callable[..., Any]:
    if name in _KERNELS:
        return functools.partial(_by_kernel, _KERNELS[name])
    if name in LEGACY_SCHEMAS and _is_plain(LEGACY_SCHEMAS[name]):
        return functools.partial(_by_schema, LEGACY_SCHEMAS[name])
    raise missing(__name__, name)
