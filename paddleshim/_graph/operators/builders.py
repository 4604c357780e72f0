"""Paddle's operators in terms of kernels. Most are the kernel of the same name."""

from __future__ import annotations

import functools
import importlib
import math
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from paddleshim import _kernels
from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import differentiable
from paddleshim._core.kernel import KERNELS, Kernel
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._graph.operators.call import legacy_schema, read_legacy
from paddleshim._graph.operators.schema import NoSchemaError, Schema

_BUILDERS: dict[str, Callable[..., Any]] = {}


@functools.cache
def _kernel(name: str) -> Kernel:
    if name not in KERNELS:  # a file may need one that the program has not imported
        for module in pkgutil.iter_modules(_kernels.__path__):
            importlib.import_module(f"{_kernels.__name__}.{module.name}")
    return KERNELS[name]


def run(kernel: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call a kernel by its name."""
    bound = _kernel(kernel).signature.bind(*args, **kwargs)
    bound.apply_defaults()
    return _kernel(kernel).dispatch(bound.args)


def build(schema: Schema, arguments: Mapping[str, Any]) -> Any:
    """Apply an operator to tensors. The result is a tuple if it fills several outputs."""
    if schema.name in _BUILDERS:
        return _BUILDERS[schema.name](**arguments)
    parameters, defaults = _kernel(schema.name).signature.parameters, schema.defaults()
    for name in arguments.keys() - parameters.keys():
        if arguments[name] is not None and arguments[name] != defaults[name]:
            raise NoSchemaError(f"{schema.name} is not supported with {name}={arguments[name]!r}")
    return run(schema.name, **{name: arguments[name] for name in arguments if name in parameters})


def build_legacy(
    operator: str,
    inputs: Mapping[str, list[Any]],
    outputs: Mapping[str, list[Any]],
    attributes: Mapping[str, Any],
) -> list[tuple[Any, Any]]:
    """Apply an operator given in the legacy form. Pairs each item of `outputs` with its result."""
    schema = legacy_schema(operator)
    for slot in schema.outputs:
        if not slot.optional and not outputs.get(slot.legacy):
            raise ValueError(f"{operator} needs the output {slot.legacy}")
    results = build(schema, read_legacy(schema, inputs, attributes))
    by_slot = zip(
        schema.outputs, results if isinstance(results, tuple) else [results], strict=False
    )
    return [
        pair
        for slot, result in by_slot
        for pair in zip(outputs[slot.legacy], leaves(result, TensorBase), strict=True)
    ]


def _builder(names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a function of an operator's arguments. One for several also gets the name."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        for name in names.split():
            _BUILDERS[name] = functools.partial(function, name) if " " in names else function
        return function

    return register


# Making tensors


@_builder("full")
def _full(shape: Any, value: Any, dtype: torch.dtype, str_value: str) -> Any:
    if str_value and not isinstance(value, TensorBase):
        value = int(str_value) if str_value.lstrip("-").isdigit() else float(str_value)
    return run("full", shape, value, dtype)


@_builder("full_batch_size_like")
def _full_for_batch(
    input: TensorBase, shape: list[Any], input_dim_idx: int, output_dim_idx: int, **filling: Any
) -> Any:
    sizes = list(shape)
    sizes[output_dim_idx] = run("getitem", run("shape", input), (input_dim_idx,))
    return _full(sizes, **filling)


@_builder("full_with_tensor")
def _full_with_tensor(value: TensorBase, shape: Any, dtype: torch.dtype) -> Any:
    return run("full", shape, value, dtype)


@_builder("full_int_array")
def _full_int_array(value: list[int], dtype: torch.dtype) -> Any:
    return _assign_value([len(value)], dtype, value)


@_builder("assign_value")
def _assign_value(shape: list[int], dtype: torch.dtype, values: Any) -> Any:
    return run("assign_value", np.reshape(values, shape), dtype)


@_builder("arange")
def _arange(start: TensorBase, end: TensorBase, step: TensorBase, dtype: Any) -> Any:
    return run("arange", start, end, step, dtype or start.dtype)


# Element by element


@_builder("cast")
def _cast(x: TensorBase, dtype: torch.dtype, in_dtype: Any) -> Any:
    return run("cast", x, dtype)


def _aligned(short: TensorBase, ndim: int, axis: int) -> TensorBase:
    """Legacy broadcasting: the axes of the operand of lower rank start at `axis`."""
    spare = ndim - axis - short.ndim
    if spare > 0:
        return run("unsqueeze", short, [-1] * spare)
    return run("squeeze", short, list(range(spare, 0))) if spare else short


@_builder(
    "add subtract multiply divide maximum minimum remainder floor_divide elementwise_pow "
    "equal not_equal less_than less_equal greater_than greater_equal"
)
def _binary(name: str, x: TensorBase, y: TensorBase, axis: int) -> Any:
    if axis != -1 and x.ndim > y.ndim:
        y = _aligned(y, x.ndim, axis)
    elif axis != -1 and y.ndim > x.ndim:
        x = _aligned(x, y.ndim, axis)
    if name == "divide" and not differentiable(x._spec.dtype) and x.dtype == y.dtype:
        raise NoSchemaError(
            "divide is not supported for integers, which releases round differently"
        )
    return run(name, x, y)


@_builder("swish")
def _swish(x: TensorBase, beta: float) -> Any:
    if beta == 1:
        return run("silu", x)
    return run("multiply", x, run("sigmoid", run("scale", x, beta)))


@_builder("hardtanh")
def _hardtanh(x: TensorBase, t_min: float, t_max: float) -> Any:
    return run("hardtanh", x, t_min, t_max)


@_builder("prelu")
def _prelu(x: TensorBase, alpha: TensorBase, data_format: str, mode: str) -> Any:
    if mode == "element":
        return run("where", run("greater_than", x, 0), x, run("multiply", x, alpha))
    return run("prelu", x, alpha if alpha.ndim == 1 else run("flatten", alpha), data_format)


# Reductions


@_builder("mean max min sum prod all any")
def _reduce(
    name: str, x: TensorBase, axis: Any, keepdim: bool, reduce_all: bool, **types: Any
) -> Any:
    dtype = types.get("dtype") or types.get("out_dtype")
    if dtype is not None and dtype is not x._spec.dtype:
        x = run("cast", x, dtype)
    return run(name, x, axis=None if reduce_all or axis == [] else axis, keepdim=keepdim)


@_builder("cumsum")
def _cumsum(x: TensorBase, axis: Any, flatten: bool, **options: Any) -> Any:
    return run("cumsum", x, None if flatten else axis, x._spec.dtype, **options)


@_builder("p_norm")
def _p_norm(axis: int, epsilon: float, asvector: bool, **arguments: Any) -> Any:
    """Only Paddle's gradient uses `epsilon`."""
    return run("p_norm", axis=None if asvector else axis, **arguments)


@_builder("mean_all")
def _mean_all(x: TensorBase) -> Any:
    return run("mean", x)


@_builder("argmax argmin")
def _arg(name: str, x: TensorBase, axis: int, keepdims: bool, flatten: bool, dtype: Any) -> Any:
    return run(name, x, None if flatten else axis, keepdims, dtype or torch.int64)


@_builder("legacy_top_k")
def _top_k(x: TensorBase, k: Any) -> Any:
    return tuple(run("topk", x, k))


# Shapes


@_builder("shape shape64")
def _shape(name: str, input: TensorBase) -> Any:
    sizes = run("shape", input)
    return sizes if name == "shape64" else run("cast", sizes, torch.int32)


@_builder("split")
def _split(x: TensorBase, sections: Any, axis: Any, num: int) -> Any:
    return list(run("split", x, num or sections, axis))


@_builder("split_with_num")
def _split_with_num(x: TensorBase, num: int, axis: Any) -> Any:
    return _split(x, [], axis, num)


@_builder("expand_as")
def _expand_as(x: TensorBase, y: TensorBase | None, target_shape: list[int]) -> Any:
    return run("expand", x, target_shape) if y is None else run("expand_as", x, y)


@_builder("unstack")
def _unstack(x: TensorBase, axis: int, num: int) -> Any:
    return list(run("unstack", x, axis, num or None))


@_builder("roll")
def _roll(x: TensorBase, shifts: Any, axis: list[int]) -> Any:
    return run("roll", x, shifts, axis or None)


@_builder("tril triu")
def _triangle(_: str, x: TensorBase, diagonal: int, lower: bool) -> Any:
    return run("tril" if lower else "triu", x, diagonal)


def _decreased(x: TensorBase, axes: list[int]) -> Any:
    index = tuple(0 if axis in axes else slice(None) for axis in range(x.ndim))
    return run("getitem", x, index) if axes else x


@_builder("slice")
def _slice(
    input: TensorBase, axes: Any, starts: Any, ends: Any, infer_flags: Any, decrease_axis: Any
) -> Any:
    return _decreased(run("slice", input, axes, starts, ends), decrease_axis)


@_builder("set_value")
def _set_value(x: TensorBase, shape: list[int], values: list[Any], **region: Any) -> Any:
    return _set_tensor(x, _assign_value(shape, x._spec.dtype, values), None, **region)


@_builder("set_value_with_tensor")
def _set_tensor(x: TensorBase, values: TensorBase, dtype: Any, **region: Any) -> Any:
    bounds = [region[name] for name in ("starts", "ends", "steps")]
    listed = all(isinstance(bound, list) for bound in bounds)
    if region["none_axes"] or not listed or not all(type(n) is int and n > 0 for n in bounds[2]):
        raise NoSchemaError("set_value is supported with lists of bounds, forwards, without None")
    index: list[Any] = [slice(None)] * x.ndim
    for axis, start, end, step in zip(region["axes"], *bounds, strict=True):
        index[axis] = start if axis in region["decrease_axes"] else slice(start, end, step)
    return run("setitem", x, tuple(index), values)


@_builder("strided_slice")
def _strided_slice(infer_flags: list[int], **arguments: Any) -> Any:
    return run("strided_slice", **arguments)


@_builder("legacy_strided_slice")
def _legacy_strided_slice(x: TensorBase, decrease_axis: list[int], **bounds: Any) -> Any:
    """Going backwards, an end of -1 used to mean "through index 0"."""
    if list(leaves([bounds["ends"], bounds["strides"]], TensorBase)):
        raise NoSchemaError("strided_slice is not supported with tensors for ends or strides")
    pairs = zip(bounds.pop("ends"), bounds["strides"], strict=True)
    ends = [-(2**31) if end == -1 and stride < 0 else end for end, stride in pairs]
    return _decreased(run("strided_slice", x, ends=ends, **bounds), decrease_axis)


def _as_matrix(x: TensorBase, axis: int) -> Any:
    """The axes before `axis` become rows, and the others columns."""
    if axis in (0, x.ndim):
        return run("reshape", x, [1, -1] if axis == 0 else [-1, 1])
    x = x if axis == x.ndim - 1 else run("flatten", x, axis, -1)
    return x if axis == 1 else run("flatten", x, 0, axis - 1)


_builder("legacy_flatten")(_as_matrix)

# Layers


@_builder("legacy_mul")
def _mul(x: TensorBase, y: TensorBase, x_num_col_dims: int, y_num_col_dims: int) -> Any:
    rows = x if x_num_col_dims == x.ndim - 1 else run("flatten", x, x_num_col_dims, -1)
    product = run("linear", rows, _as_matrix(y, y_num_col_dims))
    columns = list(y.shape[y_num_col_dims:])
    if len(columns) == 1:
        return product
    if UNKNOWN in columns or not math.prod(columns):
        raise NoSchemaError("mul needs to know the sizes of y")
    return run("unflatten", product, -1, columns)


@_builder("legacy_matmul")
def _matmul(alpha: float, head_number: int, **operands: Any) -> Any:
    if head_number != 1:
        raise NoSchemaError("matmul is not supported with several heads")
    product = run("matmul", **operands)
    return product if alpha == 1 else run("scale", product, alpha)


@_builder("embedding legacy_embedding")
def _embedding(name: str, x: TensorBase, weight: TensorBase, padding_idx: int, sparse: bool) -> Any:
    ids = x if name == "embedding" else run("squeeze", x, -1)
    return run("embedding", ids, weight, padding_idx)


@_builder("rnn")
def _rnn(x: TensorBase, pre_state: Any, weight_list: Any, is_bidirec: bool, **given: Any) -> Any:
    """The weights of all cells come first, and then the biases. No state of dropout is kept."""
    directions, half = 1 + is_bidirec, len(weight_list) // 2
    if half != 2 * directions * given["num_layers"] or (given["seed"] and not given["is_test"]):
        raise NoSchemaError("rnn is supported with both biases, no projection and no seed")
    weights = [w for at in range(0, half, 2) for n in (at, at + half) for w in weight_list[n:][:2]]
    options = ("sequence_length", "mode", "num_layers", "dropout_prob", "is_test")
    kept = {name: given[name] for name in options}
    y, *state = run("rnn", x, pre_state, weights, directions=directions, time_major=True, **kept)
    return y, run("full", [], 0, torch.uint8), state


def _layout(data_format: str) -> str:
    return "NCHW" if data_format == "AnyLayout" else data_format


@_builder("conv2d depthwise_conv2d conv2d_transpose depthwise_conv2d_transpose")
def _convolution(name: str, data_format: str, **arguments: Any) -> Any:
    kernel = name.removeprefix("depthwise_")
    return run(kernel, bias=None, data_format=_layout(data_format), **arguments)


@_builder("pool2d batch_norm group_norm")
def _with_layout(name: str, data_format: str, **arguments: Any) -> Any:
    return run(name, data_format=_layout(data_format), **arguments)


@_builder(
    "nearest_interp bilinear_interp bicubic_interp legacy_nearest_interp legacy_bilinear_interp"
)
def _interpolate(name: str, x: TensorBase, scale: Any, data_format: str, **options: Any) -> Any:
    """Of the ways to give the size, the tensors come first, then `scale`, then the numbers."""
    out_size, size_tensor, scale_tensor, out_h, out_w, _ = (
        options.pop(key)
        for key in ("out_size", "size_tensor", "scale_tensor", "out_h", "out_w", "out_d")
    )
    size = size_tensor or out_size
    if scale_tensor is not None:
        scale = scale_tensor
    elif not np.size(scale) or np.min(scale) <= 0:
        scale, size = None, [out_h, out_w] if size is None else size
    kernel, layout = name.removeprefix("legacy_"), _layout(data_format)
    return run(kernel, x, size, scale, layout, recompute_scale=kernel != name, **options)


@_builder("lrn")
def _lrn(x: TensorBase, n: int, k: float, alpha: float, beta: float, data_format: str) -> Any:
    if n % 2 == 0:
        raise NoSchemaError("lrn is supported for windows of odd size only")
    return run("local_response_norm", x, n, alpha * n, beta, k, _layout(data_format))


@_builder("dropout")
def _dropout(x: TensorBase, seed_tensor: Any, seed: int, fix_seed: bool, **options: Any) -> Any:
    if seed_tensor is not None:
        raise NoSchemaError("dropout is not supported with a tensor as its seed")
    return run("dropout", x, seed=seed if fix_seed else 0, **options)
