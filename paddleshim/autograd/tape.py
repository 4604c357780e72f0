"""Gradients of what eager mode has computed."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import torch

from paddleshim._core.aliases import TensorOrList
from paddleshim._core.errors import reverse_pass
from paddleshim._core.integer_gradients import as_gradient_of, in_graph
from paddleshim._core.mode import mode, outside_torch_autocast
from paddleshim._core.namespace import export
from paddleshim._core.tensor import NO_GRAPH_DUMP, Tensor, TensorBase, gradient_start, wrap
from paddleshim._ir.backward import gradients
from paddleshim._ir.variable import Variable


def _listed(what: str, items: Any, optional: bool = False) -> list[Any]:
    items = list(items) if isinstance(items, (list, tuple, set)) else [items]
    if not items:
        raise AssertionError(f"{what} cannot be empty")
    for item in items:
        if not isinstance(item, TensorBase) and not (optional and item is None):
            raise AssertionError(f"{what} must be Tensors, but received {type(item).__name__}")
    return items


def _absent(items: Any) -> bool:
    return items is None or (isinstance(items, (list, tuple, set)) and not items)


def _roots(outputs: list[Tensor], seeds: Any) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    """The outputs that are in a graph, and the gradient to start from for each."""
    seeds = [None] * len(outputs) if _absent(seeds) else _listed("gradients", seeds, True)
    if len(seeds) != len(outputs):
        raise AssertionError(
            f"there are {len(outputs)} outputs, but {len(seeds)} gradients for them"
        )
    ys, starts = [], []
    for y, seed in zip(outputs, seeds, strict=True):
        root, start = gradient_start(in_graph(y), seed)
        if root.requires_grad:
            ys.append(root)
            starts.append(start)
    return ys, starts


def _refuse_drawing(path: str | None) -> None:
    if path is not None:
        raise NotImplementedError(NO_GRAPH_DUMP)


def backward(
    tensors: TensorOrList,
    grad_tensors: Any = None,
    retain_graph: bool = False,
    *,
    dump_backward_graph_path: str | None = None,
) -> None:
    """Add the gradient of the sum of `tensors` to `grad` of every leaf."""
    _refuse_drawing(dump_backward_graph_path)
    ys, seeds = _roots(_listed("tensors", tensors), grad_tensors)
    if ys:
        with reverse_pass, outside_torch_autocast():
            torch.autograd.backward(ys, seeds, retain_graph)


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Any = None,
    *,
    dump_backward_graph_path: str | None = None,
) -> list[Any]:
    """The gradient of the sum of `outputs` for each input. No tensor's `grad` changes."""
    _refuse_drawing(dump_backward_graph_path)
    if not only_inputs:
        raise AssertionError("only_inputs=False is not supported, in Paddle either")
    outputs, inputs = _listed("outputs", outputs), _listed("inputs", inputs)
    blocked = [] if _absent(no_grad_vars) else _listed("no_grad_vars", no_grad_vars)
    if any(x.is_sparse() for x in (*outputs, *inputs)):
        return _sparse_grad(
            outputs, inputs, grad_outputs, retain_graph, create_graph, True, allow_unused, blocked
        )
    if isinstance(outputs[0], Variable):
        return gradients(outputs, inputs, grad_outputs, blocked)

    if mode.whole_graph and torch.is_grad_enabled():
        retain_graph = create_graph = True
    ys, seeds = _roots(outputs, grad_outputs)
    sources = [in_graph(x)._t for x in inputs]
    groups = [_incarnations(x) if x.requires_grad else [] for x in sources]
    xs = [x for group in groups for x in group]
    found: Any = [None] * len(xs)
    if xs and ys:
        with reverse_pass, outside_torch_autocast(), ExitStack() as hooks:
            for tensor in blocked:
                if tensor._t.grad_fn is not None:
                    hooks.enter_context(_block(tensor._t))
            found = torch.autograd.grad(
                ys, xs, seeds, retain_graph, create_graph, allow_unused=True
            )
    remaining = iter(found)
    results = [_total([next(remaining) for _ in group]) for group in groups]
    if not allow_unused:
        results = _with_zeros(results, sources, ys)
    for index, result in enumerate(results):
        if result is None and not allow_unused:
            raise ValueError(
                f"(InvalidArgument) input {index} is not in the graph of the outputs, or its "
                "stop_gradient is True. Pass allow_unused=True to get None for it."
            )
    owned = [None if result is None else _own(result, seeds, create_graph) for result in results]
    for derivative, x in zip(owned, sources, strict=True) if create_graph else ():
        node: Any = None if derivative is None else derivative._t.grad_fn
        if node is not None:
            node.metadata[vars(x).setdefault("mark", object())] = True
    return list(map(as_gradient_of, inputs, owned))


def _incarnations(x: torch.Tensor) -> list[torch.Tensor]:
    """The tensors whose gradients add up to that of `x`: several after `x.data = y`."""
    if "stands_for" not in vars(x):
        return [x]
    return [tensor for get in vars(x)["stands_for"] if (tensor := get()) is not None]


def _total(gradients: list[torch.Tensor | None]) -> torch.Tensor | None:
    terms = [gradient.to_dense() for gradient in gradients if gradient is not None]
    return sum(terms[1:], terms[0]) if terms else None


def _with_zeros(results: list[Any], xs: list[torch.Tensor], ys: list[torch.Tensor]) -> list[Any]:
    """The gradients, with zeros for a second derivative that vanishes, such as that of `x * w`.

    Paddle keeps the derivative of a product connected to its variable, and torch does not. So
    `grad` gives each variable and its derivative's node a common mark, to look for behind `ys`.
    """
    pairs = list(zip(results, xs, strict=True))
    if not any(result is None and "mark" in vars(x) for result, x in pairs):
        return results
    pending: list[Any] = [y.grad_fn for y in ys]
    nodes = set()
    while pending:
        if (node := pending.pop()) is not None and node not in nodes:
            nodes.add(node)
            pending += [earlier for earlier, _ in node.next_functions]
    marks = {mark for node in nodes for mark in node.metadata}
    return [
        torch.zeros_like(x) if result is None and vars(x).get("mark") in marks else result
        for result, x in pairs
    ]


def _sparse_grad(outputs: list[Any], inputs: list[Any], seeds: Any, *options: Any) -> list[Any]:
    """`grad` by way of the stored values, which are what torch differentiates."""
    seeds = [None] * len(outputs) if _absent(seeds) else _listed("gradients", seeds, True)
    seeds = [y._seed(s) if y.is_sparse() else s for y, s in zip(outputs, seeds, strict=True)]
    ys, xs = ([x._values if x.is_sparse() else x for x in side] for side in (outputs, inputs))
    found = zip(inputs, grad(ys, xs, seeds, *options), strict=True)
    return [x._with(g) if g is not None and x.is_sparse() else g for x, g in found]


def _block(tensor: torch.Tensor) -> Any:
    """Stop gradients at an intermediate result, until the returned handle is closed."""

    def hook(grads: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(None if at == tensor.output_nr else g for at, g in enumerate(grads))

    assert tensor.grad_fn is not None
    return tensor.grad_fn.register_prehook(hook)


def _own(result: torch.Tensor, seeds: list[torch.Tensor], create_graph: bool) -> Tensor:
    """Torch may hand back a seed itself, a broadcast view, or a constant outside the graph."""
    if not result.is_contiguous() or any(result is seed for seed in seeds):
        result = result.clone(memory_format=torch.contiguous_format)
    if create_graph and not result.requires_grad:
        result = result.detach().requires_grad_()
    return wrap(result)


export(globals())
