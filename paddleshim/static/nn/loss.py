"""Losses that make their own parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import legacy
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.static.nn.building import Owner
from paddleshim.tensor import to_tensor


def _noise(sampler: str, classes: int, custom: Sequence[float] | None) -> np.ndarray:
    """The chance that each class is drawn."""
    check_choice("sampler", sampler, ("uniform", "log_uniform", "custom_dist"))
    if sampler == "uniform":
        return np.full(classes, 1 / classes)
    if sampler == "log_uniform":
        return np.diff(np.log(np.arange(1, classes + 2))) / np.log(classes)
    if custom is None or len(custom) != classes:
        raise AssertionError(f"custom_dist must hold a probability for each of {classes} classes")
    return np.asarray(custom)


@public
def nce(
    input: TensorLike,
    label: TensorLike,
    num_total_classes: int,
    sample_weight: Any = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    num_neg_samples: int | None = None,
    name: str | None = None,
    sampler: str = "uniform",
    custom_dist: Sequence[float] | None = None,
    seed: int = 0,
    is_sparse: bool = False,
) -> TensorLike:
    """Each row's noise-contrastive loss, over its labels and (by default 10) sampled classes."""
    owner = Owner("nce", name, input)
    if not owner.dtype.is_floating_point or Owner("nce", owner.name, label).dtype.is_floating_point:
        raise TypeError("nce takes a float input and integer labels")
    if input.ndim != 2 or label.ndim != 2:
        raise ValueError(f"input and label must be matrices, not {input.shape} and {label.shape}")
    negatives = 10 if num_neg_samples is None else int(num_neg_samples)
    noise = to_tensor(_noise(sampler, num_total_classes, custom_dist), input.dtype)
    weight = owner.weight([num_total_classes, input.shape[1]], param_attr)
    bias = owner.bias([num_total_classes, 1], bias_attr)
    sampling = noise, negatives, seed
    losses, *_ = legacy.nce(input, label, weight, bias, sample_weight, *sampling, (), is_sparse)
    return losses / (negatives + 1)


export(globals())
