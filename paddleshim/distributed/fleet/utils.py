"""`fleet.utils`: trading time for memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._graph.recorder import in_dynamic_mode
from paddleshim._kernels.torch_private import checkpoint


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
    if not in_dynamic_mode():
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

    def run(*_: Any) -> Any:
        with mode.using(recorder=None, autocast=autocast):
            return function(*map(restore, args), **{k: restore(v) for k, v in kwargs.items()})

    return checkpoint(
        run,
        *held.values(),
        use_reentrant=False,
        preserve_rng_state=preserve_rng_state,
        early_stop=False,
    )


export(globals())
