"""Multi-head attention."""

from __future__ import annotations

from collections import namedtuple
from typing import Any

from paddleshim._core.dtype import as_torch
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import attention, recurrent
from paddleshim._kernels.joining import concat
from paddleshim._kernels.shape import reshape, transpose
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.layer.common import Linear
from paddleshim.nn.layer.layers import Layer


def _convert_attention_mask(attn_mask: TensorBase | None, dtype: Any) -> Any:
    """A mask to add to scores of `dtype`. One of bools or integers hides where it is zero."""
    if attn_mask is None or attn_mask._spec.dtype is as_torch(dtype):
        return attn_mask
    return attention.attention_bias(attn_mask, dtype)


def _check_positive(**sizes: int) -> None:
    for name, size in sizes.items():
        if size <= 0:
            raise AssertionError(f"Expected {name} to be greater than 0, but received {size}")


class MultiHeadAttention(Layer):
    """Attention of several heads over `[batch, length, embed_dim]`."""

    #: The keys and values of the steps so far, to which each call adds its own.
    Cache = namedtuple("Cache", ["k", "v"])
    #: Keys and values that are computed once, such as those of an encoder's output.
    StaticCache = namedtuple("StaticCache", ["k", "v"])

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
    ) -> None:
        super().__init__()
        _check_positive(embed_dim=embed_dim, num_heads=num_heads)
        if embed_dim % num_heads:
            raise AssertionError(f"embed_dim {embed_dim} must divide into {num_heads} heads")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.dropout, self.need_weights = dropout, need_weights
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(size, embed_dim, weight_attr, bias_attr)
            for size in (embed_dim, self.kdim, self.vdim, embed_dim)
        )

    def _split_heads(self, x: TensorBase) -> Any:
        return transpose(reshape(x, [0, 0, self.num_heads, self.head_dim]), [0, 2, 1, 3])

    def compute_kv(self, key: TensorBase, value: TensorBase) -> tuple[Any, Any]:
        """The projected keys and values, as `[batch, heads, length, head_dim]`."""
        return self._split_heads(self.k_proj(key)), self._split_heads(self.v_proj(value))

    def gen_cache(self, key: TensorBase, value: TensorBase | None = None, type: Any = Cache) -> Any:
        """A `StaticCache` of the projections, or a `Cache` of the two tensors or else empty."""
        if type is MultiHeadAttention.StaticCache:
            return self.StaticCache(*self.compute_kv(key, key if value is None else value))
        if value is not None:
            return self.Cache(key, value)
        shape = [-1, self.num_heads, 0, self.head_dim]
        return self.Cache(*(recurrent.full_for_batch(key, shape, 0, key.dtype) for _ in "kv"))

    def _prepare_qkv(self, query: Any, key: Any, value: Any, cache: Any = None) -> tuple[Any, ...]:
        q = self._split_heads(self.q_proj(query))
        if isinstance(cache, self.StaticCache):
            return q, *cache, cache
        k, v = self.compute_kv(key, value)
        if isinstance(cache, self.Cache):
            k, v = cache = self.Cache(concat([cache.k, k], 2), concat([cache.v, v], 2))
        return (q, k, v) if cache is None else (q, k, v, cache)

    def forward(
        self,
        query: TensorBase,
        key: TensorBase | None = None,
        value: TensorBase | None = None,
        attn_mask: TensorBase | None = None,
        cache: Any = None,
    ) -> Any:
        """The result, then the weights if `need_weights`, then the new cache if there is one."""
        key, value = (query if x is None else x for x in (key, value))
        q, k, v, *extras = self._prepare_qkv(query, key, value, cache)
        mask = None if attn_mask is None else _convert_attention_mask(attn_mask, q.dtype)
        arguments = q, k, v, mask, self.dropout, not self.training
        if self.need_weights:
            heads, weights = attention.attention_with_weights(*arguments)
            extras.insert(0, weights)
        else:
            heads = attention.scaled_dot_product_attention(*arguments)
        width = self.num_heads * self.head_dim
        result = self.out_proj(reshape(transpose(heads, [0, 2, 1, 3]), [0, 0, width]))
        return (result, *extras) if extras else result


export(globals())
