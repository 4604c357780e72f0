"""Convolutions and their transposes.

`padding` is "SAME", "VALID", an int, an int for each spatial axis, a before and an after for each,
or a pair for every axis of the input.
"""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import IntsLike, PaddingLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import conv as kernels
from paddleshim._kernels import spatial as _spatial


class _Convolution(_spatial.AsImage):
    """The checked attributes of one call."""

    def __init__(
        self, dims: int, stride: Any, padding: Any, dilation: Any, groups: int, data_format: str
    ) -> None:
        _spatial.check_format(dims, data_format)
        super().__init__(dims, data_format)
        paddings, self.algorithm = _spatial.padding(padding, dims, data_format)
        self.dims, self.paddings = dims, self.axes(paddings, 0)
        self.strides = self.axes(_spatial.per_axis(stride, dims, "stride"))
        self.dilations = self.axes(_spatial.per_axis(dilation, dims, "dilation"))
        self.groups = _spatial.per_axis(groups, 1, "groups")[0]

    def operands(self, x: TensorLike, weight: TensorLike) -> Any:
        _spatial.check_image(x, self.dims)
        _spatial.check_image(weight, self.dims, name="weight")
        return self.to_image(x), self.to_image(weight, 2)

    def forward(self, x: TensorLike, weight: TensorLike, bias: TensorLike) -> Any:
        convolve = kernels.conv3d if self.dims == 3 else kernels.conv2d
        window = self.strides, self.paddings, self.algorithm, self.dilations
        return self.from_image(
            convolve(*self.operands(x, weight), bias, *window, self.groups, self.data_format)
        )

    def transposed(
        self, x: TensorLike, weight: TensorLike, bias: Any, output_padding: Any, output_size: Any
    ) -> Any:
        extra = self.axes(_spatial.per_axis(output_padding, self.dims, "output_padding", 0), 0)
        if output_size is not None:
            if any(extra):
                raise ValueError("give output_padding or output_size, but not both")
            output_size = self.axes(_spatial.sizes(output_size, self.dims, "output_size"))
        convolve = kernels.conv3d_transpose if self.dims == 3 else kernels.conv2d_transpose
        window = self.strides, self.paddings, extra, output_size, self.algorithm
        operands = self.operands(x, weight)
        return self.from_image(
            convolve(*operands, bias, *window, self.groups, self.dilations, self.data_format)
        )


@public
def conv1d(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike = None,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    dilation: IntsLike = 1,
    groups: int = 1,
    data_format: str = "NCL",
    name: str | None = None,
) -> TensorLike:
    """Convolve sequences with a `weight` of shape [out, in / groups, length]."""
    return _Convolution(1, stride, padding, dilation, groups, data_format).forward(x, weight, bias)


@public
def conv2d(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike = None,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    dilation: IntsLike = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> TensorLike:
    """Convolve images with a `weight` of shape [out, in / groups, height, width]."""
    return _Convolution(2, stride, padding, dilation, groups, data_format).forward(x, weight, bias)


@public
def conv3d(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike = None,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    dilation: IntsLike = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> TensorLike:
    """Convolve volumes with a `weight` of shape [out, in / groups, depth, height, width]."""
    return _Convolution(3, stride, padding, dilation, groups, data_format).forward(x, weight, bias)


@public
def conv1d_transpose(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike = None,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    output_padding: IntsLike = 0,
    groups: int = 1,
    dilation: IntsLike = 1,
    output_size: IntsLike | None = None,
    data_format: str = "NCL",
    name: str | None = None,
) -> TensorLike:
    """The transpose of `conv1d`, with a `weight` of shape [in, out / groups, length]."""
    convolution = _Convolution(1, stride, padding, dilation, groups, data_format)
    return convolution.transposed(x, weight, bias, output_padding, output_size)


@public
def conv2d_transpose(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike = None,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    output_padding: IntsLike = 0,
    dilation: IntsLike = 1,
    groups: int = 1,
    output_size: IntsLike | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> TensorLike:
    """The transpose of `conv2d`, with a `weight` of shape [in, out / groups, height, width]."""
    convolution = _Convolution(2, stride, padding, dilation, groups, data_format)
    return convolution.transposed(x, weight, bias, output_padding, output_size)


@public
def conv3d_transpose(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike = None,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    output_padding: IntsLike = 0,
    groups: int = 1,
    dilation: IntsLike = 1,
    output_size: IntsLike | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> TensorLike:
    """The transpose of `conv3d`, with a `weight` of shape [in, out / groups, *window]."""
    convolution = _Convolution(3, stride, padding, dilation, groups, data_format)
    return convolution.transposed(x, weight, bias, output_padding, output_size)


export(globals())
