"""Arithmetic, comparisons and logic, element by element."""

from __future__ import annotations

import functools
import math
from typing import Any

import torch

from paddleshim._core.dtype import differentiable
from paddleshim._core.integer_gradients import after_cast
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import as_dtype, builds, few, k, run
from paddleshim._ops.gradient_forms import gradient_of, recorded_otherwise
from paddleshim._ops.lowering import Lowering, decomposes, lowers
from paddleshim._ops.schema import PLACE, define, dtype_of, hint, legacy_only, operand, pir_only
from paddleshim._ops.schema import Attribute as A
from paddleshim._unsupported import require

# One operand

define("assign", "x", "X Out")
gradient_of("assign", by="assign")
define("abs exp expm1 log log2 log10 log1p sqrt rsqrt square reciprocal sign", "x")
gradient_of("sign", by="scale", takes="out@GRAD constant")
define("sin cos tan asin acos atan sinh cosh asinh acosh atanh floor ceil rint:=round", "x")
define("erf erfinv lgamma gammaln:=lgamma digamma angle conj real imag", "x")
gradient_of("conj", by="conj")
define("logical_not bitwise_not isnan:isnan_v2 isinf:isinf_v2 isfinite:isfinite_v2", "x")
define("i0 i0e i1 i1e", "x:x -> out:out")
define("polygamma", "x:x -> out:out", n=0)
define("trunc", "input:X=x")
define("round", "x", decimals=pir_only(0))
define("logit", "x", eps=A(1e-6, pir="f64"))
define("increment", "x", value=A(1.0, "step"))
recorded_otherwise("increment")
define(
    "cast legacy_transfer_dtype:transfer_dtype=cast",
    "x",
    dtype=dtype_of(None, "out_dtype"),
    in_dtype=legacy_only(None, type="dtype", hint=True),
)
gradient_of("cast", by="cast")
define("scale", "x", scale=operand(1.0, tensor="ScaleTensor"), bias=0.0, bias_after_scale=True)
gradient_of("scale", by="scale")
define("pow", "x", y=A(1.0, "factor", tensor="FactorTensor"))
define("clip", "x", min=operand(0.0, tensor="Min"), max=operand(0.0, tensor="Max"))
define("memcpy=assign memcpy_d2h=assign memcpy_h2d=assign", "x", dst_place_type=hint(0))
define("share_data", "x")
define("depend", "x dep*")
define("legacy_nop:nop", "x* -> out*")
define("nop:", "x")
define("copy_to:=to_current_device", "x", place=PLACE, blocking=hint(True))
define("div_scale:", "x", scale=1.0)


builds("scale")(lambda x, **terms: as_dtype(k.scale(x, **terms), x._spec.dtype))


builds("legacy_nop")(lambda x: list(map(k.share_data, x)))
builds("depend nop")(lambda _, x, **__: x)
builds("div_scale")(lambda x, scale: as_dtype(k.divide(x, scale), x._spec.dtype))


@builds("clip")
def _read_clip(x: TensorBase, **bounds: Any) -> Any:
    """The bounds are floats whatever is clipped."""
    if not differentiable(dtype := x._spec.dtype):
        bounds = {name: _whole_bound(bound, dtype) for name, bound in bounds.items()}
    return k.clip(x, **bounds)


def _whole_bound(bound: Any, dtype: torch.dtype) -> Any:
    if isinstance(bound, TensorBase):
        return as_dtype(bound, dtype)
    return int(min(max(bound, torch.iinfo(dtype).min), torch.iinfo(dtype).max))


@builds("cast")
def _cast_by_name(x: TensorBase, dtype: torch.dtype) -> Any:
    return after_cast(x, k.cast(x, dtype))


@lowers("cast")
def _cast(to: Lowering, x: Value, dtype: torch.dtype) -> Any:
    return to.emit("cast", x=x, dtype=dtype, in_dtype=x.spec.dtype)


@lowers("share_data")
def _share_data(to: Lowering, x: Any) -> Any:
    require(isinstance(x, Value), "a list of tensors")
    return to.emit("assign_array" if x.spec.array and not to.legacy else "assign", x=x)


@lowers("neg")
def _neg(to: Lowering, x: Value) -> Any:
    return to.emit("scale", x=x, scale=-1.0)


@lowers(
    *"exp expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan asin acos atan".split(),  # noqa: SIM905
    *"sinh cosh tanh asinh acosh atanh erf sigmoid lgamma digamma i0 i0e i1 i1e".split(),  # noqa: SIM905
)
def _of_floats(to: Lowering, x: Value) -> Any:
    """The kernels take integers too."""
    return to.same(x=to.tensor(x, to.spec.dtype))


@lowers("round")
def _round(to: Lowering, x: Value, decimals: int, to_even: bool) -> Any:
    """Paddle 2's operator rounds halves away from zero, and Paddle 3's to even."""
    if to_even:
        require(not (to.legacy and decimals), "rounding to decimals in a .pdmodel")
        return to.emit("round", x=x, decimals=decimals)
    return to.inline(_round_away, x=x, factor=10.0**decimals)


def _round_away(x: TensorBase, factor: float) -> Any:
    whole = k.floor(k.scale(k.abs(x), factor, 0.5))
    return k.scale(k.multiply(k.sign(x), whole), 1 / factor)


@lowers("logit")
def _logit(to: Lowering, x: Value, eps: float | None) -> Any:
    return to.same(x=x, eps=eps or 0.0)


@lowers("scale")
def _scale(to: Lowering, x: Value, bias: Any, **terms: Any) -> Any:
    require(not isinstance(bias, Value) or terms["bias_after_scale"], "a tensor as an early bias")
    if isinstance(bias, Value):
        return to.emit("add", x=to.same(x=x, **terms), y=to.tensor(bias, x.spec.dtype))
    return to.same(x=x, bias=bias, **terms)


@lowers("pow")
def _pow(to: Lowering, x: Value, y: Any) -> Any:
    x = to.tensor(x, to.spec.dtype)
    if isinstance(y, Value):
        return to.emit("elementwise_pow", x=x, y=to.tensor(y, to.spec.dtype))
    return to.same(x=x, y=y)


@lowers("clip")
def _clip(to: Lowering, x: Value, min: Any, max: Any) -> Any:
    x = to.tensor(x, dtype := to.spec.dtype)
    if dtype is not torch.float32 and (min is None or max is None):  # no limit fits every dtype
        for operator, bound in (("maximum", min), ("minimum", max)):
            x = x if bound is None else to.emit(operator, x=x, y=to.tensor(bound, dtype))
        return x
    largest = torch.finfo(torch.float32).max
    return to.same(x=x, min=-largest if min is None else min, max=largest if max is None else max)


decomposes("deg2rad")(lambda x: k.multiply(x, math.pi / 180))
decomposes("rad2deg")(lambda x: k.multiply(x, 180 / math.pi))
decomposes("frac")(lambda x: k.subtract(x, k.trunc(x)))
decomposes("isposinf")(lambda x: k.logical_and(k.isinf(x), k.greater_than(x, 0)))
decomposes("isneginf")(lambda x: k.logical_and(k.isinf(x), k.less_than(x, 0)))


@decomposes("sinc")
def _sinc(x: TensorBase) -> Any:
    angle = k.multiply(x, math.pi)
    return k.where(k.equal(x, 0), 1.0, k.divide(k.sin(angle), angle))


@decomposes("nan_to_num")
def _nan_to_num(x: TensorBase, nan: Any, posinf: Any, neginf: Any) -> Any:
    largest = torch.finfo(x._spec.dtype).max
    y = k.where(k.isposinf(x), largest if posinf is None else posinf, x)
    y = k.where(k.isneginf(x), -largest if neginf is None else neginf, y)
    return k.where(k.isnan(x), nan, y)


# Two operands

_ARITHMETIC = """add:elementwise_add subtract:elementwise_sub multiply:elementwise_mul
    divide:elementwise_div maximum:elementwise_max minimum:elementwise_min elementwise_pow
    remainder:elementwise_mod floor_divide:elementwise_floordiv fmax:elementwise_fmax
    fmin:elementwise_fmin heaviside:elementwise_heaviside
    equal not_equal less_than less_equal greater_than greater_equal"""
_ALIGNED = [word.partition(":")[0] for word in _ARITHMETIC.split()]
_LOGIC = "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor"
_TOLERANCES = {
    "rtol": operand(1e-5, type="str", tensor="Rtol"),
    "atol": operand(1e-8, type="str", tensor="Atol"),
}

define("legacy_divide:elementwise_div", "x y", axis=legacy_only(-1))
define(f"{_ARITHMETIC} grad_add=add", "x y", axis=legacy_only(-1))
define("legacy_minus:minus=subtract", "x y")
define(f"{_LOGIC} equal_all trunc_divide: copysign: gammaincc:", "x y")
gradient_of("gammaincc", gives="y")
define("legacy_equal_reduce:equal_reduce=equal_all", "x y", axis=-1)
define("legacy_rnn_memory:rnn_memory_helper=assign", "x", dtype=hint(5))
define("bitwise_left_shift: bitwise_right_shift:", "x y", is_arithmetic=True)
define("nextafter", "x:x y:y -> out:out")
gradient_of("nextafter floor_divide trunc_divide", gives="")
define("atan2", "x:X1 y:X2")
define("complex", "real:X imag:Y")
define("isclose allclose", "x:Input y:Other", **_TOLERANCES, equal_nan=False)


def _aligned(short: TensorBase, ndim: int, axis: int) -> TensorBase:
    """Legacy broadcasting: the axes of the operand of lower rank start at `axis`."""
    spare = ndim - axis - short.ndim
    if spare > 0:
        return k.unsqueeze(short, [-1] * few(spare))
    return k.squeeze(short, list(range(-few(-spare), 0))) if spare else short


@builds(" ".join(_ALIGNED))
def _binary(name: str, x: TensorBase, y: TensorBase, axis: int) -> Any:
    if axis != -1 and x.ndim > y.ndim:
        y = _aligned(y, x.ndim, axis)
    elif axis != -1 and y.ndim > x.ndim:
        x = _aligned(x, y.ndim, axis)
    return run(name, x, y)


builds("grad_add")(functools.partial(_binary, "add"))


@builds("legacy_divide")
def _legacy_divide(x: TensorBase, y: TensorBase, axis: int) -> Any:
    """It keeps integers whole."""
    whole = not (differentiable(x._spec.dtype) or differentiable(y._spec.dtype))
    return _binary("trunc_divide" if whole else "divide", x, y, axis)


@builds("isclose allclose")
def _close(name: str, x: TensorBase, y: TensorBase, rtol: Any, atol: Any, equal_nan: bool) -> Any:
    if any(isinstance(n, TensorBase) and not differentiable(n._spec.dtype) for n in (rtol, atol)):
        raise ValueError(f"(InvalidArgument) the tolerances of {name} must be floats")
    rtol, atol = (float(limit) if isinstance(limit, str) else limit for limit in (rtol, atol))
    return run(name, x, y, rtol, atol, equal_nan)


def _as_scale(name: str, x: Any, y: Any) -> dict[str, Any] | None:
    """Paddle records arithmetic with a number as `scale`, where it can."""
    reflected = isinstance(y, Value)
    number = x if reflected else y
    if not isinstance(number, (int, float)):
        return None
    match name:
        case "add":
            return {"bias": float(number)}
        case "subtract":
            return {"scale": -1.0, "bias": float(number)} if reflected else {"bias": -float(number)}
        case "multiply":
            return {"scale": float(number)}
        case "divide" if number and not reflected:
            return {"scale": 1 / number}
    return None


def _is_exact(bias: float, dtype: torch.dtype) -> bool:
    """Whether `scale`, whose bias has single precision, will do."""
    if dtype is torch.float64:
        return torch.tensor(bias, dtype=torch.float32, device="cpu").item() == bias
    return differentiable(dtype)


@lowers(*_ALIGNED, *_LOGIC.split(), "trunc_divide", "copysign", "gammaincc")
def _write_binary(to: Lowering, x: Any, y: Any) -> Any:
    dtype, tensor = to.spec.dtype, x if isinstance(x, Value) else y
    if dtype is torch.bool and to.name in _ALIGNED:  # a comparison
        dtype = tensor.spec.dtype
        if not differentiable(dtype) and any(isinstance(item, float) for item in (x, y)):
            dtype = torch.float64
        if to.is_first_generation and isinstance(y, Value) and y.spec.shape != (1,):
            x = to.tensor(x, dtype)
            if x.spec.shape != to.spec.shape and dtype is not torch.bool:  # 1.8 expands only y
                x = to.emit("add", x=x, y=to.emit("full_like", x=y, value=0, dtype=dtype))
    elif (terms := _as_scale(to.name, x, y)) and _is_exact(terms.get("bias", 0.0), dtype):
        return to.emit("scale", x=to.tensor(tensor, dtype), **terms)
    return to.same(x=to.tensor(x, dtype), y=to.tensor(y, dtype))


@lowers("atan2")
def _atan2(to: Lowering, x: Any, y: Any) -> Any:
    """Paddle's operator does not broadcast."""
    x, y = to.emit("broadcast_tensors", input=[to.tensor(item, to.spec.dtype) for item in (x, y)])
    return to.same(x=x, y=y)


@lowers("bitwise_left_shift", "bitwise_right_shift")
def _shift(to: Lowering, x: Any, y: Any, is_arithmetic: bool) -> Any:
    x, y = (to.tensor(item, to.spec.dtype) for item in (x, y))
    return to.same(x=x, y=y, is_arithmetic=is_arithmetic)


decomposes("hypot")(lambda x, y: k.sqrt(k.add(k.square(x), k.square(y))))
decomposes("gammainc")(lambda x, y: k.subtract(1.0, k.gammaincc(x, y)))
decomposes("ldexp")(lambda x, y: k.multiply(x, k.elementwise_pow(2.0, y)))


@decomposes("logaddexp")
def _logaddexp(x: Any, y: Any) -> Any:
    return k.add(k.maximum(x, y), k.log1p(k.exp(k.neg(k.abs(k.subtract(x, y))))))


@decomposes("polar")
def _polar(abs: TensorBase, angle: TensorBase) -> Any:
    return k.complex(k.multiply(abs, k.cos(angle)), k.multiply(abs, k.sin(angle)))


# More operands

define("where", "condition x y -> out@x")
define("masked_fill:", "x mask value")
define("lerp", "x y weight")
define("add_n:sum", "inputs:X*")
gradient_of("add_n", by="scale", takes="out@GRAD constant")


@lowers("where")
def _where(to: Lowering, condition: Value, x: Any, y: Any) -> Any:
    """Paddle's operator does not broadcast, but adding zeros does."""
    spec, tensors = to.spec, [item for item in (condition, x, y) if isinstance(item, Value)]
    may_differ = to.is_saved and UNKNOWN in spec.shape and len(tensors) > 1
    if may_differ or any(item.spec.shape != spec.shape for item in tensors):
        zeros, *others = (to.emit("full_like", x=t, value=0, dtype=torch.int32) for t in tensors)
        for other in others:
            zeros = to.emit("add", x=zeros, y=other)
        condition = to.emit("logical_or", x=condition, y=to.tensor(zeros, torch.bool))
        sizes = to.emit("shape", input=zeros)
        x, y = (to.emit("expand", x=to.tensor(item, spec.dtype), shape=sizes) for item in (x, y))
    dtype = torch.int32 if spec.dtype is torch.bool else spec.dtype
    x, y = (
        to.tensor(item, dtype)
        if isinstance(item, Value)
        else to.emit("full_like", x=condition, value=item, dtype=dtype)
        for item in (x, y)
    )
    return to.tensor(to.emit("where", condition=condition, x=x, y=y), spec.dtype)


@decomposes("masked_fill")
def _masked_fill(x: TensorBase, mask: TensorBase, value: Any) -> Any:
    dtype = x._spec.dtype
    value = as_dtype(value, dtype) if isinstance(value, TensorBase) else k.full([], value, dtype)
    return k.where(as_dtype(mask, torch.bool), value, x)


@decomposes("where_rows")
def _where_rows(condition: TensorBase, x: TensorBase, y: TensorBase) -> Any:
    spare = x.ndim - condition.ndim
    return k.where(k.unsqueeze(condition, [-1] * spare) if spare else condition, x, y)


@lowers("lerp")
def _lerp(to: Lowering, x: Value, y: Value, weight: Any) -> Any:
    return to.same(x=x, y=y, weight=to.tensor(weight, to.spec.dtype))
