"""The small integer tensors of a program that depend only on sizes, as formulas of those sizes.

Paddle computes a shape with tensor operators. A tracer that had to read it back from a tensor would
know nothing about it, but from a formula it gets its own symbols.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from paddleshim._core.arguments import READERS, leaves, map_tree
from paddleshim._core.mode import mode
from paddleshim._core.spec import UNKNOWN
from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.sizes import is_small, measures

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


def _is_small(value: Value) -> bool:
    return is_small(value) and value.spec.dtype in _INTEGERS


def constant(argument: Any) -> Any:
    """An attribute that was given as a number, or as a tensor that `full` makes of one."""
    if not isinstance(argument, Value):
        return argument
    node = argument.node
    if node is None or node.kernel.name != "full" or node.operands:
        return None
    return node["value"] if argument.spec.dtype.is_floating_point else int(node["value"])


class Sizes:
    """For each such value, an array of ints and formulas."""

    def __init__(self, block: Region) -> None:
        self.formulas: dict[Value, np.ndarray] = {}
        self._read(block)

    def _read(self, block: Region) -> None:
        for node in block.nodes:
            for inner in node.blocks:
                # In a loop, these name what the last iteration left, not what came before it.
                carried = set(inner.arguments)
                for value in list(self.formulas) if carried else ():
                    if not carried.isdisjoint([value, *self.sources(value)]):
                        del self.formulas[value]
                self._read(inner)
            results = list(leaves(node.returns, Value))
            if node.kernel.name == "cast" and node["x"] in self.formulas:
                if node.returns.spec.dtype in (*_INTEGERS, torch.float32, torch.float64):
                    self.formulas[node.returns] = self.formulas[node["x"]]
            elif results and not node.blocks and all(map(_is_small, results)):
                self.formulas.update(zip(results, self._of(node), strict=False))

    def _of(self, node: Node) -> list[np.ndarray]:
        name = node.kernel.name
        if measures(node):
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
            return self._run(node, node.arguments, int)
        if name == "full" and isinstance(node["value"], Value):
            item, shape = self.formulas[node["value"]].flat[0], node.returns.spec.shape
            return [_array([item] * math.prod(shape), shape)]
        return self._moved(node) if node.kernel.moves or name == "share_data" else []

    @staticmethod
    def _elementwise(function: Callable[..., Any], *operands: Any) -> np.ndarray:
        together = np.broadcast(*(np.asarray(operand, object) for operand in operands))
        return _array([_applied(function, *items) for items in together], together.shape)

    def _moved(self, node: Node) -> list[np.ndarray]:
        """Run a kernel that only moves elements on their positions in a table."""
        table: list[Any] = []

        def positions(value: Value) -> torch.Tensor:
            start = len(table)
            table.extend(self.formulas[value].flat)
            return torch.arange(start, len(table), device=_CPU).reshape(value.spec.shape)

        first, *rest = node.arguments
        if node.kernel.parameters[0].kind in READERS or not any(leaves(first, Value)):
            return []
        if not all(type(n) is int for v in leaves(rest, Value) for n in self.formulas[v].flat):
            return []
        if node.kernel.name == "setitem" or any(leaves(rest, float)):
            return []
        constants = [
            map_tree(lambda v: torch.tensor(self.formulas[v].tolist(), device=_CPU), given, Value)
            for given in rest
        ]
        read = [
            parameter.read(argument)
            for parameter, argument in zip(node.kernel.parameters[1:], constants, strict=True)
        ]
        return self._run(node, [map_tree(positions, first, Value), *read], table.__getitem__)

    @staticmethod
    def _run(node: Node, arguments: list[Any], item: Callable[[int], Any]) -> list[np.ndarray]:
        with mode.using(device=_CPU):
            results = leaves(node.kernel.function(*arguments), torch.Tensor)
        return [_array(list(map(item, r.flatten().tolist())), tuple(r.shape)) for r in results]

    def sources(self, value: Value) -> list[Value]:
        """The tensors whose sizes a value is computed from."""
        return (
            list(leaves(list(self.formulas[value].flat), Value)) if value in self.formulas else []
        )

    def numbers(self, value: Value, tensors: Mapping[Value, Any]) -> list[Any]:
        """The elements of a value, as ints or as the tracer's symbols."""
        return [_evaluated(formula, tensors) for formula in self.formulas[value].flat]
