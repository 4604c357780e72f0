"""The small steps of which the fused operators are made."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import cast
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.program import defaults
from paddleshim._kernels import activation, attention, dropout
from paddleshim._kernels.fake_quantization import saturate_to_int8

_COMPUTE_DTYPES = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32"}


def _geglu(x: Any) -> Any:
    gate, value = x.chunk(2, -1)
    return activation.gelu(gate) * value


_ACTIVATIONS: dict[str, Any] = {
    "none": lambda x: x,
    "relu": activation.relu,
    "gelu": activation.gelu,
    "gelu_tanh": functools.partial(activation.gelu, approximate=True),
    "geglu": _geglu,
    "swiglu": activation.swiglu,
}


def activate(x: Any, name: str) -> Any:
    """Apply an activation. The gated ones halve the last axis."""
    check_choice("the activation", name, _ACTIVATIONS)
    return _ACTIVATIONS[name](x)


def drop(x: Any, p: Any, training: bool, mode: str, seed: int = 0) -> Any:
    """Dropout. `mode` has the spelling of the public functions, or that of operators."""
    if not isinstance(p, TensorBase):
        if not 0 <= p <= 1:
            raise ValueError(f"p must be between 0 and 1, but it is {p}")
        if p == 0:
            return x
    mode = dropout_mode(mode)
    return dropout.dropout(x, p, not training, mode, seed or defaults.main.random_seed)


def dropout_mode(mode: str) -> str:
    """The kernel's name for a way to scale what dropout keeps."""
    mode = "downscale_in_infer" if mode == "downgrade_in_infer" else mode
    check_choice("mode", mode, ("upscale_in_train", "downscale_in_infer"))
    return mode


def as_bias(mask: Any, scores_like: Any) -> Any:
    """A mask that can be added to attention's scores, if there is one."""
    if mask is None or mask.dtype == scores_like.dtype:
        return mask
    return attention.attention_bias(mask, scores_like.dtype)


def like(x: Any, other: Any) -> Any:
    """`x` in the dtype of `other`."""
    return x if x.dtype == other.dtype else cast(x, other.dtype)


def plus(x: Any, term: Any) -> Any:
    """`x + term` in the dtype of `x`, or `x` if there is no term."""
    return x if term is None else x + like(term, x)


def dequantized(x: Any, scales: Any, compute_dtype: str) -> Any:
    """The int32 result of an integer product, as floats. Floats are left as they are."""
    check_choice("compute_dtype", compute_dtype, ("default", *_COMPUTE_DTYPES))
    if x._spec.dtype.is_floating_point:
        return x
    if scales is None or compute_dtype == "default":
        raise ValueError("an integer input needs its scales, and a compute_dtype")
    return cast(cast(x, "float32") * scales.flatten(), _COMPUTE_DTYPES[compute_dtype])


class Quantizer(NamedTuple):
    """The last step of a fused operator: to 8 bits, if `scale` is positive."""

    scale: float
    round_type: int
    max_bound: float
    min_bound: float

    def __call__(self, x: Any, shift: Any = None, smooth: Any = None) -> Any:
        x = plus(x, shift)
        x = x if smooth is None else x * like(smooth, x)
        if self.scale <= 0:
            return x
        gain, away = self.scale * self.max_bound, self.round_type != 0
        return saturate_to_int8(x, gain, away, self.min_bound, self.max_bound)


def in_one_process(ring_id: int) -> None:
    """Refuse a fused layer that is split among processes."""
    if ring_id != -1:
        raise NotImplementedError(
            "a fused layer cannot be split among processes (ring_id, nranks); "
            "use fleet.meta_parallel's ColumnParallelLinear and RowParallelLinear"
        )
