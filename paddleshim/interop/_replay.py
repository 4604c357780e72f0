"""An inference program as torch code that `torch.export` can trace."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from paddleshim._core.arguments import READERS, Kind, map_tree
from paddleshim._core.place import current_device
from paddleshim._formats import model
from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.program import Program
from paddleshim._runtime.interpreter import Environment, Interpreter
from paddleshim.interop._sizes import Formulas, constant
from paddleshim.interop._symbolic import FORMS, getitem, is_symbolic

_SUBSCRIPTS = ("getitem", "setitem")


class Replay(Interpreter):
    """Calls the kernels in order. Sizes stay symbolic, and branches and loops become torch's."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.state = [variable.versions[0] for variable in model.stored_variables(program)]
        self.sizes = Formulas(self.block)
        self._measured = [x for value in self.sizes.formulas for x in self.sizes.sources(value)]

    def __call__(self, inputs: Sequence[Any], state: Mapping[str, torch.Tensor]) -> list[Any]:
        tensors = dict(zip(self.feeds, inputs, strict=True))
        tensors |= {value: state[value.name] for value in self.state}
        return self._run(self.block, tensors, self.fetches)

    def _run(self, block: Region, tensors: Environment, results: Sequence[Value]) -> list[Any]:
        self.run(block, tensors, [*results, *self._measured])
        return [self._tensor(value, tensors) for value in results]

    def nodes(self, region: Region) -> list[Node]:
        known = self.sizes.formulas.keys()
        return [node for node in region.nodes if not (node.results and known >= {*node.results})]

    def apply(self, node: Node, tensors: Environment) -> Any:
        try:
            return self._apply(node, tensors)
        except ExportError:
            raise
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise ExportError(f"torch cannot trace {node.kernel.name}: {reason}") from error

    def _tensor(self, value: Value, tensors: Environment) -> Any:
        if value not in self.sizes.formulas:
            return tensors[value]
        options: Any = {"dtype": value.spec.dtype, "device": current_device()}
        numbers = self.sizes.numbers(value, tensors)
        parts = [torch.full([1], number, **options) for number in numbers]
        return torch.cat(parts or [torch.empty(0, **options)]).reshape(value.spec.shape)

    def _apply(self, node: Node, tensors: Environment) -> Any:
        if node.kernel.name in ("switch", "while_loop"):
            inner = (value for block in node.blocks for value in (*block.yields, *block.captured))
            if any(value.spec.array for value in inner):
                raise ExportError("torch's branches and loops cannot hold a list of tensors")
            return (self._switch if node.kernel.name == "switch" else self._loop)(node, tensors)
        arguments = [
            self._argument(node, parameter.kind, argument, tensors)
            for parameter, argument in zip(node.kernel.parameters, node.arguments, strict=True)
        ]
        if node.kernel.name == "getitem":
            x, index = arguments
            return getitem(node.kernel.function, x, index, node.returns.block is not self.block)
        if node.kernel.name in FORMS and is_symbolic(arguments):
            named = zip(node.kernel.signature.parameters, arguments, strict=True)
            return FORMS[node.kernel.name](node.kernel.function, **dict(named))
        return node.kernel.function(*arguments)

    def _argument(self, node: Node, kind: Kind, argument: Any, tensors: Environment) -> Any:
        def number(value: Value) -> Any:
            if value in self.sizes.formulas:
                return self.sizes.numbers(value, tensors)[0]
            return tensors[value].item() if constant(value) is None else constant(value)

        def index(item: Any) -> Any:
            if isinstance(item, slice):
                return map_tree(number, item, Value)
            known = item in self.sizes.formulas and item.spec.ndim == 0
            return number(item) if known else self._tensor(item, tensors)

        if kind is Kind.INTS and isinstance(argument, Value) and argument.spec.ndim:
            known = argument in self.sizes.formulas
            return self.sizes.numbers(argument, tensors) if known else tensors[argument].tolist()
        if kind in READERS:
            return map_tree(number, argument, Value)
        if kind is Kind.TREE and node.kernel.name in _SUBSCRIPTS:
            return map_tree(index, argument, (slice, Value))
        return map_tree(lambda value: self._tensor(value, tensors), argument, Value)

    def _outer(self, node: Node) -> list[Value]:
        """What a node's blocks read, with the tensors whose sizes they use."""
        sources = [source for value in node["captured"] for source in self.sizes.sources(value)]
        computed = [value for value in node["captured"] if value not in self.sizes.formulas]
        return list(dict.fromkeys([*computed, *sources]))

    def _function(self, block: Region, outer: list[Value]) -> Callable[..., Any]:
        def run(*given: torch.Tensor) -> tuple[torch.Tensor, ...]:
            tensors = dict(zip([*block.arguments, *outer], given, strict=True))
            return tuple(map(_own, self._run(block, tensors, block.yields)))

        return run

    def _switch(self, node: Node, tensors: Environment) -> Any:
        outer = self._outer(node)

        def chosen(position: int, index: torch.Tensor, *given: torch.Tensor) -> Any:
            this = self._function(node.blocks[position], outer)
            if position == len(node.blocks) - 1:
                return this(*given)
            return torch.ops.higher_order.cond(
                index == position,
                lambda _, *inner: this(*inner),
                lambda *inner: chosen(position + 1, *inner),
                (index, *given),
            )

        index = self._tensor(node["index"], tensors).reshape(())
        return chosen(0, index, *(_own(tensors[v]) for v in outer))

    def _loop(self, node: Node, tensors: Environment) -> Any:
        outer = self._outer(node)
        return torch.ops.higher_order.while_loop(
            lambda running, *_: running.reshape(()).clone(),
            self._function(node["body"], outer),
            tuple(_own(self._tensor(value, tensors)) for value in node["carried"]),
            tuple(_own(tensors[value]) for value in outer),
        )


def _own(tensor: torch.Tensor) -> torch.Tensor:
    """What passes into or out of torch's control flow must share no memory."""
    return tensor.clone(memory_format=torch.contiguous_format)


class ExportError(RuntimeError):
    """A model that cannot be given to torch's or ONNX's runtime as it is."""
