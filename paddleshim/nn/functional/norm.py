"""Normalisation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim._core import errors
from paddleshim._core.aliases import IntsLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import norm as kernels
from paddleshim._kernels import spatial as _spatial

_EPS = {"eps": "epsilon"}
_LAYOUTS = {name: "NCHW" if name[1] == "C" else "NHWC" for name in ("NC", *_spatial.ALL_FORMATS)}


def _layout(x: Any, data_format: str, least_rank: int = 2) -> Any:
    """The kernels' name for a layout, which says only where the channels are."""
    errors.check_choice("data_format", data_format, _LAYOUTS)
    if _spatial.rank(x) < least_rank:
        raise ValueError(
            f"the input needs {least_rank} axes or more, but its shape is {list(x.shape)}"
        )
    return _LAYOUTS[data_format]


def _first_normalized_axis(x: Any, normalized_shape: Any) -> Any:
    sizes = list(normalized_shape) if hasattr(normalized_shape, "__len__") else [normalized_shape]
    first = _spatial.rank(x) - len(sizes)
    last = x.shape[first:]
    if last != sizes and (
        first < 0 or any(a != b and -1 not in (a, b) for a, b in zip(last, sizes, strict=True))
    ):
        raise ValueError(
            f"normalized_shape is {sizes}, so the input's shape must end with it, "
            f"but that is {list(x.shape)}"
        )
    return first


@public
def batch_norm(
    x: TensorLike,
    running_mean: TensorLike,
    running_var: TensorLike,
    weight: TensorLike = None,
    bias: TensorLike = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-05,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> TensorLike:
    """Normalise each channel over the batch. `use_global_stats`, if given, overrules `training`.

    The running statistics keep `momentum` of their value, and track the biased variance.
    """
    layout = _layout(x, data_format)
    forced = bool(use_global_stats), use_global_stats is not None and not use_global_stats
    tensors = x, running_mean, running_var, weight, bias
    return kernels.batch_norm(*tensors, not training, momentum, epsilon, layout, *forced)


@public(aliases=_EPS)
def layer_norm(
    x: TensorLike,
    normalized_shape: IntsLike,
    weight: TensorLike = None,
    bias: TensorLike = None,
    epsilon: float = 1e-05,
    name: str | None = None,
) -> TensorLike:
    """Normalise over the last axes, which must have the sizes `normalized_shape`."""
    return kernels.layer_norm(x, weight, bias, epsilon, _first_normalized_axis(x, normalized_shape))


@public
def rms_norm(
    input: TensorLike,
    normalized_shape: IntsLike,
    weight: TensorLike = None,
    eps: float = 1e-05,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """Divide by the root mean square of the last axes. Also gives the inverse of that root."""
    return kernels.rms_norm(input, weight, _first_normalized_axis(input, normalized_shape), eps)


@public(aliases=_EPS)
@_spatial.positional(2, ("weight", "bias", "epsilon"), unless=(int, float, np.float32, np.float64))
def group_norm(
    x: TensorLike,
    num_groups: int,
    epsilon: float = 1e-05,
    weight: TensorLike = None,
    bias: TensorLike = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> TensorLike:
    """Normalise each group of channels in each sample."""
    return kernels.group_norm(x, weight, bias, epsilon, num_groups, _layout(x, data_format))


@public
def instance_norm(
    x: TensorLike,
    running_mean: TensorLike = None,
    running_var: TensorLike = None,
    weight: TensorLike = None,
    bias: TensorLike = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-05,
    data_format: str = "NCHW",
    name: str | None = None,
) -> TensorLike:
    """Normalise each channel of each sample. As in Paddle, running statistics are obsolete."""
    if not use_input_stats:
        errors.warn("use_input_stats=False is obsolete: the input's own statistics are used")
    return kernels.instance_norm(x, weight, bias, eps, _layout(x, data_format))


@public
def local_response_norm(
    x: TensorLike,
    size: int,
    alpha: float = 0.0001,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> TensorLike:
    """`x / (k + alpha * m) ** beta`, where `m` is the mean square of `size` nearby channels."""
    layout = _layout(x, data_format, least_rank=3)
    return kernels.local_response_norm(x, size, alpha, beta, k, layout)


@public(aliases=_EPS)
def normalize(
    x: TensorLike,
    p: float = 2,
    axis: int = 1,
    epsilon: float = 1e-12,
    out: TensorLike = None,
    name: str | None = None,
) -> TensorLike:
    """`x` over its p-norm along `axis`, or over `epsilon` if that is larger."""
    y = kernels.normalize(x, p, axis, epsilon)
    if out is None:
        return y
    out._receive(y)
    return out


export(globals())
