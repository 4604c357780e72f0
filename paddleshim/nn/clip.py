"""Gradient clipping, which an optimiser applies before regularisation."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from paddleshim._core.aliases import TensorLike
from paddleshim._core.mode import mode
from paddleshim._core.public import method_of
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.block import Block
from paddleshim._ir.editor import editing
from paddleshim._ir.program import Program, default_main_program
from paddleshim._ir.variable import Variable
from paddleshim._kernels import backward_only, gradient_lists
from paddleshim._ops.by_name import operator

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

_Pairs = list[tuple[Any, Any]]


class ClipGradBase:
    """Called with (parameter, gradient) pairs, it returns them with the gradients clipped.

    Parameters whose `need_clip` is false are passed through. A subclass defines `_clip`, or
    Paddle's pair `_dygraph_clip` and `_static_clip`.
    """

    def __call__(self, params_grads: Iterable[tuple[Any, Any]]) -> _Pairs:
        if mode.recorder is not None:
            return self._static_clip(params_grads)
        with torch.no_grad():
            return self._dygraph_clip(params_grads)

    def _clip(self, grads: list[TensorBase]) -> Sequence[TensorBase]:
        raise NotImplementedError(f"{type(self).__name__} does not say how to clip in this mode")

    def _needs_clip(self, param: TensorBase) -> bool:
        return getattr(param, "need_clip", True)

    def _dygraph_clip(self, params_grads: Iterable[tuple[Any, Any]]) -> _Pairs:
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        chosen = [at for at, (param, _) in enumerate(pairs) if self._needs_clip(param)]
        if chosen:
            for at, grad in zip(chosen, self._clip([pairs[at][1] for at in chosen]), strict=True):
                pairs[at] = pairs[at][0], grad
        return pairs

    _static_clip = _dygraph_clip


class ClipGradByValue(ClipGradBase):
    """Limits every element to the range from `min`, by default `-max`, to `max`."""

    def __init__(self, max: float, min: float | None = None) -> None:
        if min is None and max <= 0:
            raise AssertionError(f"max must be positive when there is no min, but it is {max}")
        self.max, self.min = float(max), float(-max if min is None else min)

    def _clip(self, grads: list[TensorBase]) -> Sequence[TensorBase]:
        if self.min > self.max:
            raise ValueError(f"min must not exceed max, but they are {self.min} and {self.max}")
        return gradient_lists.clip_each_by_value(grads, self.min, self.max)

    def __str__(self) -> str:
        return f"Clip Gradient By Value, min = {self.min:f}, max={self.max:f}"


class ClipGradByNorm(ClipGradBase):
    """Scales each gradient down, if need be, to an L2 norm of `clip_norm`."""

    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = float(clip_norm)

    def _clip(self, grads: list[TensorBase]) -> Sequence[TensorBase]:
        return gradient_lists.clip_each_by_norm(grads, self.clip_norm)

    def __str__(self) -> str:
        return f"Gradient Clip By Norm, clip_norm={self.clip_norm:f}"


class ClipGradByGlobalNorm(ClipGradBase):
    """Scales all gradients by `clip_norm / max(their joint L2 norm, clip_norm)`.

    In eager mode it does so in place. `auto_skip_clip` is a hint.
    """

    def __init__(
        self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False
    ) -> None:
        if not isinstance(auto_skip_clip, bool):
            raise AssertionError(f"auto_skip_clip must be a bool, but received {auto_skip_clip!r}")
        self.clip_norm = float(clip_norm)
        self.group_name, self.auto_skip_clip = group_name, auto_skip_clip

    def _clip(self, grads: list[TensorBase]) -> Sequence[TensorBase]:
        if mode.recorder is not None:
            return gradient_lists.clip_by_global_norm(grads, self.clip_norm)
        gradient_lists.clip_by_global_norm_(grads, self.clip_norm)
        return grads

    def __str__(self) -> str:
        return f"Gradient Clip By GlobalNorm, global_norm={self.clip_norm:f}"


GradientClipBase = ClipGradBase
GradientClipByValue = ClipGradByValue
GradientClipByNorm = ClipGradByNorm
GradientClipByGlobalNorm = ClipGradByGlobalNorm


def _squared_l2_norm(x: TensorBase) -> TensorBase:
    """The sum of the squares, with the shape [1]."""
    return x.square().sum().reshape([1])


def set_gradient_clip(
    clip: ClipGradBase, param_list: Sequence[Any] | None = None, program: Program | None = None
) -> None:
    """Clip these parameters, by default all of the program's, if an optimiser has no grad_clip."""
    if not isinstance(clip, ClipGradBase):
        raise TypeError(f"clip must be a ClipGradBase, but received {type(clip).__name__}")
    block = (program or default_main_program()).global_block()
    for item in block.all_parameters() if param_list is None else param_list:
        param = block.var(item) if isinstance(item, str) else item
        if not isinstance(param, TensorBase):
            raise TypeError(f"param_list holds parameters or their names, not {item!r}")
        param.gradient_clip_attr = clip  # type: ignore[attr-defined]


def clip_by_norm(x: TensorLike, max_norm: float, name: str | None = None) -> TensorLike:
    """`x`, scaled down if need be to an L2 norm of `max_norm`."""
    return operator("clip_by_norm")(x, max_norm)


def append_gradient_clip_ops(param_grads: _Pairs) -> _Pairs:
    """Apply each parameter's own `gradient_clip_attr`. Global norms are taken by `group_name`."""
    members: dict[Any, list[int]] = defaultdict(list)
    clips: dict[Any, Any] = {}
    pairs = [(param, grad) for param, grad in param_grads if grad is not None]
    for at, (param, _) in enumerate(pairs):
        if (clip := getattr(param, "gradient_clip_attr", None)) is None:
            continue
        key = clip.group_name if isinstance(clip, ClipGradByGlobalNorm) else clip
        if clips.setdefault(key, clip) is not clip and clips[key].clip_norm != clip.clip_norm:
            raise ValueError(f"the parameters of the clip group {key!r} differ in clip_norm")
        members[key].append(at)
    for key, chosen in members.items():
        for at, pair in zip(chosen, clips[key]([pairs[at] for at in chosen]), strict=True):
            pairs[at] = pair
    return pairs


class ErrorClipByValue:
    """As a variable's `error_clip`, it limits the gradient that flows back through the variable."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max, self.min = float(max), float(-max if min is None else min)

    def __str__(self) -> str:
        return f"ByValue, min={self.min:f}, max={self.max:f}"


@method_of(Variable)
def _set_error_clip(self: Variable, error_clip: ErrorClipByValue | None) -> None:
    self.error_clip = error_clip


def error_clip_callback(block: Block, context: object = None) -> None:
    """Make the `error_clip` of each variable of a block act on the gradients recorded from now on.

    An optimiser does this by itself.
    """
    for variable in [v for v in block.vars.values() if v.error_clip is not None]:
        clip, old = variable.error_clip, variable.value
        if not isinstance(clip, ErrorClipByValue):
            raise TypeError(f"the error_clip of {variable.name} is not an ErrorClipByValue")
        if all(user.kernel.name != "clip_gradient" for user in old.users):
            with editing(block) as edit:
                with edit.inserting_after(old.node):
                    new = backward_only.clip_gradient(variable, clip.min, clip.max).value
                edit.replace_uses(old, new, but=[new.node])
