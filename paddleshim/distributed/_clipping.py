"""Decisions about all of a model's gradients, when each process holds only some of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from paddleshim._job.group import Group
from paddleshim._kernels.group_gradients import clip_across_
from paddleshim.nn.clip import ClipGradByGlobalNorm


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
