"""`paddle.compat.nn.functional`: operators of layers, with torch's signatures."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import IntsLike, TensorLike
from paddleshim._core.tensor import Tensor
from paddleshim._kernels import elementwise, pixels, products, shape
from paddleshim._kernels.axes import AssertedError
from paddleshim.nn import functional
from paddleshim.tensor.manipulation import swapaxes
from paddleshim.tensor.math import softmax

__all__ = ["linear", "pad", "scaled_dot_product_attention", "softmax", "unfold"]


def _plain(sizes: Any) -> Any:
    return sizes.tolist() if isinstance(sizes, Tensor) else sizes


def linear(input: TensorLike, weight: TensorLike, bias: TensorLike = None) -> TensorLike:
    """`input @ weight.T + bias`: the weight is `[out, in]`."""
    product = products.matmul(input, weight, False, True)
    return product if bias is None else elementwise.add(product, bias)


def pad(input: TensorLike, pad: Any, mode: str = "constant", value: float = 0.0) -> TensorLike:
    """Pad the last axes. `pad` has a before and an after for each, starting from the last."""
    if mode not in ("constant", "reflect", "replicate", "circular"):
        raise AssertedError(f"mode must be constant, reflect, replicate or circular, not {mode!r}")
    sizes = list(_plain(pad))
    most = input.ndim if mode == "constant" else min(input.ndim - 1, 3)
    if len(sizes) % 2 or len(sizes) > 2 * most:
        raise ValueError(
            f"{mode} padding of a {input.ndim}-D tensor takes pairs of sizes for at most {most} "
            f"axes, but received {len(sizes)} sizes"
        )
    # The kernel pads all but two leading axes, and in the other modes at most three.
    rank = input.ndim + 2 if mode == "constant" else max(input.ndim, len(sizes) // 2 + 2, 3)
    added = list(range(rank - input.ndim))
    sizes += [0] * (2 * (rank - 2) - len(sizes))
    result = pixels.pad3d(shape.unsqueeze(input, added), sizes, mode, value, "NCDHW")
    return shape.squeeze(result, added) if added else result


def unfold(
    input: TensorLike, kernel_size: IntsLike, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> TensorLike:
    """Each window of an image as a column."""
    return functional.unfold(input, *map(_plain, (kernel_size, stride, padding, dilation)))


def scaled_dot_product_attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    attn_mask: TensorLike = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> TensorLike:
    """Attention over tensors of the shape `[batch, heads, length, features]`."""
    if is_causal and attn_mask is not None:
        raise RuntimeError("give attn_mask or is_causal=True, but not both")
    query, key, value = (swapaxes(x, -3, -2) for x in (query, key, value))
    result = functional.scaled_dot_product_attention(
        query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
    )
    return swapaxes(result, -3, -2)
