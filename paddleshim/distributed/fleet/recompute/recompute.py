"""`recompute`: running a function again instead of keeping what its gradient needs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels.recomputation import replayed
from paddleshim._unsupported import Unsupported

check_recompute_necessary = switch_rng_state_tracker = Unsupported(
    "the parts of Paddle's recompute", "call recompute itself"
)


def recompute(
    function: Callable[..., Any],
    *args: Any,
    preserve_rng_state: bool = True,
    use_reentrant: bool = True,
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`, run again in the backward pass instead of keeping its results.

    `use_reentrant` is a hint. In static mode the call is recorded like any other.
    """
    if not (in_dynamic_mode() and torch.is_grad_enabled()):
        return function(*args, **kwargs)
    # The caller may rebind a Tensor, or leave `auto_cast`, before the second run.
    given = list(leaves((args, list(kwargs.values())), Tensor))
    held = {id(tensor): tensor._t for tensor in given}
    autocast = mode.autocast

    def as_it_was(tensor: Tensor) -> Tensor:
        return tensor if tensor._t is held[id(tensor)] else wrap(held[id(tensor)])

    def restore(item: Any) -> Any:
        changed = any(as_it_was(tensor) is not tensor for tensor in leaves(item, Tensor))
        return map_tree(as_it_was, item, Tensor) if changed else item

    def run() -> Any:
        with mode.using(recorder=None, autocast=autocast):
            return function(*map(restore, args), **{k: restore(v) for k, v in kwargs.items()})

    return replayed(run, preserve_rng_state)


def recompute_sequential(
    ctx: Mapping[str, Any], functions: Iterable[Callable[..., Any]], *args: Any, **kwargs: Any
) -> Any:
    """Run `functions` in turn, in `ctx["segments"]` runs. All but the last are recomputed."""
    steps, segments = list(functions), ctx.get("segments", 1)
    size, same_random = len(steps) // segments, ctx.get("preserve_rng_state", True)

    def run(start: int, stop: int | None, x: Any) -> Any:
        return functools.reduce(lambda x, step: step(x), steps[start:stop], x)

    (x,) = args
    for start in range(0, size * (segments - 1), max(size, 1)):
        x = recompute(run, start, start + size, x, preserve_rng_state=same_random, **kwargs)
    return run(size * (segments - 1), None, x)


def recompute_hybrid(
    ctx: Mapping[str, Any], function: Callable[..., Any], *args: Any, **kwargs: Any
) -> Any:
    """`recompute` in a model group. The "offload" and "partition" of `ctx` are hints."""
    return recompute(function, *args, **kwargs)


export(globals())
