"""Operators that draw random numbers.

A `seed` of 0 draws from the global generator. Any other gives the same numbers at each call.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.arguments import DType, Int, Ints, Operand, Scalar
from paddleshim._core.dtype import differentiable, dtype_name
from paddleshim._core.kernel import kernel
from paddleshim._core.place import current_device, widest_float
from paddleshim._core.spec import Spec, broadcast
from paddleshim._kernels.axes import new_spec, sizes


def _generator(seed: int, device: torch.device) -> torch.Generator | None:
    return torch.Generator(device).manual_seed(seed) if seed else None


def _continuous(dtype: torch.dtype) -> torch.dtype:
    if not differentiable(dtype):
        raise TypeError(f"the dtype must be a float or complex type, not {dtype_name(dtype)}")
    return dtype


def _integral(dtype: torch.dtype) -> torch.dtype:
    if dtype not in (torch.int32, torch.int64):
        raise TypeError(f"the dtype must be int32 or int64, not {dtype_name(dtype)}")
    return dtype


def _empty(shape: Any, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty(sizes(shape), dtype=_continuous(dtype), device=current_device())


def _fresh(x: torch.Tensor) -> torch.Tensor:
    return torch.empty_like(x, memory_format=torch.contiguous_format)


def _like(x: Spec, *_: Any) -> Spec:
    return x.bare()


def _uniform_(x: torch.Tensor, low: float, high: float, seed: int) -> torch.Tensor:
    # `.data` has not been written to, as `inplace_version` counts.
    return x.uniform_(low, high, generator=_generator(seed, x.device)).data


def _normal_(x: torch.Tensor, mean: complex, std: float, seed: int) -> torch.Tensor:
    generator = _generator(seed, x.device)
    if x.is_complex():  # the variance is shared between the parts; a real mean shifts both
        shift = mean if isinstance(mean, complex) else complex(mean, mean)
        return x.normal_(0, std, generator=generator).add_(shift).data
    return x.normal_(mean, std, generator=generator).data  # type: ignore[arg-type]


@kernel(
    infer=lambda shape, dtype, *_: new_spec(shape, _continuous(dtype)), primitive="uniform_random_p"
)
def uniform(
    shape: Ints, dtype: DType, min: Scalar = 0.0, max: Scalar = 1.0, seed: int = 0
) -> torch.Tensor:
    """Uniform in [min, max)."""
    return _uniform_(_empty(shape, dtype), min, max, seed)


@kernel(infer=lambda shape, mean, std, seed, dtype: new_spec(shape, _continuous(dtype)))
def gaussian(shape: Ints, mean: Scalar, std: Scalar, seed: int, dtype: DType) -> torch.Tensor:
    """Normal."""
    return _normal_(_empty(shape, dtype), mean, std, seed)


@kernel(infer=lambda shape, *rest: new_spec(shape, _continuous(rest[-1])))
def truncated_gaussian_random(
    shape: Ints, mean: float, std: float, seed: int, a: float, b: float, dtype: DType
) -> torch.Tensor:
    """Normal, cut to [a, b]."""
    if std == 0:
        return _empty(shape, dtype).fill_(mean).clamp_(a, b)
    # The inverse of the distribution function, in a dtype that resolves its tails.
    low, high = (math.erf((bound - mean) / (std * math.sqrt(2))) for bound in (a, b))
    wide = widest_float(current_device()) if low > 0.99 or high < -0.99 else torch.float32
    wide = torch.promote_types(_continuous(dtype), wide)
    edge = 1 - torch.finfo(wide).eps
    draws = _uniform_(_empty(shape, wide), low, high, seed).clamp_(-edge, edge)
    return draws.erfinv_().mul_(std * math.sqrt(2)).add_(mean).clamp_(a, b).to(dtype)


def _check_range(low: int | None, high: int | None) -> None:
    if low is not None and high is not None and low >= high:
        raise ValueError(f"low must be less than high, but received low={low}, high={high}")


def _randint_spec(low: int | None, high: int | None, shape: Any, dtype: DType, seed: int) -> Spec:
    _check_range(low, high)
    return new_spec(shape, _integral(dtype))


@kernel(infer=_randint_spec)
def randint(low: Int, high: Int, shape: Ints, dtype: DType, seed: int = 0) -> torch.Tensor:
    """Integers in [low, high)."""
    _check_range(low, high)
    device = current_device()
    generator, dtype = _generator(seed, device), _integral(dtype)
    return torch.randint(low, high, sizes(shape), generator=generator, dtype=dtype, device=device)


@kernel(infer=lambda n, dtype, seed: new_spec([n], dtype), refuses="bytes")
def randperm(n: Int, dtype: DType, seed: int = 0) -> torch.Tensor:
    """The numbers below `n`, shuffled."""
    device = current_device()
    return torch.randperm(*sizes(n), generator=_generator(seed, device), dtype=dtype, device=device)


# In the shape and dtype of a tensor


@kernel(infer=_like, amp_casts=0)
def uniform_inplace(x: torch.Tensor, min: Scalar, max: Scalar, seed: int = 0) -> torch.Tensor:
    """Uniform in [min, max)."""
    return _uniform_(_fresh(x), min, max, seed)


@kernel(infer=_like, amp_casts=0)
def gaussian_inplace(x: torch.Tensor, mean: Scalar, std: Scalar, seed: int = 0) -> torch.Tensor:
    """Normal."""
    return _normal_(_fresh(x), mean, std, seed)


@kernel(infer=_like)
def exponential(x: torch.Tensor, lam: Scalar) -> torch.Tensor:
    """Exponential, with rate `lam`."""
    return _fresh(x).exponential_(lam)


@kernel(infer=_like, amp_casts=0)
def cauchy_inplace(x: torch.Tensor, loc: Scalar, scale: Scalar) -> torch.Tensor:
    """Cauchy."""
    return _fresh(x).cauchy_(loc, scale)


@kernel(infer=_like, amp_casts=0)
def log_normal_inplace(x: torch.Tensor, mean: Scalar, std: Scalar) -> torch.Tensor:
    """Log-normal, with the mean and deviation of the logarithm."""
    return _normal_(_fresh(x), mean, std, 0).exp_()


@kernel(infer=_like, amp_casts=0)
def geometric_inplace(x: torch.Tensor, probs: Operand) -> torch.Tensor:
    """The time of the first success. Paddle does not round it to a whole trial."""
    chance = torch.as_tensor(probs, dtype=x.dtype, device=x.device).detach()
    return _fresh(x).exponential_().div_(-torch.log1p(-chance))


@kernel(infer=_like, amp_casts=0)
def bernoulli_inplace(x: torch.Tensor, p: Operand) -> torch.Tensor:
    """1 with probability `p`, and otherwise 0. Elements of `p` beyond 0 or 1 count as those."""
    return _fresh(x).bernoulli_(p.detach().clamp(0, 1) if isinstance(p, torch.Tensor) else p)


def _randint_like_spec(x: Spec, low: int | None, high: int | None) -> Spec:
    _check_range(low, high)
    return x.bare()


@kernel(infer=_randint_like_spec, amp_casts=0)
def randint_inplace(x: torch.Tensor, low: Int, high: Int) -> torch.Tensor:
    """Integers in [low, high)."""
    _check_range(low, high)
    return torch.randint(low, high, x.shape, device=x.device).to(x.dtype)


# With a tensor of parameters


@kernel(infer=_like, primitive="bernoulli_p")
def bernoulli(x: torch.Tensor) -> torch.Tensor:
    """1 with probability `x`, and otherwise 0."""
    return torch.bernoulli(x.detach())


@kernel(infer=_like)
def poisson(x: torch.Tensor) -> torch.Tensor:
    """Poisson, with rate `x`. A negative rate gives zero."""
    return torch.poisson(x.clamp(min=0))


@kernel(infer=_like)
def standard_gamma(x: torch.Tensor) -> torch.Tensor:
    """Gamma, with shape `x` and scale 1."""
    wide = x.detach().to(torch.promote_types(x.dtype, torch.float32))
    return torch.distributions.Gamma(wide, 1.0, validate_args=False).sample().to(x.dtype)


@kernel(infer=lambda count, prob: Spec(broadcast(count.shape, prob.shape), torch.int64))
def binomial(count: torch.Tensor, prob: torch.Tensor) -> torch.Tensor:
    """The successes in `count` trials."""
    wide = widest_float(count.device)
    return torch.binomial(*torch.broadcast_tensors(count.to(wide), prob.detach().to(wide))).long()


def _multinomial_spec(x: Spec, num_samples: int | None, replacement: bool) -> Spec:
    if x.ndim not in (1, 2) or (num_samples is not None and num_samples < 1):
        raise ValueError(
            "(InvalidArgument) multinomial draws one or more samples from a 1-D or 2-D tensor, "
            f"but received {num_samples} and the shape {list(x.shape)}"
        )
    return Spec((), torch.int64).with_shape([*x.shape[:-1], num_samples])


@kernel(infer=_multinomial_spec)
def multinomial(x: torch.Tensor, num_samples: Int = 1, replacement: bool = False) -> torch.Tensor:
    """Indices into the last axis, drawn in proportion to the weights `x`."""
    if not replacement and num_samples > 1 and (x.count_nonzero(-1) < num_samples).any():
        raise ValueError(
            f"(InvalidArgument) cannot draw {num_samples} samples without replacement: "
            "too few categories have any probability"
        )
    return torch.multinomial(x, num_samples, replacement)


def _top_p_spec(x: Spec, *_: Any) -> tuple[Spec, Spec]:
    if x.ndim != 2:
        raise ValueError(f"(InvalidArgument) x must be a matrix, but its shape is {list(x.shape)}")
    return Spec((x.shape[0], 1), x.dtype), Spec((x.shape[0], 1), torch.int64)


@kernel(infer=_top_p_spec)
def top_p_sampling(
    x: torch.Tensor,
    ps: torch.Tensor,
    threshold: torch.Tensor | None,
    topp_seed: torch.Tensor | None,
    seed: int,
    truncated: bool,
) -> tuple[torch.Tensor, torch.Tensor]:
    """A draw from the likeliest columns of each row that add up to `ps`: its score and its index.

    If `truncated`, the last of them counts only with the part that lies below `ps`.
    """
    _top_p_spec(Spec(tuple(x.shape), x.dtype))
    scores, order = x.detach().sort(dim=-1, descending=True, stable=True)
    totals = scores.float().cumsum(-1)
    mass, last = ps.float().reshape(-1, 1).expand(len(x), 1), x.shape[1] - 1
    if not truncated:
        mass = totals.gather(-1, (totals < mass).sum(-1, keepdim=True).clamp(max=last))
    draws = _fresh(mass)
    if topp_seed is None:
        draws.uniform_(generator=None if seed < 0 else torch.Generator(x.device).manual_seed(seed))
    else:
        for row, own in zip(draws, topp_seed.flatten().tolist(), strict=True):
            row.uniform_(generator=torch.Generator(x.device).manual_seed(own))
    rank = (totals < draws * mass).sum(-1, keepdim=True)
    if threshold is not None:
        rank = rank.minimum((scores >= threshold.reshape(-1, 1)).sum(-1, keepdim=True) - 1)
    rank = rank.clamp(0, last)
    return scores.gather(-1, rank), order.gather(-1, rank)
