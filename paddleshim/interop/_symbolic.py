"""Forms of the kernels that would tie a trace to the sizes of its example.

Each takes the kernel's own function, and its arguments by name. It is used only while an argument
has a symbolic size, and leaves to the kernel the cases that it does not cover.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F

from paddleshim._core.arguments import leaves
from paddleshim._core.place import current_device
from paddleshim._kernels import attention, indexing, recurrent
from paddleshim._kernels.windows import channels_first, in_format

_Kernel = Callable[..., Any]


def is_symbolic(arguments: Sequence[Any]) -> bool:
    """Whether a tracer's symbol is among these arguments or their sizes."""
    shapes = [tuple(tensor.shape) for tensor in leaves(arguments, torch.Tensor)]
    return any(True for _ in leaves([arguments, shapes], torch.SymInt))


def _arange(kernel: _Kernel, start: Any, end: Any, step: Any, dtype: torch.dtype) -> Any:
    return torch.arange(start, end, step, dtype=dtype, device=current_device())


def _full(kernel: _Kernel, shape: Any, value: Any, dtype: torch.dtype) -> Any:
    if not isinstance(value, torch.SymInt):
        return kernel(shape, value, dtype)
    return kernel(shape, 1, dtype) * value


def getitem(kernel: _Kernel, x: torch.Tensor, index: Sequence[Any], nested: bool) -> Any:
    """Positions that are tensors stay tensors. In a `nested` block all positions become tensors,
    as torch would assert that they exist even for inputs that never enter the block.
    """
    if any(item.ndim or item.dtype is torch.bool for item in leaves(index, torch.Tensor)):
        return kernel(x, index)
    items = []
    for axis, item in indexing._by_axis(index, x.ndim):
        if nested and type(item) is int and isinstance(x.shape[axis], torch.SymInt):
            item = torch.full([], item, dtype=torch.int64, device=x.device)
        if isinstance(item, torch.Tensor):
            x, item = x.index_select(axis, (item + (item < 0) * x.shape[axis]).reshape(1)), 0
        items.append(item)
    return kernel(x, tuple(items))


def _pool2d(kernel: _Kernel, x: torch.Tensor, **a: Any) -> Any:
    window, strides, paddings = a["kernel_size"], a["strides"], a["paddings"]
    if len(paddings) == 4 and paddings[::2] == paddings[1::2]:
        paddings = paddings[::2]
    is_plain = a["padding_algorithm"] == "EXPLICIT" and not (a["adaptive"] or a["global_pooling"])
    if not (is_plain and len(paddings) == 2) or any(
        p > k // 2 or (a["ceil_mode"] and p + s > k)
        for k, s, p in zip(window, strides, paddings, strict=True)
    ):
        return kernel(x, **a)
    x = channels_first(x, a["data_format"])
    if a["pooling_type"] == "max":
        y = F.max_pool2d(x, window, strides, paddings, 1, a["ceil_mode"])
    else:
        y = F.avg_pool2d(x, window, strides, paddings, a["ceil_mode"], not a["exclusive"])
    return in_format(y, a["data_format"])


def _interpolate(kernel: _Kernel, x: torch.Tensor, size: Any, scale: Any, **a: Any) -> Any:
    factors = list(leaves(scale, (int, float)))
    if not size and factors and not any(factor % 1 for factor in factors):
        old = channels_first(x, a["data_format"]).shape[2:]
        factors = factors * len(old) if len(factors) == 1 else factors
        size = [n * int(factor) for n, factor in zip(old, factors, strict=True)]
    return kernel(x, size, scale, **a)


def _attention(kernel: _Kernel, query: Any, key: Any, value: Any, mask: Any, **a: Any) -> Any:
    bias, scale = attention._bias(query, key, mask, a["causal"]), a["scale"]
    key, value = (attention._for_each_head(shared, query) for shared in (key, value))
    return F.scaled_dot_product_attention(query, key, value, bias, scale=scale or None)


def _sweep(
    mode: str, x: torch.Tensor, state: Any, weights: Any, live: torch.Tensor, reverse: bool
) -> Any:
    """One cell over `[time, batch, size]`, as a loop of torch's: the outputs and the last state."""
    projected = F.linear(x, weights[0], weights[2])
    projected, live = (projected.flip(0), live.flip(0)) if reverse else (projected, live)
    parts = len(state)

    def step(time: torch.Tensor, outputs: torch.Tensor, *rest: torch.Tensor) -> Any:
        old, (projected, live, *weights) = rest[:parts], rest[parts:]
        now, runs = (steps.index_select(0, time).squeeze(0) for steps in (projected, live))
        new = recurrent._advance(mode, now, old, weights)
        kept = [torch.where(runs, *pair) for pair in zip(new, old, strict=True)]
        return time + 1, outputs.index_copy(0, time, new[0].unsqueeze(0)), *kept

    outputs = x.new_zeros(x.shape[0], *state[0].shape)
    _, outputs, *last = torch.ops.higher_order.while_loop(
        lambda time, outputs, *_: (time < outputs.shape[0]).reshape(()),
        step,
        (x.new_zeros(1, dtype=torch.int64), outputs, *(part.clone() for part in state)),
        (projected, live, *weights),
    )
    outputs = outputs if len(weights) > 4 else outputs.masked_fill(~live, 0)
    return outputs.flip(0) if reverse else outputs, *last


def _rnn(kernel: _Kernel, x: torch.Tensor, pre_state: Any, weights: Any, **a: Any) -> Any:
    mode, directions, lengths = a["mode"], a["directions"], a["sequence_length"]
    cells = a["num_layers"] * directions
    shapes = recurrent._state_shapes(x, weights, mode, cells, a["time_major"])
    state = [x.new_zeros(shape) for shape in shapes] if pre_state is None else pre_state
    x = x if a["time_major"] else x.transpose(0, 1)
    live = x.new_ones(*x.shape[:2], 1, dtype=torch.bool)
    if lengths is not None:
        live = (torch.arange(x.shape[0], device=x.device).unsqueeze(1) < lengths).unsqueeze(2)
    each, last = len(weights) // cells, []
    for first in range(0, cells, directions):
        sweeps = [
            _sweep(mode, x, [s[c] for s in state], weights[c * each :][:each], live, c > first)
            for c in range(first, first + directions)
        ]
        x = torch.cat([outputs for outputs, *_ in sweeps], 2)
        last += [final for _, *final in sweeps]
    return [x if a["time_major"] else x.transpose(0, 1), *map(torch.stack, zip(*last, strict=True))]


FORMS: dict[str, _Kernel] = {
    "arange": _arange,
    "full": _full,
    "pool2d": _pool2d,
    "rnn": _rnn,
    "scaled_dot_product_attention": _attention,
    **{f"{method}_interp": _interpolate for method in ("nearest", "bilinear", "bicubic")},
}
