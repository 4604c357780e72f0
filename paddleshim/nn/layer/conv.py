"""Convolution layers."""

from __future__ import annotations

import math
from typing import Any

from paddleshim._core.aliases import DTypeLike, IntsLike, PaddingLike, PlaceLike, TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import spatial as _spatial
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.functional import conv
from paddleshim.nn.functional.vision import pad
from paddleshim.nn.initializer import Normal
from paddleshim.nn.layer.function_layer import arguments
from paddleshim.nn.layer.layers import Layer

_old_order = _spatial.positional(8, ("padding_mode", "weight_attr", "bias_attr", "data_format"))


class _ConvNd(Layer):
    """What convolutions and their transposes share."""

    _dims: int
    _transposed = False

    def _build(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any,
        padding: Any,
        dilation: Any,
        groups: int,
        weight_attr: Any,
        bias_attr: Any,
        data_format: str,
        padding_mode: str = "zeros",
        output_padding: Any = 0,
        device: Any = None,
        dtype: Any = None,
        bias: bool = True,
    ) -> Any:
        if weight_attr is False:
            raise AssertionError("a convolution needs a weight, so weight_attr cannot be False")
        check_choice("padding_mode", padding_mode, ("zeros", "reflect", "replicate", "circular"))
        check_choice("data_format", data_format, _spatial.ALL_FORMATS)
        if padding_mode != "zeros" and not isinstance(padding, int):
            raise TypeError(f"padding_mode={padding_mode!r} needs an int padding, not {padding!r}")
        if groups < 1 or in_channels % groups:
            raise ValueError(f"groups={groups} must divide in_channels={in_channels}")
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = _spatial.per_axis(kernel_size, self._dims, "kernel_size")
        self._stride = _spatial.per_axis(stride, self._dims, "stride")
        self._dilation = _spatial.per_axis(dilation, self._dims, "dilation")
        self._padding, self._padding_mode = padding, padding_mode
        self._updated_padding, self._padding_algorithm = _spatial.padding(
            padding if padding_mode == "zeros" else 0, self._dims, data_format
        )
        self.output_padding, self._data_format, self._dtype = output_padding, data_format, dtype
        self._channel_dim = data_format.index("C")
        self._param_attr, self._bias_attr = weight_attr, bias_attr if bias else False

        if self._transposed:
            channels, initializer = [in_channels, out_channels // groups], None
        else:
            channels = [out_channels, in_channels // groups]
            fan_in = max(in_channels * math.prod(self._kernel_size), 1)
            initializer = Normal(0.0, math.sqrt(2 / fan_in))
        shape = channels + self._kernel_size
        self.weight = self.create_parameter(shape, weight_attr, dtype, False, initializer, device)
        self.bias = self.create_parameter(
            [out_channels], self._bias_attr, dtype, True, None, device
        )

    def _layout(self) -> Any:
        return _spatial.FORMATS[self._dims][self._data_format[1] != "C"]

    def extra_repr(self) -> str:
        ones = [1] * self._dims
        options = [
            ("kernel_size", self._kernel_size, None),
            ("stride", self._stride, ones),
            ("padding", self._padding, 0),
            ("padding_mode", self._padding_mode, "zeros"),
            ("output_padding", self.output_padding, 0),
            ("dilation", self._dilation, ones),
            ("groups", self._groups, 1),
            ("data_format", self._data_format, None),
        ]
        shown = ", ".join(f"{name}={value}" for name, value, usual in options if value != usual)
        return f"{self._in_channels}, {self._out_channels}, {shown}"


class _Conv(_ConvNd):
    @public
    def forward(self, x: TensorLike) -> Any:
        padding, layout = self._padding, self._layout()
        if self._padding_mode != "zeros":
            x, padding = pad(x, [padding] * 2 * self._dims, self._padding_mode, 0.0, layout), 0
        convolve = (conv.conv1d, conv.conv2d, conv.conv3d)[self._dims - 1]
        return convolve(
            x, self.weight, self.bias, self._stride, padding, self._dilation, self._groups, layout
        )


class _ConvTranspose(_ConvNd):
    _transposed = True

    def forward(self, x: TensorLike, output_size: Any = None) -> Any:
        functions = conv.conv1d_transpose, conv.conv2d_transpose, conv.conv3d_transpose
        return functions[self._dims - 1](
            x,
            self.weight,
            self.bias,
            self._stride,
            self._padding,
            self.output_padding if output_size is None else 0,
            groups=self._groups,
            dilation=self._dilation,
            output_size=output_size,
            data_format=self._layout(),
        )


class Conv1D(_Conv):
    """A convolution over sequences."""

    _dims = 1

    @_old_order
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        dilation: IntsLike = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: PlaceLike = None,
        dtype: DTypeLike = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
    ) -> None:
        super().__init__()
        self._build(**arguments(locals()))


class Conv2D(_Conv):
    """A convolution over images."""

    _dims = 2

    @_old_order
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        dilation: IntsLike = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: PlaceLike = None,
        dtype: DTypeLike = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__()
        self._build(**arguments(locals()))


class Conv3D(_Conv):
    """A convolution over volumes."""

    _dims = 3

    @_old_order
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        dilation: IntsLike = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: PlaceLike = None,
        dtype: DTypeLike = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
    ) -> None:
        super().__init__()
        self._build(**arguments(locals()))


class Conv1DTranspose(_ConvTranspose):
    """A transposed convolution over sequences."""

    _dims = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        output_padding: Any = 0,
        groups: int = 1,
        dilation: IntsLike = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
    ) -> None:
        super().__init__()
        self._build(**arguments(locals()))


class Conv2DTranspose(_ConvTranspose):
    """A transposed convolution over images."""

    _dims = 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        output_padding: Any = 0,
        dilation: IntsLike = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__()
        self._build(**arguments(locals()))


class Conv3DTranspose(_ConvTranspose):
    """A transposed convolution over volumes."""

    _dims = 3

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        output_padding: Any = 0,
        dilation: IntsLike = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
    ) -> None:
        super().__init__()
        self._build(**arguments(locals()))


Conv1d, Conv2d, Conv3d = Conv1D, Conv2D, Conv3D

export(globals())
