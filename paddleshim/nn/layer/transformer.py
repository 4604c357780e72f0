"""The Transformer and its parts."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import get_default_dtype
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim.framework.param_attr import ParamAttr
from paddleshim.nn import functional
from paddleshim.nn.layer.attention import (
    MultiHeadAttention,
    _check_positive,
    _convert_attention_mask,
)
from paddleshim.nn.layer.common import Dropout, Linear
from paddleshim.nn.layer.container import LayerList
from paddleshim.nn.layer.layers import Layer
from paddleshim.nn.layer.norm import LayerNorm
from paddleshim.tensor.creation import full
from paddleshim.tensor.diagonals import triu


def _convert_param_attr_to_list(param_attr: Any, n: int) -> list[Any]:
    """`n` ParamAttrs, from a list of that many or from one, whose name is then numbered."""
    if isinstance(param_attr, (list, tuple)):
        if len(param_attr) != n:
            raise AssertionError(f"a list of attributes must have {n} items, not {len(param_attr)}")
        return ParamAttr._to_attr(param_attr)
    attrs = ParamAttr._to_attr([param_attr] * n)
    for index, attr in enumerate(attrs):
        if attr and attr.name:
            attr.name += f"_{index}"
    return attrs


class _Block(Layer):
    """Attention sublayers and a feed-forward one, each with a residual connection and a norm."""

    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        config = {key: item for key, item in locals().items() if key not in ("self", "__class__")}
        super().__init__()
        _check_positive(d_model=d_model, nhead=nhead, dim_feedforward=dim_feedforward)
        #: The arguments with which a stack makes its other layers.
        self._config = config
        self.normalize_before = normalize_before
        count = len(self._attentions) + 1
        weights, biases = (_convert_param_attr_to_list(a, count) for a in (weight_attr, bias_attr))
        rate = dropout if attn_dropout is None else attn_dropout
        for name, weight, bias in zip(self._attentions, weights, biases, strict=False):
            layer = MultiHeadAttention(d_model, nhead, rate, weight_attr=weight, bias_attr=bias)
            self.add_sublayer(name, layer)
        self.linear1 = Linear(d_model, dim_feedforward, weights[-1], biases[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weights[-1], biases[-1])
        for number in range(1, count + 1):
            self.add_sublayer(f"norm{number}", LayerNorm(d_model, layer_norm_eps))
        for number in range(1, count + 1):
            self.add_sublayer(f"dropout{number}", Dropout(dropout))
        self.activation = getattr(functional, activation)

    def _attend(
        self, attention: Any, norm: Any, dropout: Any, x: Any, memory: Any, mask: Any, cache: Any
    ) -> tuple[Any, Any]:
        """One attention sublayer, over `memory` or else over `x` itself, and its new cache."""
        query = norm(x) if self.normalize_before else x
        source = query if memory is None else memory
        mask = _convert_attention_mask(mask, x.dtype)
        if cache is None:
            change = attention(query, source, source, mask)
        else:
            change, cache = attention(query, source, source, mask, cache)
        return self._add(norm, dropout, x, change), cache

    def _feed_forward(self, norm: Any, dropout: Any, x: Any) -> Any:
        hidden = self.activation(self.linear1(norm(x) if self.normalize_before else x))
        return self._add(norm, dropout, x, self.linear2(self.dropout(hidden)))

    def _add(self, norm: Any, dropout: Any, x: Any, change: Any) -> Any:
        total = x + dropout(change)
        return total if self.normalize_before else norm(total)


class TransformerEncoderLayer(_Block):
    """Self-attention, then a feed-forward network."""

    _attentions = ("self_attn",)

    def forward(
        self, src: TensorBase, src_mask: TensorBase | None = None, cache: Any = None
    ) -> Any:
        """The result, and the new cache if there is one."""
        x, cache = self._attend(
            self.self_attn, self.norm1, self.dropout1, src, None, src_mask, cache
        )
        x = self._feed_forward(self.norm2, self.dropout2, x)
        return x if cache is None else (x, cache)

    def gen_cache(self, src: TensorBase) -> Any:
        """An empty cache, for feeding a sequence a step at a time."""
        return self.self_attn.gen_cache(src, type=self.self_attn.Cache)


class TransformerDecoderLayer(_Block):
    """Self-attention, attention over the encoder's output, then a feed-forward network."""

    _attentions = ("self_attn", "cross_attn")

    def forward(
        self,
        tgt: TensorBase,
        memory: TensorBase,
        tgt_mask: TensorBase | None = None,
        memory_mask: TensorBase | None = None,
        cache: Any = None,
    ) -> Any:
        """The result, and the new pair of caches if there is one."""
        own, cross = (None, None) if cache is None else cache
        x, own = self._attend(self.self_attn, self.norm1, self.dropout1, tgt, None, tgt_mask, own)
        x, cross = self._attend(
            self.cross_attn, self.norm2, self.dropout2, x, memory, memory_mask, cross
        )
        x = self._feed_forward(self.norm3, self.dropout3, x)
        return x if cache is None else (x, (own, cross))

    def gen_cache(self, memory: TensorBase) -> tuple[Any, Any]:
        """An empty cache for self-attention, and the projections of `memory`."""
        return (
            self.self_attn.gen_cache(memory, type=self.self_attn.Cache),
            self.cross_attn.gen_cache(memory, memory, type=self.cross_attn.StaticCache),
        )


class _Stack(Layer):
    """A layer, more that are made with its arguments, and perhaps a final norm."""

    def __init__(self, first: Any, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        self.layers = LayerList(
            [type(first)(**first._config) if i else first for i in range(num_layers)]
        )
        self.num_layers, self.norm = num_layers, norm

    def _run(self, x: Any, cache: Any, *memory: Any, **masks: Any) -> Any:
        masks = {name: _convert_attention_mask(mask, x.dtype) for name, mask in masks.items()}
        caches = []
        for index, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *memory, **masks)
            else:
                x, updated = layer(x, *memory, **masks, cache=cache[index])
                caches.append(updated)
        x = x if self.norm is None else self.norm(x)
        return x if cache is None else (x, caches)


class TransformerEncoder(_Stack):
    """`num_layers` layers like `encoder_layer`, each with parameters of its own."""

    def __init__(self, encoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(
        self, src: TensorBase, src_mask: TensorBase | None = None, cache: Any = None
    ) -> Any:
        """The result, and the new caches if there are any."""
        return self._run(src, cache, src_mask=src_mask)

    def gen_cache(self, src: TensorBase) -> list[Any]:
        """Each layer's cache."""
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Stack):
    """`num_layers` layers like `decoder_layer`, each with parameters of its own."""

    def __init__(self, decoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: TensorBase,
        memory: TensorBase,
        tgt_mask: TensorBase | None = None,
        memory_mask: TensorBase | None = None,
        cache: Any = None,
    ) -> Any:
        """The result, and the new caches if there are any."""
        return self._run(tgt, cache, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def gen_cache(self, memory: TensorBase, do_zip: bool = False) -> list[Any]:
        """Each layer's pair of caches, or with `do_zip` the two kinds apart."""
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches, strict=True)) if do_zip else caches


def _for_encoder_and_decoder(attr: Any) -> tuple[Any, Any]:
    """A list is for self-attention, for cross-attention if it has three, and for the rest."""
    if not isinstance(attr, (list, tuple)):
        return attr, attr
    if not 1 <= len(attr) <= 3:
        raise AssertionError(f"a list of attributes must have 1 to 3 items, not {len(attr)}")
    return [attr[0], attr[-1]], [attr[0], attr[len(attr) // 3], attr[-1]]


class Transformer(Layer):
    """An encoder and a decoder, over `[batch, length, d_model]`."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
    ) -> None:
        super().__init__()
        _check_positive(d_model=d_model, nhead=nhead, dim_feedforward=dim_feedforward)
        self.d_model, self.nhead = d_model, nhead
        sizes = d_model, nhead, dim_feedforward
        options = (*sizes, dropout, activation, attn_dropout, act_dropout, normalize_before)
        weights, biases = map(_for_encoder_and_decoder, (weight_attr, bias_attr))
        if custom_encoder is None:
            first: Layer = TransformerEncoderLayer(*options, weights[0], biases[0])
            custom_encoder = TransformerEncoder(first, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            first = TransformerDecoderLayer(*options, weights[1], biases[1])
            custom_decoder = TransformerDecoder(first, num_decoder_layers, LayerNorm(d_model))
        self.encoder, self.decoder = custom_encoder, custom_decoder

    def forward(
        self,
        src: TensorBase,
        tgt: TensorBase,
        src_mask: TensorBase | None = None,
        tgt_mask: TensorBase | None = None,
        memory_mask: TensorBase | None = None,
    ) -> TensorLike:
        memory = self.encoder(src, src_mask=_convert_attention_mask(src_mask, src.dtype))
        return self.decoder(
            tgt,
            memory,
            tgt_mask=_convert_attention_mask(tgt_mask, tgt.dtype),
            memory_mask=_convert_attention_mask(memory_mask, memory.dtype),
        )

    def generate_square_subsequent_mask(self, length: int | TensorBase) -> TensorLike:
        """The mask that hides later positions: minus infinity above the diagonal."""
        return triu(full([length, length], float("-inf"), get_default_dtype()), 1)


export(globals())
