"""`paddle.nn.init`: the initializers as functions that fill a tensor, as torch spells them."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor
from paddleshim._kernels.creation import eye
from paddleshim.nn import initializer as kinds
from paddleshim.nn.initializer import calculate_gain  # noqa: F401


def _fill(tensor: Any, initializer: Any) -> Any:
    initializer(tensor)
    return None if isinstance(tensor, Tensor) else tensor


def _calculate_fan_in_and_fan_out(var: Any) -> tuple[int, int]:
    return kinds.Initializer()._compute_fans(var)


def uniform_(tensor: TensorLike, a: float = 0.0, b: float = 1.0) -> TensorLike:
    """Draw uniformly from `a` to `b`."""
    return _fill(tensor, kinds.Uniform(a, b))


def normal_(tensor: TensorLike, mean: float = 0.0, std: float = 1.0) -> TensorLike:
    """Draw from a normal distribution."""
    return _fill(tensor, kinds.Normal(mean, std))


def trunc_normal_(
    tensor: TensorLike, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> TensorLike:
    """Draw from a normal distribution, between `a` and `b`."""
    return _fill(tensor, kinds.TruncatedNormal(mean, std, a, b))


def xavier_uniform_(
    tensor: TensorLike, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> TensorLike:
    """Draw uniformly, with the variance `2 * gain**2 / (fan_in + fan_out)`."""
    return _fill(tensor, kinds.XavierUniform(fan_in, fan_out, gain))


def xavier_normal_(
    tensor: TensorLike, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> TensorLike:
    """Draw normally, with the variance `2 * gain**2 / (fan_in + fan_out)`."""
    return _fill(tensor, kinds.XavierNormal(fan_in, fan_out, gain))


def kaiming_uniform_(
    tensor: TensorLike, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> TensorLike:
    """Draw uniformly, with the variance that suits a rectifier of slope `a`."""
    return _fill(tensor, kinds.KaimingUniform(None, a, nonlinearity, mode))


def kaiming_normal_(
    tensor: TensorLike, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> TensorLike:
    """Draw normally, with the variance that suits a rectifier of slope `a`."""
    return _fill(tensor, kinds.KaimingNormal(None, a, nonlinearity, mode))


def orthogonal_(tensor: TensorLike, gain: float = 1) -> TensorLike:
    """Draw orthonormal rows or columns, times `gain`."""
    return _fill(tensor, kinds.Orthogonal(gain))


def constant_(tensor: TensorLike, val: float) -> TensorLike:
    """Fill with `val`."""
    return _fill(tensor, kinds.Constant(val))


def ones_(tensor: TensorLike) -> TensorLike:
    """Fill with ones."""
    return constant_(tensor, 1.0)


def zeros_(tensor: TensorLike) -> TensorLike:
    """Fill with zeros."""
    return constant_(tensor, 0.0)


def dirac_(tensor: TensorLike, groups: int = 1) -> TensorLike:
    """Make a convolution's filters pass their input through."""
    return _fill(tensor, kinds.Dirac(groups))


def eye_(tensor: TensorLike) -> TensorLike:
    """Make a matrix the identity."""
    if tensor.ndim != 2:
        raise AssertionError(f"eye_ fills a matrix, but the shape is {list(tensor.shape)}")
    return _fill(tensor, lambda x: x._overwrite(eye(*x.shape, x.dtype)))


export(globals())
