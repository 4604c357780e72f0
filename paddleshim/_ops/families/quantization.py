"""Simulated quantisation, as in models that PaddleSlim exports."""

from __future__ import annotations

from typing import Any

from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._ops.builders import along, as_dtype, as_scalar, builds, k
from paddleshim._ops.lowering import decomposes
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, hint, legacy_only
from paddleshim._unsupported import require

_BITS = {"bit_length": 8, "round_type": 1}
_RUNNING = "in_accum? in_state?"
_IS_TEST = A(True, pir_default=False)

define(
    "quantize_linear dequantize_linear",
    f"x scale zero_point {_RUNNING} -> y out_state@in_state? out_accum@in_accum? out_scale@scale?",
    "X Scale ZeroPoint -> Y",
    quant_axis=0,
    bit_length=8,
    qmin=-128,
    qmax=127,
    round_type=0,
    is_test=True,
    only_observer=False,
    moving_rate=legacy_only(0.9, hint=True),
)
_ABS_MAX = "x -> out out_scale?", "X Out OutScale"
define("fake_quantize_dequantize_abs_max", *_ABS_MAX, **_BITS)
define("fake_channel_wise_quantize_dequantize_abs_max", *_ABS_MAX, **_BITS, quant_axis=0)
define(
    "fake_quantize_dequantize_moving_average_abs_max",
    f"x in_scale {_RUNNING} -> out out_scale@in_scale? out_state? out_accum?",
    "X InScale InAccum InState Out OutScale OutState OutAccum",
    moving_rate=hint(0.9),
    bit_length=8,
    is_test=_IS_TEST,
    round_type=1,
)
define(
    "moving_average_abs_max_scale",
    f"x {_RUNNING} -> out? out_scale? out_state@in_state? out_accum@in_accum?",
    "X InAccum InState Out OutScale OutState OutAccum",
    moving_rate=hint(0.9),
    is_test=_IS_TEST,
)


def _check_frozen(x: TensorBase, is_test: bool = True, **_: Any) -> None:
    """The scales are never updated. That is right for a file, whatever its `is_test` says."""
    require(is_test or not isinstance(x, Tensor), "updating the scale of a quantisation")


@builds("moving_average_abs_max_scale")
def _observed(x: TensorBase, **given: Any) -> Any:
    _check_frozen(x, **given)
    return k.assign(x)


def _levels(x: TensorBase, scale: Any, low: int, high: int, round_type: int) -> Any:
    """Type 0 rounds halves to even, and type 1 away from zero within a symmetric range."""
    levels = k.multiply(k.divide(x, k.clip(scale, 1e-30)), high)
    return k.clip(k.round(levels, to_even=not round_type), -high if round_type else low, high)


@builds("quantize_linear dequantize_linear")
def _linear(name: str, x: TensorBase, scale: Any, quant_axis: int, **given: Any) -> Any:
    """As in Paddle, the zero point is not used."""
    _check_frozen(x, **given)
    if given["only_observer"]:
        return k.assign(x)
    low, high = given["qmin"], given["qmax"]
    if (low, high) == (-128, 127):  # older files have only the number of bits
        high = 2 ** (min(given["bit_length"], 64) - 1) - 1
        low = -high - 1
    require(low == -high - 1, "quantisation to 8-bit floats")
    scale = as_scalar(scale) if quant_axis < 0 else along(scale, quant_axis, x.ndim)
    if name == "quantize_linear":
        return _levels(x, scale, low, high, given["round_type"])
    return k.divide(k.multiply(as_dtype(x, scale._spec.dtype), scale), high)


@builds(
    "fake_quantize_dequantize_abs_max fake_channel_wise_quantize_dequantize_abs_max "
    "fake_quantize_dequantize_moving_average_abs_max"
)
def _simulated(_: str, x: TensorBase, bit_length: int, round_type: int, **given: Any) -> Any:
    _check_frozen(x, **given)
    if (scale := given.get("in_scale")) is None:
        others = [axis for axis in range(x.ndim) if axis != given.get("quant_axis")]
        scale = k.max(k.abs(x), others, True) if others else k.abs(x)
    high = 2 ** (min(bit_length, 64) - 1) - 1
    return k.divide(k.multiply(_levels(x, scale, -high - 1, high, round_type), scale), high)


@decomposes("quantize_linear", "dequantize_linear")
def _write_linear(name: str, x: TensorBase, scale: TensorBase, axis: int, bound: int) -> Any:
    """As arithmetic, since Paddle 3's `jit.load` fails on these operators or gets them wrong."""
    require(not bound & (bound + 1), "quantisation to 8-bit floats")
    levels = {"bit_length": bound.bit_length() + 1, "qmin": -bound - 1, "qmax": bound}
    return _linear(name, x, scale, axis, only_observer=False, round_type=0, **levels)


@decomposes("abs_max")
def _abs_max(x: TensorBase, axis: int) -> Any:
    others = [other for other in range(x.ndim) if other != axis]
    return k.reshape(k.max(k.abs(x), others) if others else k.abs(x), [-1])


@decomposes("fake_quantize")
def _fake_quantize(x: TensorBase, scale: TensorBase, bits: int, axis: int) -> Any:
    scale = as_scalar(scale) if axis < 0 else along(scale, axis, x.ndim)
    return _simulated("", x, bits, 1, in_scale=scale)
