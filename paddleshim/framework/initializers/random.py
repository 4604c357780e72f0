"""Initializers that draw from a distribution."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import differentiable
from paddleshim._core.errors import check_choice
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir.block import Block
from paddleshim._ir.program import counterparts, defaults
from paddleshim._kernels.diagonal import diag
from paddleshim._kernels.elementwise import multiply, scale, sign
from paddleshim._kernels.initializer import set_every
from paddleshim._kernels.linalg import qr
from paddleshim._kernels.random import gaussian, truncated_gaussian_random, uniform
from paddleshim._kernels.shape import reshape, transpose
from paddleshim.framework.initializers.base import Initializer, _cast_like, calculate_gain

_HALVES = (torch.float16, torch.bfloat16)


def _required(**arguments: Any) -> None:
    for name, argument in arguments.items():
        if argument is None:
            raise AssertionError(f"{name} should not be None")


def _drawn_as(var: TensorBase, widened: tuple[torch.dtype, ...] = ()) -> torch.dtype:
    """The dtype to draw in: float32 for those in `widened`, otherwise that of `var`."""
    if not differentiable(var._spec.dtype):
        raise TypeError(f"a random initializer fills floats, not {describe(var)}")
    return torch.float32 if var._spec.dtype in widened else var._spec.dtype


def _fill(var: TensorBase, drawn: TensorBase) -> None:
    var._overwrite(_cast_like(drawn, var))


class _Random(Initializer):
    _seed = 0

    def _chosen_seed(self) -> int:
        program = defaults.main
        if self._seed or program.legacy or mode.recorder is not None:
            return self._seed or program.random_seed
        # Paddle 3's eager layers look at the default program of the older view.
        older = counterparts.get(program)
        return defaults.legacy_seed if older is None else older[0].random_seed

    def _uniform(self, var: TensorBase, low: float, high: float) -> TensorBase:
        dtype = _drawn_as(var, (torch.float16,))
        return uniform(list(var.shape), dtype, low, high, self._chosen_seed())

    def _fill_scaled(self, var: TensorBase, is_uniform: bool, gain: float, fan: float) -> None:
        """Fill with a mean of zero and a variance of `gain**2 / fan`."""
        std = gain / math.sqrt(fan) if fan else 0.0
        if is_uniform:
            drawn = self._uniform(var, -math.sqrt(3) * std, math.sqrt(3) * std)
        else:
            drawn = gaussian(
                list(var.shape), 0.0, std, self._chosen_seed(), _drawn_as(var, _HALVES)
            )
        _fill(var, drawn)


class UniformInitializer(_Random):
    """Uniform on [low, high). `diag_num` elements, `diag_step` others apart, are `diag_val`."""

    def __init__(
        self,
        low: float = -1.0,
        high: float = 1.0,
        seed: int = 0,
        diag_num: int = 0,
        diag_step: int = 0,
        diag_val: float = 1.0,
    ) -> None:
        _required(low=low, high=high, seed=seed, diag_num=diag_num, diag_step=diag_step)
        if high < low:
            raise AssertionError(f"high should be at least low, but {high} < {low}")
        if (diag_num > 0) != (diag_step > 0):
            raise AssertionError("diag_num and diag_step must be given together")
        self._low, self._high, self._seed = low, high, seed
        self._diag_num, self._diag_step, self._diag_val = diag_num, diag_step, diag_val

    def forward(self, var: TensorLike, block: Block | None = None) -> None:
        drawn = self._uniform(var, self._low, self._high)
        if self._diag_num > 0:
            drawn = set_every(drawn, self._diag_step + 1, self._diag_num, self._diag_val)
        _fill(var, drawn)


class Uniform(UniformInitializer):
    """Uniform on [low, high)."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        super().__init__(low, high)


class NormalInitializer(_Random):
    """Normal with mean `loc` and standard deviation `scale`."""

    def __init__(self, loc: complex = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        _required(mean=loc, std=scale, seed=seed)
        if isinstance(loc, complex):
            if loc.real != loc.imag:
                raise ValueError(f"a complex mean must have equal parts, but received {loc}")
            loc = loc.real
        self._mean, self._std_dev, self._seed = loc, scale, seed

    def forward(self, var: TensorLike, block: Block | None = None) -> None:
        mean, std = float(self._mean), float(self._std_dev)
        _fill(var, gaussian(list(var.shape), mean, std, self._chosen_seed(), _drawn_as(var)))


class Normal(NormalInitializer):
    """Normal with this mean and standard deviation."""

    def __init__(self, mean: complex = 0.0, std: float = 1.0, name: str | None = None) -> None:
        super().__init__(mean, std)


class TruncatedNormalInitializer(_Random):
    """Normal with mean `loc` and standard deviation `scale`, restricted to [a, b]."""

    def __init__(
        self, loc: float = 0.0, scale: float = 1.0, seed: int = 0, a: float = -2.0, b: float = 2.0
    ) -> None:
        _required(mean=loc, std=scale, seed=seed, a=a, b=b)
        self._mean, self._std_dev, self._seed, self._a, self._b = loc, scale, seed, a, b

    def forward(self, var: TensorLike, block: Block | None = None) -> None:
        mean, std, a, b = map(float, (self._mean, self._std_dev, self._a, self._b))
        seed, dtype = self._chosen_seed(), _drawn_as(var, _HALVES)
        _fill(var, truncated_gaussian_random(list(var.shape), mean, std, seed, a, b, dtype))


class TruncatedNormal(TruncatedNormalInitializer):
    """Normal with this mean and standard deviation, restricted to [a, b]."""

    def __init__(
        self,
        mean: float = 0.0,
        std: float = 1.0,
        a: float = -2.0,
        b: float = 2.0,
        name: str | None = None,
    ) -> None:
        super().__init__(mean, std, 0, a, b)


class XavierInitializer(_Random):
    """Glorot's scheme: a variance of `gain**2 * 2 / (fan_in + fan_out)`."""

    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        fan_out: float | None = None,
        seed: int = 0,
        gain: float = 1.0,
    ) -> None:
        _required(uniform=uniform, seed=seed)
        self._is_uniform, self._seed, self._gain = uniform, seed, gain
        self._fan_in, self._fan_out = fan_in, fan_out

    def forward(self, var: TensorLike, block: Block | None = None) -> None:
        pairs = zip((self._fan_in, self._fan_out), self._compute_fans(var), strict=True)
        fans = [float(own if given is None else given) for given, own in pairs]
        self._fill_scaled(var, self._is_uniform, self._gain, sum(fans) / 2 if all(fans) else 0)


class XavierUniform(XavierInitializer):
    """Uniform within `gain * sqrt(6 / (fan_in + fan_out))` of zero."""

    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        super().__init__(True, fan_in, fan_out, gain=gain)


class XavierNormal(XavierInitializer):
    """Normal with standard deviation `gain * sqrt(2 / (fan_in + fan_out))`."""

    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        super().__init__(False, fan_in, fan_out, gain=gain)


class MSRAInitializer(_Random):
    """He's scheme: a variance of `gain**2 / fan`, with the gain of `nonlinearity`."""

    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        seed: int = 0,
        negative_slope: float = 0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        _required(uniform=uniform, seed=seed)
        check_choice("mode", mode, ("fan_in", "fan_out"))
        if mode == "fan_out" and fan_in is not None:
            raise ValueError("fan_in must be None when mode is 'fan_out'")
        self._is_uniform, self._seed, self._fan_in, self._mode = uniform, seed, fan_in, mode
        self._negative_slope, self._nonlinearity = negative_slope, nonlinearity

    def forward(self, var: TensorLike, block: Block | None = None) -> None:
        own = self._compute_fans(var)[self._mode == "fan_out"]
        gain = calculate_gain(self._nonlinearity, self._negative_slope)
        self._fill_scaled(
            var, self._is_uniform, gain, own if self._fan_in is None else self._fan_in
        )


class KaimingUniform(MSRAInitializer):
    """Uniform within `gain * sqrt(3 / fan)` of zero."""

    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        super().__init__(True, fan_in, 0, negative_slope, nonlinearity, mode)


class KaimingNormal(MSRAInitializer):
    """Normal with standard deviation `gain / sqrt(fan)`."""

    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        super().__init__(False, fan_in, 0, negative_slope, nonlinearity, mode)


class Orthogonal(_Random):
    """`gain` times a matrix with orthonormal rows or columns. Axes after the first are columns."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        _required(gain=gain)
        self._gain = gain

    def forward(self, var: Any, block: Block | None = None) -> None:
        if var.ndim < 2:
            raise AssertionError(f"Orthogonal needs two or more axes, but received {describe(var)}")
        rows, columns = var.shape[0], math.prod(var.shape[1:])
        tall = [max(rows, columns), min(rows, columns)]
        q, r = qr(gaussian(tall, 0.0, 1.0, self._chosen_seed(), _drawn_as(var, _HALVES)))
        q = multiply(q, sign(diag(r)))  # this makes Q uniformly distributed
        q = transpose(q, [1, 0]) if rows < columns else q
        _fill(var, scale(reshape(q, list(var.shape)), self._gain))


export(globals())
