"""Activation functions. At a kink, each has the gradient that Paddle gives it."""

from __future__ import annotations

import math
from typing import Any

import torch
import torch.nn.functional as F

from paddleshim._core.dtype import differentiable
from paddleshim._core.errors import UnsupportedDtypeError, check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import describe
from paddleshim._core.versions import release
from paddleshim._kernels import logits
from paddleshim._kernels.elementwise import unary
from paddleshim._kernels.kinks import at_nan, rectified

HALVES = (torch.float16, torch.bfloat16)


def floats(x: Any) -> Any:
    """`x`, a torch tensor or a `Spec`, unless it holds integers or bools."""
    if not differentiable(x.dtype):
        raise UnsupportedDtypeError(f"expected a tensor of floats, but received {describe(x)}")
    return x


def like_first(x: Spec, *_: Any) -> Spec:
    """The shape rule of an operator whose result is like its first operand, which holds floats."""
    return floats(x)


def widened(x: torch.Tensor) -> torch.Tensor:
    """`x` in float32 if it is narrower, for formulas of several steps."""
    return x.float() if x.dtype in HALVES else x


def _silu(x: torch.Tensor) -> torch.Tensor:
    return x * x.sigmoid() if x.is_complex() else F.silu(x)


def _logsigmoid(x: torch.Tensor) -> torch.Tensor:
    if not x.is_complex():
        return F.logsigmoid(x)
    shift = torch.where(x.real < 0, -x, 0)
    return -(shift + ((-shift).exp() + (-x - shift).exp()).log())


def _hardswish(x: torch.Tensor) -> torch.Tensor:
    if not x.is_complex():
        return at_nan(math.nan, F.hardswish, x)
    return x * torch.where(x.real < 3, torch.where(x.real > -3, (x + 3) / 6, 0), 1)


relu = unary("relu", lambda x: rectified(floats(x)), "`x` where it is positive, and 0 elsewhere.")
relu6 = unary("relu6", lambda x: at_nan(0, F.relu6, floats(x)), "`min(max(x, 0), 6)`.")
silu = unary("silu", _silu, "`x * sigmoid(x)`.")
swish = unary("swish", _silu, "`x * sigmoid(x)`.")
softsign = unary("softsign", lambda x: F.softsign(floats(x)), "`x / (1 + |x|)`.")
logsigmoid = unary("logsigmoid", _logsigmoid, "`log(sigmoid(x))`.")
tanh_shrink = unary("tanh_shrink", lambda x: F.tanhshrink(floats(x)), "`x - tanh(x)`.", amp="black")
hardswish = unary("hardswish", _hardswish, "`x * relu6(x + 3) / 6`.")


@kernel(elementwise=True)
def mish(x: torch.Tensor) -> torch.Tensor:
    """`x * tanh(softplus(x))`."""
    return F.mish(widened(x)).to(x.dtype)


@kernel(elementwise=True)
def gelu(x: torch.Tensor, approximate: bool | str = False) -> torch.Tensor:
    """`x` times the normal distribution function of `x`, or its approximation by tanh."""
    check_choice("approximate", approximate, (False, True, "none", "tanh"))
    return F.gelu(x, approximate="tanh" if approximate in (True, "tanh") else "none")


def _leaky(x: torch.Tensor, slope: float) -> torch.Tensor:
    if not (x.requires_grad and release.rises_at_zero):
        return F.leaky_relu(x, slope)
    # Paddle's slope at zero is 1. This is a fused `where(side > 0, x, slope * x)`, and the least
    # positive number puts zero on the upper side.
    limits = torch.finfo(x.dtype)
    side = x.detach() + limits.tiny * limits.eps
    return torch.ops.aten.leaky_relu_backward(x, side, slope, False)


@kernel(elementwise=True)
def leaky_relu(x: torch.Tensor, negative_slope: float = 0.01) -> torch.Tensor:
    """`x` where it is positive, and `negative_slope * x` elsewhere."""
    return at_nan(0, _leaky, x, negative_slope)


@kernel
def prelu(x: torch.Tensor, weight: torch.Tensor, data_format: str = "NCHW") -> torch.Tensor:
    """A leaky ReLU that learns its slope: one in all, or one for each channel."""
    floats(x)
    if weight.ndim > 1:
        raise ValueError(f"weight must be 0-D or 1-D, but its shape is {list(weight.shape)}")
    if weight.numel() == 1:
        return F.prelu(x, weight)
    formats = ("NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC")
    check_choice("data_format", data_format, formats)
    if data_format[1] == "C":
        return F.prelu(x, weight)
    return F.prelu(x.movedim(-1, 1), weight).movedim(1, -1)


@kernel(infer=like_first)
def rrelu(x: torch.Tensor, lower: float, upper: float, is_test: bool) -> torch.Tensor:
    """A leaky ReLU with random slopes in training, and their mean in evaluation."""
    if is_test:
        return at_nan(1, _leaky, x, (lower + upper) / 2)
    return torch.where(x < 0, x * (lower + (upper - lower) * torch.rand_like(x)), x)


@kernel(elementwise=True)
def elu(x: torch.Tensor, alpha: float = 1.0) -> torch.Tensor:
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""
    return at_nan(math.nan, F.elu, x, alpha)


@kernel(elementwise=True)
def celu(x: torch.Tensor, alpha: float = 1.0) -> torch.Tensor:
    """`x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere."""
    if alpha == 0:
        raise ZeroDivisionError("the alpha of celu cannot be 0")
    return at_nan(math.nan, F.celu, x, alpha)


@kernel(elementwise=True)
def selu(
    x: torch.Tensor, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772
) -> torch.Tensor:
    """`scale * elu(x, alpha)`."""
    if scale <= 1 or alpha < 0:
        raise ValueError(f"selu needs scale > 1 and alpha >= 0, but they are {scale} and {alpha}")
    return at_nan(scale, torch.ops.aten.elu, x, alpha, scale)


@kernel(elementwise=True, amp="black")
def softplus(x: torch.Tensor, beta: float = 1, threshold: float = 20) -> torch.Tensor:
    """`log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is above `threshold`."""
    if x.is_complex():
        return torch.where((beta * x).real > threshold, x, torch.log1p(torch.exp(beta * x)) / beta)
    return F.softplus(x, beta, threshold)


@kernel(elementwise=True)
def hardtanh(x: torch.Tensor, min: float = -1.0, max: float = 1.0) -> torch.Tensor:
    """`x` clipped to the range from `min` to `max`."""
    return at_nan(0, F.hardtanh, floats(x), min, max)


@kernel(elementwise=True)
def hardsigmoid(x: torch.Tensor, slope: float = 0.1666667, offset: float = 0.5) -> torch.Tensor:
    """`slope * x + offset`, clipped to the range from 0 to 1."""
    return at_nan(0, F.hardtanh, floats(x) * slope + offset, 0.0, 1.0)


@kernel(elementwise=True)
def hardshrink(x: torch.Tensor, threshold: float = 0.5) -> torch.Tensor:
    """`x`, with zero where its magnitude is below `threshold`."""
    sizes = floats(x).abs()
    small = sizes < threshold if release.keeps_threshold else sizes <= threshold
    return at_nan(0, lambda x: x.masked_fill(small, 0), x)


@kernel(elementwise=True)
def softshrink(x: torch.Tensor, threshold: float = 0.5) -> torch.Tensor:
    """`x` moved towards zero by `threshold`, and no further than zero."""
    if threshold < 0:
        raise ValueError(f"threshold cannot be negative, but it is {threshold}")
    return at_nan(0, F.softshrink, x, threshold)


@kernel(elementwise=True)
def thresholded_relu(x: torch.Tensor, threshold: float = 1.0, value: float = 0.0) -> torch.Tensor:
    """`x` where it is above `threshold`, and `value` elsewhere."""
    return at_nan(0, F.threshold, floats(x), threshold, value)


@kernel
def maxout(x: torch.Tensor, groups: int, axis: int = 1) -> torch.Tensor:
    """The largest of each `groups` neighbouring channels of a batch of images."""
    check_choice("axis", axis, (1, 3, -1))
    if x.ndim != 4 or groups < 1 or x.shape[axis] % groups:
        raise ValueError(
            f"maxout needs a 4-D tensor whose channels divide into groups of {groups}, "
            f"but the shape is {list(x.shape)}"
        )
    largest = x.unflatten(axis, (x.shape[axis] // groups, groups)).max(axis % 4 + 1).values
    return at_nan(0, torch.positive, largest)


def _normalised_spec(x: Spec, axis: int) -> Spec:
    rank = max(x.ndim, 1)
    if not -rank <= axis < rank:
        raise ValueError(f"(InvalidArgument) a tensor of shape {list(x.shape)} has no axis {axis}")
    return floats(x)


@kernel(infer=_normalised_spec, amp="black", shards="other_axes")
def softmax(x: torch.Tensor, axis: int = -1) -> torch.Tensor:
    """`exp(x)`, scaled to sum to one along `axis`."""
    return logits.softmax(x, axis)


@kernel(infer=_normalised_spec, amp="black", shards="other_axes")
def log_softmax(x: torch.Tensor, axis: int = -1) -> torch.Tensor:
    """The logarithm of the softmax."""
    return logits.log_softmax(x, axis)


@kernel(infer=lambda x, temperature, hard, axis: _normalised_spec(x, axis))
def gumbel_softmax(
    x: torch.Tensor, temperature: float = 1.0, hard: bool = False, axis: int = -1
) -> torch.Tensor:
    """A relaxed sample from the logits `x`. With `hard` it is one-hot, with the same gradient."""
    if temperature <= 0:
        raise ValueError(f"temperature must be positive, but it is {temperature}")
    noise = -torch.empty_like(x, memory_format=torch.contiguous_format).exponential_().log()
    soft = logits.softmax((x + noise) / temperature, axis)
    if not hard:
        return soft
    chosen = torch.zeros_like(soft).scatter(axis, soft.argmax(axis, keepdim=True), 1.0)
    return chosen + (soft - soft.detach())


def _halves(x: torch.Tensor, axis: int) -> tuple[torch.Tensor, ...]:
    size = x.size(axis)
    if size % 2:
        raise ValueError(f"(InvalidArgument) axis {axis} of {describe(x)} cannot be halved")
    return x.split([size // 2] * 2, axis)


@kernel(shards="other_axes")
def glu(x: torch.Tensor, axis: int = -1) -> torch.Tensor:
    """The first half of `x` along `axis`, times the sigmoid of the second."""
    value, gate = _halves(x, axis)
    return value * torch.sigmoid(gate)


@kernel
def swiglu(x: torch.Tensor, y: torch.Tensor | None = None) -> torch.Tensor:
    """`silu(x) * y`. Without `y`, they are the halves of the last axis of `x`."""
    if y is None:
        x, y = _halves(x, -1)
    return F.silu(x) * y
