"""The sublayers of a transformer, each as one function of its weights."""

from paddleshim._ops.fused.norm import fused_bias_dropout_residual_layer_norm
from paddleshim._ops.fused.transformer import (
    fused_feedforward,
    fused_multi_head_attention,
    fused_multi_transformer,
)

__all__ = [
    "fused_bias_dropout_residual_layer_norm",
    "fused_feedforward",
    "fused_multi_head_attention",
    "fused_multi_transformer",
]
