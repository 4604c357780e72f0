"""What happens to a list of gradients on its way to an optimiser step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch

from paddleshim._core.arguments import DType, Scalar, Tensors
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._kernels import torch_private as ops
from paddleshim._kernels.update import no_results


def _like_first(specs: list[Spec], *_: Any) -> list[Spec]:
    return [spec.bare() for spec in specs]


def _alike(tensors: Iterable[torch.Tensor]) -> Iterable[list[torch.Tensor]]:
    """Lists of one dtype and device, which is what `foreach` kernels are fast on."""
    groups = defaultdict(list)
    for tensor in tensors:
        groups[tensor.dtype, tensor.device].append(tensor)
    return groups.values()


def _norms(tensors: Tensors) -> torch.Tensor:
    """The L2 norm of each, in float32 at least, since the squares overflow float16."""
    dtype = torch.promote_types(tensors[0].dtype, torch.float32)
    return torch.stack(ops.foreach_norm(tensors, 2, dtype))


def _global_factor(grads: Tensors, clip_norm: float) -> torch.Tensor:
    norms = torch.cat([_norms(group).to(grads[0].device) for group in _alike(grads)])
    return clip_norm / torch.linalg.vector_norm(norms).clamp(min=clip_norm)


@kernel(infer=_like_first, shards="items")
def clip_each_by_value(grads: Tensors, min: float, max: float) -> list[torch.Tensor]:
    """Each with its elements limited to a range."""
    clipped = ops.foreach_clamp_min(grads, min)
    ops.foreach_clamp_max_(clipped, max)
    return list(clipped)


@kernel(infer=_like_first)
def clip_each_by_norm(grads: Tensors, max_norm: float) -> list[torch.Tensor]:
    """Each scaled down, if need be, to an L2 norm of `max_norm`."""
    norms = [_norms([grad])[0] for grad in grads]
    factors = [torch.where(norm > max_norm, max_norm / norm, 1.0) for norm in norms]
    return [(grad * factor).to(grad.dtype) for grad, factor in zip(grads, factors, strict=True)]


@kernel(infer=_like_first, shards="global_norm")
def clip_by_global_norm(grads: Tensors, clip_norm: float) -> list[torch.Tensor]:
    """All scaled down by one factor, if need be, to a joint L2 norm of `clip_norm`."""
    factor = _global_factor(grads, clip_norm)
    return [(grad * factor.to(grad.device)).to(grad.dtype) for grad in grads]


@kernel(infer=no_results, writes=("grads",), shards="global_norm")
def clip_by_global_norm_(grads: Tensors, clip_norm: float) -> None:
    """`clip_by_global_norm`, in place."""
    grads = [grad.data for grad in grads]
    factor = _global_factor(grads, clip_norm)
    for group in _alike(grads):
        ops.foreach_mul_(group, factor.to(group[0].device, group[0].dtype))


@kernel(infer=_like_first, shards="items")
def add_weight_decay(
    grads: Tensors, params: Tensors, coeff: Scalar, norm: int
) -> list[torch.Tensor]:
    """Each gradient plus `coeff` times its parameter or, if `norm` is 1, the parameter's sign."""
    terms = ops.foreach_sign(params) if norm == 1 else params
    return list(ops.foreach_add(grads, terms, alpha=coeff))


@kernel(infer=no_results, writes=("targets",), shards="items")
def copy_each_(targets: Tensors, sources: Tensors) -> None:
    """Overwrite each target with its source, converting the dtype."""
    ops.foreach_copy_([t.data for t in targets], [source.detach() for source in sources])


@kernel(infer=lambda xs, dtype: [Spec(x.shape, dtype) for x in xs], shards="items")
def cast_each(xs: Tensors, dtype: DType) -> list[torch.Tensor]:
    """A copy of each in another dtype."""
    return [x.to(dtype, copy=True) for x in xs]


@kernel(infer=lambda *_: Spec((1,), torch.bool), writes=("grads",), shards="unscale")
def check_finite_and_unscale_(grads: Tensors, scale: torch.Tensor) -> torch.Tensor:
    """Divide each by `scale`, and return whether any element is infinite or NaN."""
    inverse = scale.detach().float().reciprocal()
    found = torch.zeros_like(inverse)
    for group in _alike(grad.data for grad in grads):
        flag = torch.zeros_like(inverse, device=group[0].device)
        if group[0].dtype is torch.bfloat16:  # torch's GPU kernel does not take it
            ops.foreach_mul_(group, inverse.to(flag.device).reshape(()))
            flag += ~torch.stack(ops.foreach_norm(group, torch.inf)).isfinite().all()
        else:
            ops.unscale_and_check_(group, flag, inverse.to(flag.device))
        found += flag.to(found.device)
    return found.reshape(1) > 0


@kernel(infer=no_results, writes=("scale", "good_steps", "bad_steps"))
def update_loss_scaling_(
    found_inf: torch.Tensor,
    scale: torch.Tensor,
    good_steps: torch.Tensor,
    bad_steps: torch.Tensor,
    incr_every_n_steps: int,
    decr_every_n_nan_or_inf: int,
    incr_ratio: float,
    decr_ratio: float,
) -> None:
    """Raise the scale after a run of finite steps. Lower it, to 1 at least, after overflows."""
    good, bad = (good_steps + 1) * ~found_inf, (bad_steps + 1) * found_inf
    grow, shrink = good == incr_every_n_steps, bad == decr_every_n_nan_or_inf
    old = scale.data
    new = torch.where(grow & (old * incr_ratio).isfinite(), old * incr_ratio, old)
    old.copy_(torch.where(shrink, (old * decr_ratio).clamp(min=1), new))
    good_steps.copy_(good * ~grow)
    bad_steps.copy_(bad * ~shrink)
