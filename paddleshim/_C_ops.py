"""`paddle._C_ops`: operators by their own names, with their arguments in Paddle's order.

A name is served only where that order is known, and a trailing `_` works in place.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._core.namespace import missing
from paddleshim._core.public import inplace
from paddleshim._ops.builders import run

#: The kernels whose parameters and results are the operator's.
_ALIKE = frozenset(
    """cast assign numel concat stack unbind unstack reshape flatten squeeze unsqueeze transpose
    expand tile flip roll split as_complex as_real exp expm1 log log2 log10 log1p sqrt rsqrt square
    reciprocal sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sigmoid erf abs floor
    ceil trunc sign add subtract multiply divide floor_divide remainder elementwise_pow maximum
    minimum pow scale clip add_n equal not_equal less_than less_equal greater_than greater_equal
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not
    isnan isinf isfinite erfinv lgamma digamma angle conj real imag fmax fmin atan2 lerp complex
    matmul bmm mv dot kron trace tril triu diagonal gather index_select gather_nd index_sample
    scatter scatter_nd_add where masked_select nonzero topk argsort relu relu6 silu swish
    softsign logsigmoid tanh_shrink hardswish gelu leaky_relu elu celu selu softplus hardsigmoid
    hardshrink hardtanh softshrink softmax log_softmax swiglu""".split()  # noqa: SIM905
)

_OPERATORS: dict[str, Callable[..., Any]] = {}


def _operator(function: Callable[..., Any]) -> None:
    _OPERATORS[function.__name__.removeprefix("_")] = function


def _alike(name: str) -> Callable[..., Any]:
    def operator(x: Any, *arguments: Any) -> Any:
        return run(name, x, *arguments)

    operator.__name__ = name
    return operator


def _axes(axis: Any) -> Any:
    return None if isinstance(axis, (list, tuple)) and not axis else axis


def _reduction(name: str) -> Callable[..., Any]:
    return lambda x, axis, keepdim: run(name, x, axis=_axes(axis), keepdim=keepdim)


_OPERATORS.update({name: _alike(name) for name in _ALIKE})
_OPERATORS.update({n: _reduction(n) for n in ("mean", "max", "min", "amax", "amin", "all", "any")})


@_operator
def _sum(x: Any, axis: Any, dtype: Any, keepdim: bool) -> Any:
    return run("sum", x, _axes(axis), dtype, keepdim)


@_operator
def _mean_all(x: Any) -> Any:
    return run("mean", x)


@_operator
def _squared_l2_norm(x: Any) -> Any:
    return run("reshape", run("sum", run("square", x)), [1])


@_operator
def _split_with_num(x: Any, num: int, axis: Any) -> Any:
    return run("split", x, num, axis)


@_operator
def _embedding(x: Any, weight: Any, padding_idx: int, sparse: bool) -> Any:
    return run("embedding", x, weight, padding_idx)


def __getattr__(name: str) -> Callable[..., Any]:
    if name in _OPERATORS:
        return _OPERATORS[name]
    stem = name.removesuffix("_")
    if stem not in _ALIKE:
        raise missing(__name__, name)
    reshapes = stem in ("reshape", "flatten", "squeeze", "unsqueeze", "transpose")
    return inplace(_OPERATORS[stem], method=False, rebind=reshapes)


def __dir__() -> list[str]:
    return sorted(_OPERATORS)
