"""Activation functions."""

from __future__ import annotations

from typing import Any

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import also_gives, builds, k
from paddleshim._ops.lowering import Lowering, decomposes, lowers
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, legacy_only, pir_only

define("relu sigmoid tanh silu softsign logsigmoid tanh_shrink", "x")
define("softmax log_softmax", "x", axis=-1)
define("gumbel_softmax", "x", temperature=1.0, hard=False, axis=-1)
define("mish", "x", **{"lambda": A(20.0, "threshold", parameter="threshold")})
define("gelu", "x", approximate=False)
define("leaky_relu", "x", negative_slope=A(0.02, "alpha", pir="f64"))
define("elu celu", "x", alpha=1.0)
define("selu", "x", scale=1.0507009873554805, alpha=1.6732632423543772)
define("relu6", "x", threshold=legacy_only(6.0))
define("swish", "x", beta=legacy_only(1.0))
define(
    "hardswish:hard_swish",
    "x",
    threshold=legacy_only(6.0),
    scale=legacy_only(6.0),
    offset=legacy_only(3.0),
)
define("hardsigmoid:hard_sigmoid", "x", slope=0.2, offset=0.5)
define("hardtanh:brelu", "x", t_min=A(0.0, parameter="min"), t_max=A(24.0, parameter="max"))
define("hardshrink:hard_shrink", "x", threshold=0.5)
define("softshrink", "x", threshold=A(0.5, "lambda"))
define("softplus", "x", beta=A(1.0, pir="f64"), threshold=A(20.0, pir="f64"))
define("thresholded_relu", "x", threshold=1.0, value=pir_only(0.0))
define("stanh", "x", scale_a=0.67, scale_b=1.7159)
define("prelu", "x alpha", data_format="NCHW", mode="all")
define("rrelu", "x -> out noise~", lower=1 / 8, upper=1 / 3, is_test=False)
define("maxout", "x", groups=1, axis=1)
define("swiglu:", "x y?")
define("legacy_soft_relu:soft_relu", "x", threshold=40.0)

builds("legacy_soft_relu")(lambda x, threshold: k.log1p(k.exp(k.clip(x, -threshold, threshold))))


@builds("relu6")
def _relu6(x: TensorBase, threshold: float) -> Any:
    return k.relu6(x) if threshold == 6 else k.hardtanh(x, 0.0, threshold)


@builds("mish")
def _mish(x: TensorBase, threshold: float) -> Any:
    return k.mish(x) if threshold == 20 else k.multiply(x, k.tanh(k.softplus(x, 1, threshold)))


@builds("swish")
def _swish(x: TensorBase, beta: float) -> Any:
    return k.silu(x) if beta == 1 else k.multiply(x, k.sigmoid(k.scale(x, beta)))


@builds("hardswish")
def _hardswish(x: TensorBase, threshold: float, scale: float, offset: float) -> Any:
    if (threshold, scale, offset) == (6, 6, 3):
        return k.hardswish(x)
    return k.multiply(x, k.divide(k.clip(k.add(x, offset), 0.0, threshold), scale))


@also_gives("rrelu", "noise")
def _slopes(out: TensorBase, x: TensorBase, **_: Any) -> Any:
    return k.where(k.less_than(x, 0), k.divide(out, x), 1.0)


@builds("prelu")
def _prelu(x: TensorBase, alpha: TensorBase, data_format: str, mode: str) -> Any:
    if mode == "element":
        return k.where(k.greater_than(x, 0), x, k.multiply(x, alpha))
    return k.prelu(x, alpha if alpha.ndim == 1 else k.flatten(alpha), data_format)


@lowers("prelu")
def _write_prelu(to: Lowering, x: Value, weight: Value, data_format: str) -> Any:
    mode = "all" if weight.spec.shape in ((), (1,)) else "channel"
    order = "NCHW" if data_format[1] == "C" else "NHWC"
    return to.emit("prelu", x=x, alpha=weight, data_format=order, mode=mode)


@lowers("gelu")
def _gelu(to: Lowering, x: Value, approximate: bool | str) -> Any:
    return to.same(x=x, approximate=approximate in (True, "tanh"))


@lowers("maxout")
def _maxout(to: Lowering, x: Value, groups: int, axis: int) -> Any:
    return to.same(x=x, groups=groups, axis=axis % x.spec.ndim)


@decomposes("swiglu")
def _swiglu(x: TensorBase, y: TensorBase | None) -> Any:
    x, y = k.split(x, 2, -1) if y is None else (x, y)
    return k.multiply(k.silu(x), y)


@decomposes("glu")
def _glu(x: TensorBase, axis: int) -> Any:
    value, gate = k.split(x, 2, axis)
    return k.multiply(value, k.sigmoid(gate))
