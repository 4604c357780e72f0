"""Optimiser steps. Each overwrites a list of parameters of one dtype and device, and their state.

Powers of decay rates and step counts are read on the host, so they are kept there.
"""

from __future__ import annotations

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core.arguments import Scalar, Tensors, Tree
from paddleshim._core.kernel import Function, define
from paddleshim._core.versions import release
from paddleshim._kernels import torch_private as ops

_SKIP = inspect.Parameter(
    "skip", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=False, annotation="Scalar"
)
_HALVES = (torch.float16, torch.bfloat16)


def no_results(*_: Any) -> None:
    """The shape rule of a kernel that only overwrites its operands."""


def _workable(tensors: Tensors, dtype: torch.dtype) -> Tensors:
    """The same list if it is contiguous and in `dtype`, otherwise copies that are."""
    if tensors[0].dtype is dtype and all(map(torch.Tensor.is_contiguous, tensors)):
        return tensors
    return [tensor.to(dtype).contiguous() for tensor in tensors]


def _step(
    *state: str, counters: tuple[str, ...] = (), **traits: Any
) -> Callable[[Function], Function]:
    """Make a kernel of `rule(params, grads, ...)`, which also overwrites `state` and `counters`.

    The rule sees contiguous parameters, gradients and state in one dtype, float32 at least.
    The kernel has one more argument, `skip`: if it is true, nothing changes.
    """

    def decorate(rule: Function) -> Function:
        signature = inspect.signature(rule)
        written = [list(signature.parameters).index(name) for name in ("params", *state)]

        def run(*arguments: Any) -> None:
            *given, skip = arguments
            if skip:
                return
            given[0] = [param.data for param in given[0]]
            dtype = torch.float32 if given[0][0].dtype in _HALVES else given[0][0].dtype
            working = list(given)
            with torch.no_grad():
                for at in (1, *written):
                    working[at] = given[at] and _workable(given[at], dtype)
                rule(*working)
                for at in written:
                    if working[at] is not given[at]:
                        ops.foreach_copy_(given[at], working[at])

        parameters = [*signature.parameters.values(), _SKIP]
        run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        writes = ("params", *state, *counters)
        own = {"infer": no_results, "writes": writes, "on_host": counters}
        return define(rule.__name__, run, run, rule.__doc__, **own, **traits)

    return decorate


def _single(rate: float) -> float:
    """An attribute as Paddle holds it. `1 - rate` magnifies the rounding to float32."""
    return float(np.float32(rate))


def _check_sizes(params: Tensors, *others: Tensors) -> None:
    sizes = list(map(torch.Tensor.numel, params))
    if any(other and list(map(torch.Tensor.numel, other)) != sizes for other in others):
        raise ValueError(
            "a parameter differs in size from its gradient or its optimiser state: "
            "was it resized, or do two parameters share a name?"
        )


def _read_and_advance(powers: Tensors, rate: float) -> list[float]:
    """The running powers of a decay rate, each of which is then multiplied by it."""
    values = torch.cat(list(powers)).tolist()
    ops.foreach_mul_(powers, torch.scalar_tensor(rate, dtype=powers[0].dtype, device="cpu"))
    return values


def _average_squares_(averages: Tensors, values: Tensors, rate: float) -> None:
    ops.foreach_mul_(averages, rate)
    ops.foreach_addcmul_(averages, values, values, 1 - rate)


@_step(shards="items")
def sgd_(params: Tensors, grads: Tensors, learning_rate: Scalar) -> None:
    """A step against the gradient."""
    ops.foreach_add_(params, grads, alpha=-learning_rate)


@_step("velocities", shards="items")
def momentum_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    velocities: Tensors,
    mu: Scalar,
    use_nesterov: bool,
    rescale_grad: float,
    l2_coeff: float,
) -> None:
    """`velocity = mu * velocity + grad * rescale_grad + l2_coeff * param`, and a step along it."""
    _check_sizes(params, grads, velocities)
    mu, l2_coeff = _single(mu), _single(l2_coeff)
    if rescale_grad != 1:
        grads = ops.foreach_mul(grads, rescale_grad)
    if mu <= 0:  # the fused kernel would keep no velocity
        grads = ops.foreach_add(grads, params, alpha=l2_coeff)
        ops.foreach_mul_(velocities, mu)
        ops.foreach_add_(velocities, grads)
        steps = ops.foreach_add(grads, velocities, alpha=mu) if use_nesterov else velocities
        ops.foreach_add_(params, steps, alpha=-learning_rate)
        return
    ops.fused_sgd_(
        params,
        grads,
        velocities,
        weight_decay=l2_coeff,
        momentum=mu,
        lr=learning_rate,
        dampening=0.0,
        nesterov=use_nesterov,
        maximize=False,
        is_first_step=False,
    )


def uncorrected_adam_(
    lists: Sequence[Tensors], rate: float, beta1: float, beta2: float, epsilon: float, decay: float
) -> None:
    """A step of Adam whose corrections of the bias are already in `rate` and `epsilon`.

    The lists hold the parameters, their gradients, both moments, and AMSGrad's maxima if any.
    """
    # Torch corrects by a step count, and an endless one turns that off.
    endless = lists[0][0].new_full((), 1e30, dtype=torch.float32)
    ops.fused_adamw_(
        *lists,
        [endless] * len(lists[0]),
        lr=rate,
        beta1=beta1,
        beta2=beta2,
        weight_decay=decay,
        eps=epsilon,
        amsgrad=bool(lists[4]),
        maximize=False,
    )


@_step(
    "moments1", "moments2", "moments2_max", counters=("beta1_pows", "beta2_pows"), shards="items"
)
def adam_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    moments1: Tensors,
    moments2: Tensors,
    moments2_max: Tensors,
    beta1_pows: Tensors,
    beta2_pows: Tensors,
    beta1: Scalar,
    beta2: Scalar,
    epsilon: Scalar,
    decay: Scalar,
) -> None:
    """Adam, with decoupled weight `decay`. It is AMSGrad unless `moments2_max` is empty."""
    lists = [params, grads, moments1, moments2, moments2_max]
    _check_sizes(*lists)
    if params[0].dtype is not torch.float64:
        beta1, beta2 = _single(beta1), _single(beta2)
    # A parameter that missed some steps has its own bias corrections.
    cohorts = defaultdict(list)
    powers = _read_and_advance(beta1_pows, beta1), _read_and_advance(beta2_pows, beta2)
    for at, pair in enumerate(zip(*powers, strict=True)):
        cohorts[pair].append(at)
    for (power1, power2), members in cohorts.items():
        root = math.sqrt(1 - power2)
        gain = root / (1 - power1)
        chosen = lists if len(cohorts) == 1 else [x and [x[at] for at in members] for x in lists]
        shift = epsilon * root if release.corrects_bias else epsilon
        uncorrected_adam_(chosen, learning_rate * gain, beta1, beta2, shift, _single(decay) / gain)


@_step("moments", shards="items")
def adagrad_(
    params: Tensors, grads: Tensors, learning_rate: Scalar, moments: Tensors, epsilon: float
) -> None:
    """Divides the gradient by the root of the sum of its squares so far."""
    ops.foreach_addcmul_(moments, grads, grads)
    roots = ops.foreach_sqrt(moments)
    ops.foreach_add_(roots, epsilon)
    ops.foreach_addcdiv_(params, grads, roots, -learning_rate)


@_step("velocities", "mean_squares", "mean_grads", shards="items")
def rmsprop_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    velocities: Tensors,
    mean_squares: Tensors,
    mean_grads: Tensors,
    rho: float,
    epsilon: float,
    momentum: float,
    centered: bool,
) -> None:
    """Divides the gradient by the root of its mean square, or variance, plus `epsilon`."""
    rho = _single(rho)
    _average_squares_(mean_squares, grads, rho)
    spreads = mean_squares
    if centered:
        ops.foreach_lerp_(mean_grads, grads, 1 - rho)
        spreads = ops.foreach_addcmul(spreads, mean_grads, mean_grads, -1)
    roots = ops.foreach_add(spreads, epsilon)
    ops.foreach_sqrt_(roots)
    ops.foreach_mul_(velocities, momentum)
    ops.foreach_addcdiv_(velocities, grads, roots, learning_rate)
    ops.foreach_add_(params, velocities, alpha=-1)


def _adadelta_updates(
    grads: Tensors, squared_grads: Tensors, squared_updates: Tensors, epsilon: float
) -> Tensors:
    updates = ops.foreach_add(squared_updates, epsilon)
    ops.foreach_div_(updates, ops.foreach_add(squared_grads, epsilon))
    ops.foreach_sqrt_(updates)
    ops.foreach_mul_(updates, grads)
    return updates


@_step("squared_grads", "squared_updates", shards="items")
def adadelta_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    squared_grads: Tensors,
    squared_updates: Tensors,
    rho: float,
    epsilon: float,
) -> None:
    """Scales the gradient by the ratio of the root mean squares of updates and gradients."""
    rho = _single(rho)
    _average_squares_(squared_grads, grads, rho)
    updates = _adadelta_updates(grads, squared_grads, squared_updates, epsilon)
    _average_squares_(squared_updates, updates, rho)
    if not release.steps_first:
        updates = _adadelta_updates(grads, squared_grads, squared_updates, epsilon)
    ops.foreach_add_(params, updates, alpha=-learning_rate)


@_step("moments", "inf_norms", counters=("beta1_pows",), shards="items")
def adamax_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    moments: Tensors,
    inf_norms: Tensors,
    beta1_pows: Tensors,
    beta1: Scalar,
    beta2: Scalar,
    epsilon: float,
) -> None:
    """Adam with a decaying maximum of the gradient in place of its second moment."""
    ops.foreach_lerp_(moments, grads, 1 - _single(beta1))
    ops.foreach_mul_(inf_norms, _single(beta2))
    ops.foreach_add_(inf_norms, epsilon)
    ops.foreach_maximum_(inf_norms, ops.foreach_abs(grads))
    rates = [-learning_rate / (1 - power) for power in _read_and_advance(beta1_pows, beta1)]
    ops.foreach_addcdiv_(params, moments, inf_norms, rates)


def _lamb_corrections(powers: Tensors, rate: float) -> list[float]:
    if not release.corrects_bias:
        return [1.0] * len(powers)
    return [1 / (1 - power) for power in _read_and_advance(powers, rate)]


@_step("moments1", "moments2", counters=("beta1_pows", "beta2_pows"))
def lamb_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    moments1: Tensors,
    moments2: Tensors,
    beta1_pows: Tensors,
    beta2_pows: Tensors,
    beta1: Scalar,
    beta2: Scalar,
    epsilon: float,
    decay: float,
    always_adapt: bool,
) -> None:
    """Adam's update plus `decay`, rescaled to the parameter's norm if it decays or is asked to."""
    beta1, beta2 = _single(beta1), _single(beta2)
    ops.foreach_lerp_(moments1, grads, 1 - beta1)
    _average_squares_(moments2, grads, beta2)
    roots = ops.foreach_mul(moments2, _lamb_corrections(beta2_pows, beta2))
    ops.foreach_sqrt_(roots)
    ops.foreach_add_(roots, epsilon)
    updates = ops.foreach_mul(params, decay)
    ops.foreach_addcdiv_(updates, moments1, roots, _lamb_corrections(beta1_pows, beta1))
    if decay > 0 or always_adapt or not release.corrects_bias:
        sizes, lengths = (torch.stack(ops.foreach_norm(x)) for x in (params, updates))
        trust = torch.where((sizes > 0) & (lengths > 0), sizes / lengths, 1.0)
        ops.foreach_mul_(updates, trust.unbind())
    ops.foreach_add_(params, updates, alpha=-learning_rate)


@_step("decay_pows", "beta2_pows", "mu_products", "moments1", "moments2", shards="items")
def nadam_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    decay_pows: Tensors,
    beta2_pows: Tensors,
    mu_products: Tensors,
    moments1: Tensors,
    moments2: Tensors,
    beta1: Scalar,
    beta2: Scalar,
    epsilon: float,
    momentum_decay: float,
) -> None:
    """Adam with Nesterov's momentum, which warms up as `0.96 ** (step * momentum_decay)`."""
    beta1, beta2 = _single(beta1), _single(beta2)
    ops.foreach_lerp_(moments1, grads, 1 - beta1)
    _average_squares_(moments2, grads, beta2)
    for param, grad, decay_pow, beta2_pow, product, moment1, moment2 in zip(
        params, grads, decay_pows, beta2_pows, mu_products, moments1, moments2, strict=True
    ):
        cold = 0.5 * decay_pow.mul_(0.96) ** momentum_decay
        mu, next_mu = beta1 * (1 - cold), beta1 * (1 - cold * 0.96**momentum_decay)
        product.mul_(mu)
        direction = next_mu * moment1 / (1 - product * next_mu) + (1 - mu) * grad / (1 - product)
        root = (moment2 / (1 - beta2_pow.mul_(beta2))).sqrt_().add_(epsilon)
        param.addcdiv_(direction, root, value=-learning_rate)


@_step("beta1_pows", "beta2_pows", "rhos", "moments1", "moments2", shards="items")
def radam_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    beta1_pows: Tensors,
    beta2_pows: Tensors,
    rhos: Tensors,
    moments1: Tensors,
    moments2: Tensors,
    beta1: Scalar,
    beta2: Scalar,
    epsilon: float,
) -> None:
    """Momentum until the second moment is reliable, then Adam with its variance rectified."""
    beta1, beta2 = _single(beta1), _single(beta2)
    ops.foreach_lerp_(moments1, grads, 1 - beta1)
    _average_squares_(moments2, grads, beta2)
    limit = 2 / (1 - beta2) - 1
    for param, power1, power2, rho, moment1, moment2 in zip(
        params, beta1_pows, beta2_pows, rhos, moments1, moments2, strict=True
    ):
        power1.mul_(beta1)
        power2.mul_(beta2)
        rho.mul_(beta2 - power2).add_(power2).div_(1 - power2)  # step * power2 / (1 - power2)
        span = limit - 2 * rho
        variance = (span - 4) * (span - 2) * limit / ((limit - 4) * (limit - 2) * span)
        gain = (variance * (1 - power2)).sqrt_() / (moment2.sqrt() + epsilon)
        param.addcmul_(moment1 / (1 - power1), gain.where(span > 5, 1.0), value=-learning_rate)


@_step("sums", "histories", counters=("counts",))
def asgd_(
    params: Tensors,
    grads: Tensors,
    learning_rate: Scalar,
    sums: Tensors,
    histories: Tensors,
    counts: Tensors,
) -> None:
    """A step against the mean of the last gradients, as many as a history has rows."""
    steps = torch.cat(list(counts)).tolist()
    ops.foreach_add_(counts, 1)
    for param, grad, total, history, step in zip(
        params, grads, sums, histories, steps, strict=True
    ):
        oldest = history[step % len(history)]
        total.sub_(oldest).add_(grad)
        oldest.copy_(grad)
        param.add_(total, alpha=-learning_rate / min(step + 1, len(history)))


@_step("prevs", "step_sizes", shards="items")
def rprop_(
    params: Tensors,
    grads: Tensors,
    prevs: Tensors,
    step_sizes: Tensors,
    size_range: Tree,
    etas: Tree,
) -> None:
    """Each element's step grows while its gradient keeps its sign, and shrinks when that flips."""
    for param, grad, prev, size in zip(params, grads, prevs, step_sizes, strict=True):
        trend = grad * prev
        grown = torch.where(trend > 0, size * etas[1], size)
        size.copy_(torch.where(trend < 0, size * etas[0], grown).clamp_(*size_range))
        prev.copy_(grad.masked_fill(trend < 0, 0))
        param.addcmul_(prev.sign(), size, value=-1)
