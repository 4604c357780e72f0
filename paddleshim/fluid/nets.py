"""`paddle.fluid.nets`: common groups of layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import IntsLike, PaddingLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim.fluid import layers
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.functional import activation


def sequence_conv_pool(
    input: TensorLike,
    num_filters: int,
    filter_size: int,
    param_attr: ParamAttrLike = None,
    act: str | None = "sigmoid",
    pool_type: str = "max",
    bias_attr: ParamAttrLike = None,
) -> TensorLike:
    """A convolution along each sequence, and then one row for each."""
    features = layers.sequence_conv(
        input, num_filters, filter_size, bias_attr=bias_attr, param_attr=param_attr, act=act
    )
    return layers.sequence_pool(features, pool_type)


def simple_img_conv_pool(
    input: TensorLike,
    num_filters: int,
    filter_size: IntsLike,
    pool_size: IntsLike,
    pool_stride: IntsLike,
    pool_padding: PaddingLike = 0,
    pool_type: str = "max",
    global_pooling: bool = False,
    conv_stride: Any = 1,
    conv_padding: Any = 0,
    conv_dilation: Any = 1,
    conv_groups: int = 1,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    use_cudnn: bool = True,
) -> Any:
    """A convolution, then pooling."""
    window = filter_size, conv_stride, conv_padding, conv_dilation, conv_groups
    x = layers.conv2d(input, num_filters, *window, param_attr, bias_attr, use_cudnn, act)
    return layers.pool2d(x, pool_size, pool_type, pool_stride, pool_padding, global_pooling)


def img_conv_group(
    input: TensorLike,
    conv_num_filter: Sequence[int],
    pool_size: Any,
    conv_padding: Any = 1,
    conv_filter_size: Any = 3,
    conv_act: str | None = None,
    param_attr: Any = None,
    conv_with_batchnorm: Any = False,
    conv_batchnorm_drop_rate: Any = 0.0,
    pool_stride: Any = 1,
    pool_type: str = "max",
    use_cudnn: bool = True,
) -> Any:
    """Convolutions, then pooling, as in VGG. An option may be a list with an item for each."""
    given = (
        conv_filter_size,
        conv_padding,
        param_attr,
        conv_with_batchnorm,
        conv_batchnorm_drop_rate,
    )
    options = [
        item if hasattr(item, "__len__") else [item] * len(conv_num_filter) for item in given
    ]
    x = input
    for filters, size, padding, attr, norm, drop in zip(conv_num_filter, *options, strict=True):
        act = None if norm else conv_act
        x = layers.conv2d(x, filters, size, padding=padding, param_attr=attr, act=act)
        if norm:
            x = layers.batch_norm(x, conv_act)
            x = layers.dropout(x, drop) if drop else x
    return layers.pool2d(x, pool_size, pool_type, pool_stride)


def glu(input: TensorLike, dim: int = -1) -> TensorLike:
    """The first half along `dim`, gated by the sigmoid of the second."""
    return activation.glu(input, dim)


def scaled_dot_product_attention(
    queries: Any, keys: Any, values: Any, num_heads: int = 1, dropout_rate: float = 0.0
) -> TensorLike:
    """Attention over `[batch, time, features]`. With several heads, each input is mapped first."""

    def heads(x: Any) -> Any:
        if x.ndim != 3 or x.shape[2] % num_heads:
            raise ValueError(f"cannot split the shape {list(x.shape)} into {num_heads} heads")
        x = layers.fc(x, x.shape[2], 2) if num_heads > 1 else x
        parts = layers.reshape(x, [0, 0, num_heads, x.shape[2] // num_heads])
        return layers.transpose(parts, [0, 2, 1, 3])

    q, k, v = map(heads, (queries, keys, values))
    weights = layers.softmax(layers.matmul(q, k, transpose_y=True, alpha=k.shape[-1] ** -0.5))
    weights = layers.dropout(weights, dropout_rate, is_test=False) if dropout_rate else weights
    mixed = layers.transpose(layers.matmul(weights, v), [0, 2, 1, 3])
    return layers.reshape(mixed, [0, 0, values.shape[2]])


export(globals())
