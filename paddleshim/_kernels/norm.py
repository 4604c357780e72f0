"""Normalisation. These give only the normalised tensor, without Paddle's saved statistics.

torch's fused kernels treat the statistics as constants from the third derivative on, so each has
a composite form too.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from paddleshim._core.arguments import Scalar
from paddleshim._core.errors import UnsupportedDtypeError
from paddleshim._core.kernel import kernel
from paddleshim._kernels import cpu_batch_norm, kinks
from paddleshim._kernels.higher_order import any_order, transformed
from paddleshim._kernels.torch_private import (
    batch_norm_with_statistics,
    foreach_lerp_,
    outside_transforms,
)
from paddleshim._kernels.windows import along, channels_first, in_format, padded

_HALF = (torch.float16, torch.bfloat16)


def _affine(y: torch.Tensor, scale: torch.Tensor | None, bias: torch.Tensor | None) -> torch.Tensor:
    """Scale and shift each channel."""
    result = y if scale is None else y * along(scale, 1, y.ndim)
    return (result if bias is None else result + along(bias, 1, y.ndim)).to(y.dtype)


def _operands(count: int, x: torch.Tensor, *vectors: torch.Tensor | None) -> list[Any]:
    """`x` and its scale and bias in one dtype: float32 where only some of them are narrower."""
    for vector in vectors:
        if vector is not None and vector.numel() != count:
            raise ValueError(
                f"(InvalidArgument) the weight and the bias must have {count} elements, "
                f"but one has the shape {list(vector.shape)}"
            )
    operands = [x, *vectors]
    if any(vector is not None and vector.dtype is not x.dtype for vector in vectors):
        return [t.float() if t is not None and t.dtype in _HALF else t for t in operands]
    return operands


def _standardised(x: torch.Tensor, axes: list[int], epsilon: float) -> torch.Tensor:
    wide = x.float() if x.dtype in _HALF else x
    centred = wide - wide.mean(axes, keepdim=True)
    return (centred * torch.rsqrt(centred.square().mean(axes, keepdim=True) + epsilon)).to(x.dtype)


def _fused_batch_norm(x: torch.Tensor, *arguments: Any) -> torch.Tensor:
    """`torch.batch_norm`, kept from the layouts for which its gradient on the CPU is wrong.

    An axis of size 1 may have any stride, and torch then takes a channels-last input or gradient
    for a row-major one. The views make the gradient row-major on its way back.
    """
    if not (x.is_cpu and x.ndim > 3 and 1 in x.shape and torch.is_grad_enabled()):
        return torch.batch_norm(x, *arguments)
    return torch.batch_norm(x.contiguous(), *arguments).flatten().view_as(x)


#: Zeros like each running variance, kept so that no step has to launch a kernel to make them.
_zeros = WeakIdKeyDictionary()


def _tracked_in_one_launch(
    x: torch.Tensor,
    scale: torch.Tensor | None,
    bias: torch.Tensor | None,
    mean: torch.Tensor,
    variance: torch.Tensor,
    momentum: float,
    epsilon: float,
) -> torch.Tensor:
    """Normalise by the batch, and correct torch's running statistics to Paddle's in one launch.

    Torch tracks the unbiased variance, and Paddle the biased. With a slightly smaller step, torch's
    new variance is Paddle's over `1 - excess`, and its new mean is short of Paddle's by `excess` of
    the way to the batch's. So one interpolation, towards that mean and zero, puts both right.
    """
    excess = (1 - momentum) / (x.numel() // len(mean))
    step = 1 - momentum / (1 - excess)
    y, batch_mean, *_ = batch_norm_with_statistics(
        x, scale, bias, mean.data, variance.data, True, step, epsilon, True
    )
    zeros = _zeros.get(variance)
    if zeros is None or (zeros.dtype, zeros.device) != (variance.dtype, variance.device):
        zeros = _zeros[variance] = torch.zeros_like(variance)
    foreach_lerp_([mean.data, variance.data], [batch_mean.detach().to(mean.dtype), zeros], excess)
    return y


def _track(running: torch.Tensor, batch: torch.Tensor, momentum: float) -> None:
    """Move a running statistic towards the batch's, unseen by `torch.func`."""
    target, plain = torch.func.debug_unwrap(running), torch.func.debug_unwrap(batch)
    if plain.shape != batch.shape:
        raise ValueError("running statistics cannot be updated under vmap; call eval() first")
    with outside_transforms():
        target.data.lerp_(plain.detach().to(target.dtype), 1 - momentum)


@kernel(batched=True, writes=("mean", "variance"), amp_casts=1)
def batch_norm(
    x: torch.Tensor,
    mean: torch.Tensor,
    variance: torch.Tensor,
    scale: torch.Tensor | None,
    bias: torch.Tensor | None,
    is_test: bool,
    momentum: Scalar,
    epsilon: float,
    data_format: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> torch.Tensor:
    """Normalise each channel by the running statistics, or by the batch's, which update them."""
    if not x.is_floating_point():
        raise UnsupportedDtypeError(f"batch_norm takes floats, but received {x.dtype}")
    x = channels_first(x, data_format)
    if not x.shape[1]:
        return in_format(x.clone(), data_format)
    if mean.shape != (x.shape[1],):
        raise ValueError(
            f"(InvalidArgument) the input has {x.shape[1]} channels in the layout {data_format}, "
            f"but the statistics have the shape {list(mean.shape)}"
        )
    if use_global_stats or (is_test and not trainable_statistics):
        if torch.is_grad_enabled():  # the gradient must not see a later update
            mean, variance = mean.detach().clone(), variance.detach().clone()
        y = _fused_batch_norm(x, scale, bias, mean, variance, False, 0.0, epsilon, True)
        return in_format(y, data_format)
    count = x.shape[0] * math.prod(x.shape[2:])
    if count <= 1:  # Paddle passes a lone sample through
        return in_format(x.clone(), data_format)
    axes = [0, *range(2, x.ndim)]

    def fused(x: torch.Tensor, scale: Any, bias: Any) -> torch.Tensor:
        if x.is_cuda and not torch.compiler.is_compiling():
            return _tracked_in_one_launch(x, scale, bias, mean, variance, momentum, epsilon)
        if quick := cpu_batch_norm.normalise(x, scale, bias, epsilon):
            _track(mean, quick[1], momentum)
            _track(variance, quick[2], momentum)
            return quick[0]
        unbiased = variance.detach() * (count / (count - 1))  # which is what torch tracks
        y = _fused_batch_norm(
            x, scale, bias, mean.data, unbiased, True, 1 - momentum, epsilon, True
        )
        torch.mul(unbiased, (count - 1) / count, out=variance.data)
        return y

    def composite(x: torch.Tensor, scale: Any, bias: Any) -> torch.Tensor:
        return _affine(_standardised(x, axes, epsilon), scale, bias)

    y = any_order(fused, composite, x, scale, bias)
    if transformed():  # the fused kernel did not run
        batch_variance, batch_mean = torch.var_mean(x.detach(), axes, correction=0)
        _track(mean, batch_mean, momentum)
        _track(variance, batch_variance, momentum)
    return in_format(y, data_format)


@kernel(batched=True, amp="black", amp_casts=1, shards="leading_axes")
def layer_norm(
    x: torch.Tensor,
    scale: torch.Tensor | None,
    bias: torch.Tensor | None,
    epsilon: float,
    begin_norm_axis: int,
) -> torch.Tensor:
    """Normalise over the axes from `begin_norm_axis` on. `scale` and `bias` are flat."""
    shape = x.shape[begin_norm_axis:]
    wide, *vectors = _operands(math.prod(shape), x, scale, bias)
    vectors = [v if v is None or v.shape == shape else v.reshape(shape) for v in vectors]

    def composite(x: torch.Tensor, scale: Any, bias: Any) -> torch.Tensor:
        y = _standardised(x, list(range(-len(shape), 0)), epsilon)
        y = y if scale is None else y * scale
        return y if bias is None else y + bias

    y = any_order(
        lambda x, w, b: torch.layer_norm(x, shape, w, b, epsilon), composite, wide, *vectors
    )
    return y if wide is x else y.to(x.dtype)


def _group_norm(
    x: torch.Tensor, scale: torch.Tensor | None, bias: torch.Tensor | None, eps: float, groups: int
) -> torch.Tensor:
    if groups < 1 or x.shape[1] % groups:
        raise ValueError(f"(InvalidArgument) cannot split {x.shape[1]} channels in {groups} groups")
    wide, scale, bias = _operands(x.shape[1], x, scale, bias)
    if not x.numel():
        return _affine(x.clone(), scale, bias)
    if scale is None and bias is not None:  # torch cannot differentiate a bias alone
        scale = torch.ones_like(bias)

    def composite(x: torch.Tensor, scale: Any, bias: Any) -> torch.Tensor:
        y = _standardised(x.reshape(x.shape[0], groups, -1), [2], eps)
        return _affine(y.reshape(x.shape), scale, bias)

    y = any_order(
        lambda x, w, b: torch.group_norm(x, groups, w, b, eps), composite, wide, scale, bias
    )
    return y.to(x.dtype)


@kernel(amp="black", shards="batch")
def group_norm(
    x: torch.Tensor,
    scale: torch.Tensor | None,
    bias: torch.Tensor | None,
    epsilon: float,
    groups: int,
    data_format: str,
) -> torch.Tensor:
    """Normalise each group of channels in each sample."""
    y = _group_norm(channels_first(x, data_format), scale, bias, epsilon, groups)
    return in_format(y, data_format)


@kernel(amp_casts=1, shards="batch")
def instance_norm(
    x: torch.Tensor,
    scale: torch.Tensor | None,
    bias: torch.Tensor | None,
    epsilon: float,
    data_format: str = "NCHW",
) -> torch.Tensor:
    """Normalise each channel of each sample."""
    x = channels_first(x, data_format)
    y = _group_norm(x, scale, bias, epsilon, x.shape[1]) if x.shape[1] else x.clone()
    return in_format(y, data_format)


@kernel(shards="leading_axes")
def rms_norm(
    x: torch.Tensor, scale: torch.Tensor | None, begin_norm_axis: int, epsilon: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """`x` over the root mean square of its last axes, and the inverse of that root."""
    rows = x.flatten(begin_norm_axis)
    rows = rows.float() if x.dtype in _HALF else rows
    inverse = torch.rsqrt(rows.square().mean(-1, keepdim=True) + epsilon)
    y = rows * inverse if scale is None else rows * inverse * scale.flatten()
    return y.to(x.dtype).reshape(x.shape), inverse.squeeze(-1)


@kernel(stands_for="lrn")
def local_response_norm(
    x: torch.Tensor, size: int, alpha: float, beta: float, k: float, data_format: str
) -> torch.Tensor:
    """`x / (k + alpha * m) ** beta`, where `m` is the mean square of `size` nearby channels."""
    x = channels_first(x, data_format)
    squares = padded(x.square().movedim(1, -1), [(size // 2, (size - 1) // 2)])
    nearby = squares.unfold(-1, size, 1).mean(-1).movedim(-1, 1)
    return in_format(x / (k + alpha * nearby) ** beta, data_format)


@kernel(amp="reduction", shards="other_axes")
def normalize(x: torch.Tensor, p: float, axis: int, epsilon: float) -> torch.Tensor:
    """`x` over its p-norm along an axis, or over `epsilon` if that is larger."""
    if not x.numel():
        return x.clone()
    norms = kinks.vector_norm(x, p, axis, keepdim=True)
    return x / kinks.maximum(norms, norms.new_full((), epsilon))


def _power_iteration(
    weight: torch.Tensor, u: torch.Tensor, v: torch.Tensor, dim: int, steps: int, eps: float
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The largest singular value, and its vectors, which gradients take as constants."""
    matrix = weight.movedim(dim, 0).reshape(weight.shape[dim], -1)
    fixed, u, v = matrix.detach(), u.detach().flatten().clone(), v.detach().flatten().clone()
    for _ in range(steps):
        v = u @ fixed
        v = v / (v.norm() + eps)
        u = fixed @ v
        u = u / (u.norm() + eps)
    return u @ matrix @ v, u, v


@kernel
def spectral_norm(
    weight: torch.Tensor, u: torch.Tensor, v: torch.Tensor, dim: int, power_iters: int, eps: float
) -> torch.Tensor:
    """`weight` over its largest singular value, by power iteration from `u` and `v`."""
    return weight / _power_iteration(weight, u, v, dim, power_iters, eps)[0]


@kernel(writes=("u", "v"))
def tracked_spectral_norm(
    weight: torch.Tensor,
    u: torch.Tensor,
    v: torch.Tensor,
    dim: int,
    power_iters: int,
    eps: float,
    training: bool,
) -> torch.Tensor:
    """As `spectral_norm`, but it iterates only in training, and keeps the new `u` and `v`."""
    value, left, right = _power_iteration(weight, u, v, dim, power_iters if training else 0, eps)
    if training:
        _track(u, left, momentum=0)
        _track(v, right, momentum=0)
    return weight / value


def _norm_except(x: torch.Tensor, dim: int | None) -> torch.Tensor:
    rows = x.flatten() if dim is None else x.movedim(dim, 0).reshape(x.shape[dim], -1)
    return (rows.square().sum(-1) + 1e-12).sqrt()


@kernel
def norm_except(x: torch.Tensor, dim: int | None) -> torch.Tensor:
    """The Euclidean norm of each slice along `dim`, or of the whole."""
    return _norm_except(x, dim)


@kernel
def weight_norm(v: torch.Tensor, g: torch.Tensor, dim: int | None) -> torch.Tensor:
    """`v`, with its slices along `dim` scaled to the norms `g`."""
    return v * along(g / _norm_except(v, dim), dim or 0, v.ndim)
