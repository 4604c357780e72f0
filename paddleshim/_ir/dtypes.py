"""The dtypes that Paddle refuses while it builds a program, though torch could compute them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.arguments import Kind, leaves
from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import UnsupportedDtypeError
from paddleshim._core.kernel import Kernel
from paddleshim._core.tensor import TensorBase

_BOOL = frozenset({torch.bool})
_BYTES = _BOOL | {torch.int8, torch.uint8}
_INTEGERS = _BYTES | {torch.int16, torch.int32, torch.int64}

#: Half precision is left out everywhere, since Paddle has it on a GPU.
_KERNELS_BY_REFUSED = {
    _BOOL: """
        sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sigmoid sqrt rsqrt reciprocal
        erf erfinv lgamma digamma polygamma i0 i0e i1 i1e logit stanh logsumexp logcumsumexp
        signbit isposinf isneginf
    """,
    _BYTES: """
        exp expm1 log log2 log10 log1p square pow atan2 hypot logaddexp heaviside fmax fmin add_n
        dot kron cross trace vander prod cumprod cummax cummin median mode kthvalue searchsorted
        histogram arange linspace logspace eye randperm
    """,
    _INTEGERS: """
        sinc angle multigammaln frexp polar gammainc gammaincc isclose var nanmean p_norm
        matrix_norm dist cdist pdist renorm mv addmm baddbmm multi_dot det slogdet pinv matrix_rank
        qr svdvals eigvals lu solve
    """,
}
REFUSED = {name: dtypes for dtypes, names in _KERNELS_BY_REFUSED.items() for name in names.split()}


def check_dtype(kernel: Kernel, arguments: Sequence[Any]) -> None:
    """Refuse a call by the dtype of its data, or if it only makes a tensor, of its result."""
    if kernel.name not in REFUSED:
        return
    makes = kernel.parameters[-1].name == "dtype" and kernel.parameters[0].kind is not Kind.TENSOR
    dtypes = arguments[-1:] if makes else [x._spec.dtype for x in leaves(arguments[0], TensorBase)]
    if dtypes and dtypes[0] in REFUSED[kernel.name]:
        raise UnsupportedDtypeError(
            f"(InvalidType) {kernel.name} takes no {dtype_name(dtypes[0])} in static mode"
        )
