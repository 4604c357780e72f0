"""Activation functions."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import as_torch
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import activation

celu = public(activation.celu)
elu = public(activation.elu)
elu_ = inplace(elu, method=False)
gelu = public(activation.gelu)
glu = public(activation.glu)
gumbel_softmax = public(activation.gumbel_softmax)
hardshrink = public(activation.hardshrink, aliases={"lambd": "threshold"})
hardsigmoid = public(activation.hardsigmoid)
hardswish = public(activation.hardswish)
hardtanh = public(activation.hardtanh)
hardtanh_ = inplace(hardtanh, method=False)
leaky_relu = public(activation.leaky_relu)
leaky_relu_ = inplace(leaky_relu, method=False)
log_sigmoid = logsigmoid = public(activation.logsigmoid, name="log_sigmoid")
maxout = public(activation.maxout)
mish = public(activation.mish)
prelu = public(activation.prelu)
relu = public(activation.relu)
relu_ = inplace(relu, method=False)
relu6 = public(activation.relu6)
selu = public(activation.selu)
softplus = public(activation.softplus)
softshrink = public(activation.softshrink, aliases={"lambd": "threshold"})
softsign = public(activation.softsign)
swiglu = public(activation.swiglu)
swish = public(activation.swish)
tanhshrink = public(activation.tanh_shrink, name="tanhshrink")
thresholded_relu = public(activation.thresholded_relu)
thresholded_relu_ = inplace(thresholded_relu, method=False)

_silu_ = inplace(activation.silu, method=False)


@public
def silu(x: TensorBase, inplace: bool = False, name: str | None = None) -> TensorLike:
    """`x * sigmoid(x)`."""
    return _silu_(x) if inplace else activation.silu(x)


@public
def rrelu(
    x: TensorBase,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = True,
    name: str | None = None,
) -> TensorLike:
    """A leaky ReLU with slopes drawn from `lower` to `upper`, or their mean in evaluation."""
    if not (isinstance(lower, float) and isinstance(upper, float)):
        raise TypeError(f"lower and upper must be floats, but they are {lower!r} and {upper!r}")
    if not 0 <= lower <= upper <= 1:
        raise ValueError(f"rrelu needs 0 <= lower <= upper <= 1, but they are {lower} and {upper}")
    return activation.rrelu(x, lower, upper, not training)


def _in_dtype(x: TensorBase, dtype: Any) -> TensorBase:
    return x if dtype is None or as_torch(dtype) is x._torch_dtype else cast(x, dtype)


@public(out=True)
def softmax(x: TensorBase, axis: int = -1, dtype: Any = None, name: str | None = None) -> Any:
    """`exp(x)`, scaled to sum to one along `axis`. `x` is cast to `dtype` first."""
    return activation.softmax(_in_dtype(x, dtype), axis)


softmax_ = inplace(softmax, method=False)


@public
def log_softmax(x: TensorBase, axis: int = -1, dtype: Any = None, name: str | None = None) -> Any:
    """The logarithm of the softmax. `x` is cast to `dtype` first."""
    return activation.log_softmax(_in_dtype(x, dtype), axis)


export(globals())
