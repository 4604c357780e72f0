"""`paddle.fluid.clip`: the clips of `paddle.nn`, with Paddle 1.8's argument `need_clip`."""

# ruff: noqa: F401  (it gathers names)

from __future__ import annotations

from collections.abc import Callable

from paddleshim._core.tensor import TensorBase
from paddleshim.nn.clip import (
    ClipGradBase,
    ClipGradByGlobalNorm,
    ClipGradByNorm,
    ClipGradByValue,
    ErrorClipByValue,
    GradientClipBase,
    append_gradient_clip_ops,
    error_clip_callback,
    set_gradient_clip,
)

_Chooser = Callable[[TensorBase], bool] | None


class _Choosing(ClipGradBase):
    """Clips only the parameters for which the function `need_clip` is true, if there is one."""

    def _choose_by(self, need_clip: _Chooser) -> None:
        if need_clip is not None and not callable(need_clip):
            raise TypeError(f"need_clip must be a function of a parameter, not {need_clip!r}")
        self._chooser = need_clip

    def _needs_clip(self, param: TensorBase) -> bool:
        return super()._needs_clip(param) and (self._chooser is None or self._chooser(param))


class GradientClipByValue(_Choosing, ClipGradByValue):
    """Limits every element to the range from `min`, by default `-max`, to `max`."""

    def __init__(self, max: float, min: float | None = None, need_clip: _Chooser = None) -> None:
        super().__init__(max, min)
        self._choose_by(need_clip)


class GradientClipByNorm(_Choosing, ClipGradByNorm):
    """Scales each gradient down, if need be, to an L2 norm of `clip_norm`."""

    def __init__(self, clip_norm: float, need_clip: _Chooser = None) -> None:
        super().__init__(clip_norm)
        self._choose_by(need_clip)


class GradientClipByGlobalNorm(_Choosing, ClipGradByGlobalNorm):
    """Scales the gradients down, if need be, to a joint L2 norm of `clip_norm`."""

    def __init__(
        self,
        clip_norm: float,
        group_name: str = "default_group",
        need_clip: _Chooser | bool = None,
        auto_skip_clip: bool = False,
    ) -> None:
        super().__init__(clip_norm, group_name, auto_skip_clip)
        # From Paddle 2.0 on, the hint `auto_skip_clip` was the third argument.
        self._choose_by(None if isinstance(need_clip, bool) else need_clip)
