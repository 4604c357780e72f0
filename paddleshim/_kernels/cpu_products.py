"""Large matrix products through oneDNN, on processors where torch's BLAS is slow.

MKL does not use AVX-512 on AMD's processors. oneDNN does, and is over twice as fast there. With
AVX2 alone they are level, except for a result with long rows of an odd length, such as a classifier
of thousands of characters gives. Only the rounding changes.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.compiler import is_compiling

from paddleshim._kernels import torch_private
from paddleshim._kernels.higher_order import just_runs


def _has_mkl_on_amd() -> bool:
    if not (hasattr(torch.cpu, "get_capabilities") and torch.backends.mkl.is_available()):
        return False
    return torch.cpu.get_capabilities().get("cpu_name", "").startswith("AMD")


_MKL_ON_AMD = _has_mkl_on_amd()
SLOW_BLAS = _MKL_ON_AMD and torch.backends.cpu.get_cpu_capability() == "AVX512"
#: From this many columns on, MKL takes up to twice as long unless they fill whole vectors.
_WIDE, _VECTOR = 4096, 8
#: With fewer multiplications, or a shorter side, the gain goes to calling oneDNN.
_LEAST_WORK, _LEAST_SIDE = 2**23, 32
#: What follows for the product of the factors' sizes in bytes, which is quicker to look at.
_LEAST_BYTES = 4 * 4 * _LEAST_WORK * _LEAST_SIDE
#: oneDNN copies a transposed left factor, which pays only if the result has this many columns.
_LEAST_COLUMNS_TO_COPY = 128
#: oneDNN keeps 0.6 MB for each set of sizes. The first to come have it, so none changes its way.
_MOST_SIZES = 256
_sizes: set[tuple[int, ...]] = set()


def is_large(x: torch.Tensor, y: torch.Tensor) -> bool:
    """Whether `x @ y` is a float32 product on the CPU, by a matrix, of sizes that oneDNN wins."""
    if not (_is_float32(x) and _is_float32(y) and y.ndim == 2 <= x.ndim and x.shape[-1] == len(y)):
        return False
    sizes = _sizes_of(x, y)
    return math.prod(sizes) >= _LEAST_WORK and min(sizes) >= _LEAST_SIDE


def _is_float32(x: torch.Tensor) -> bool:
    return x.is_cpu and x.dtype is torch.float32


def _sizes_of(x: torch.Tensor, y: torch.Tensor) -> tuple[int, ...]:
    return math.prod(x.shape[:-1]), *y.shape


def _suits(x: torch.Tensor, y: torch.Tensor, bias: torch.Tensor | None) -> bool:
    """Whether to give `x @ y + bias` to oneDNN, where the BLAS is slow."""
    if not (type(x) is type(y) is torch.Tensor) or is_compiling():
        return False
    if not (x.nbytes * y.nbytes >= _LEAST_BYTES and just_runs(x) and is_large(x, y)):
        return False
    if bias is not None and not (
        just_runs(bias) and _is_float32(bias) and bias.shape == y.shape[1:]
    ):
        return False
    if not torch_private.has_onednn() or (
        y.shape[1] < _LEAST_COLUMNS_TO_COPY and x.stride(-1) != 1
    ):
        return False
    sizes = _sizes_of(x, y)
    if len(_sizes) < _MOST_SIZES:
        _sizes.add(sizes)
    return sizes in _sizes


def _onednn(x: torch.Tensor, y: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    weight = y.T if y.T.is_contiguous() else y.contiguous().T
    return torch_private.onednn_linear(x, weight, None if bias is None else bias.contiguous())


class _Product(torch.autograd.Function):
    """`x @ y + bias`, for matrices."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, y: torch.Tensor, bias: Any) -> torch.Tensor:
        wants_x, wants_y, _ = ctx.needs_input_grad
        ctx.save_for_backward(x if wants_y else None, y if wants_x else None)
        ctx.set_materialize_grads(False)
        return _onednn(x, y, bias)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor | None) -> Any:
        if grad is None:
            return None, None, None
        x, y = ctx.saved_tensors
        wants_x, wants_y, *wants_bias = torch_private.wanted_gradients(ctx)
        multiply = torch.matmul if torch_private.is_batched_gradient(grad) else matmul
        return (
            multiply(grad, y.T) if wants_x else None,
            multiply(x.T, grad) if wants_y else None,
            grad.sum(0) if any(wants_bias) else None,
        )


def _product(x: torch.Tensor, y: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    multiply = _Product.apply if torch.is_grad_enabled() else _onednn
    if x.ndim == 2:
        return multiply(x, y, bias)
    return torch_private.unsafe_view(multiply(x.flatten(0, -2), y, bias), (*x.shape[:-1], -1))


def matmul(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """`torch.matmul`."""
    return _product(x, y, None) if SLOW_BLAS and _suits(x, y, None) else x.matmul(y)


def affine(x: torch.Tensor, y: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """`x @ y + bias`, for a matrix `y`.

    On the CPU the bias is added last, as in Paddle. Torch's `addmm` would round differently.
    """
    is_slow = SLOW_BLAS or (_MKL_ON_AMD and bias.numel() >= _WIDE and bias.numel() % _VECTOR)
    if is_slow and _suits(x, y, bias):
        return _product(x, y, bias)
    if x.is_cpu and just_runs(x):
        return x.matmul(y).add_(bias)
    return torch.addmm(bias, x, y) if x.ndim == 2 else torch.nn.functional.linear(x, y.t(), bias)
