"""Folding a bias and a batch normalisation into the convolution before them, as Paddle does."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import torch

from paddleshim._core.spec import Spec
from paddleshim._formats.state import read_state
from paddleshim._graph.ir import Node, Value
from paddleshim._graph.program import Program
from paddleshim._graph.scope import global_scope


def _constant(value: Any) -> torch.Tensor | None:
    """The tensor of a value that is the same in every run, if that is plain to see."""
    if not isinstance(value, Value):
        return None
    if value.node is None:
        writers = {v.node.kernel.name for v in value.variable.versions if v.node is not None}
        fixed = value.variable.is_state and writers <= {"batch_norm"}
        return read_state(value.variable) if fixed else None
    if value.node.kernel.name != "reshape" or len(value.node.operands) > 1:
        return None
    x = _constant(value.node["x"])
    return None if x is None else value.node.kernel.function(x, value.node["shape"])


class _Folder:
    def __init__(self, program: Program) -> None:
        self.program, self.block = program, program.global_block()
        #: The nodes that read each value. None stands for a fetch.
        self.readers: dict[Value, list[Any]] = defaultdict(list)
        for node in self.block.nodes:
            for value in node.operands:
                self.readers[value].append(node)
        for name in program.fetch_names:
            self.readers[self.block.vars[name].value].append(None)

    def affine(self, node: Node, y: Value) -> tuple[Any, torch.Tensor] | None:
        """The factor and the offset for each channel of `y`, if that is all that `node` applies."""
        if node.kernel.name == "add" and node["x"] is y:
            bias = _constant(node["y"])
            if bias is not None and bias.shape == (1, y.spec.shape[1], 1, 1):
                return 1.0, bias.flatten().double()
        if node.kernel.name != "batch_norm" or node["data_format"] != "NCHW":
            return None
        frozen = node["use_global_stats"] or (node["is_test"] and not node["trainable_statistics"])
        given = [_constant(node[name]) for name in ("mean", "variance", "scale", "bias")]
        known = [tensor.double() for tensor in given if tensor is not None]
        if not frozen or len(known) < 4 or any(self.readers[after] for _, after in node.written):
            return None
        mean, variance, scale, bias = known
        factor = scale * torch.rsqrt(variance + node["epsilon"])
        return factor, bias - mean * factor

    def state(self, tensor: torch.Tensor) -> Value:
        name = self.program.fresh_name("folded")
        global_scope().var(name).get_tensor()._held = tensor
        return self.block.add_input(name, Spec(tuple(tensor.shape), tensor.dtype), True).value

    def fold(self, conv: Node) -> None:
        filter = _constant(conv["filter"])
        if filter is None or filter.dtype is not torch.float32 or conv["bias"] is not None:
            return
        factor = filter.new_ones(len(filter), dtype=torch.float64)
        offset = torch.zeros_like(factor)
        while len(readers := self.readers[conv.returns]) == 1 and (node := readers[0]):
            if (terms := self.affine(node, conv.returns)) is None:
                break
            factor, offset = factor * terms[0], offset * terms[0] + terms[1]
            for before, _ in node.written:
                before.variable.value, before.variable.versions = before, [before]
            self.block.nodes.remove(node)
            conv.returns, node.returns.node = node.returns, conv
        if self.readers[conv["filter"]] == [conv]:
            global_scope().erase([conv["filter"].name])
        folded = (filter * factor.reshape(-1, 1, 1, 1)).float()
        if folded.is_cpu:  # the activations follow, and are not reordered for every convolution
            folded = folded.to(memory_format=torch.channels_last)
        conv["filter"], conv["bias"] = self.state(folded), self.state(offset.float())


def fold_convolutions(program: Program) -> None:
    """Edit a loaded program whose state is in the current scope. Only the rounding changes."""
    folder = _Folder(program)
    for node in list(folder.block.nodes):
        if node.kernel.name == "conv2d" and node["data_format"] == "NCHW":
            folder.fold(node)
