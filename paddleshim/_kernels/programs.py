"""The kernels that only programs have: branches, loops and gradients.

A branch or loop is given its blocks as Python functions, so torch's tape differentiates through it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from paddleshim._core.arguments import Int, Tensors, Tree
from paddleshim._core.kernel import KERNELS, kernel

# A block may yield what it was given, and a kernel may not.
as_views = KERNELS["share_data"].function


@kernel(name="switch", shards="itself", lod="itself")
def _switch(index: Int, branches: list[Any], captured: Tree) -> list[Any]:
    return as_views(branches[index](*captured))


@kernel(name="while_loop", shards="itself", lod="itself")
def _while_loop(body: Any, carried: Tree, captured: Tree) -> list[Any]:
    """The first carried value is the condition."""
    while carried[0]:
        carried = body(*carried, *captured)
    return as_views(carried)


@kernel(name="grad", shards="itself", lod="none")
def _grad(
    outputs: Tensors,
    inputs: Tree,
    seeds: Tree,
    retain_graph: bool = True,
    create_graph: bool = True,
) -> list[Any]:
    """The gradient for each input: a list of the successive values of one variable.

    An input that is a tuple instead keeps its gradient sparse, if it is.
    The executor sets the last two arguments from what follows in the program.
    """
    live = [(y, seed) for y, seed in zip(outputs, seeds, strict=True) if y.requires_grad]
    flat = [x for versions in inputs for v in versions for x in (v if type(v) is list else (v,))]
    found: Iterable[torch.Tensor | None] = [None] * len(flat)
    if live and flat:
        ys = [y for y, _ in live]
        seeds = [torch.ones_like(y) if seed is None else seed.to(y.dtype) for y, seed in live]
        found = torch.autograd.grad(ys, flat, seeds, retain_graph, create_graph, allow_unused=True)
    remaining = iter(found)
    return [_total(versions, remaining) for versions in inputs]


def _total(versions: Sequence[Any], gradients: Iterator[torch.Tensor | None]) -> Any:
    if isinstance(versions[0], list):  # a tensor array
        return [_total([item], gradients) for item in versions[0]]
    terms = [term for _ in versions if (term := next(gradients)) is not None]
    terms = terms if isinstance(versions, tuple) else [term.to_dense() for term in terms]
    return sum(terms[1:], terms[0]) if terms else torch.zeros_like(versions[0])


SWITCH, WHILE_LOOP, GRAD = KERNELS["switch"], KERNELS["while_loop"], KERNELS["grad"]
