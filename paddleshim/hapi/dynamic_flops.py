"""`paddle.flops`: the multiply-adds of a network, by Paddle's rules for each kind of layer."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from paddleshim import nn
from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._core.nest import listed
from paddleshim._ir.program import Program
from paddleshim._kernels.creation import full
from paddleshim.hapi.model_summary import _elements, _observing, _shapes
from paddleshim.tensor.random import randn

_Shape = Sequence[int]
#: The count for a layer, from the shapes of its input and output.
_Rule = Callable[[Any, _Shape, _Shape], float]


def _convolution(layer: Any, x: _Shape, y: _Shape) -> float:
    window = x[1] / layer._groups * math.prod(layer.weight.shape[2:])
    return math.prod(y) * (window + (layer.bias is not None))


def _pooling(_: Any, x: _Shape, y: _Shape) -> float:
    return math.prod(y) * (math.prod(m // n for m, n in zip(x[2:], y[2:], strict=True)) + 1)


_RULES: dict[type, _Rule] = {
    **dict.fromkeys([nn.Conv1D, nn.Conv2D, nn.Conv3D], _convolution),
    **dict.fromkeys([nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose], _convolution),
    **dict.fromkeys([nn.AdaptiveAvgPool1D, nn.AdaptiveAvgPool2D, nn.AdaptiveAvgPool3D], _pooling),
    **dict.fromkeys([nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D], lambda _, x, y: math.prod(y)),
    **dict.fromkeys([nn.BatchNorm, nn.BatchNorm2D], lambda _, x, y: 2 * math.prod(x)),
    **dict.fromkeys([nn.ReLU, nn.ReLU6, nn.Dropout], lambda _, x, y: 0),
    nn.LeakyReLU: lambda _, x, y: math.prod(x),
    nn.Linear: lambda layer, x, y: layer.weight.shape[0] * math.prod(y),
}


def _print_table(*rows: Sequence[Any]) -> None:
    widths = [max(len(str(cell)) for cell in column) + 2 for column in zip(*rows, strict=True)]
    rule = "+".join(["", *("-" * width for width in widths), ""])
    heading, *body = (
        "|".join(["", *(str(cell).center(n) for cell, n in zip(row, widths, strict=True)), ""])
        for row in rows
    )
    print(rule, heading, rule, *body, rule, sep="\n")


def _of_layer(net: Any, input_size: _Shape, custom: Mapping[type, Any], detail: bool) -> int:
    leaves = [layer for layer in net.sublayers(include_self=True) if not list(layer.children())]
    for kind in dict.fromkeys(map(type, leaves)):
        if kind not in custom and kind not in _RULES:
            print(f"{kind.__name__} has no rule, and counts as zero FLOPs; see custom_ops.")
    shapes: dict[Any, list[_Shape]] = {}
    counts = dict.fromkeys(leaves, 0)

    def count(layer: Any, inputs: Any, outputs: Any) -> None:
        x, y = shapes[layer] = [_shapes([*listed(side), None][0]) for side in (inputs, outputs)]
        if type(layer) in custom:
            layer.total_ops = full([1], 0, "int64")
            try:
                custom[type(layer)](layer, inputs, outputs)
                counts[layer] += int(layer.total_ops)
            finally:
                del layer.total_ops
        elif type(layer) in _RULES:
            counts[layer] += int(_RULES[type(layer)](layer, x, y))

    with _observing(net, [(layer, count) for layer in leaves]):
        net(randn(input_size))
    sizes = {layer: sum(_elements(_shapes(p)) for p in layer.parameters()) for layer in shapes}
    if detail:
        rows = [(m.full_name(), *shapes[m], sizes[m], counts[m]) for m in leaves if m in shapes]
        _print_table(("Layer Name", "Input Shape", "Output Shape", "Params", "Flops"), *rows)
    print(f"Total Flops: {sum(counts.values())}     Total Params: {sum(sizes.values())}")
    return sum(counts.values())


def _operator_counts(program: Program) -> Iterator[tuple[str, str, float]]:
    """For one sample: the name, the weight and the count of each operator that has a rule."""
    for node in program.global_block().walk():
        if not (node.operands and node.results):
            continue
        name, weight = node.kernel.name, node.operands[1:2]
        x, y = ((1, *values[0].spec.shape[1:]) for values in (node.operands, node.results))
        biased = len(node.operands) > 2
        if name in ("conv2d", "depthwise_conv2d"):
            yield (
                name,
                weight[0].name,
                _elements(y) * (_elements(weight[0].spec.shape[1:]) + biased),
            )
        elif name in ("linear", "matmul", "mul"):
            yield name, weight[0].name, _elements(y) * (weight[0].spec.shape[0] + biased)
        elif name == "pool2d":
            yield name, "", _pooling(None, x, y)
        elif name == "batch_norm":
            yield name, "", 2 * _elements(y)
        elif name in ("add", "subtract", "multiply", "divide") and weight:
            yield name, "", _elements(x)


def flops(
    net: Any,
    input_size: _Shape,
    custom_ops: Mapping[type, Callable[..., Any]] | None = None,
    print_detail: bool = False,
) -> int:
    """The operations of a Layer on one input of `input_size`, or of a Program on one sample.

    `custom_ops` has, for a class of layers, a hook `(layer, inputs, outputs)` that adds to
    `layer.total_ops`.
    """
    if isinstance(net, nn.Layer):
        return _of_layer(net, input_size, custom_ops or {}, print_detail)
    if not isinstance(net, Program):
        errors.warn(f"flops takes a Layer or a Program, not {type(net).__name__}.")
        return -1
    rows = list(_operator_counts(net))
    if print_detail:
        _print_table(("OP Type", "Param name", "Flops"), *rows)
    return int(sum(count for *_, count in rows))


export(globals())
