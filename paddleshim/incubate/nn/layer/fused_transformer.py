"""Transformer layers that hold the weights of the fused functions, under Paddle's names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import get_default_dtype
from paddleshim._core.namespace import export
from paddleshim._ops.fused.steps import in_one_process
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.incubate.nn import functional as fused
from paddleshim.nn.initializer import Constant
from paddleshim.nn.layer.attention import _check_positive
from paddleshim.nn.layer.layers import Layer
from paddleshim.nn.layer.transformer import _convert_param_attr_to_list


class _Fused(Layer):
    def __init__(self, name: str | None, nranks: int = 1, ring_id: int = -1, **sizes: int) -> None:
        super().__init__(dtype=get_default_dtype())
        _check_positive(**sizes)
        in_one_process(ring_id if nranks == 1 else 0)
        self.name = name

    def _linear(self, shape: list[int], outputs: list[int], attr: Any, bias_attr: Any) -> Any:
        weight = self.create_parameter(shape, attr, self._dtype)
        return weight, self.create_parameter(outputs, bias_attr, self._dtype, is_bias=True)

    def _norm(self, size: int, attr: Any, bias_attr: Any, dtype: Any = None) -> Any:
        scale = self.create_parameter([size], attr, dtype, default_initializer=Constant(1.0))
        return scale, self.create_parameter([size], bias_attr, dtype, is_bias=True)


def _head_size(embed_dim: int, num_heads: int) -> int:
    if embed_dim % num_heads:
        raise AssertionError(f"embed_dim={embed_dim} must be a multiple of num_heads={num_heads}")
    return embed_dim // num_heads


class FusedBiasDropoutResidualLayerNorm(_Fused):
    """`layer_norm(residual + dropout(x + bias))`."""

    def __init__(
        self,
        embed_dim: int,
        dropout_rate: float = 0.5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        epsilon: float = 1e-05,
        name: str | None = None,
    ) -> None:
        super().__init__(name, embed_dim=embed_dim)
        self.embed_dim, self.dropout_rate, self._epsilon = embed_dim, dropout_rate, epsilon
        self.linear_bias = self.create_parameter([embed_dim], bias_attr, is_bias=True)
        self.ln_scale, self.ln_bias = self._norm(embed_dim, weight_attr, bias_attr)

    def forward(self, x: TensorLike, residual: TensorLike) -> TensorLike:
        weights = self.linear_bias, self.ln_scale, self.ln_bias
        options = self.dropout_rate, self._epsilon, self.training
        return fused.fused_bias_dropout_residual_layer_norm(x, residual, *weights, *options)


class FusedMultiHeadAttention(_Fused):
    """Self-attention with its residual connection and norm. `key` and `value` are the query."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout_rate: float = 0.5,
        attn_dropout_rate: float = 0.5,
        kdim: int | None = None,
        vdim: int | None = None,
        normalize_before: bool = False,
        need_weights: bool = False,
        qkv_weight_attr: ParamAttrLike = None,
        qkv_bias_attr: ParamAttrLike = None,
        linear_weight_attr: ParamAttrLike = None,
        linear_bias_attr: ParamAttrLike = None,
        pre_ln_scale_attr: ParamAttrLike = None,
        pre_ln_bias_attr: ParamAttrLike = None,
        ln_scale_attr: ParamAttrLike = None,
        ln_bias_attr: ParamAttrLike = None,
        epsilon: float = 1e-05,
        nranks: int = 1,
        ring_id: int = -1,
        transpose_qkv_wb: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(name, nranks, ring_id, embed_dim=embed_dim, num_heads=num_heads)
        if need_weights or not {kdim, vdim} <= {None, embed_dim}:
            raise AssertionError("this is self-attention, and it does not return its weights")
        self.embed_dim, self.num_heads = embed_dim, num_heads
        self.head_dim, self._epsilon = _head_size(embed_dim, num_heads), epsilon
        self.dropout_rate, self.attn_dropout_rate = dropout_rate, attn_dropout_rate
        self.normalize_before, self.transpose_qkv_wb = normalize_before, transpose_qkv_wb
        packed = [3 * embed_dim] if transpose_qkv_wb else [3, num_heads, self.head_dim]
        shape = [embed_dim, *packed] if transpose_qkv_wb else [*packed, embed_dim]
        self.qkv_weight, self.qkv_bias = self._linear(shape, packed, qkv_weight_attr, qkv_bias_attr)
        self.linear_weight, self.linear_bias = self._linear(
            [embed_dim, embed_dim], [embed_dim], linear_weight_attr, linear_bias_attr
        )
        self.pre_ln_scale = self.pre_ln_bias = self.ln_scale = self.ln_bias = None
        if normalize_before:
            attrs = pre_ln_scale_attr, pre_ln_bias_attr
            self.pre_ln_scale, self.pre_ln_bias = self._norm(embed_dim, *attrs)
        else:
            self.ln_scale, self.ln_bias = self._norm(embed_dim, ln_scale_attr, ln_bias_attr)

    def forward(
        self,
        query: TensorLike,
        key: TensorLike = None,
        value: TensorLike = None,
        attn_mask: TensorLike = None,
        cache: Any = None,
    ) -> TensorLike:
        norms = self.pre_ln_scale, self.pre_ln_bias, self.ln_scale, self.ln_bias, self._epsilon
        rates = self.dropout_rate, self.attn_dropout_rate
        return fused.fused_multi_head_attention(
            *(query, self.qkv_weight, self.linear_weight, self.normalize_before, *norms),
            *(self.qkv_bias, self.linear_bias, cache, attn_mask, *rates, self._epsilon),
            self.training,
            num_heads=self.num_heads,
            transpose_qkv_wb=self.transpose_qkv_wb,
        )


class FusedFeedForward(_Fused):
    """Two linear maps, with their residual connection and norm."""

    def __init__(
        self,
        d_model: int,
        dim_feedforward: int,
        dropout_rate: float = 0.1,
        epsilon: float = 1e-05,
        activation: str = "relu",
        act_dropout_rate: float | None = None,
        normalize_before: bool = False,
        linear1_weight_attr: ParamAttrLike = None,
        linear1_bias_attr: ParamAttrLike = None,
        linear2_weight_attr: ParamAttrLike = None,
        linear2_bias_attr: ParamAttrLike = None,
        ln1_scale_attr: ParamAttrLike = None,
        ln1_bias_attr: ParamAttrLike = None,
        ln2_scale_attr: ParamAttrLike = None,
        ln2_bias_attr: ParamAttrLike = None,
        nranks: int = 1,
        ring_id: int = -1,
        name: str | None = None,
    ) -> None:
        super().__init__(name, nranks, ring_id, d_model=d_model, dim_feedforward=dim_feedforward)
        self._dropout_rate, self._epsilon, self._act_method = dropout_rate, epsilon, activation
        self._act_dropout_rate = dropout_rate if act_dropout_rate is None else act_dropout_rate
        self._normalize_before = normalize_before
        self._linear1_weight, self._linear1_bias = self._linear(
            [d_model, dim_feedforward], [dim_feedforward], linear1_weight_attr, linear1_bias_attr
        )
        self._linear2_weight, self._linear2_bias = self._linear(
            [dim_feedforward, d_model], [d_model], linear2_weight_attr, linear2_bias_attr
        )
        self._ln1_scale = self._ln1_bias = self._ln2_scale = self._ln2_bias = None
        if normalize_before:
            self._ln1_scale, self._ln1_bias = self._norm(d_model, ln1_scale_attr, ln1_bias_attr)
        else:
            self._ln2_scale, self._ln2_bias = self._norm(d_model, ln2_scale_attr, ln2_bias_attr)

    def forward(self, src: TensorLike, cache: TensorLike = None) -> TensorLike:
        maps = self._linear1_weight, self._linear2_weight, self._linear1_bias, self._linear2_bias
        norms = self._ln1_scale, self._ln1_bias, self._ln2_scale, self._ln2_bias
        hidden = self._act_dropout_rate, self._dropout_rate, self._act_method
        options: Any = self._epsilon, self._epsilon, self._normalize_before, self.training
        return fused.fused_feedforward(src, *maps, *norms, *hidden, *options)


class FusedTransformerEncoderLayer(Layer):
    """`FusedMultiHeadAttention` and then `FusedFeedForward`."""

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout_rate: float = 0.1,
        activation: str = "relu",
        attn_dropout_rate: float | None = None,
        act_dropout_rate: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        self.normalize_before = normalize_before
        first, second = zip(
            *(_convert_param_attr_to_list(attr, 2) for attr in (weight_attr, bias_attr)),
            strict=True,
        )
        rate = dropout_rate if attn_dropout_rate is None else attn_dropout_rate
        self.fused_attn = FusedMultiHeadAttention(
            d_model, nhead, dropout_rate, rate, None, None, normalize_before, False, *first * 4
        )
        options = dropout_rate, 1e-05, activation, act_dropout_rate, normalize_before
        self.ffn = FusedFeedForward(d_model, dim_feedforward, *options, *second * 2)

    def forward(self, src: TensorLike, src_mask: TensorLike = None, cache: Any = None) -> Any:
        attended = self.fused_attn(src, attn_mask=src_mask, cache=cache)
        return self.ffn(attended) if cache is None else (self.ffn(attended[0]), attended[1])


class FusedMultiTransformer(_Fused):
    """A stack of layers for generation. Each `*_attrs` is one attribute, or one for each layer.

    As in Paddle, there is a bias only where it has an attribute, and the state dict goes by the
    parameters' own names.
    """

    #: The attributes that list each kind of weight, in the order that they are made.
    _LISTS = tuple(
        f"{part}_{kind}"
        for part in ("ln", "qkv", "linear", "ffn_ln", "ffn1", "ffn2")
        for kind in ("scales" if part.endswith("ln") else "weights", "biases")
    )

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dim_feedforward: int,
        dropout_rate: float = 0.0,
        activation: str = "gelu",
        normalize_before: bool = True,
        ln_scale_attrs: Any = None,
        ln_bias_attrs: Any = None,
        qkv_weight_attrs: Any = None,
        qkv_bias_attrs: Any = None,
        linear_weight_attrs: Any = None,
        linear_bias_attrs: Any = None,
        ffn_ln_scale_attrs: Any = None,
        ffn_ln_bias_attrs: Any = None,
        ffn1_weight_attrs: Any = None,
        ffn1_bias_attrs: Any = None,
        ffn2_weight_attrs: Any = None,
        ffn2_bias_attrs: Any = None,
        epsilon: float = 1e-05,
        residual_alpha: float = 1.0,
        num_layers: int = -1,
        nranks: int = 1,
        trans_qkvw: bool = True,
        ring_id: int = -1,
        norm_type: str = "layernorm",
        use_neox_rotary_style: bool = False,
        gqa_group_size: int = -1,
        name: str | None = None,
    ) -> None:
        if isinstance(qkv_weight_attrs, (list, tuple)):
            num_layers = len(qkv_weight_attrs)
        sizes = {"embed_dim": embed_dim, "num_heads": num_heads, "num_layers": num_layers}
        super().__init__(name, nranks, ring_id, dim_feedforward=dim_feedforward, **sizes)
        self.embed_dim, self.num_heads = embed_dim, num_heads
        self.head_dim, self.normalize_before = _head_size(embed_dim, num_heads), normalize_before
        self.dropout_rate, self.activation = dropout_rate, activation
        self._options: dict[str, Any] = {
            "epsilon": epsilon,
            "residual_alpha": residual_alpha,
            "trans_qkvw": trans_qkvw,
            "norm_type": norm_type,
            "use_neox_rotary_style": use_neox_rotary_style,
            "gqa_group_size": gqa_group_size,
        }
        heads = [num_heads + 2 * gqa_group_size] if gqa_group_size > 0 else [3, num_heads]
        packed = [*heads, self.head_dim]
        qkv = [*packed, embed_dim] if trans_qkvw else [embed_dim, *packed]
        hidden = dim_feedforward * (2 if activation.endswith("glu") else 1)
        dtype = "float32" if norm_type == "layernorm" else self._dtype

        def layer(at: int) -> tuple[Any, ...]:
            def nth(*attrs: Any) -> tuple[Any, Any]:
                weight, bias = (a[at] if isinstance(a, (list, tuple)) else a for a in attrs)
                return weight, bias or False

            def linear(rows: int, columns: int, *attrs: Any) -> Any:
                return self._linear([rows, columns], [columns], *nth(*attrs))

            return (
                *self._norm(embed_dim, *nth(ln_scale_attrs, ln_bias_attrs), dtype),
                *self._linear(qkv, packed, *nth(qkv_weight_attrs, qkv_bias_attrs)),
                *linear(embed_dim, embed_dim, linear_weight_attrs, linear_bias_attrs),
                *self._norm(embed_dim, *nth(ffn_ln_scale_attrs, ffn_ln_bias_attrs), dtype),
                *linear(embed_dim, hidden, ffn1_weight_attrs, ffn1_bias_attrs),
                *linear(dim_feedforward, embed_dim, ffn2_weight_attrs, ffn2_bias_attrs),
            )

        layers = [layer(at) for at in range(num_layers)]
        self._parameters.update((p.name, p) for each in layers for p in each if p is not None)
        for attribute, column in zip(self._LISTS, zip(*layers, strict=True), strict=True):
            setattr(self, attribute, None if all(p is None for p in column) else list(column))

    def forward(
        self,
        src: TensorLike,
        attn_mask: TensorLike = None,
        caches: Any = None,
        pre_caches: Sequence[TensorLike] | None = None,
        rotary_embs: TensorLike = None,
        rotary_emb_dims: int = 0,
        beam_offset: Any = None,
        seq_lens: TensorLike = None,
        time_step: TensorLike = None,
    ) -> Any:
        return fused.fused_multi_transformer(
            src,
            **{attribute: getattr(self, attribute) for attribute in self._LISTS},
            pre_layer_norm=self.normalize_before,
            cache_kvs=caches,
            beam_offset=beam_offset,
            pre_caches=pre_caches,
            seq_lens=seq_lens,
            rotary_embs=rotary_embs,
            time_step=time_step,
            attn_mask=attn_mask,
            dropout_rate=self.dropout_rate,
            rotary_emb_dims=rotary_emb_dims,
            activation=self.activation,
            training=self.training,
            **self._options,
        )


export(globals())
