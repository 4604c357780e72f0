"""Which operators run in half precision, by the kernels' `amp` traits and the user's lists."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import torch

from paddleshim._core.arguments import Kind, leaves, map_tree
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import Kernel, cast
from paddleshim._core.place import current_device
from paddleshim._core.tensor import TensorBase

HALVES = {"float16": torch.float16, "bfloat16": torch.bfloat16}
LEVELS = ("O0", "OD", "O1", "O2")
CASTABLE = (torch.float32, torch.float16, torch.bfloat16)
_OPERANDS = (Kind.TENSOR, Kind.TENSORS, Kind.OPERAND)


def accelerated() -> bool:
    """Whether eager mode can use mixed precision. In Paddle it has no effect on the CPU."""
    return current_device().type != "cpu"


def half_dtype(dtype: Any) -> torch.dtype:
    """The torch dtype for "float16" or "bfloat16", or for Paddle's dtypes of those names."""
    name = str(dtype).lower().removeprefix("paddle.")
    check_choice("dtype", name, HALVES)
    return HALVES[name]


@dataclass
class Policy:
    """One setting of mixed precision. Called as `mode.autocast`, it casts a kernel's operands."""

    dtype: torch.dtype
    level: str
    #: At O2, an operator on no list still runs in float32 if it has a float32 operand.
    promote: bool = True
    #: The user's lists, which overrule Paddle's.
    white: Collection[str] = ()
    black: Collection[str] = ()

    def __post_init__(self) -> None:
        check_choice("level", self.level, LEVELS)
        if both := set(self.white) & set(self.black):
            raise ValueError(f"{sorted(both)} cannot be in the custom white and black lists both")
        self._rules: dict[Kernel, tuple[list[int], torch.dtype | None]] = {}

    def _listed(self, kernel: Kernel) -> torch.dtype | None:
        """The dtype that a kernel runs in, or None if that follows from its operands."""
        names = kernel.names()
        if kernel.amp == "float32" or not names.isdisjoint(self.black):
            return torch.float32
        if kernel.amp == "white" or not names.isdisjoint(self.white):
            return self.dtype
        if kernel.amp == "always_black" or (kernel.amp is not None and self.level == "O1"):
            return torch.float32
        if self.level == "OD":
            return torch.float32
        return self.dtype if self.level == "O2" and not self.promote else None

    def positions(self, kernel: Kernel) -> list[int]:
        """Which of a kernel's arguments may be cast. A mask may not: -1e9 overflows float16."""
        if kernel not in self._rules:
            found = [
                at
                for at, parameter in enumerate(kernel.parameters)
                if parameter.kind in _OPERANDS and parameter.name not in (*kernel.writes, "mask")
            ]
            is_left = kernel.amp == "listed" and kernel.names().isdisjoint(
                {*self.white, *self.black}
            )
            count = 0 if is_left or kernel.name.endswith("_") else kernel.amp_casts
            self._rules[kernel] = found[:count], self._listed(kernel)
        return self._rules[kernel][0]

    def target(self, kernel: Kernel, dtypes: Iterable[torch.dtype]) -> torch.dtype:
        """The dtype to run in, given those of the operands at the kernel's `positions`."""
        return self._rules[kernel][1] or (torch.float32 if torch.float32 in dtypes else self.dtype)

    def __call__(self, kernel: Kernel, arguments: list[Any]) -> list[Any]:
        positions = self.positions(kernel)
        operands = leaves([arguments[at] for at in positions], TensorBase)
        dtypes = {operand._spec.dtype for operand in operands}.intersection(CASTABLE)
        dtype = self.target(kernel, dtypes)
        if dtypes <= {dtype}:
            return arguments
        dtypes.discard(dtype)

        def convert(tensor: TensorBase) -> TensorBase:
            return cast(tensor, dtype) if tensor._spec.dtype in dtypes else tensor

        return [
            map_tree(convert, argument, TensorBase) if at in positions else argument
            for at, argument in enumerate(arguments)
        ]
