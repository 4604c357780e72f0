"""Multi-head attention with torch's signature, masks and parameter names."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.aliases import DTypeLike, PlaceLike, TensorLike
from paddleshim._core.kernel import cast
from paddleshim._kernels import creation, diagonal, joining, products, reduction, scatter, shape
from paddleshim.compat.nn import functional
from paddleshim.compat.nn.layers import Linear
from paddleshim.nn.functional import dropout, softmax
from paddleshim.nn.initializer import XavierNormal, XavierUniform
from paddleshim.nn.layer.layers import Layer


def _additive(mask: Any, dtype: torch.dtype) -> Any:
    """A mask as a term of the scores. True hides a key."""
    if mask._spec.dtype is not torch.bool:
        return cast(mask, dtype)
    return scatter.masked_fill(creation.full_like(mask, 0, dtype), mask, torch.finfo(dtype).min)


class MultiheadAttention(Layer):
    """Attention over `[length, batch, features]`, or with `batch_first` the other order."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: PlaceLike = None,
        dtype: DTypeLike = None,
    ) -> None:
        super().__init__()
        if embed_dim % num_heads:
            raise AssertionError(f"{num_heads} heads cannot share {embed_dim} features evenly")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.batch_first = dropout, batch_first
        self.add_bias_kv, self.add_zero_attn = add_bias_kv, add_zero_attn

        def declare(name: str, wanted: bool, sizes: list[int], initializer: Any = None) -> None:
            options = (None, dtype, "bias" in name, initializer, device)
            setattr(self, name, self.create_parameter(sizes, *options) if wanted else None)

        packed = self.kdim == self.vdim == embed_dim
        declare("in_proj_weight", packed, [3 * embed_dim, embed_dim], XavierUniform())
        declare("in_proj_bias", packed and bias, [3 * embed_dim])
        for role, features in zip("qkv", (embed_dim, self.kdim, self.vdim), strict=True):
            declare(f"{role}_proj_weight", not packed, [embed_dim, features], XavierUniform())
        for role in "qkv":
            declare(f"{role}_proj_bias", not packed and bias, [embed_dim])
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        for role in "kv":
            declare(f"bias_{role}", add_bias_kv, [1, 1, embed_dim], XavierNormal())

    def _projections(self, kind: str) -> list[Any]:
        packed = getattr(self, f"in_proj_{kind}")
        if packed is not None:
            return joining.split(packed, 3, 0)
        return [getattr(self, f"{role}_proj_{kind}") for role in "qkv"]

    def _heads(self, *inputs: Any) -> list[Any]:
        """The queries, keys and values as `[batch, heads, length, features]`."""
        weights, biases = self._projections("weight"), self._projections("bias")
        q, *pair = map(functional.linear, inputs, weights, biases)
        if self.add_bias_kv:
            pair = [
                joining.concat([x, shape.expand_as(cast(extra, x.dtype), x[:, :1])], 1)
                for x, extra in zip(pair, (self.bias_k, self.bias_v), strict=True)
            ]
        if self.add_zero_attn:
            pair = [functional.pad(x, [0, 0, 0, 1]) for x in pair]
        sizes = [0, 0, self.num_heads, self.head_dim]
        return [shape.transpose(shape.reshape(x, sizes), [0, 2, 1, 3]) for x in (q, *pair)]

    def _mask(self, attn_mask: Any, key_padding_mask: Any, dtype: torch.dtype) -> Any:
        """One term for the scores, which hides none of the keys that the layer appends."""
        terms = []
        if attn_mask is not None:
            term = _additive(attn_mask, dtype)
            terms.append(shape.unflatten(term, 0, [-1, self.num_heads]) if term.ndim == 3 else term)
        if key_padding_mask is not None:
            batched = _additive(key_padding_mask, dtype)
            terms.append(shape.unsqueeze(batched, [0, 1, 2] if batched.ndim == 1 else [1, 2]))
        if not terms:
            return None
        total = terms[0] if len(terms) == 1 else (terms[0] + terms[1]).clip(torch.finfo(dtype).min)
        appended = self.add_bias_kv + self.add_zero_attn
        return functional.pad(total, [0, appended]) if appended else total

    def forward(
        self,
        query: TensorLike,
        key: TensorLike,
        value: TensorLike,
        key_padding_mask: TensorLike = None,
        need_weights: bool = True,
        attn_mask: TensorLike = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Any, Any]:
        """The result, and the weights if they are needed. In a mask, True hides a key."""
        batched = query.ndim == 3
        inputs = [query, key, value]
        if not batched:
            inputs = [shape.unsqueeze(x, 0) for x in inputs]
        elif not self.batch_first:
            inputs = [shape.transpose(x, [1, 0, 2]) for x in inputs]
        q, k, v = self._heads(*inputs)
        if is_causal and attn_mask is None:
            lengths = [shape.shape(x)[1] for x in inputs[:2]]
            attn_mask = diagonal.triu(creation.full(lengths, True, "bool"), 1)
        mask = self._mask(attn_mask, key_padding_mask, q._spec.dtype)

        weights = None
        if need_weights:
            scores = products.matmul(q, k, False, True) / math.sqrt(self.head_dim)
            weights = softmax(scores if mask is None else scores + mask, -1)
            weights = dropout(weights, self.dropout, training=self.training)
            mixed = products.matmul(weights, v)
            weights = reduction.mean(weights, 1) if average_attn_weights else weights
        else:
            rate = self.dropout if self.training else 0.0
            mixed = functional.scaled_dot_product_attention(q, k, v, mask, rate)

        result = self.out_proj(shape.flatten(shape.transpose(mixed, [0, 2, 1, 3]), 2))
        if not batched:
            return result[0], None if weights is None else weights[0]
        return result if self.batch_first else shape.transpose(result, [1, 0, 2]), weights
