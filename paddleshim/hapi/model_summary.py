"""`paddle.summary`: a table of a network's layers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch

from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim.nn.layer.container import LayerList, Sequential
from paddleshim.nn.layer.layers import Layer
from paddleshim.nn.layer.rnn import RNNBase
from paddleshim.static.input import InputSpec
from paddleshim.tensor.random import rand

_HEADINGS = {"Layer (type)": 15, "Input Shape": 20, "Output Shape": 20, "Param #": 15}
_MEGABYTES_AN_ELEMENT = 4 / 2**20


@contextmanager
def _observing(net: Layer, hooks: Iterable[tuple[Layer, Callable[..., Any]]]) -> Iterator[None]:
    """Evaluation mode with these hooks. Afterwards each layer is as it was."""
    with ExitStack() as undo, torch.no_grad():
        for layer in net.sublayers(include_self=True):
            undo.callback(setattr, layer, "training", layer.training)
            layer.training = False
        for layer, hook in hooks:
            undo.callback(layer.register_forward_post_hook(hook).remove)
        yield


def _shapes(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return list(map(_shapes, value))
    return list(value._spec.shape) if isinstance(value, TensorBase) else []


def _is_shape(sizes: Sequence[Any]) -> bool:
    return not any(isinstance(size, (list, tuple)) for size in sizes)


def _elements(shapes: Sequence[Any]) -> int:
    return abs(math.prod(shapes)) if _is_shape(shapes) else sum(map(_elements, shapes))


def _sizes(given: Any) -> Any:
    """Nested lists of shapes, with 1 for the batch size if that is left open."""
    if isinstance(given, list):
        return list(map(_sizes, given))
    shape: Any = given.shape if isinstance(given, InputSpec) else given
    shape = shape if isinstance(shape, tuple) else (shape,)
    if not _is_shape(shape):
        return [_sizes(tuple(part)) for part in shape]
    unknown = [size in (None, -1) for size in shape]
    if sum(unknown) > 1 or any(size is not None and size != -1 and size <= 0 for size in shape):
        raise ValueError(f"sizes must be positive, and only the batch may be None or -1: {shape}")
    return tuple(1 if is_open else size for size, is_open in zip(shape, unknown, strict=True))


def _random(sizes: Any, dtypes: Any) -> Any:
    many = isinstance(dtypes, (list, tuple))
    if isinstance(sizes, tuple):
        return cast(rand(list(sizes)), (dtypes[0] if many else dtypes) or "float32")
    return [_random(part, dtypes[at] if many else dtypes) for at, part in enumerate(sizes)]


class _Row(NamedTuple):
    inputs: Any
    outputs: Any
    parameters: int
    trainable: int


def _row(layer: Layer, inputs: Any, outputs: Any) -> _Row:
    own = layer.parameters(include_sublayers=isinstance(layer, LayerList))
    counts = [(_elements(_shapes(parameter)), parameter.trainable) for parameter in own]
    trainable = sum(count for count, learns in counts if learns)
    return _Row(_shapes(inputs), _shapes(outputs), sum(count for count, _ in counts), trainable)


def _listed_layers(net: Layer) -> list[Layer]:
    """Containers have no row. A whole recurrent network has one, and its cells have none."""
    layers = net.sublayers(include_self=True)
    recurrent = [layer for layer in layers if isinstance(layer, RNNBase)]
    hidden = {part for layer in recurrent for part in layer.sublayers()}
    hidden |= {layer for layer in layers if isinstance(layer, (Sequential, LayerList))}
    hidden |= {net} if len(layers) > 1 else set()
    return [layer for layer in layers if layer not in hidden or layer in recurrent]


def _table(rows: dict[str, _Row], totals: dict[str, int], input_elements: int) -> str:
    cells = [
        [name, str(row.inputs), str(row.outputs), f"{row.parameters:,}"]
        for name, row in rows.items()
    ]
    widths = [
        max([least, *(len(line[column]) for line in cells)])
        for column, least in enumerate(_HEADINGS.values())
    ]
    heading, *body = (
        " ".join(f"{cell:^{width}}" for cell, width in zip(line, widths, strict=True))
        for line in (_HEADINGS, *cells)
    )
    total, trainable = totals.values()
    counts = {"Total": total, "Trainable": trainable, "Non-trainable": total - trainable}
    elements = {
        "Input size": input_elements,
        "Forward/backward pass size": 2 * sum(_elements(row.outputs) for row in rows.values()),
        "Params size": total,
    }
    elements["Estimated Total Size"] = sum(elements.values())
    thin, thick = (mark * (sum(widths) + 5) for mark in "-=")
    lines = [thin, heading, thick, *body, thick]
    lines += [*(f"{kind} params: {count:,}" for kind, count in counts.items()), thin]
    lines += [f"{kind} (MB): {n * _MEGABYTES_AN_ELEMENT:.2f}" for kind, n in elements.items()]
    return "\n".join([*lines, thin, ""])


def summary(
    net: Layer, input_size: Any = None, dtypes: Any = None, input: Any = None
) -> dict[str, Any]:
    """Print the shapes and parameters of each layer that runs, and return the parameters' counts.

    The network runs on `input`, or on random inputs of `input_size`: a tuple, or a list of them.
    """
    if input is not None:
        arguments = [input]
    elif input_size is None:
        raise ValueError("summary needs input_size or input")
    else:
        sizes = _sizes(input_size)
        arguments = _random([sizes] if isinstance(sizes, tuple) else sizes, dtypes)
    rows: dict[str, _Row] = {}

    def note(layer: Layer, inputs: Any, outputs: Any) -> None:
        number = int(layer.full_name().rpartition("_")[2]) + 1
        rows[f"{type(layer).__name__}-{number}"] = _row(layer, inputs, outputs)

    with _observing(net, [(layer, note) for layer in _listed_layers(net)]):
        net(*arguments)
    totals = {
        "total_params": sum(row.parameters for row in rows.values()),
        "trainable_params": sum(row.trainable for row in rows.values()),
    }
    given = list(input.values()) if isinstance(input, dict) else arguments
    print(_table(rows, totals, _elements(_shapes(given))))
    return {name: np.int64(count) for name, count in totals.items()}


export(globals())
