"""The kernels that choose a branch, and the one that stops a run."""

from __future__ import annotations

import torch

from paddleshim._core.arguments import Ints, Tensors
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec


@kernel(infer=lambda predicates: Spec((), torch.int64))
def first_true(predicates: Tensors) -> torch.Tensor:
    """The position of the first true predicate, or their number if none is."""
    flags = torch.stack([predicate.reshape(()).bool() for predicate in predicates])
    return (flags.cumsum(0) == 0).sum()


@kernel(infer=lambda key, keys: Spec((), torch.int64))
def position_of(key: torch.Tensor, keys: Ints) -> torch.Tensor:
    """The position of `key` among `keys`, or their number if it is not there."""
    return (key.reshape(()) == key.new_tensor(keys, dtype=torch.int64)).cumsum(0).eq(0).sum()


@kernel(effect=True, infer=lambda *_: None)
def assertion(cond: torch.Tensor, data: Tensors, summarize: int) -> None:
    """Raise unless `cond` holds, and show the first `summarize` elements of each of `data`."""
    if not cond:
        shown = [x.flatten()[: None if summarize < 0 else summarize].tolist() for x in data]
        raise ValueError(f"(InvalidArgument) an Assert's condition is false. Its data: {shown}")
