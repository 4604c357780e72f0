"""Layers for sparse tensors."""

from __future__ import annotations

import math
from typing import Any

from paddleshim._core.aliases import IntsLike, PaddingLike, TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._kernels import spatial as _spatial
from paddleshim._kernels.axes import AssertedError
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.initializer import Normal
from paddleshim.nn.layer import norm
from paddleshim.nn.layer.function_layer import FunctionLayer, arguments
from paddleshim.nn.layer.layers import Layer
from paddleshim.sparse._tensor import sparse
from paddleshim.sparse.nn import functional as F


class ReLU(FunctionLayer):
    """`max(x, 0)` of each entry."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)

    def forward(self, x: TensorLike) -> TensorLike:
        return F.relu(x)


class ReLU6(FunctionLayer):
    """`min(max(x, 0), 6)` of each entry."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)

    def forward(self, x: TensorLike) -> TensorLike:
        return F.relu6(x)


class LeakyReLU(FunctionLayer):
    """Each entry, times `negative_slope` if it is negative."""

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(name, _negative_slope=negative_slope)

    def forward(self, x: TensorLike) -> TensorLike:
        return F.leaky_relu(x, self._negative_slope)


class Softmax(FunctionLayer):
    """The softmax of the entries along an axis."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, _axis=axis)

    def forward(self, x: TensorLike) -> TensorLike:
        return F.softmax(x, self._axis)


class MaxPool3D(FunctionLayer):
    """The greatest entry of each window that holds one."""

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NDHWC",
        name: str | None = None,
    ) -> None:
        if return_mask:
            raise NotImplementedError("sparse pooling gives no mask, in Paddle either")
        super().__init__(name, ksize=kernel_size, stride=stride, padding=padding)
        self.ceil_mode, self.data_format = ceil_mode, data_format

    def forward(self, x: TensorLike) -> TensorLike:
        options = self.ksize, self.stride, self.padding, self.ceil_mode, self.data_format
        return F.max_pool3d(x, *options)


def _channels(x: Any) -> Any:
    if sparse(x).dense_dim() != 1:
        raise ValueError(f"only the channels may be dense, but {x.dense_dim()} axes are")
    return x._values


class BatchNorm(norm.BatchNorm1D):
    """Batch normalisation of the entries, whose only dense axis is the channels."""

    _formats: Any = ("NDHWC", "NHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NDHWC",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(**arguments(locals()))

    def forward(self, input: TensorLike) -> TensorLike:
        values = super().forward(_channels(input))
        return input._with(values)


class SyncBatchNorm(norm.SyncBatchNorm):
    """`BatchNorm` over the entries of every process."""

    def forward(self, x: TensorLike) -> TensorLike:
        values = super().forward(_channels(x))
        return x._with(values)

    @classmethod
    def convert_sync_batchnorm(cls, layer: Any) -> Any:
        """`layer`, with each batch normalisation, sparse or dense, made a synchronised one."""
        if not isinstance(layer, norm._BatchNormBase):
            for name, child in list(layer.named_children()):
                layer.add_sublayer(name, cls.convert_sync_batchnorm(child))
            return layer
        result = norm.SyncBatchNorm.convert_sync_batchnorm(layer)
        if isinstance(layer, BatchNorm | SyncBatchNorm):
            result.__class__ = SyncBatchNorm  # it adds no state to the dense class
        return result


class _Conv(Layer):
    """The weight is `[*kernel_size, in_channels, out_channels]`."""

    _dims: int
    _submanifold = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike,
        padding: PaddingLike,
        dilation: IntsLike,
        groups: int,
        padding_mode: str,
        weight_attr: ParamAttrLike,
        bias_attr: ParamAttrLike,
        data_format: str,
        key: str | None = None,
        backend: str | None = None,
    ) -> None:
        super().__init__()
        if weight_attr is False or padding_mode != "zeros" or groups != 1:
            raise AssertedError("a sparse convolution has a weight, one group and zeros as padding")
        check_choice("backend", backend, (None, "igemm"))
        check_choice("data_format", data_format, _spatial.FORMATS[self._dims][1:])
        self._in_channels, self._out_channels = in_channels, out_channels
        self._kernel_size = _spatial.per_axis(kernel_size, self._dims, "kernel_size")
        self._stride = _spatial.per_axis(stride, self._dims, "stride")
        self._dilation = _spatial.per_axis(dilation, self._dims, "dilation")
        self._padding, self._groups = padding, groups
        self._data_format, self._key = data_format, key
        shape = [*self._kernel_size, in_channels, out_channels]
        initializer = Normal(0.0, math.sqrt(2 / math.prod(shape[:-1])))
        self.weight = self.create_parameter(shape, weight_attr, default_initializer=initializer)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: TensorLike) -> Any:
        options = self._stride, self._padding, self._dilation, self._groups, self._data_format
        return F._convolve(
            self._dims, x, self.weight, self.bias, *options, self._submanifold, self._key
        )

    def extra_repr(self) -> str:
        ones = [1] * self._dims
        usual = {"kernel_size": 0, "stride": ones, "padding": 0, "dilation": ones, "data_format": 0}
        values = {key: getattr(self, f"_{key}") for key in usual}
        shown = [f"{key}={value}" for key, value in values.items() if value != usual[key]]
        return ", ".join([str(self._in_channels), str(self._out_channels), *shown])


class Conv2D(_Conv):
    """A convolution of sparse images."""

    _dims = 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        dilation: IntsLike = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NHWC",
    ) -> None:
        super().__init__(**arguments(locals()))


class Conv3D(_Conv):
    """A convolution of sparse volumes."""

    _dims = 3

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        dilation: IntsLike = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NDHWC",
    ) -> None:
        super().__init__(**arguments(locals()))


class SubmConv2D(_Conv):
    """A convolution of sparse images, with results only at their entries."""

    _dims, _submanifold = 2, True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        dilation: IntsLike = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        key: str | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NHWC",
        backend: str | None = None,
    ) -> None:
        super().__init__(**arguments(locals()))


class SubmConv3D(_Conv):
    """A convolution of sparse volumes, with results only at their entries."""

    _dims, _submanifold = 3, True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        dilation: IntsLike = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        key: str | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NDHWC",
        backend: str | None = None,
    ) -> None:
        super().__init__(**arguments(locals()))


export(globals())
