"""Convolutions, as functions that make their own filters."""

from __future__ import annotations

import math
from typing import Any

from paddleshim._core.aliases import IntsLike, PaddingLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import spatial as _spatial
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.functional import conv as functions
from paddleshim.nn.initializer import Normal
from paddleshim.static.nn.building import Owner, activate, channels


class _Convolution:
    """One call, in either rank and direction."""

    def __init__(
        self,
        dims: int,
        suffix: str,
        x: TensorLike,
        filters: int,
        groups: int | None,
        use_cudnn: bool,
        name: str | None,
        data_format: str,
    ) -> None:
        _spatial.check_image(x, dims, data_format)
        self.dims, self.x, self.filters, self.data_format = dims, x, filters, data_format
        self.channels, self.groups = channels(x, data_format), 1 if groups is None else groups
        if not isinstance(use_cudnn, bool):
            raise ValueError(f"use_cudnn must be a bool, but received {use_cudnn!r}")
        if min(self.channels, self.groups, filters) < 1 or self.channels % self.groups:
            raise ValueError(
                f"cannot make {filters} filters in {self.groups} group(s) "
                f"for an input of the shape {list(x.shape)} in {data_format}"
            )
        kind = f"conv{dims}d{suffix}"
        self.function = getattr(functions, kind)
        depthwise = dims == 2 and groups == self.channels and not use_cudnn
        depthwise &= filters == groups if suffix else filters % self.channels == 0
        self.owner = Owner(f"depthwise_{kind}" if depthwise else kind, name, x)

    def _apply(self, weight: Any, bias_attr: Any, **options: Any) -> Any:
        if weight is None:
            raise AssertionError("param_attr cannot be False: a convolution needs its filters")
        bias = self.owner.bias([self.filters], bias_attr)
        options.update(groups=self.groups, data_format=self.data_format)
        return self.function(self.x, weight, bias, **options)

    def forward(
        self, size: Any, stride: IntsLike, padding: Any, dilation: Any, attr: Any, bias_attr: Any
    ) -> Any:
        window = _spatial.per_axis(size, self.dims, "filter_size")
        start = Normal(0.0, math.sqrt(2 / (self.channels * math.prod(window))))
        shape = [self.filters, self.channels // self.groups, *window]
        weight = self.owner.weight(shape, attr, start)
        return self._apply(weight, bias_attr, stride=stride, padding=padding, dilation=dilation)

    def _window_for(self, output_size: Any, stride: Any, padding: Any, dilation: Any) -> list[int]:
        if output_size is None:
            raise ValueError("one of output_size and filter_size must be given")
        pads = _spatial.padding(padding, self.dims, self.data_format)[0]
        pads = pads if len(pads) > self.dims else [pad for pad in pads for _ in range(2)]
        sizes = self.x.shape[2:] if self.data_format[1] == "C" else self.x.shape[1:-1]
        if -1 in sizes:
            raise ValueError("filter_size is needed where the input's sizes are not known")
        given = {"output_size": output_size, "stride": stride, "dilation": dilation}
        axes = (_spatial.per_axis(value, self.dims, name) for name, value in given.items())
        return [
            (wanted - (size - 1) * step + before + after - 1) // gap + 1
            for wanted, step, gap, size, before, after in zip(
                *axes, sizes, pads[::2], pads[1::2], strict=True
            )
        ]

    def transposed(
        self,
        output_size: Any,
        size: Any,
        stride: IntsLike,
        padding: PaddingLike,
        dilation: IntsLike,
        attr: Any,
        bias_attr: ParamAttrLike,
    ) -> Any:
        size = self._window_for(output_size, stride, padding, dilation) if size is None else size
        window = _spatial.per_axis(size, self.dims, "filter_size")
        weight = self.owner.weight([self.channels, self.filters // self.groups, *window], attr)
        options = {"stride": stride, "padding": padding, "dilation": dilation}
        return self._apply(weight, bias_attr, output_size=output_size, **options)


@public
def conv2d(
    input: TensorLike,
    num_filters: int,
    filter_size: IntsLike,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    dilation: IntsLike = 1,
    groups: int | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCHW",
) -> TensorLike:
    """A 2-D convolution with new filters. `use_cudnn` is a hint."""
    layer = _Convolution(2, "", input, num_filters, groups, use_cudnn, name, data_format)
    y = layer.forward(filter_size, stride, padding, dilation, param_attr, bias_attr)
    return activate(y, act)


@public
def conv2d_transpose(
    input: TensorLike,
    num_filters: int,
    output_size: Any = None,
    filter_size: IntsLike | None = None,
    padding: PaddingLike = 0,
    stride: IntsLike = 1,
    dilation: IntsLike = 1,
    groups: int | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCHW",
) -> TensorLike:
    """A transposed 2-D convolution. `output_size` may stand in for `filter_size`."""
    layer = _Convolution(2, "_transpose", input, num_filters, groups, use_cudnn, name, data_format)
    y = layer.transposed(output_size, filter_size, stride, padding, dilation, param_attr, bias_attr)
    return activate(y, act)


@public
def conv3d(
    input: TensorLike,
    num_filters: int,
    filter_size: IntsLike,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    dilation: IntsLike = 1,
    groups: int | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCDHW",
) -> TensorLike:
    """A 3-D convolution with new filters. `use_cudnn` is a hint."""
    layer = _Convolution(3, "", input, num_filters, groups, use_cudnn, name, data_format)
    y = layer.forward(filter_size, stride, padding, dilation, param_attr, bias_attr)
    return activate(y, act)


@public
def conv3d_transpose(
    input: TensorLike,
    num_filters: int,
    output_size: Any = None,
    filter_size: IntsLike | None = None,
    padding: PaddingLike = 0,
    stride: IntsLike = 1,
    dilation: IntsLike = 1,
    groups: int | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCDHW",
) -> TensorLike:
    """A transposed 3-D convolution. `output_size` may stand in for `filter_size`."""
    layer = _Convolution(3, "_transpose", input, num_filters, groups, use_cudnn, name, data_format)
    y = layer.transposed(output_size, filter_size, stride, padding, dilation, param_attr, bias_attr)
    return activate(y, act)


@public
def deform_conv2d(
    x: TensorLike,
    offset: Any,
    mask: TensorLike,
    num_filters: int,
    filter_size: IntsLike,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    dilation: IntsLike = 1,
    groups: int | None = 1,
    deformable_groups: int = 1,
    im2col_step: int = 1,
    weight_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    name: str | None = None,
) -> TensorLike:
    """A convolution whose taps move by `offset`, and are weighted by `mask` unless that is None."""
    from paddleshim.vision.ops import deform_conv2d

    owner = Owner("deformable_conv", name, x)
    if not owner.dtype.is_floating_point or not isinstance(offset, TensorBase):
        raise TypeError("deform_conv2d takes an input and offsets that are tensors of floats")
    window = _spatial.per_axis(filter_size, 2, "filter_size")
    groups = 1 if groups is None else groups
    if x.ndim != 4 or min(groups, *window) < 1 or x.shape[1] % groups:
        raise ValueError(f"{groups} group(s) of {window} filters do not suit the shape {x.shape}")
    start = Normal(0.0, math.sqrt(2 / (x.shape[1] * math.prod(window))))
    weight = owner.weight([num_filters, x.shape[1] // groups, *window], weight_attr, start)
    bias = owner.bias([num_filters], bias_attr)
    geometry = stride, padding, dilation, deformable_groups, groups
    return deform_conv2d(x, offset, weight, bias, *geometry, mask)


export(globals())
