"""`paddle.quantization.observers`: for quantisation after training."""

from __future__ import annotations

import sys
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import alias_module, export
from paddleshim.quantization.factory import BaseObserver, ObserverFactory
from paddleshim.tensor import maximum, zeros_like


class AbsmaxObserver(ObserverFactory):
    """Finds the largest magnitude of all the tensors that pass."""

    def __init__(self, quant_bits: Any = 8) -> None:
        super().__init__(quant_bits=quant_bits)

    def _get_class(self) -> Any:
        return AbsmaxObserverLayer


class GroupWiseWeightObserver(ObserverFactory):
    """Finds the largest magnitude in each column of each `group_size` rows of a weight."""

    def __init__(self, quant_bits: Any = 8, group_size: int = 128) -> None:
        super().__init__(quant_bits=quant_bits, group_size=group_size)

    def _get_class(self) -> Any:
        return GroupWiseWeightObserverLayer


class AbsmaxObserverLayer(BaseObserver):
    """What `AbsmaxObserver` makes."""

    def __init__(self, layer: Any, quant_bits: Any = 8) -> None:
        super().__init__()
        self._quant_bits = quant_bits
        self._max: Any = None

    def forward(self, input: TensorLike) -> Any:
        largest = input.detach().abs().max()
        self._max = largest if self._max is None else maximum(largest, self._max.cast(input.dtype))
        return input

    def cal_thresholds(self) -> None:
        """There is nothing to work out: the scale is the largest magnitude so far."""

    def scales(self) -> Any:
        return self._max

    def zero_points(self) -> Any:
        return None if self._max is None else zeros_like(self._max)

    def quant_axis(self) -> int:
        return -1

    def bit_length(self) -> Any:
        return self._quant_bits


class GroupWiseWeightObserverLayer(AbsmaxObserverLayer):
    """What `GroupWiseWeightObserver` makes."""

    def __init__(self, layer: Any, quant_bits: Any = 8, group_size: int = 128) -> None:
        super().__init__(layer, quant_bits)
        self.group_size = group_size

    def forward(self, inputs: Any) -> Any:
        if inputs.ndim != 2 or inputs.shape[0] % self.group_size:
            raise AssertionError(f"{inputs.shape} is no matrix of groups of {self.group_size} rows")
        groups = inputs.detach().unflatten(0, [-1, self.group_size]).cast("float32")
        largest = groups.abs().max(axis=1)
        self._max = largest.masked_fill(largest == 0, 1e-8)
        return inputs

    def min_value(self) -> float:
        """The least magnitude."""
        return 0.0

    def max_value(self) -> Any:
        """The largest magnitudes."""
        return self._max


for _name in ("abs_max", "groupwise"):
    alias_module(f"{__name__}.{_name}", sys.modules[__name__])
export(globals())
