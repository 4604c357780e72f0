"""Layers for quantisation-aware training, each made from the float layer that it replaces."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from paddleshim._core.aliases import DTypeLike, IntsLike, TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import assign, cast
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor
from paddleshim._kernels import fake_quantization as kernels
from paddleshim.nn.layer.layers import Layer
from paddleshim.nn.quant.base import MovingScale, Reweighted, Scaled, statistic, through
from paddleshim.tensor import matmul

_Maker = Callable[[], Layer] | None


class FakeQuantAbsMax(Scaled):
    """Rounds to the levels of the input's own largest magnitude, kept if `quant_on_weight`."""

    _quant_axis = -1

    def __init__(
        self,
        name: str | None = None,
        quant_bits: int = 8,
        dtype: DTypeLike = "float32",
        quant_on_weight: bool = False,
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        self._quant_bits, self._reduce_type = quant_bits, reduce_type
        stem = f"{name or 'quant_dequant'}.scale"
        self._scale = statistic(self, stem, 0.001, [1], dtype) if quant_on_weight else None

    def forward(self, input: TensorLike) -> TensorLike:
        scale = kernels.abs_max(input, self._quant_axis)
        exporting = isinstance(self._scale, Tensor) and not isinstance(scale, Tensor)
        if self._scale is not None and not exporting:
            self._scale._overwrite(cast(scale, self._scale.dtype))
        self._share_scale()
        return kernels.fake_quantize(input, scale, self._quant_bits, self._quant_axis)


class FakeQuantChannelWiseAbsMax(FakeQuantAbsMax):
    """Rounds a weight with a scale for each index of `quant_axis`."""

    def __init__(
        self,
        name: str | None = None,
        channel_num: int | None = None,
        quant_bits: int = 8,
        quant_axis: int = 0,
        dtype: DTypeLike = "float32",
        quant_on_weight: bool = False,
        reduce_type: str | None = None,
    ) -> None:
        if not quant_on_weight or channel_num is None:
            raise AssertionError("scales by channel need quant_on_weight=True and channel_num")
        super().__init__(name, quant_bits, dtype, False, reduce_type)
        self._quant_axis = quant_axis
        self._scale = statistic(self, f"{name or 'quant_dequant'}.scale", 0, [channel_num], dtype)


class FakeQuantMovingAverageAbsMax(MovingScale):
    """Rounds to the levels of a moving average of the largest magnitudes."""

    def __init__(
        self,
        name: str | None = None,
        moving_rate: float = 0.9,
        quant_bits: int = 8,
        dtype: DTypeLike = "float32",
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        self._quant_bits, self._reduce_type = quant_bits, reduce_type
        self._declare(name or "quant_dequant", moving_rate, dtype, scale=0.001, count=1)

    def forward(self, input: TensorLike) -> TensorLike:
        return kernels.fake_quantize(input, self._follow(input), self._quant_bits)


class MovingAverageAbsMaxScale(MovingScale):
    """Passes its input on, and keeps a moving average of the largest magnitudes."""

    def __init__(
        self,
        name: str | None = None,
        moving_rate: float = 0.9,
        dtype: DTypeLike = "float32",
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        self._reduce_type = reduce_type
        self._declare(name or "outscale", moving_rate, dtype, scale=0, count=0)

    def forward(self, input: TensorLike) -> TensorLike:
        self._follow(input)
        return assign(input)


QuantStub = MovingAverageAbsMaxScale


class _Recipe(NamedTuple):
    """How to quantise either the weights or the activations of a layer."""

    kind: str
    bits: int
    rate: float
    preprocess: _Maker
    custom: _Maker

    def quantizer(self, name: str | None, weight: Any = None, axis: int = 0) -> Layer:
        if self.custom is not None:
            return self.custom()
        if "lsq" in self.kind:
            raise NotImplementedError(f"paddleshim has no learnt step sizes, as {self.kind!r} asks")
        kinds = ["abs_max", "moving_average_abs_max"]
        on_weight = weight is not None
        check_choice("quantize_type", self.kind, kinds + ["channel_wise_abs_max"] * on_weight)
        if self.kind == "abs_max":
            return FakeQuantAbsMax(name, self.bits, "float32", on_weight)
        if self.kind == "moving_average_abs_max":
            return FakeQuantMovingAverageAbsMax(name, self.rate, self.bits)
        count = weight.shape[axis]
        return FakeQuantChannelWiseAbsMax(name, count, self.bits, axis, "float32", True)

    def preprocessor(self) -> Layer | None:
        return None if self.preprocess is None else self.preprocess()


class _Quantized(Reweighted):
    """Rounds a layer's input and weight, each after its `*_pre_layer`, and then runs the layer."""

    #: The axis of the weight that holds the output channels.
    _channel_axis = 1
    #: The quantisers that see one process's part of a tensor. They store the largest scale of all.
    _split: tuple[str, ...] = ()

    def __init__(
        self,
        layer: Any = None,
        weight_bits: int = 8,
        activation_bits: int = 8,
        moving_rate: float = 0.9,
        weight_quantize_type: str = "abs_max",
        activation_quantize_type: str = "abs_max",
        weight_pre_layer: _Maker = None,
        act_pre_layer: _Maker = None,
        weight_quant_layer: _Maker = None,
        act_quant_layer: _Maker = None,
    ) -> None:
        super().__init__()
        weights = weight_quantize_type, weight_bits, moving_rate, weight_pre_layer
        inputs = activation_quantize_type, activation_bits, moving_rate, act_pre_layer
        self._build(layer, _Recipe(*weights, weight_quant_layer), _Recipe(*inputs, act_quant_layer))

    def _build(self, layer: Any, weights: _Recipe, inputs: _Recipe) -> None:
        self._take_over(layer)
        self._fake_quant_weight = weights.quantizer(
            self.weight.name, self.weight, self._channel_axis
        )
        self._fake_quant_input = inputs.quantizer(layer.full_name())
        for name in self._split:
            getattr(self, name)._reduce_type = "max"
        self._act_preprocess, self._weight_preprocess = (
            inputs.preprocessor(),
            weights.preprocessor(),
        )

    def _rounded(self, input: Any) -> tuple[Any, Any]:
        input = through(input, self._act_preprocess, self._fake_quant_input)
        return input, through(self.weight, self._weight_preprocess, self._fake_quant_weight)

    def forward(self, input: TensorLike) -> Any:
        return self._run(*self._rounded(input))


class QuantizedLinear(_Quantized):
    """A `Linear` whose input and weight are rounded."""


class QuantizedColumnParallelLinear(_Quantized):
    """A `ColumnParallelLinear` whose input and part of the weight are rounded."""

    _split = ("_fake_quant_weight",)


class QuantizedRowParallelLinear(_Quantized):
    """A `RowParallelLinear` whose input and part of the weight are rounded."""

    _split = ("_fake_quant_weight", "_fake_quant_input")


class QuantizedConv2D(_Quantized):
    """A `Conv2D` whose input and filters are rounded."""

    _channel_axis = 0


class QuantizedConv2DTranspose(_Quantized):
    """A `Conv2DTranspose` whose input and filters are rounded."""

    def forward(self, input: TensorLike, output_size: IntsLike | None = None) -> TensorLike:
        return self._run(*self._rounded(input), output_size)


class QuantizedMatmul(_Quantized):
    """`matmul` of two rounded activations. It has no weight, so those options do not apply."""

    def _build(self, layer: Any, weights: _Recipe, inputs: _Recipe) -> None:
        self._fake_quant_x, self._fake_quant_y = inputs.quantizer(None), inputs.quantizer(None)
        self._act_preprocess_x, self._act_preprocess_y = (
            inputs.preprocessor(),
            inputs.preprocessor(),
        )

    def forward(  # type: ignore[override]
        self,
        x: TensorLike,
        y: TensorLike,
        transpose_x: bool = False,
        transpose_y: bool = False,
        name: str | None = None,
    ) -> TensorLike:
        x = through(x, self._act_preprocess_x, self._fake_quant_x)
        y = through(y, self._act_preprocess_y, self._fake_quant_y)
        return matmul(x, y, transpose_x, transpose_y, name)


class MAOutputScaleLayer(Layer):
    """Runs a layer, and keeps the scale of its result if that is one tensor."""

    def __init__(
        self,
        layer: Any = None,
        moving_rate: float = 0.9,
        name: str | None = None,
        dtype: DTypeLike = "float32",
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        self._layer, name = layer, name or layer.full_name()
        self._ma_output_scale = MovingAverageAbsMaxScale(name, moving_rate, dtype, reduce_type)

    def forward(self, *inputs: Any, **kwargs: Any) -> TensorLike:
        result = self._layer(*inputs, **kwargs)
        return result if isinstance(result, (list, tuple, dict)) else self._ma_output_scale(result)


class FakeQuantMAOutputScaleLayer(Layer):
    """Runs a layer, and rounds its result if that is one tensor. Weights are left alone."""

    def __init__(
        self,
        layer: Any,
        weight_bits: int = 8,
        activation_bits: int = 8,
        moving_rate: float = 0.9,
        name: str | None = None,
        reduce_type: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self._layer = layer
        self._fake_quant_output = FakeQuantMovingAverageAbsMax(
            name or layer.full_name(), moving_rate, activation_bits, "float32", reduce_type
        )

    def forward(self, *inputs: Any, **kwargs: Any) -> TensorLike:
        result = self._layer(*inputs, **kwargs)
        return result if isinstance(result, (list, tuple)) else self._fake_quant_output(result)


export(globals())
