"""`paddle.sparse.nn.functional`. Images are COO tensors with dense channels along the last axis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import IntsLike, PaddingLike, TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import Function
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._kernels import activation, sparse_windows
from paddleshim._kernels import sparse as kernels
from paddleshim._kernels import spatial as _spatial
from paddleshim._kernels.axes import AssertedError, positive_axis
from paddleshim._kernels.windows import margins
from paddleshim.sparse._tensor import Pattern, SparseTensor, sparse
from paddleshim.sparse.products import masked_matmul, matmul
from paddleshim.tensor import where


@public
def relu(x: TensorBase, name: str | None = None) -> TensorLike:
    """`max(x, 0)` of each entry."""
    return sparse(x)._with(activation.relu(x._values))


@public
def relu6(x: TensorBase, name: str | None = None) -> TensorLike:
    """`min(max(x, 0), 6)` of each entry."""
    return sparse(x)._with(activation.relu6(x._values))


@public
def leaky_relu(x: TensorBase, negative_slope: float = 0.01, name: str | None = None) -> TensorLike:
    """Each entry, times `negative_slope` if it is negative."""
    return sparse(x)._with(activation.leaky_relu(x._values, negative_slope))


@public
def softmax(x: TensorBase, axis: int = -1, name: str | None = None) -> TensorLike:
    """The softmax of the entries along an axis. What is not stored counts as minus infinity."""
    pattern, axis = sparse(x)._pattern, positive_axis(axis, x.ndim)
    if axis >= len(pattern.sizes):
        return x._with(activation.softmax(x._values, axis - x.ndim))
    return x._with(kernels.sparse_softmax(pattern.indices, x._values, axis))


@public
def attention(
    query: TensorBase,
    key: TensorBase,
    value: TensorBase,
    sparse_mask: TensorBase,
    key_padding_mask: TensorBase | None = None,
    attn_mask: TensorBase | None = None,
    name: str | None = None,
) -> TensorLike:
    """Attention over `[batch, heads, length, size]`, at the positions of a `sparse_mask`.

    That has a matrix for each head of each sample. Zeros in `key_padding_mask`, which is
    `[batch, length]`, and in `attn_mask`, which is `[length, length]`, remove positions.
    """
    _spatial.check_image(query, 2, name="query")
    heads, size = query.shape[1], query.shape[-1]
    query, key, value = (t.flatten(0, 1) for t in (query, key, value))
    scores = masked_matmul(query / math.sqrt(size), key.mT, sparse_mask)
    indices, logits = scores._pattern.indices, scores._values
    if key_padding_mask is not None:
        key_padding_mask = key_padding_mask.repeat_interleave(heads, 0)
    for mask, axes in ((key_padding_mask, slice(0, 3, 2)), (attn_mask, slice(1, 3))):
        if mask is not None:
            if not mask._spec.admits(scores.shape[axes]):
                raise ValueError(f"a mask does not fit the scores, which are {describe(scores)}")
            logits = where(kernels.sparse_gather(mask, indices[axes]) != 0, logits, -math.inf)
    return matmul(softmax(scores._with(logits)), value).unflatten(0, [-1, heads])


# Windows


def _check_image(x: Any, dims: int, data_format: str) -> None:
    check_choice("data_format", data_format, _spatial.FORMATS[dims][1:])
    _spatial.check_image(sparse(x), dims)
    if x.is_sparse_csr() or x.dense_dim() != 1 or UNKNOWN in x.shape[1:-1]:
        raise ValueError(
            f"{describe(x)} must be a COO tensor with known spatial sizes and only its channels "
            f"dense: use to_sparse_coo({dims + 1})"
        )


def _slide(
    x: Any,
    window: Sequence[int],
    strides: Sequence[int],
    padding: Any,
    dilations: Sequence[int],
    ceil_mode: bool = False,
) -> tuple[Any, ...]:
    """The positions of the windows that hold an entry, and `window_pairs` for them."""
    batch, *sizes = x._pattern.sizes
    spans = [(k - 1) * d + 1 for k, d in zip(window, dilations, strict=True)]
    paddings = _spatial.padding(padding, len(sizes), _spatial.FORMATS[len(sizes)][1])
    around = margins(sizes, spans, strides, *paddings)
    counts = [
        (size + sum(sides) - span + (stride - 1) * ceil_mode) // stride + 1
        for size, sides, span, stride in zip(sizes, around, spans, strides, strict=True)
    ]
    if min(counts) < 1:
        raise ValueError(f"(InvalidArgument) a window of {spans} does not fit in {describe(x)}")
    sizes, before = [batch, *counts], [sides[0] for sides in around]
    indices, *pairs = sparse_windows.window_pairs(
        x._pattern.indices, sizes, window, strides, before, dilations, False
    )
    return Pattern(indices, sizes, coalesced=True), *pairs


def _centre(
    pattern: Pattern, window: Sequence[int], dilations: Sequence[int], key: str | None
) -> tuple[Any, ...]:
    """As `_slide`, for a window centred on each entry. With a `key`, the pairs are kept."""
    geometry = (key, *window, *dilations)
    if (pairs := pattern.neighbours.get(geometry)) is None:
        before = [k // 2 * d for k, d in zip(window, dilations, strict=True)]
        _, *pairs = sparse_windows.window_pairs(
            pattern.indices, pattern.sizes, window, [1] * len(window), before, dilations, True
        )
        if key and mode.recorder is None:
            pattern.neighbours[geometry] = pairs
    return pattern, *pairs


def _convolve(
    dims: int,
    x: Any,
    weight: Any,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: int,
    data_format: str,
    submanifold: bool = False,
    key: str | None = None,
) -> SparseTensor:
    if groups != 1:
        raise AssertedError(f"a sparse convolution has one group, but received groups={groups}")
    _check_image(x, dims, data_format)
    if _spatial.rank(weight, "weight") != dims + 2 or x.shape[-1] not in (
        weight.shape[-2],
        UNKNOWN,
    ):
        raise ValueError(f"{describe(weight)} is not [*window, in, out] for {describe(x)}")
    window, dilations = list(weight.shape[:dims]), _spatial.per_axis(dilation, dims, "dilation")
    strides = _spatial.per_axis(stride, dims, "stride")
    if submanifold:
        pattern, *pairs = _centre(x._pattern, window, dilations, key)
    else:
        pattern, *pairs = _slide(x, window, strides, padding, dilations)
    values = sparse_windows.sparse_convolve(x._values, weight, pattern.indices, *pairs)
    return SparseTensor(pattern, values if bias is None else values + bias)


def _convolutions(dims: int) -> list[Function]:
    layout = _spatial.FORMATS[dims][1]

    def conv(
        x: TensorBase,
        weight: TensorBase,
        bias: TensorBase | None = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        data_format: str = layout,
        name: str | None = None,
    ) -> Any:
        """A convolution, wherever a window holds an entry. `weight` is `[*window, in, out]`."""
        return _convolve(dims, x, weight, bias, stride, padding, dilation, groups, data_format)

    def subm_conv(
        x: TensorBase,
        weight: TensorBase,
        bias: TensorBase | None = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        data_format: str = layout,
        key: str | None = None,
        name: str | None = None,
    ) -> Any:
        """A convolution centred on each entry, so `stride` and `padding` have no effect.

        Calls with one `key` on the same positions share the search for neighbours.
        """
        options = stride, padding, dilation, groups, data_format
        return _convolve(dims, x, weight, bias, *options, submanifold=True, key=key)

    names = f"conv{dims}d", f"subm_conv{dims}d", f"subm_conv{dims}d_igemm"
    functions: Sequence[Function] = conv, subm_conv, subm_conv
    return [public(function, name=name) for function, name in zip(functions, names, strict=True)]


conv2d, subm_conv2d, subm_conv2d_igemm = _convolutions(2)
conv3d, subm_conv3d, subm_conv3d_igemm = _convolutions(3)


@public
def max_pool3d(
    x: TensorBase,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    ceil_mode: bool = False,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> TensorLike:
    """The greatest entry of each window that holds one."""
    _check_image(x, 3, data_format)
    window = _spatial.per_axis(kernel_size, 3, "kernel_size")
    strides = window if stride is None else _spatial.per_axis(stride, 3, "stride")
    pattern, pairs, _ = _slide(x, window, strides, padding, [1, 1, 1], ceil_mode)
    return SparseTensor(pattern, sparse_windows.sparse_max_pool(x._values, pattern.indices, pairs))


export(globals())
