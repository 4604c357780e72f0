"""The steps of the optimisers that only `paddle.fluid` offers."""

from __future__ import annotations

import torch

from paddleshim._core.arguments import Scalar, Tensors
from paddleshim._kernels.update import _single, _step

#: Paddle adds this to both of FTRL's penalties, so that it never divides by zero.
_LEAST_PENALTY = 1e-10


@_step("moments")
def decayed_adagrad_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    moments: Tensors,
    decay: float,
    epsilon: float,
) -> None:
    """Divides the gradient by the root of a moving average of its squares."""
    decay = _single(decay)
    for param, grad, moment in zip(params, grads, moments, strict=True):
        moment.mul_(decay).addcmul_(grad, grad, value=1 - decay)
        param.addcdiv_(grad, moment.sqrt() + epsilon, value=-learning_rate)


@_step("squares", "linears")
def ftrl_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    squares: Tensors,
    linears: Tensors,
    l1: float,
    l2: float,
    lr_power: float,
) -> None:
    """Sets each element to the minimum of its linearised losses so far, plus the penalties."""
    l1, l2 = l1 + _LEAST_PENALTY, l2 + _LEAST_PENALTY
    for param, grad, square, linear in zip(params, grads, squares, linears, strict=True):
        before = square.pow(-lr_power) / learning_rate
        stiffness = square.addcmul_(grad, grad).pow(-lr_power) / learning_rate
        linear.add_(grad - (stiffness - before) * param)
        param.copy_((linear.clamp(-l1, l1) - linear) / (stiffness + 2 * l2))


@_step("velocities")
def lars_momentum_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    velocities: Tensors,
    mu: float,
    lars_coeff: float,
    decay: float,
    epsilon: float,
    rescale_grad: float,
) -> None:
    """Momentum, at a rate in proportion to the norm of each parameter that decays."""
    for param, raw, velocity in zip(params, grads, velocities, strict=True):
        grad = raw * rescale_grad
        if decay > 0:
            size, slope = param.norm(), grad.norm()
            trust = lars_coeff * size / (slope + decay * size + epsilon)
            grad = (grad + decay * param) * torch.where((size > 0) & (slope > 0), trust, 1.0)
        param.sub_(velocity.mul_(mu).add_(grad, alpha=learning_rate))
