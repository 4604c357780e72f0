"""Decisions about all of a model's gradients, when each process holds only some of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch.distributed as dist

from paddleshim._core.arguments import Tensors
from paddleshim._core.kernel import kernel
from paddleshim._core.place import current_device
from paddleshim._job.group import Group
from paddleshim._kernels.gradient_lists import _norms
from paddleshim._kernels.update import no_results
from paddleshim.nn.clip import ClipGradByGlobalNorm


@kernel(infer=no_results, writes=("grads",), effect=True)
def clip_across_(
    grads: Tensors, shares: list[float], clip_norm: float, group: Group, across: Group | None = None
) -> None:
    """Scale by the norm of the whole group's gradients, whose squares count by their `shares`.

    `across` joins several such groups.
    """
    total = torch.zeros((), dtype=torch.float64, device=current_device())
    if grads:
        squares = torch.cat([_norms([grad.data]) for grad in grads]).square()
        total += squares @ squares.new_tensor(shares)
    group._call(dist.all_reduce, total)
    if across is not None:
        across._call(dist.all_reduce, total)
    factor = clip_norm / total.sqrt().clamp(min=clip_norm)
    for grad in grads:
        grad.data.mul_(factor)


@kernel(infer=no_results, writes=("grad",), effect=True)
def share_overflow_(grad: torch.Tensor, others: Tensors, group: Group) -> None:
    """Make `grad` infinite if any process has a gradient that is not finite, so that all skip."""
    overflowed = torch.stack([~x.isfinite().all() for x in (grad, *others)]).sum()
    group._call(dist.all_reduce, overflowed)
    grad.data.masked_fill_(overflowed > 0, torch.inf)


class _GroupNormClip(ClipGradByGlobalNorm):
    def __init__(
        self,
        clip: ClipGradByGlobalNorm,
        group: Group,
        share: Callable[[Any], float],
        across: Group | None = None,
    ) -> None:
        super().__init__(clip.clip_norm, clip.group_name)
        self._group, self._share, self._across = group, share, across

    def _dygraph_clip(self, params_grads: Iterable[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        chosen = [pair for pair in pairs if getattr(pair[0], "need_clip", True)]
        shares = [self._share(param) for param, _ in chosen]
        grads = [grad for _, grad in chosen]
        clip_across_(grads, shares, self.clip_norm, self._group, self._across)
        return pairs

    _static_clip = _dygraph_clip


def among_owners(clip: Any, group: Group) -> Any:
    """The same clip, when each gradient is held by one process of the group."""
    if isinstance(clip, _GroupNormClip):
        return _GroupNormClip(clip, clip._group, clip._share, group)
    if isinstance(clip, ClipGradByGlobalNorm):
        return _GroupNormClip(clip, group, lambda _: 1.0)
    return clip


def clip_across(optimizer: Any, group: Group, share: Callable[[Any], float]) -> None:
    """Make an optimiser's global norm that of the group's gradients.

    The `share` of a parameter is one over the number of processes that hold the same elements.
    """

    def widened(clip: Any) -> Any:
        return (
            _GroupNormClip(clip, group, share) if isinstance(clip, ClipGradByGlobalNorm) else clip
        )

    optimizer._grad_clip = widened(optimizer._grad_clip)
    for options in optimizer._param_groups or ():
        if isinstance(options, dict) and "grad_clip" in options:
            options["grad_clip"] = widened(options["grad_clip"])
