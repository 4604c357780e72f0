"""The first eager layers. Most end in an activation, which `act` names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import DTypeLike, IntsLike, PaddingLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._kernels import dense, norm
from paddleshim._kernels.spatial import per_axis
from paddleshim._ops.builders import apply
from paddleshim.fluid.layers.activation import dropout
from paddleshim.fluid.layers.arithmetic import elementwise_add
from paddleshim.fluid.layers.dtypes import check_dtypes_of_classes
from paddleshim.fluid.layers.image import pool2d
from paddleshim.fluid.layers.recurrent import _gru_step
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn import BatchNorm, Flatten, Layer, SpectralNorm  # noqa: F401
from paddleshim.nn import functional as F
from paddleshim.nn.initializer import Constant, Normal
from paddleshim.static.nn.building import activate
from paddleshim.static.nn.dense import _rectify, _slope_shape


class _Weighted(Layer):
    """A layer with a weight, perhaps a bias, and an activation. A subclass defines `_map`."""

    def __init__(self, act: str | None, dtype: DTypeLike) -> None:
        super().__init__(dtype=dtype)
        self._act = act

    def _weight(self, shape: Sequence[int], attr: Any, initializer: Any = None) -> None:
        self.weight = self.create_parameter(shape, attr, self._dtype, False, initializer)

    def _bias(self, shape: Sequence[int], attr: Any) -> None:
        self.bias = self.create_parameter(shape, attr, self._dtype, is_bias=True)

    def forward(self, input: TensorLike) -> TensorLike:
        return activate(self._map(input), self._act)


class Linear(_Weighted):
    """`input @ weight + bias`."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        act: str | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(act, dtype)
        self._weight([input_dim, output_dim], param_attr)
        self._bias([output_dim], bias_attr)

    def _map(self, x: Any) -> Any:
        return dense.linear(x, self.weight, self.bias)


class Conv2D(_Weighted):
    """A 2-D convolution. `use_cudnn` is a hint."""

    _dims, _function = 2, staticmethod(F.conv2d)

    def __init__(
        self,
        num_channels: int,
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
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(act, dtype)
        groups, window = groups or 1, per_axis(filter_size, self._dims, "filter_size")
        if num_channels % groups:
            raise ValueError(f"groups={groups} must divide num_channels={num_channels}")
        self._options = stride, padding, dilation, groups
        start = Normal(0.0, math.sqrt(2 / (num_channels * math.prod(window))))
        self._weight([num_filters, num_channels // groups, *window], param_attr, start)
        self._bias([num_filters], bias_attr)

    def _map(self, x: Any) -> Any:
        return self._function(x, self.weight, self.bias, *self._options)


class Conv3D(Conv2D):
    """A 3-D convolution."""

    _dims, _function = 3, staticmethod(F.conv3d)


class Conv2DTranspose(_Weighted):
    """A transposed 2-D convolution. `use_cudnn` is a hint."""

    _dims = 2

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: IntsLike,
        output_size: Any = None,
        padding: PaddingLike = 0,
        stride: IntsLike = 1,
        dilation: IntsLike = 1,
        groups: int | None = None,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        use_cudnn: bool = True,
        act: str | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(act, dtype)
        groups, window = groups or 1, per_axis(filter_size, self._dims, "filter_size")
        self._options = stride, padding, 0, dilation, groups, output_size
        self._weight([num_channels, num_filters // groups, *window], param_attr)
        self._bias([num_filters], bias_attr)

    def _map(self, x: Any) -> Any:
        return F.conv2d_transpose(x, self.weight, self.bias, *self._options)


class Conv3DTranspose(Conv2DTranspose):
    """A transposed 3-D convolution. Its arguments are those of the 2-D one but `output_size`."""

    _dims = 3

    def __init__(
        self, num_channels: int, num_filters: int, filter_size: IntsLike, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(num_channels, num_filters, filter_size, None, *args, **kwargs)

    def _map(self, x: Any) -> Any:
        stride, padding, _, dilation, groups, _ = self._options
        return F.conv3d_transpose(x, self.weight, self.bias, stride, padding, 0, groups, dilation)


class Pool2D(Layer):
    """See `fluid.layers.pool2d`."""

    def __init__(
        self,
        pool_size: IntsLike = -1,
        pool_type: str = "max",
        pool_stride: IntsLike = 1,
        pool_padding: PaddingLike = 0,
        global_pooling: bool = False,
        use_cudnn: bool = True,
        ceil_mode: bool = False,
        exclusive: bool = True,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__()
        self._window = pool_size, pool_type.lower(), pool_stride, pool_padding, global_pooling
        self._options = use_cudnn, ceil_mode, None, exclusive, data_format.upper()

    def forward(self, input: TensorLike) -> Any:
        return pool2d(input, *self._window, *self._options)


class Dropout(Layer):
    """See `fluid.layers.dropout`."""

    def __init__(
        self,
        p: float = 0.5,
        seed: int | None = None,
        dropout_implementation: str = "downgrade_in_infer",
        is_test: bool = False,
    ) -> None:
        super().__init__()
        self._dropout_prob, self._is_test = p, is_test
        self._options = seed, None, dropout_implementation

    def forward(self, input: TensorLike) -> TensorLike:
        is_test = self._is_test or not self.training
        return dropout(input, self._dropout_prob, is_test, *self._options)


class Embedding(_Weighted):
    """The rows at the given ids of a table of the shape `size`."""

    def __init__(
        self,
        size: Sequence[int],
        is_sparse: bool = False,
        is_distributed: bool = False,
        padding_idx: int | None = None,
        param_attr: ParamAttrLike = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(None, dtype)
        if is_distributed:
            raise NotImplementedError("is_distributed=True needs a parameter server")
        self._padding_idx, self._sparse = padding_idx, is_sparse
        self._weight(size, param_attr)

    def _map(self, x: Any) -> Any:
        return F.embedding(x, self.weight, self._padding_idx, sparse=self._sparse)


class _Norm(_Weighted):
    def __init__(self, size: int, epsilon: float, attrs: Any, act: str | None, dtype: Any) -> None:
        super().__init__(act, dtype)
        self._epsilon = epsilon
        self._weight([size], attrs[0], Constant(1.0))
        self._bias([size], attrs[1])


class LayerNorm(_Norm):
    """Normalises over the last axes, which have the sizes `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: Any,
        scale: bool = True,
        shift: bool = True,
        epsilon: float = 1e-05,
        param_attr: ParamAttrLike = None,
        bias_attr: Any = None,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        sizes = (
            list(normalized_shape) if hasattr(normalized_shape, "__len__") else [normalized_shape]
        )
        attrs = param_attr if scale else False, bias_attr if shift else False
        super().__init__(math.prod(sizes), epsilon, attrs, act, dtype)
        self._sizes = sizes

    def _map(self, x: Any) -> Any:
        return F.layer_norm(x, self._sizes, self.weight, self.bias, self._epsilon)


class GroupNorm(_Norm):
    """Normalises each group of channels."""

    def __init__(
        self,
        channels: int,
        groups: int,
        epsilon: float = 1e-05,
        param_attr: ParamAttrLike = None,
        bias_attr: Any = None,
        act: str | None = None,
        data_layout: str = "NCHW",
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(channels, epsilon, (param_attr or False, bias_attr or False), act, dtype)
        self._groups, self._layout = groups, data_layout

    def _map(self, x: Any) -> Any:
        return F.group_norm(x, self._groups, self._epsilon, self.weight, self.bias, self._layout)


class InstanceNorm(Layer):
    """Normalises each channel of each sample."""

    def __init__(
        self,
        num_channels: int,
        epsilon: float = 1e-05,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._epsilon = epsilon
        self.scale = self.create_parameter([num_channels], param_attr, dtype, False, Constant(1.0))
        self.bias = self.create_parameter([num_channels], bias_attr, dtype, is_bias=True)

    def forward(self, input: TensorLike) -> TensorLike:
        return norm.instance_norm(input, self.scale, self.bias, self._epsilon, "NCHW")


class PRelu(_Weighted):
    """See `paddle.static.nn.prelu`. Here the slopes start at 1."""

    def __init__(
        self,
        mode: str,
        channel: int | None = None,
        input_shape: Sequence[int] | None = None,
        param_attr: ParamAttrLike = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(None, dtype)
        sizes: Any = input_shape if mode == "element" else [1, channel]
        if mode != "all" and (sizes is None or sizes[1] is None):
            raise AssertionError('the mode "channel" needs channel, and "element" input_shape')
        self._mode = mode
        self._weight(_slope_shape(mode, sizes, "NCHW"), param_attr, Constant(1.0))

    def _map(self, x: Any) -> Any:
        return _rectify(x, self.weight, self._mode, "NCHW")


class BilinearTensorProduct(_Weighted):
    """`x @ weight[k] @ y + bias[k]` for each row, and each `k` below `output_dim`."""

    def __init__(
        self,
        input1_dim: int,
        input2_dim: int,
        output_dim: int,
        name: str | None = None,
        act: str | None = None,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(act, dtype)
        self._weight([output_dim, input1_dim, input2_dim], param_attr)
        self._bias([1, output_dim], bias_attr)

    def forward(self, x: TensorLike, y: TensorLike) -> TensorLike:  # type: ignore[override]
        return activate(dense.bilinear(x, y, self.weight, self.bias), self._act)


class GRUUnit(_Weighted):
    """See `fluid.layers.gru_unit`."""

    def __init__(
        self,
        size: int,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        activation: str = "tanh",
        gate_activation: str = "sigmoid",
        origin_mode: bool = False,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(None, dtype)
        self._options = activation, gate_activation, origin_mode
        self._weight([size // 3, size], param_attr)
        self._bias([1, size], bias_attr)

    def forward(self, input: TensorLike, hidden: Any) -> Any:  # type: ignore[override]
        return _gru_step(input, hidden, self.weight, self.bias, *self._options)


class TreeConv(_Weighted):
    """A convolution over each node of a tree and its descendants down to `max_depth`."""

    def __init__(
        self,
        feature_size: int,
        output_size: int,
        num_filters: int = 1,
        max_depth: int = 2,
        act: str | None = "tanh",
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(act, dtype)
        self._max_depth = max_depth
        self._bias([num_filters], bias_attr or False)
        self._weight([feature_size, 3, output_size, num_filters], param_attr)

    def forward(self, nodes_vector: TensorLike, edge_set: TensorLike) -> TensorLike:  # type: ignore[override]
        tree = {"nodes_vector": nodes_vector, "edge_set": edge_set, "max_depth": self._max_depth}
        y = apply("tree_conv", filter=self.weight, **tree)
        return activate(y if self.bias is None else elementwise_add(y, self.bias, 1), self._act)


check_dtypes_of_classes(globals())
export(globals())
