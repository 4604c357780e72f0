"""Mathematical functions of one tensor."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.dtype import DataType
from paddleshim._core.errors import UnsupportedDtypeError
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._core.versions import release
from paddleshim._kernels import activation, elementwise, special
from paddleshim.tensor._synonyms import synonym

abs = public(elementwise.abs, method=True, out=True)
abs_ = inplace(abs)
exp = public(elementwise.exp, method=True, out=True)
exp_ = inplace(exp)
expm1 = public(elementwise.expm1, method=True, out=True)
expm1_ = inplace(expm1)
log = public(elementwise.log, method=True, out=True)
log_ = inplace(log)
log2 = public(elementwise.log2, method=True, out=True)
log2_ = inplace(log2)
log10 = public(elementwise.log10, method=True, out=True)
log10_ = inplace(log10)
log1p = public(elementwise.log1p, method=True, out=True)
log1p_ = inplace(log1p)
sqrt = public(elementwise.sqrt, method=True, out=True)
sqrt_ = inplace(sqrt)
rsqrt = public(elementwise.rsqrt, method=True, out=True)
rsqrt_ = inplace(rsqrt)
sin = public(elementwise.sin, method=True, out=True)
sin_ = inplace(sin)
cos = public(elementwise.cos, method=True, out=True)
cos_ = inplace(cos)
asin = public(elementwise.asin, method=True, out=True)
asin_ = inplace(asin)
acos = public(elementwise.acos, method=True, out=True)
acos_ = inplace(acos)
sinh = public(elementwise.sinh, method=True, out=True)
sinh_ = inplace(sinh)
cosh = public(elementwise.cosh, method=True, out=True)
cosh_ = inplace(cosh)
tanh = public(elementwise.tanh, method=True, out=True)
tanh_ = inplace(tanh)
acosh = public(elementwise.acosh, method=True, out=True)
acosh_ = inplace(acosh)
atanh = public(elementwise.atanh, method=True, out=True)
atanh_ = inplace(atanh)
sigmoid = public(elementwise.sigmoid, method=True, out=True)
sigmoid_ = inplace(sigmoid)
floor = public(elementwise.floor, method=True, out=True)
floor_ = inplace(floor)
ceil = public(elementwise.ceil, method=True, out=True)
ceil_ = inplace(ceil)
square = public(elementwise.square, method=True)
square_ = inplace(square)
reciprocal = public(elementwise.reciprocal, method=True)
reciprocal_ = inplace(reciprocal)
tan = public(elementwise.tan, method=True)
tan_ = inplace(tan)
atan = public(elementwise.atan, method=True)
atan_ = inplace(atan)
asinh = public(elementwise.asinh, method=True)
asinh_ = inplace(asinh)
erf = public(elementwise.erf, method=True)
erf_ = inplace(erf)
neg = public(elementwise.neg, method=True)
neg_ = inplace(neg)
sign = public(elementwise.sign, method=True, out=True)


@public(method=True)
def sgn(x: TensorBase, name: str | None = None) -> TensorLike:
    """`sign`, for floats and complex numbers only."""
    if isinstance(x, TensorBase):
        elementwise.check_floats(x._spec)
    return elementwise.sign(x)


frac = public(special.frac, method=True, out=True)
frac_ = inplace(frac)
erfinv = public(special.erfinv, method=True)
erfinv_ = inplace(erfinv)
lgamma = public(special.lgamma, method=True)
lgamma_ = inplace(lgamma)
digamma = public(special.digamma, method=True)
digamma_ = inplace(digamma)
polygamma = public(special.polygamma, method=True)
polygamma_ = inplace(polygamma)
multigammaln = public(special.multigammaln, method=True)
multigammaln_ = inplace(multigammaln)
i0 = public(special.i0, method=True)
i0_ = inplace(i0)
sinc = public(special.sinc, method=True)
sinc_ = inplace(sinc)
logit = public(special.logit, method=True)
logit_ = inplace(logit)
nan_to_num = public(special.nan_to_num, method=True)
nan_to_num_ = inplace(nan_to_num)
i0e = public(special.i0e, method=True)
i1 = public(special.i1, method=True)
i1e = public(special.i1e, method=True)
deg2rad = public(special.deg2rad, method=True)
rad2deg = public(special.rad2deg, method=True)
frexp = public(special.frexp, method=True)
stanh = public(special.stanh, method=True)
angle = public(special.angle, method=True)
conj = public(special.conj, method=True)
imag = public(special.imag, method=True)


@public(method=True)
def real(x: TensorBase, name: str | None = None) -> TensorLike:
    """The real part of complex numbers, as a view."""
    if isinstance(x, TensorBase) and not x._spec.dtype.is_complex:
        raise UnsupportedDtypeError(f"(NotFound) real takes complex numbers, not {describe(x)}")
    return special.real(x)


gammaln = synonym(lgamma, "gammaln")
gammaln_ = synonym(lgamma_, "gammaln_")


@public(method=True, out=True)
def round(x: TensorBase, decimals: int = 0, name: str | None = None) -> Any:
    """Round to `decimals` places, halves to the even neighbour."""
    return elementwise.round(x, decimals, release.rounds_to_even)


@public(method=True)
def negative(x: TensorBase, name: str | None = None) -> TensorLike:
    """`-x`, which unlike `neg` refuses booleans."""
    if x.dtype == DataType.BOOL:
        raise TypeError("negative is not defined for a bool tensor")
    return elementwise.neg(x)


@public(method=True)
def trunc(input: TensorBase, name: str | None = None) -> TensorLike:
    """Round towards zero."""
    return elementwise.trunc(input)


@public(method=True, out=True)
def softmax(input: TensorBase, dim: int | None = None, dtype: DTypeLike = None) -> TensorLike:
    """Softmax in torch's form: `dim` defaults to 0 for 0, 1 or 3 axes, and otherwise to 1."""
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
    return activation.softmax(input if dtype is None else cast(input, dtype), dim)


round_ = inplace(round)
trunc_ = inplace(trunc)


export(globals())
