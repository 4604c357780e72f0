"""The activations whose arguments or defaults have since changed."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.versions import release
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels import dropout as dropouts
from paddleshim._ops.builders import apply
from paddleshim.nn.functional import activation as current
from paddleshim.tensor import math


@public
def softmax(input: Any, use_cudnn: bool = True, name: str | None = None, axis: int = -1) -> Any:
    """Probabilities along `axis`. `use_cudnn` is a hint."""
    return current.softmax(input, axis)


@public
def leaky_relu(x: TensorLike, alpha: float = 0.02, name: str | None = None) -> TensorLike:
    """`x`, or `alpha * x` where it is negative."""
    return current.leaky_relu(x, alpha)


@public
def relu6(x: TensorLike, threshold: float = 6.0, name: str | None = None) -> Any:
    """`x`, limited to the range from 0 to `threshold`."""
    return current.relu6(x) if threshold == 6 else current.hardtanh(x, 0.0, threshold)


@public
def brelu(x: Any, t_min: float = 0.0, t_max: float = 24.0, name: str | None = None) -> TensorLike:
    """`x`, limited to the range from `t_min` to `t_max`."""
    return current.hardtanh(x, t_min, t_max)


@public
def soft_relu(x: TensorLike, threshold: float = 40.0, name: str | None = None) -> TensorLike:
    """`log(1 + exp(x))`, with `x` limited to `threshold` either way."""
    return apply("soft_relu", x=x, threshold=threshold)


@public
def selu(
    x: TensorLike, scale: float | None = None, alpha: float | None = None, name: str | None = None
) -> TensorLike:
    """The self-normalising exponential linear unit."""
    given = {"scale": scale, "alpha": alpha}
    return current.selu(x, **{key: value for key, value in given.items() if value is not None})


@public
def swish(x: TensorLike, beta: float = 1.0, name: str | None = None) -> Any:
    """`x * sigmoid(beta * x)`."""
    is_plain = beta == 1 or not release.reads_arguments
    return current.swish(x) if is_plain else x * math.sigmoid(x * beta)


@public
def hard_sigmoid(x: Any, slope: float = 0.2, offset: float = 0.5, name: str | None = None) -> Any:
    """`slope * x + offset`, limited to the range from 0 to 1."""
    return current.hardsigmoid(x, slope, offset)


@public
def hard_swish(
    x: Any, threshold: float = 6.0, scale: float = 6.0, offset: float = 3.0, name: str | None = None
) -> TensorLike:
    """`x * relu6(x + offset, threshold) / scale`."""
    if (threshold, scale, offset) == (6, 6, 3):
        return current.hardswish(x)
    return x * relu6(x + offset, threshold) / scale


@public
def mish(x: TensorLike, threshold: float = 20, name: str | None = None) -> TensorLike:
    """`x * tanh(softplus(x))`."""
    return x * math.tanh(current.softplus(x, 1, threshold))


@public
def maxout(x: TensorLike, groups: int, name: str | None = None, axis: int = 1) -> TensorLike:
    """The largest of each `groups` channels."""
    return current.maxout(x, groups, axis)


def softshrink(x: TensorLike, alpha: float | None = None) -> TensorLike:
    """`x`, moved `alpha` towards zero but not past it."""
    return current.softshrink(x, 0.5 if alpha is None else alpha)


def hard_shrink(x: TensorLike, threshold: float | None = None) -> TensorLike:
    """`x`, or zero within `threshold` of it."""
    return current.hardshrink(x, 0.5 if threshold is None else threshold)


def thresholded_relu(x: TensorLike, threshold: float | None = None) -> TensorLike:
    """`x`, or zero up to `threshold`."""
    return current.thresholded_relu(x, 1.0 if threshold is None else threshold)


@public
def dropout(
    x: TensorLike,
    dropout_prob: Any,
    is_test: bool | None = None,
    seed: int | None = None,
    name: str | None = None,
    dropout_implementation: str = "downgrade_in_infer",
) -> TensorLike:
    """Zero elements at random. By default it is evaluation, not training, that rescales.

    In eager mode, `is_test=None` follows the last call of any layer's `train` or `eval`.
    """
    modes = ("downgrade_in_infer", "upscale_in_train")
    check_choice("dropout_implementation", dropout_implementation, modes)
    if is_test is None:
        is_test = in_dynamic_mode() and not mode.training
    scaling = "downscale_in_infer" if dropout_implementation == modes[0] else modes[1]
    return dropouts.dropout(x, dropout_prob, bool(is_test), scaling, seed or 0)


export(globals())
