"""The operator that MindSpore's tests use to get dynamic shapes."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.kernel import kernel
from paddleshim.mindspore._results import returned


@kernel(infer=lambda x: x.with_shape([None] * x.ndim))
def forget_shape(x: torch.Tensor) -> torch.Tensor:
    """`x`, with every size unknown to the program that records it."""
    return x.view_as(x)


class GpuConvertToDynamicShape:
    """The identity, after which every size is unknown in graph mode. It works on any device."""

    def __call__(self, x: Any) -> Any:
        return returned(forget_shape(x))
