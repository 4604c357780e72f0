"""The small integer tensors of a program that depend only on sizes, as formulas of those sizes.

Paddle computes a shape with tensor operators. A tracer that had to read it back from a tensor would
know nothing about it, but from a formula it gets its own symbols.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.mode import mode
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.sizes import derivations, is_size, with_elements

_INTEGERS = (torch.int32, torch.int64)
_CPU = torch.device("cpu")
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "maximum": torch.sym_max,
    "minimum": torch.sym_min,
}


class _Size(NamedTuple):
    of: Value
    axis: int


class _Applied(NamedTuple):
    function: Callable[..., Any]
    operands: tuple[Any, ...]


def _applied(function: Callable[..., Any], *operands: Any) -> Any:
    known = all(type(operand) is int for operand in operands)
    return function(*operands) if known else _Applied(function, operands)


def _array(items: list[Any], shape: tuple[int, ...]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _evaluated(formula: Any, tensors: Mapping[Value, Any]) -> Any:
    if isinstance(formula, _Size):
        return tensors[formula.of].shape[formula.axis]
    if isinstance(formula, _Applied):
        return formula.function(*(_evaluated(operand, tensors) for operand in formula.operands))
    return formula


def constant(argument: Any) -> Any:
    """An attribute that was given as a number, or as a tensor that `full` makes of one."""
    if not isinstance(argument, Value):
        return argument
    node = argument.node
    if node is None or node.kernel.name != "full" or node.operands:
        return None
    return node["value"] if argument.spec.dtype.is_floating_point else int(node["value"])


class Formulas:
    """For each such value, an array of ints and formulas."""

    def __init__(self, block: Region) -> None:
        self.formulas: dict[Value, np.ndarray] = {}
        # In a loop, these name what the last iteration left, and not what came before it.
        carried = {x for node in block.walk() for inner in node.blocks for x in inner.arguments}
        for node in derivations(block.walk(), carried):
            source = node.operands[0] if node.kernel.measures else None
            if source in carried and source.block is node.returns.block:  # before the loop
                continue
            if node.kernel.name == "cast" and node["x"] in self.formulas:
                if node.returns.spec.dtype in (*_INTEGERS, torch.float32, torch.float64):
                    self.formulas[node.returns] = self.formulas[node["x"]]
            elif all(is_size(value.spec) for value in node.results):
                self.formulas.update(zip(node.results, self._of(node), strict=False))

    def _of(self, node: Node) -> list[np.ndarray]:
        name = node.kernel.name
        if node.kernel.measures:
            (x,) = node.operands
            sizes = [_Size(x, at) if n == UNKNOWN else n for at, n in enumerate(x.spec.shape)]
            if name == "numel":
                sizes = [functools.reduce(functools.partial(_applied, operator.mul), sizes, 1)]
            return [_array(sizes, node.returns.spec.shape)]
        if name == "scale" and (scale := constant(node["scale"])) is not None:
            if node["x"] not in self.formulas or isinstance(node["bias"], Value):
                return []
            bias = int(node["bias"]) * (1 if node["bias_after_scale"] else int(scale))
            scaled = self._elementwise(operator.mul, self.formulas[node["x"]], int(scale))
            return [self._elementwise(operator.add, scaled, bias)]
        if not all(operand in self.formulas for operand in node.operands):
            return []
        if name in _ARITHMETIC and all(isinstance(a, (Value, int)) for a in node.arguments[:2]):
            operands = [self.formulas.get(argument, argument) for argument in node.arguments[:2]]
            return [self._elementwise(_ARITHMETIC[name], *operands)]
        if name in ("full", "assign_value") and not node.operands:
            with mode.using(device=_CPU):
                made = node.kernel.function(*node.arguments)
            return [_array(made.flatten().tolist(), tuple(made.shape))]
        if name == "full" and isinstance(node["value"], Value):
            item, shape = self.formulas[node["value"]].flat[0], node.returns.spec.shape
            return [_array([item] * math.prod(shape), shape)]
        return self._moved(node) if node.kernel.moves or name == "share_data" else []

    @staticmethod
    def _elementwise(function: Callable[..., Any], *operands: Any) -> np.ndarray:
        together = np.broadcast(*(np.asarray(operand, object) for operand in operands))
        return _array([_applied(function, *items) for items in together], together.shape)

    def _moved(self, node: Node) -> list[np.ndarray]:
        def known(value: Value) -> Spec:
            return replace(value.spec, values=tuple(self.formulas[value].flat))

        unknown = map_tree(lambda value: value.spec.bare(), node.returns, Value)
        specs = with_elements(node.kernel, map_tree(known, node.arguments, Value), unknown)
        return [_array([*s.values], s.shape) for s in leaves(specs, Spec) if s.values is not None]

    def sources(self, value: Value) -> list[Value]:
        """The tensors whose sizes a value is computed from."""
        return (
            list(leaves(list(self.formulas[value].flat), Value)) if value in self.formulas else []
        )

    def numbers(self, value: Value, tensors: Mapping[Value, Any]) -> list[Any]:
        """The elements of a value, as ints or as the tracer's symbols."""
        return [_evaluated(formula, tensors) for formula in self.formulas[value].flat]
