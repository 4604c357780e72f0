"""A quantised model's final form: pairs of layers that go to levels and back, at fixed scales."""

from __future__ import annotations

import abc
import math
from typing import Any

from paddleshim._core import errors
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._kernels import fake_quantization as kernels
from paddleshim.nn.layer.layers import Layer
from paddleshim.nn.quant.base import statistic, through
from paddleshim.tensor import to_tensor

#: The largest value of an 8-bit float, by the bits of its exponent and mantissa.
_FLOAT8_BOUNDS = {(4, 3): 448, (5, 2): 57344}


class _Linear(Layer):
    """A matrix of scales is for groups of rows, and so gives their size itself."""

    def __init__(
        self,
        scales: Any,
        zero_point: Any = None,
        quant_axis: int | None = None,
        bit_length: int | tuple[int, int] = 8,
        group_size: int = 128,
    ) -> None:
        super().__init__()
        if isinstance(bit_length, tuple) and bit_length not in _FLOAT8_BOUNDS:
            raise NotImplementedError(f"an 8-bit float is (4, 3) or (5, 2), not {bit_length}")
        if scales is None:
            raise ValueError("there is no scale yet: run the model on some data before converting")
        self._scales = self._fixed("scale", scales)
        # A checkpoint of Paddle's has NaN for no zero point.
        self._zero_point = self._fixed("zero_point", math.nan if zero_point is None else zero_point)
        if zero_point is not None and to_tensor(zero_point).astype(bool).any():
            if self._scales.ndim > 1:
                raise NotImplementedError("groups of rows cannot have zero points")
            errors.warn("as in Paddle, quantisation is symmetric: the zero point is only stored")
        self._quant_axis = -1 if quant_axis is None else quant_axis
        if isinstance(bit_length, tuple):
            self._bit_length, self._qmax = 8, _FLOAT8_BOUNDS[bit_length]
        else:
            self._bit_length, self._qmax = bit_length, 2 ** (bit_length - 1) - 1

    def _fixed(self, kind: str, values: Any) -> Any:
        values = to_tensor(values, "float32")
        parameter = statistic(self, f"quant_dequant.{kind}", 0, values.shape, "float32")
        parameter.set_value(values)
        return parameter

    @classmethod
    def from_quanter(cls, quanter: Any) -> Any:
        """The layer for what a quanter or an observer has found."""
        return cls(
            quanter.scales(), quanter.zero_points(), quanter.quant_axis(), quanter.bit_length()
        )


class LinearQuanter(_Linear):
    """From values to levels, which are still floats."""

    def forward(self, input: TensorLike) -> Any:
        return kernels.quantize_linear(input, self._scales, self._quant_axis, self._qmax)


class LinearDequanter(_Linear):
    """From levels to values."""

    def forward(self, input: TensorLike) -> Any:
        return kernels.dequantize_linear(input, self._scales, self._quant_axis, self._qmax)


class LinearQuanterDequanter(Layer):
    """To levels and back. Either half may be None."""

    def __init__(self, quanter: Any, dequanter: Any) -> None:
        super().__init__()
        self._quanter, self._dequanter = quanter, dequanter

    def forward(self, input: TensorLike) -> Any:
        return through(input, self._quanter, self._dequanter)

    @classmethod
    def from_quanter(cls, quanter: Any) -> LinearQuanterDequanter:
        """The pair for what a quanter or an observer has found."""
        return cls(LinearQuanter.from_quanter(quanter), LinearDequanter.from_quanter(quanter))


class ConvertibleQuantedLayer(Layer, metaclass=abc.ABCMeta):
    """A layer that names its quanters, so that `convert` can fix their scales."""

    def __init__(self) -> None:
        super().__init__()
        self.converted = False

    @abc.abstractmethod
    def weights_to_quanters(self) -> list[tuple[str, str]]:
        """The attribute of each weight, with that of its quanter."""

    @abc.abstractmethod
    def activation_quanters(self) -> list[str]:
        """The attributes of the other quanters."""

    def _convert_quanter_to_qdq(self, quanter_name: str) -> Any:
        if (quanter := getattr(self, quanter_name, None)) is not None:
            setattr(self, quanter_name, quanter := LinearQuanterDequanter.from_quanter(quanter))
        return quanter

    def _convert(self, remain_weight: bool = False) -> None:
        if self.converted:
            raise AssertionError("this layer has been converted already")
        for weight_name, quanter_name in self.weights_to_quanters():
            pair = self._convert_quanter_to_qdq(quanter_name)
            if pair is not None and not remain_weight:
                weight = getattr(self, weight_name)
                weight.set_value(pair._quanter(weight))
                pair._quanter = None
        for quanter_name in self.activation_quanters():
            self._convert_quanter_to_qdq(quanter_name)
        self.converted = True


export(globals())
