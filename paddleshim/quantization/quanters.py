"""`paddle.quantization.quanters`: for quantisation-aware training."""

from __future__ import annotations

import sys
from typing import Any

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.namespace import alias_module, export
from paddleshim._kernels.fake_quantization import fake_quantize
from paddleshim.nn.quant.base import MovingScale
from paddleshim.quantization.factory import BaseQuanter, QuanterFactory


class FakeQuanterWithAbsMaxObserver(QuanterFactory):
    """Rounds a tensor to the levels of a moving average of its largest magnitudes."""

    def __init__(
        self,
        moving_rate: float = 0.9,
        bit_length: int = 8,
        dtype: DTypeLike = "float32",
        name: str | None = None,
    ) -> None:
        super().__init__(name=name, moving_rate=moving_rate, bit_length=bit_length, dtype=dtype)

    def _get_class(self) -> Any:
        return FakeQuanterWithAbsMaxObserverLayer


class FakeQuanterWithAbsMaxObserverLayer(BaseQuanter, MovingScale):
    """What `FakeQuanterWithAbsMaxObserver` makes."""

    def __init__(
        self,
        layer: Any,
        name: str | None = None,
        moving_rate: float = 0.9,
        bit_length: int = 8,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__()
        self._bit_length = bit_length
        self._declare(name or "quant_dequant", moving_rate, dtype, scale=0.001, count=1)

    def forward(self, input: TensorLike) -> Any:
        return fake_quantize(input, self._follow(input), self._bit_length)

    def scales(self) -> Any:
        return self._scale

    def zero_points(self) -> None:
        return None

    def quant_axis(self) -> int:
        return -1

    def bit_length(self) -> int:
        return self._bit_length


alias_module(f"{__name__}.abs_max", sys.modules[__name__])
export(globals())
