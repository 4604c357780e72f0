"""The names by which public signatures say what an argument may be."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, Union

import numpy as np
import torch

from paddleshim._core.dtype import DataType, VarType
from paddleshim._core.place import Place
from paddleshim._core.tensor import Tensor

#: A Tensor, or in static mode a Variable. Many functions also take an array or a number there, so
#: a checker accepts anything, while an editor offers Tensor's methods. (Jedi needs the `Union`.)
TensorLike: TypeAlias = Union[Tensor, Any]  # noqa: UP007
#: One tensor, or a list or tuple of them.
TensorOrList: TypeAlias = Union[Tensor, Sequence[Tensor], Any]  # noqa: UP007
#: A number, or a tensor of one element.
ScalarLike: TypeAlias = float | np.number | Tensor
#: An int, or a tensor of one element.
IntLike: TypeAlias = int | np.integer | Tensor
#: One int or several, such as axes or strides. A tensor may stand for any of them, or for all.
IntsLike: TypeAlias = IntLike | Sequence[IntLike] | np.ndarray
#: `"SAME"`, `"VALID"`, one int, or for each axis an int or a pair of them.
PaddingLike: TypeAlias = str | IntsLike | Sequence[Sequence[int]]
#: The size of each axis. Where a size may be unknown, that is None or -1.
ShapeLike: TypeAlias = Sequence[IntLike | None] | np.ndarray | Tensor
#: `paddle.float32`, `"float32"` or `np.float32`. None asks for the default, where there is one.
DTypeLike: TypeAlias = DataType | VarType | str | np.dtype | torch.dtype | type | None
#: `paddle.CUDAPlace(0)` or `"gpu:0"`. None is the current device.
PlaceLike: TypeAlias = Place | torch.device | str | None
