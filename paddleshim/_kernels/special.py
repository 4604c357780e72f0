"""The less common elementwise functions: special, floating-point, integer and complex ones."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch

from paddleshim._core.arguments import Operand, Scalar
from paddleshim._core.dtype import default_dtype, differentiable
from paddleshim._core.kernel import kernel
from paddleshim._kernels import kinks
from paddleshim._kernels.elementwise import as_tensors, binary, on_tensors, unary
from paddleshim._kernels.higher_order import transformed
from paddleshim._kernels.joining import check_one_dtype


def _floats(x: Operand, y: Operand, dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
    """Two operands as tensors, with integers converted to `dtype`."""
    return [t if differentiable(t.dtype) else t.to(dtype) for t in as_tensors(x, y)]


def _copysign(x: Operand, y: Operand) -> torch.Tensor:
    x, y = as_tensors(x, y)
    if x.is_floating_point():
        return torch.copysign(x, y)
    return torch.where(y < 0, -x.abs(), x.abs()) if x.dtype.is_signed else x | torch.zeros_like(y)


def _gcd(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Paddle takes floats too, by Euclid's algorithm."""
    if not x.is_floating_point():
        return torch.gcd(x, y)
    x, y = torch.broadcast_tensors(x.detach().abs(), y.detach().abs())
    x = x.clone()
    while not x.is_meta and (going := y > 0).any():
        x, y = torch.where(going, y, x), torch.where(going, x % y, y)
    return torch.where(y.isnan(), y, x)


def _i0e(x: torch.Tensor) -> torch.Tensor:
    """At 0 the gradient is the one from the right, -1."""
    result = torch.special.i0e(x)
    return result - torch.where(x == 0, x, 0) if kinks.differentiated(x) else result


lgamma = unary(
    "lgamma", torch.lgamma, "The logarithm of the absolute gamma function.", refuses="bool"
)
digamma = unary("digamma", torch.digamma, "The derivative of `lgamma`.", refuses="bool")
i0 = unary("i0", torch.special.i0, "The modified Bessel function of order 0.", refuses="bool")
i0e = unary("i0e", _i0e, "`i0(x) * exp(-abs(x))`.", refuses="bool")
i1 = unary("i1", torch.special.i1, "The modified Bessel function of order 1.", refuses="bool")
i1e = unary("i1e", torch.special.i1e, "`i1(x) * exp(-abs(x))`.", refuses="bool")
deg2rad = unary("deg2rad", torch.deg2rad, "Degrees as radians.")
rad2deg = unary("rad2deg", torch.rad2deg, "Radians as degrees.")
frac = unary("frac", lambda x: x - torch.trunc(x), "The fractional part, with the sign of `x`.")

angle = unary("angle", torch.angle, "The argument of complex numbers.", refuses="integers")
conj = unary("conj", lambda x: x.conj().clone(), "The complex conjugate.")
real = unary("real", lambda x: torch.real(x).view_as(x), "The real part, as a view.", view=True)
imag = unary("imag", torch.imag, "The imaginary part, as a view.", view=True)

fmax = binary(
    "fmax",
    on_tensors(kinks.fmax),
    "The larger of `x` and `y`, ignoring NaN.",
    widens=True,
    refuses="bytes",
)
fmin = binary(
    "fmin",
    on_tensors(kinks.fmin),
    "The smaller of `x` and `y`, ignoring NaN.",
    widens=True,
    refuses="bytes",
)
gcd = binary("gcd", on_tensors(_gcd), "The greatest common divisor.")
lcm = binary("lcm", on_tensors(torch.lcm), "The least common multiple.")
copysign = binary("copysign", _copysign, "The magnitude of `x` with the sign of `y`.")


@kernel(elementwise=True, refuses="bytes")
def heaviside(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """0 below zero, `y` at zero and 1 above."""
    check_one_dtype([x, y])
    return torch.where(x == 0, y, torch.sign(x).clamp(min=0))  # torch's own has no derivative


@kernel(elementwise=True, promote=True, refuses="bytes")
def hypot(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """`sqrt(x * x + y * y)`."""
    return torch.hypot(*_floats(x, y))


def _incomplete_gamma(function: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    def checked(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        if not (x.is_meta or transformed()) and ((x < 0) | (y < 0)).any():
            raise ValueError("(InvalidArgument) an incomplete gamma takes no negative arguments")
        return function(x.detach(), y)

    return on_tensors(checked)


gammainc = binary(
    "gammainc",
    _incomplete_gamma(torch.special.gammainc),
    "The regularised lower incomplete gamma. Only `y` has a gradient.",
    refuses="integers",
)
gammaincc = binary(
    "gammaincc",
    _incomplete_gamma(torch.special.gammaincc),
    "The regularised upper incomplete gamma. Only `y` has a gradient.",
    refuses="integers",
)


@kernel(elementwise=True, amp="black", refuses="bool")
def erfinv(x: torch.Tensor) -> torch.Tensor:
    """The inverse of the error function. Beyond -1 and 1 it is infinite on the CPU, not NaN."""
    x = x if differentiable(x.dtype) else x.float()
    return torch.erfinv(x if x.is_cuda else kinks.clipped(x, -1, 1))


@kernel(elementwise=True, refuses="integers")
def sinc(x: torch.Tensor) -> torch.Tensor:
    """`sin(pi x) / (pi x)`, and 1 wherever that is not a number."""
    return torch.sinc(x.masked_fill(~x.isfinite(), 0))


@kernel(elementwise=True, promote=True, widens=True, refuses="bytes")
def atan2(x: Operand, y: Operand) -> torch.Tensor:
    """The angle of the point (`y`, `x`). Integers give float64."""
    return torch.atan2(*_floats(x, y, torch.float64))


@kernel(elementwise=True, promote=True, widens=True, refuses="bytes")
def logaddexp(x: Operand, y: Operand) -> torch.Tensor:
    """`log(exp(x) + exp(y))`, without overflow."""
    return torch.logaddexp(*_floats(x, y))


@kernel(elementwise=True, promote=True, widens=True)
def nextafter(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The next float after `x` in the direction of `y`."""
    return torch.nextafter(x.detach(), y.detach())


@kernel(elementwise=True)
def ldexp(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """`x * 2 ** y`."""
    dtype = torch.float64 if torch.float64 in (x.dtype, y.dtype) else default_dtype()
    return x.to(dtype) * torch.exp2(y.to(dtype))


@kernel(elementwise=True, refuses="integers")
def frexp(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The mantissa, of magnitude in [0.5, 1), and the exponent, both in the dtype of `x`."""
    mantissa, exponent = torch.frexp(x)
    return mantissa, exponent.to(x.dtype)


@kernel(elementwise=True, refuses="bool")
def polygamma(x: torch.Tensor, n: int) -> torch.Tensor:
    """The `n`th derivative of `digamma`."""
    # For n = 1 torch gives only nine digits, and finite values at the poles.
    return torch.special.zeta(2, x) if n == 1 and not transformed() else torch.polygamma(n, x)


@kernel(elementwise=True, refuses="integers")
def multigammaln(x: torch.Tensor, p: int) -> torch.Tensor:
    """The logarithm of the gamma function of dimension `p`."""
    return torch.special.multigammaln(x, p)


@kernel(elementwise=True, refuses="bool")
def logit(x: torch.Tensor, eps: float | None = None) -> torch.Tensor:
    """`log(x / (1 - x))`, with `x` first limited to [`eps`, 1 - `eps`]."""
    if not eps:
        return torch.logit(x)
    return kinks.at_nan(math.nan, lambda x: torch.logit(kinks.clipped(x, eps, 1 - eps)), x)


@kernel(elementwise=True, refuses="bool")
def stanh(x: torch.Tensor, scale_a: float = 0.67, scale_b: float = 1.7159) -> torch.Tensor:
    """`scale_b * tanh(scale_a * x)`."""
    return scale_b * torch.tanh(scale_a * x)


@kernel(elementwise=True)
def nan_to_num(
    x: torch.Tensor, nan: Scalar = 0.0, posinf: Scalar | None = None, neginf: Scalar | None = None
) -> torch.Tensor:
    """Replace NaN and the infinities; the latter by the extremes of the dtype, unless given."""
    return torch.nan_to_num(x, nan, posinf, neginf)


@kernel(elementwise=True)
def lerp(x: torch.Tensor, y: torch.Tensor, weight: Operand) -> torch.Tensor:
    """`x + weight * (y - x)`."""
    return torch.lerp(x, y, weight)


@kernel(elementwise=True)
def complex(real: torch.Tensor, imag: torch.Tensor) -> torch.Tensor:
    """Complex numbers from their parts."""
    return torch.complex(real, imag)


@kernel(elementwise=True, refuses="integers")
def polar(abs: torch.Tensor, angle: torch.Tensor) -> torch.Tensor:
    """Complex numbers from their magnitudes and angles."""
    return torch.complex(abs * torch.cos(angle), abs * torch.sin(angle))
