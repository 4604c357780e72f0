"""Along which axes a kernel can work on parts of its operands.

A rule labels the axes, as `einsum` does. The processes may split a label among them: operands that
have it are split along it, and so is a result, or else that result is a sum over the processes.
An axis labelled None must be whole. A kernel names its rule in its `shards` trait, and
one with no rule runs on whole operands.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeVar

import torch

from paddleshim._core.arguments import leaves
from paddleshim._core.kernel import Kernel
from paddleshim._core.spec import Spec

Labels = Sequence[Hashable]


@dataclass
class Axes:
    """The labels of one call."""

    #: By parameter. All tensors in a list have the same. The first has its way in a conflict.
    operands: dict[str, Labels]
    #: Of each result. They cover its first axes, and the rest are whole.
    result: Labels
    #: The result is a mean over the labels that it lacks, not a sum.
    averages: bool = False
    #: An operand that is added to that sum, so only one process may add it.
    addend: str = ""
    #: The kernel does no more than reshape its operand to this.
    shape: Sequence[int] | None = None


Rule = Callable[[Any], "Axes | None"]
R = TypeVar("R", bound=Rule)
RULES: dict[str, Rule] = {"whole": lambda call: None}


def _rule(rule: R) -> R:
    RULES[rule.__name__.removeprefix("_")] = rule
    return rule


def axes_of(kernel: Kernel, arguments: Sequence[Any]) -> Axes | None:
    """The labels of a call on torch tensors, if the kernel has a rule for it."""
    named = dict(zip(kernel.signature.parameters, arguments, strict=True))
    tensors = {name: x for name, x in named.items() if isinstance(x, torch.Tensor)}
    rule = RULES.get(kernel.shards or ("elementwise" if kernel.elementwise else ""))
    return rule and rule(SimpleNamespace(**named, kernel=kernel, named=named, tensors=tensors))


def _trailing(ndim: int) -> list[Any]:
    """Labels that line axes up as broadcasting does."""
    return list(range(-ndim, 0))


def _all_but(x: torch.Tensor, axes: Any) -> list[Any]:
    whole = {axis % max(x.ndim, 1) for axis in leaves(axes, int)}
    return [None if axis in whole else axis for axis in range(x.ndim)]


@_rule
def _elementwise(call: Any) -> Axes:
    operands: dict[str, Labels] = {name: _trailing(x.ndim) for name, x in call.tensors.items()}
    return Axes(operands, max(operands.values(), key=len, default=[]))


@_rule
def _elementwise_loss(call: Any) -> Axes:
    axes = _elementwise(call)
    return axes if call.reduction == "none" else Axes(axes.operands, [], call.reduction == "mean")


def _product(x: torch.Tensor, y: torch.Tensor) -> tuple[list[Any], list[Any], list[Any]]:
    left, right = (
        [*_trailing(x.ndim - 2), "row", "inner"],
        [*_trailing(y.ndim - 2), "inner", "column"],
    )
    return left, right, [*_trailing(max(x.ndim, y.ndim) - 2), "row", "column"]


@_rule
def _matmul(call: Any) -> Axes | None:
    if min(call.x.ndim, call.y.ndim) < 2:
        return None
    x, y, result = _product(call.x, call.y)
    for labels, transposed in ((x, call.transpose_x), (y, call.transpose_y)):
        labels[-2:] = labels[-2:][:: -1 if transposed else 1]
    return Axes({"x": x, "y": y}, result)


@_rule
def _linear(call: Any) -> Axes | None:
    if min(call.x.ndim, call.weight.ndim) < 2 or (call.bias is not None and call.bias.ndim != 1):
        return None
    x, weight, result = _product(call.x, call.weight)
    return Axes({"x": x, "weight": weight, "bias": ["column"]}, result, addend="bias")


@_rule
def _embedding(call: Any) -> Axes | None:
    ids = _trailing(call.x.ndim)
    axes = Axes({"x": ids, "weight": [None, "column"]}, [*ids, "column"])
    return None if call.scale_grad_by_freq else axes


@_rule
def _reduction(call: Any) -> Axes:
    kept = _all_but(call.x, list(range(call.x.ndim)) if call.axis in (None, []) else call.axis)
    result = kept if call.keepdim else [label for label in kept if label is not None]
    floats = call.x.is_floating_point() and getattr(call, "dtype", None) is None
    adds_up = floats and call.kernel.linear
    return Axes(
        {"x": range(call.x.ndim) if adds_up else kept}, result, call.kernel.shards == "mean"
    )


RULES["mean"] = _reduction


@_rule
def _other_axes(call: Any) -> Axes:
    labels = _all_but(call.x, call.axis)
    return Axes({"x": labels}, labels)


@_rule
def _concat(call: Any) -> Axes | None:
    labels = _all_but(call.x[0], call.axis)
    return Axes({"x": labels}, labels) if len({x.ndim for x in call.x}) == 1 else None


@_rule
def _leading_axes(call: Any) -> Axes:
    labels = _all_but(call.x, list(range(call.begin_norm_axis % call.x.ndim, call.x.ndim)))
    return Axes({"x": labels}, labels)


@_rule
def _transpose(call: Any) -> Axes:
    return Axes({"x": range(call.x.ndim)}, [axis % call.x.ndim for axis in call.perm])


def _by_stride(shape: Sequence[int]) -> list[Any]:
    """A run of an axis is the same elements in any shape with as many positions before it."""
    return [math.prod(shape[:axis]) if size > 1 else None for axis, size in enumerate(shape)]


@_rule
def _reshape(call: Any) -> Axes:
    x, *others = call.named.values()
    shape = call.kernel.infer(Spec(tuple(x.shape), x.dtype), *others).shape
    result = _by_stride(shape)
    return Axes(
        {"x": [n if n in result else None for n in _by_stride(x.shape)]}, result, shape=shape
    )


@_rule
def _getitem(call: Any) -> Axes | None:
    index = list(call.index) if isinstance(call.index, (tuple, list)) else [call.index]
    basic = all(type(item) in (int, slice, type(None), type(...)) for item in index)
    if not basic or list(leaves(index, torch.Tensor)):
        return None
    rest = [slice(None)] * (call.x.ndim - sum(type(item) in (int, slice) for item in index))
    at = index.index(...) if ... in index else len(index)
    index[at : at + 1] = rest
    labels = [at if item == slice(None) else None for at, item in enumerate(index)]
    pairs = list(zip(labels, index, strict=True))
    operand = [label for label, item in pairs if item is not None]
    return Axes({"x": operand}, [label for label, item in pairs if type(item) is not int])


@_rule
def _attention(call: Any) -> Axes | None:
    if call.dropout and not call.is_test:
        return None
    labels, shared = ["batch", "head", None, None], call.key.shape[1] != call.query.shape[1]
    labels[1] = None if shared else "head"
    mask = [] if call.mask is None else labels[4 - call.mask.ndim :]
    axes = Axes({**dict.fromkeys(("query", "key", "value"), labels), "mask": mask}, labels)
    return axes if call.query.ndim == 4 else None


@_rule
def _batch(call: Any) -> Axes:
    return Axes({next(iter(call.tensors)): ["batch"]}, ["batch"])


@_rule
def _cross_entropy(call: Any) -> Axes | None:
    reduction = getattr(call, "reduction", "none")
    counts = getattr(call, "weight", None) is not None or call.ignore_index >= 0
    counts = counts or getattr(call, "label_smoothing", 0)
    if call.axis % call.input.ndim == 0 or (reduction == "mean" and counts):
        return None
    result = ["batch"] if reduction == "none" else []
    return Axes({"input": ["batch"], "label": ["batch"]}, result, reduction == "mean")
