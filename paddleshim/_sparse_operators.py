"""The functions `_C_ops.sparse_NAME`, with their arguments in the order of Paddle's operators.

A sparse tensor is several dense ones to a program, so these have no records: they call
`paddle.sparse`, which works in both modes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddleshim import sparse
from paddleshim._core.dtype import DataType
from paddleshim._ops.by_name import operator
from paddleshim._unsupported import require
from paddleshim.sparse.nn import functional

#: The operators whose arguments are those of a public function.
_PUBLIC = """
    abs add addmm asin asinh atan atanh coalesce divide expm1 isnan log1p mask_as masked_matmul
    matmul multiply mv pow reshape sin sinh slice sqrt square subtract tan tanh transpose
"""
_METHODS = "indices values to_dense to_sparse_coo to_sparse_csr"


def _given(dtype: Any) -> Any:
    return None if dtype is DataType.UNDEFINED else dtype


def _method(name: str) -> Callable[..., Any]:
    return lambda x, *arguments: getattr(x, name)(*arguments)


def _on_values(name: str) -> Callable[..., Any]:
    """A dense operator, applied to the values that are stored."""

    def call(x: Any, *arguments: Any) -> Any:
        results = operator(name)(x.values(), *arguments)
        if isinstance(results, tuple):
            return x._with(results[0]), *results[1:]
        return x._with(results)

    return call


def _batch_norm(name: str) -> Callable[..., Any]:
    """The values are a matrix of entries by channels, whatever the layout of the images."""

    def call(x: Any, *arguments: Any) -> Any:
        *leading, _layout, use_global_stats, trainable = arguments
        return _on_values(name)(x, *leading, "NCHW", use_global_stats, trainable)

    return call


def _cast(x: Any, index_dtype: Any = None, value_dtype: Any = None) -> Any:
    return sparse.cast(x, _given(index_dtype), _given(value_dtype))


def _sum(x: Any, axis: Any = (), dtype: Any = None, keepdim: bool = False) -> Any:
    is_empty = isinstance(axis, (list, tuple)) and not axis
    return sparse.sum(x, None if is_empty else axis, _given(dtype), keepdim)


def _coo_tensor(values: Any, indices: Any, shape: Sequence[int] = ()) -> Any:
    sizes = list(shape) or None
    return sparse.sparse_coo_tensor(indices, values, sizes, stop_gradient=values.stop_gradient)


def _convolve(
    x: Any,
    kernel: Any,
    paddings: Sequence[int],
    dilations: Sequence[int],
    strides: Sequence[int],
    groups: int,
    subm: bool,
    key: str = "",
) -> Any:
    name, options = f"conv{kernel.ndim - 2}d", (None, strides, paddings, dilations, groups)
    if subm:
        return getattr(functional, f"subm_{name}")(x, kernel, *options, key=key or None)
    return getattr(functional, name)(x, kernel, *options)


def _max_pool(
    x: Any,
    kernel_sizes: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
    strides: Sequence[int],
) -> Any:
    require(set(dilations) == {1}, "sparse pooling with dilations")
    return functional.max_pool3d(x, kernel_sizes, strides, paddings)


OPERATORS: dict[str, Callable[..., Any]] = {
    f"sparse_{name}": function
    for name, function in {
        **{name: getattr(sparse, name) for name in _PUBLIC.split()},
        **{name: getattr(functional, name) for name in ("relu", "relu6", "leaky_relu", "softmax")},
        **{name: _method(name) for name in _METHODS.split()},
        **{name: _on_values(name) for name in ("acos", "acosh", "scale", "full_like")},
        "batch_norm_": _batch_norm("batch_norm"),
        "sync_batch_norm_": _batch_norm("sync_batch_norm_"),
        "cast": _cast,
        "conv3d": _convolve,
        "conv3d_implicit_gemm": _convolve,
        "divide_scalar": lambda x, scalar: x._with(x.values() / scalar),
        "fused_attention": functional.attention,
        "maxpool": _max_pool,
        "sparse_coo_tensor": _coo_tensor,
        "sum": _sum,
    }.items()
}
