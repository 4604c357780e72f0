"""Optimiser steps for the gradient of a sparse embedding, which has only the rows that were used.

Such a gradient comes out of autograd as a sparse COO tensor. `split_rows` makes two dense tensors
of it, the numbers of its rows and their values, and everything after that works on those.
"""

from __future__ import annotations

import math

import torch

from paddleshim._core import table_rows
from paddleshim._core.arguments import Scalar, Tensors
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.versions import release
from paddleshim._kernels.update import _check_sizes, _single, no_results, uncorrected_adam_


def _split_spec(grad: Spec, used: Spec | None) -> tuple[Spec, Spec]:
    return Spec((UNKNOWN,), torch.int64), grad.with_shape([None, *grad.shape[1:]])


@kernel(infer=_split_spec)
def split_rows(
    grad: torch.Tensor, used: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows of a gradient, each once, and their values.

    A gradient that has been made dense has the rows that are `used` or are not all zeros.
    """
    if grad.is_sparse:
        merged = table_rows.merged(grad.detach())
        return merged.indices()[0], merged.values()
    present = grad.ne(0).any(1)
    rows = (present if used is None else present.index_fill(0, used, True)).nonzero()[:, 0]
    return rows, grad.index_select(0, rows)


@kernel(infer=lambda like, rows, values: Spec(like.shape, values.dtype))
def join_rows(like: torch.Tensor, rows: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """The dense gradient of `like` that has these rows, and zeros elsewhere."""
    return values.new_zeros(like.shape).index_copy_(0, rows, values)


@kernel(infer=no_results, writes=("param",))
def sparse_sgd_(
    param: torch.Tensor, rows: torch.Tensor, grad: torch.Tensor, learning_rate: Scalar, skip: Scalar
) -> None:
    """`sgd_`, on some rows."""
    if not skip:
        param.data.index_add_(0, rows, grad.to(param.dtype), alpha=-learning_rate)


@kernel(infer=no_results, writes=("param", "moment"))
def sparse_adagrad_(
    param: torch.Tensor,
    rows: torch.Tensor,
    grad: torch.Tensor,
    learning_rate: Scalar,
    moment: torch.Tensor,
    epsilon: float,
    skip: Scalar,
) -> None:
    """`adagrad_`, on some rows."""
    if not skip:
        grad = grad.to(moment.dtype)
        roots = moment.index_add_(0, rows, grad * grad).index_select(0, rows).sqrt_().add_(epsilon)
        param.data.index_add_(0, rows, (grad / roots).to(param.dtype), alpha=-learning_rate)


def _coast_(
    table: torch.Tensor, moments: Tensors, rate: float, beta1: float, beta2: float, epsilon: float
) -> None:
    """Adam's step for a gradient of zeros. A third moment is AMSGrad's maximum."""
    first, second = moments[0].mul_(beta1), moments[1].mul_(beta2)
    if len(moments) > 2:
        second = torch.maximum(moments[2], second, out=moments[2])
    table.addcdiv_(first, second.sqrt().add_(epsilon), value=-rate)


@kernel(infer=no_results, writes=("param", "moments", "powers"), on_host=("powers",))
def sparse_adam_(
    param: torch.Tensor,
    rows: torch.Tensor,
    grad: torch.Tensor,
    learning_rate: Scalar,
    moments: Tensors,
    powers: Tensors,
    beta1: Scalar,
    beta2: Scalar,
    epsilon: Scalar,
    decay: Scalar,
    lazy_mode: bool,
    skip: Scalar,
) -> None:
    """Paddle's Adam for some rows. With `lazy_mode` the other rows stay, but for their `decay`.

    It differs from `adam_` as Paddle's does. It corrects the bias by the next step's `powers`, so
    that its first step is 0.74 of the dense one, and adds `epsilon` uncorrected in the other rows.
    """
    if skip or not len(rows):
        return
    table, grad = param.data, grad.to(moments[0].dtype)
    _check_sizes([table], *([moment] for moment in moments))
    if table.dtype is not torch.float64:
        beta1, beta2 = _single(beta1), _single(beta2)
    if decay:
        table.mul_(1 - learning_rate * _single(decay))
    power1, power2 = powers[0].mul_(beta1).item(), powers[1].mul_(beta2).item()
    root = math.sqrt(1 - power2)
    rate = learning_rate * root / (1 - power1)
    own, *own_moments = (table_rows.read(x, rows).to(grad.dtype) for x in (table, *moments))
    lists = [own], [grad.contiguous()], own_moments[:1], own_moments[1:2], own_moments[2:]
    shift = epsilon * root if release.corrects_bias else epsilon
    uncorrected_adam_(lists, rate, beta1, beta2, shift, decay=0)
    if not lazy_mode:
        _coast_(table, moments, rate, beta1, beta2, epsilon)
    for whole, part in zip((table, *moments), (own, *own_moments), strict=True):
        table_rows.store_(whole, rows, part.to(whole.dtype))
