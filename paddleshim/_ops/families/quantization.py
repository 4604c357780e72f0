"""Simulated quantisation, as in training that is aware of it and in models that PaddleSlim exports.

A `round_type` of 0 rounds halves to even, and 1 away from zero within a symmetric range.
"""

from __future__ import annotations

import math
from typing import Any

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import along, also_gives, as_dtype, as_scalar, builds, k, reads_output
from paddleshim._ops.lowering import decomposes
from paddleshim._ops.schema import define, legacy_only
from paddleshim._unsupported import require

_BITS = {"bit_length": 8, "round_type": 1}
_RUNNING = "in_accum? in_state?"
_MOVING = f"x in_scale {_RUNNING} -> out out_scale@in_scale? out_state? out_accum?"
_MOVING_OPTIONS = {"moving_rate": 0.9, "bit_length": 8, "is_test": False, "round_type": 1}
_ABS_MAX = "x -> out out_scale?"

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
    moving_rate=legacy_only(0.9),
)
define("fake_quantize_abs_max", _ABS_MAX, **_BITS)
define("fake_quantize_dequantize_abs_max", _ABS_MAX, "X Out OutScale", **_BITS)
define("fake_channel_wise_quantize_abs_max", _ABS_MAX, **_BITS, quant_axis=0, is_test=False)
define(
    "fake_channel_wise_quantize_dequantize_abs_max",
    _ABS_MAX,
    "X Out OutScale",
    **_BITS,
    quant_axis=0,
)
define(
    "fake_quantize_moving_average_abs_max", _MOVING, "X InScale -> Out OutScale", **_MOVING_OPTIONS
)
define(
    "fake_quantize_dequantize_moving_average_abs_max",
    _MOVING,
    "X InScale InAccum InState Out OutScale OutState OutAccum",
    **_MOVING_OPTIONS,
)
define(
    "fake_quantize_range_abs_max",
    "x in_scale iter? -> out out_scale@in_scale? out_scales?",
    "X InScale -> Out OutScale",
    window_size=10000,
    bit_length=8,
    is_test=False,
    round_type=1,
)
define(
    "moving_average_abs_max_scale",
    f"x {_RUNNING} -> out? out_scale? out_state@in_state? out_accum@in_accum?",
    "X InAccum InState Out OutScale OutState OutAccum",
    moving_rate=0.9,
    is_test=False,
)
define("fake_dequantize_max_abs dequantize_abs_max", "x scale", max_range=0.0)
define(
    "fake_channel_wise_dequantize_max_abs",
    "x scales*",
    quant_bits=[8],
    quant_axis=0,
    x_num_col_dims=1,
)


def _bound(bits: int) -> int:
    if not 1 <= bits <= 32:
        raise ValueError(f"(InvalidArgument) the number of bits must be from 1 to 32, not {bits}")
    return 2 ** (bits - 1) - 1


def _moving(x: Any, scale: Any, in_accum: Any, in_state: Any, moving_rate: float) -> Any:
    """The next scale, state and sum. A program that is cloned for testing keeps the old ones."""
    if in_accum is None or in_state is None:
        raise ValueError("(InvalidArgument) updating a moving scale needs InAccum and InState")
    return k.moving_scale(x, scale, in_accum, in_state, moving_rate, False)


def _quantized(name: str, x: Any, scale: Any, axis: int, bit_length: int, round_type: int) -> Any:
    """The levels or, if the operator's name says so, the numbers that they stand for."""
    bound = _bound(bit_length)
    if "dequantize" in name:
        return k.fake_quantize(x, scale, bit_length, axis, bool(round_type))
    return k.quantize_linear(x, scale, axis, bound, bool(round_type))


_BY_ABS_MAX = (
    "fake_quantize_abs_max fake_quantize_dequantize_abs_max "
    "fake_channel_wise_quantize_abs_max fake_channel_wise_quantize_dequantize_abs_max"
)
# A model file stores this scale and never reads it. Writing it would give the model changing state.
also_gives(_BY_ABS_MAX, "out_scale")(lambda _, x, quant_axis=-1, **__: k.abs_max(x, quant_axis))


@builds(_BY_ABS_MAX)
def _by_abs_max(name: str, x: Any, quant_axis: int = -1, is_test: bool = False, **how: int) -> Any:
    require(not is_test, f"{name} with is_test, which reads its scales from an output,")
    return _quantized(name, x, k.abs_max(x, quant_axis), quant_axis, **how)


@builds("fake_quantize_moving_average_abs_max fake_quantize_dequantize_moving_average_abs_max")
def _by_moving_scale(
    name: str, x: Any, in_scale: Any, bit_length: int, round_type: int, is_test: bool, **kept: Any
) -> Any:
    updated = () if is_test else _moving(x, in_scale, **kept)
    scale = updated[0] if updated else in_scale
    return _quantized(name, x, scale, -1, bit_length, round_type), *updated


reads_output("fake_quantize_range_abs_max", "out_scales")


@builds("fake_quantize_range_abs_max")
def _by_window(
    x: Any,
    in_scale: Any,
    iter: Any,
    window_size: int,
    is_test: bool,
    out_scales: Any = None,
    **how: int,
) -> Any:
    if is_test:
        return _quantized("", x, in_scale, -1, **how)
    if iter is None:
        raise ValueError("(InvalidArgument) updating the scale over a window needs Iter")
    window = k.full([window_size], 0, x._spec.dtype) if out_scales is None else out_scales
    scale, window = k.window_scale(x, in_scale, window, iter, False)
    return _quantized("", x, scale, -1, **how), scale, window


@builds("moving_average_abs_max_scale")
def _observed(
    x: TensorBase, in_accum: Any, in_state: Any, moving_rate: float, is_test: bool
) -> Any:
    if is_test or in_accum is None or in_state is None:
        return k.assign(x)
    return k.assign(x), *_moving(x, k.divide(in_accum, in_state), in_accum, in_state, moving_rate)


def _linear_bound(bit_length: int, qmin: int, qmax: int, **_: Any) -> int:
    if (qmin, qmax) == (-128, 127):  # older files have only the number of bits
        return _bound(bit_length)
    return qmax


@builds("quantize_linear")
def _quantize_linear(x: TensorBase, scale: Any, quant_axis: int, **given: Any) -> Any:
    """As in Paddle, the zero point is not used."""
    updated: tuple[Any, ...] = ()
    if not given["is_test"]:
        state = accum = None
        if quant_axis < 0:
            running = given["in_accum"], given["in_state"], given["moving_rate"]
            scale, state, accum = _moving(x, scale, *running)
        else:
            scale = k.abs_max(x, quant_axis)
        updated = state, accum, scale
    if given["only_observer"]:
        return k.assign(x), *updated
    away = bool(given["round_type"])
    return k.quantize_linear(x, scale, quant_axis, _linear_bound(**given), away), *updated


def _scaled(x: TensorBase, scale: Any, axis: int, bound: float) -> Any:
    scale = as_scalar(scale) if axis < 0 else along(scale, axis, x.ndim)
    return k.divide(k.multiply(as_dtype(x, scale._spec.dtype), scale), bound)


@builds("dequantize_linear")
def _dequantize_linear(x: TensorBase, scale: Any, quant_axis: int, **given: Any) -> Any:
    if given["only_observer"]:
        return k.assign(x)
    return _scaled(x, scale, quant_axis, _linear_bound(**given))


@builds("fake_dequantize_max_abs dequantize_abs_max")
def _dequantize(_: str, x: TensorBase, scale: TensorBase, max_range: float) -> Any:
    return _scaled(x, scale, -1, max_range)


@builds("fake_channel_wise_dequantize_max_abs")
def _dequantize_channels(
    x: TensorBase, scales: list[Any], quant_bits: list[int], quant_axis: int, x_num_col_dims: int
) -> Any:
    """With two scales, `x` is a product of weights, by channel, and activations."""
    if not 1 <= len(scales) <= min(len(quant_bits), 2):
        raise ValueError("(InvalidArgument) there must be one or two scales, and bits for each")
    bound = math.prod(map(_bound, quant_bits[: len(scales)]))
    if len(scales) == 1:
        return _scaled(x, scales[0], quant_axis, bound)
    return _scaled(_scaled(x, scales[0], max(x_num_col_dims, 1), 1), scales[1], -1, bound)


# These kernels are saved as arithmetic, since Paddle 3's `jit.load` fails on the operators above or
# gets them wrong.


@decomposes("quantize_linear")
def _levels(x: TensorBase, scale: Any, axis: int, bound: int, away: bool) -> Any:
    require(not bound & (bound + 1), "quantisation to 8-bit floats")
    scale = as_scalar(scale) if axis < 0 else along(scale, axis, x.ndim)
    levels = k.multiply(k.divide(x, k.clip(scale, 1e-30)), bound)
    return k.clip(k.round(levels, to_even=not away), -bound if away else -bound - 1, bound)


@decomposes("dequantize_linear")
def _write_dequantize(x: TensorBase, scale: TensorBase, axis: int, bound: int) -> Any:
    require(not bound & (bound + 1), "quantisation to 8-bit floats")
    return _scaled(x, scale, axis, bound)


@decomposes("fake_quantize")
def _fake_quantize(x: TensorBase, scale: TensorBase, bits: int, axis: int, away: bool) -> Any:
    return _scaled(_levels(x, scale, axis, _bound(bits), away), scale, axis, _bound(bits))


@decomposes("abs_max")
def _abs_max(x: TensorBase, axis: int) -> Any:
    others = [other for other in range(x.ndim) if other != axis]
    return k.reshape(k.max(k.abs(x), others) if others else k.abs(x), [-1])


@decomposes("moving_scale")
def _moving_scale(x: Any, scale: Any, accum: Any, state: Any, rate: float, is_test: bool) -> Any:
    if is_test:
        return k.assign(scale), k.assign(state), k.assign(accum)
    state, accum = k.scale(state, rate, 1.0), k.add(k.scale(accum, rate), _abs_max(x, -1))
    return k.divide(accum, state), state, accum


@decomposes("window_scale")
def _window_scale(scale: TensorBase, window: TensorBase, is_test: bool, **_: Any) -> Any:
    require(is_test, "updating the scale of a quantisation over a window")
    return k.assign(scale), k.assign(window)
