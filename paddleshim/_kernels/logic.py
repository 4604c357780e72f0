"""Comparisons, predicates, and logical and bitwise operators."""

from __future__ import annotations

from collections.abc import Callable

import torch

from paddleshim._core.arguments import Operand, Scalar
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._kernels.elementwise import as_tensors, binary, on_tensors, unary


def _ordering(compare: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """Let a comparison order complex numbers: by their real parts, and then the imaginary."""

    def ordered(x: Operand, y: Operand) -> torch.Tensor:
        try:
            return compare(x, y)
        except RuntimeError:
            x, y = as_tensors(x, y)
            if not x.is_complex():
                raise
        return torch.where(x.real == y.real, compare(x.imag, y.imag), compare(x.real, y.real))

    return ordered


equal = binary("equal", torch.eq, "`x == y`, element by element.", primitive="eq_p")
not_equal = binary("not_equal", torch.ne, "`x != y`.", primitive="ne_p")
less_than = binary("less_than", _ordering(torch.lt), "`x < y`.")
less_equal = binary("less_equal", _ordering(torch.le), "`x <= y`.")
greater_than = binary("greater_than", _ordering(torch.gt), "`x > y`.", primitive="gt_p")
greater_equal = binary("greater_equal", _ordering(torch.ge), "`x >= y`.", primitive="ge_p")

logical_and = binary("logical_and", on_tensors(torch.logical_and), "Whether both are nonzero.")
logical_or = binary("logical_or", on_tensors(torch.logical_or), "Whether either is nonzero.")
logical_xor = binary("logical_xor", on_tensors(torch.logical_xor), "Whether just one is nonzero.")
logical_not = unary("logical_not", torch.logical_not, "Whether `x` is zero.")

bitwise_and = binary("bitwise_and", torch.bitwise_and, "`x & y`.")
bitwise_or = binary("bitwise_or", torch.bitwise_or, "`x | y`.")
bitwise_xor = binary("bitwise_xor", torch.bitwise_xor, "`x ^ y`.")
bitwise_not = unary("bitwise_not", torch.bitwise_not, "`~x`.")

isnan = unary("isnan", torch.isnan, "Whether each element is NaN.")
isinf = unary("isinf", torch.isinf, "Whether each element is infinite.")
isfinite = unary("isfinite", torch.isfinite, "Whether each element is neither infinite nor NaN.")
isposinf = unary(
    "isposinf", torch.isposinf, "Whether each element is positive infinity.", refuses="bool"
)
isneginf = unary(
    "isneginf", torch.isneginf, "Whether each element is negative infinity.", refuses="bool"
)
isreal = unary("isreal", torch.isreal, "Whether each element has no imaginary part.")
signbit = unary(
    "signbit", torch.signbit, "Whether each element has its sign bit set.", refuses="bool"
)


@kernel(elementwise=True, promote=True)
def bitwise_left_shift(x: Operand, y: Operand, is_arithmetic: bool = True) -> torch.Tensor:
    """`x << y`. The arithmetic and the logical shift are the same in this direction."""
    return torch.bitwise_left_shift(x, y)


@kernel(elementwise=True, promote=True)
def bitwise_right_shift(x: Operand, y: Operand, is_arithmetic: bool = True) -> torch.Tensor:
    """`x >> y`. The arithmetic shift repeats the sign bit; the logical one brings in zeros."""
    x, y = as_tensors(x, y)
    shifted = torch.bitwise_right_shift(x, y)
    if is_arithmetic or not x.dtype.is_signed:
        return shifted
    kept = torch.bitwise_right_shift(torch.iinfo(x.dtype).max, y - 1)
    return torch.where(y == 0, x, shifted & kept)


def _close(
    x: torch.Tensor, y: torch.Tensor, rtol: float, atol: float, equal_nan: bool
) -> torch.Tensor:
    if x.shape != y.shape:
        raise ValueError(
            f"(InvalidArgument) the shapes {list(x.shape)} and {list(y.shape)} must be the same"
        )
    return torch.isclose(x, y, rtol, atol, equal_nan)


@kernel(refuses="integers")
def isclose(
    x: torch.Tensor,
    y: torch.Tensor,
    rtol: Scalar = 1e-05,
    atol: Scalar = 1e-08,
    equal_nan: bool = False,
) -> torch.Tensor:
    """Whether `abs(x - y) <= atol + rtol * abs(y)`, element by element."""
    return _close(x, y, rtol, atol, equal_nan)


@kernel
def allclose(
    x: torch.Tensor,
    y: torch.Tensor,
    rtol: Scalar = 1e-05,
    atol: Scalar = 1e-08,
    equal_nan: bool = False,
) -> torch.Tensor:
    """Whether `abs(x - y) <= atol + rtol * abs(y)` everywhere, as a tensor."""
    return _close(x, y, rtol, atol, equal_nan).all()


@kernel(infer=lambda x, y: Spec((), torch.bool))
def equal_all(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Whether the shapes and all the elements are equal, as a tensor."""
    return (x == y).all() if x.shape == y.shape else x.new_zeros((), dtype=torch.bool)


@kernel
def is_empty(x: torch.Tensor) -> torch.Tensor:
    """Whether `x` has no elements, as a tensor."""
    return x.new_full((), x.numel() == 0, dtype=torch.bool)


@kernel(infer=lambda x, test_x, assume_unique, invert: Spec(x.shape, torch.bool))
def isin(
    x: torch.Tensor, test_x: torch.Tensor, assume_unique: bool = False, invert: bool = False
) -> torch.Tensor:
    """Whether each element of `x` occurs in `test_x`."""
    if x.dtype is torch.bool:
        x, test_x = x.byte(), test_x.byte()
    return torch.isin(x, test_x, assume_unique=assume_unique, invert=invert)
