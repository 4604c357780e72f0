"""Discrete Fourier transforms, and the framing of signals.

`forward` selects the sign of the exponent; `normalization` is "backward", "ortho" or "forward".
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch

from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import UnsupportedDtypeError
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec

_REAL = (torch.float32, torch.float64)
_COMPLEX = (torch.complex64, torch.complex128)


def _check_dtype(x: torch.Tensor | Spec, allowed: Sequence[torch.dtype]) -> None:
    if x.dtype not in allowed:
        raise UnsupportedDtypeError(
            f"(NotFound) this transform takes {' or '.join(map(dtype_name, allowed))}, "
            f"not {dtype_name(x.dtype)}"
        )


def _with_size(x: torch.Tensor | Spec, axis: int, size: int, dtype: torch.dtype) -> Spec:
    shape = list(x.shape)
    shape[axis] = size
    return Spec(tuple(shape), dtype)


def _bins(size: int) -> int:
    return UNKNOWN if size == UNKNOWN else size // 2 + 1


def _transform(
    function: Callable[..., torch.Tensor],
    x: torch.Tensor,
    result: Spec,
    axes: Sequence[int],
    normalization: str,
    sizes: Sequence[int] | None = None,
) -> torch.Tensor:
    if x.numel() == 0:  # torch's libraries refuse these; the sum keeps the result in the graph
        zero = x.sum().real.to(result.dtype)
        return zero.expand(result.shape).contiguous()
    return function(x, sizes, axes, normalization).resolve_conj().contiguous()


def _c2c_spec(x: torch.Tensor | Spec, *_: object) -> Spec:
    _check_dtype(x, _COMPLEX)
    return Spec(tuple(x.shape), x.dtype)


@kernel(infer=_c2c_spec, amp="float32")
def fft_c2c(
    x: torch.Tensor, axes: Sequence[int], normalization: str, forward: bool
) -> torch.Tensor:
    """The transform of complex numbers."""
    function = torch.fft.fftn if forward else torch.fft.ifftn
    return _transform(function, x, _c2c_spec(x), axes, normalization)


def _r2c_spec(
    x: torch.Tensor | Spec, axes: Sequence[int], normalization: str, forward: bool, onesided: bool
) -> Spec:
    _check_dtype(x, _REAL)
    size = x.shape[axes[-1]]
    return _with_size(x, axes[-1], _bins(size) if onesided else size, x.dtype.to_complex())


@kernel(infer=_r2c_spec, amp="float32")
def fft_r2c(
    x: torch.Tensor, axes: Sequence[int], normalization: str, forward: bool, onesided: bool
) -> torch.Tensor:
    """The transform of real numbers. `onesided` leaves out the redundant half of the last axis."""
    if onesided:
        function = torch.fft.rfftn if forward else torch.fft.ihfftn
    else:
        function = torch.fft.fftn if forward else torch.fft.ifftn
    result = _r2c_spec(x, axes, normalization, forward, onesided)
    return _transform(function, x, result, axes, normalization)


def _c2r_spec(
    x: torch.Tensor | Spec, axes: Sequence[int], normalization: str, forward: bool, size: int
) -> Spec:
    _check_dtype(x, _COMPLEX)
    bins = x.shape[axes[-1]]
    if not size and bins in (0, 1):
        raise ValueError(f"(InvalidArgument) {bins} frequencies give a signal of no points")
    size = size or (UNKNOWN if bins == UNKNOWN else 2 * (bins - 1))
    return _with_size(x, axes[-1], size, x.dtype.to_real())


@kernel(infer=_c2r_spec, amp="float32")
def fft_c2r(
    x: torch.Tensor, axes: Sequence[int], normalization: str, forward: bool, last_dim_size: int = 0
) -> torch.Tensor:
    """The real transform of half a Hermitian signal, by default of even length."""
    result = _c2r_spec(x, axes, normalization, forward, last_dim_size)
    function = torch.fft.hfftn if forward else torch.fft.irfftn
    return _transform(function, x, result, axes, normalization, [result.shape[a] for a in axes])


@kernel(infer=lambda x, *_: x.bare())
def fft_shift(x: torch.Tensor, axes: Sequence[int], inverse: bool) -> torch.Tensor:
    """Roll the zero frequency of each axis to its middle, or back."""
    if not axes:
        return x.clone()
    return (torch.fft.ifftshift if inverse else torch.fft.fftshift)(x, axes)


# Frames


def _frame_count(size: int, frame_length: int, hop_length: int) -> int:
    if size == UNKNOWN:
        return UNKNOWN
    if frame_length > size:
        raise ValueError(f"(InvalidArgument) a frame of {frame_length} exceeds a signal of {size}")
    return 1 + (size - frame_length) // hop_length


def _frame_spec(x: torch.Tensor | Spec, frame_length: int, hop_length: int, axis: int) -> Spec:
    if x.ndim == 0:
        raise ValueError("(InvalidArgument) a signal needs at least one axis")
    count = _frame_count(x.shape[axis], frame_length, hop_length)
    if axis == 0:
        return Spec((count, frame_length, *x.shape[1:]), x.dtype)
    return Spec((*x.shape[:-1], frame_length, count), x.dtype)


@kernel(infer=_frame_spec)
def frame(x: torch.Tensor, frame_length: int, hop_length: int, axis: int = -1) -> torch.Tensor:
    """Overlapping slices: `[..., frame_length, frames]`, or `[frames, frame_length, ...]`."""
    _frame_spec(x, frame_length, hop_length, axis)
    frames = x.unfold(axis, frame_length, hop_length).movedim(-1, 1 if axis == 0 else -2)
    return frames.clone(memory_format=torch.contiguous_format)


def _overlap_add_spec(x: torch.Tensor | Spec, hop_length: int, axis: int) -> Spec:
    if x.ndim < 2:
        raise ValueError(f"(InvalidArgument) frames need two axes or more, but there are {x.ndim}")
    count, length = x.shape[:2] if axis == 0 else x.shape[:-3:-1]
    if UNKNOWN != length < hop_length:
        raise ValueError(f"(InvalidArgument) a hop of {hop_length} exceeds a frame of {length}")
    size = UNKNOWN if UNKNOWN in (count, length) else (count - 1) * hop_length + length
    return Spec((size, *x.shape[2:]) if axis == 0 else (*x.shape[:-2], size), x.dtype)


@kernel(infer=_overlap_add_spec)
def overlap_add(x: torch.Tensor, hop_length: int, axis: int = -1) -> torch.Tensor:
    """The signal that is the sum of frames, laid out as `frame` gives them."""
    shape = _overlap_add_spec(x, hop_length, axis).shape
    frames = x.movedim(1 if axis == 0 else -2, -1)
    return torch.ops.aten.unfold_backward(
        frames, shape, axis % len(shape), frames.shape[-1], hop_length
    )


@kernel(infer=lambda like, size: Spec((size,), like.dtype.to_real()))
def rectangular_window(like: torch.Tensor, size: int) -> torch.Tensor:
    """Real ones, in the precision and on the device of a signal."""
    return torch.ones(size, dtype=like.dtype.to_real(), device=like.device)


def _stft_spec(
    x: torch.Tensor | Spec,
    window: torch.Tensor | Spec,
    n_fft: int,
    hop_length: int,
    normalized: bool,
    onesided: bool,
) -> Spec:
    _check_dtype(x, _REAL if onesided else _REAL + _COMPLEX)
    sizes = _bins(n_fft) if onesided else n_fft, _frame_count(x.shape[-1], n_fft, hop_length)
    return Spec((*x.shape[:-1], *sizes), torch.promote_types(x.dtype, window.dtype).to_complex())


@kernel(infer=_stft_spec)
def stft(
    x: torch.Tensor,
    window: torch.Tensor,
    n_fft: int,
    hop_length: int,
    normalized: bool,
    onesided: bool,
) -> torch.Tensor:
    """The transform of each windowed frame of the last axis: `[..., frequencies, frames]`."""
    result = _stft_spec(x, window, n_fft, hop_length, normalized, onesided)
    frames = x.unfold(-1, n_fft, hop_length) * window
    function = torch.fft.rfftn if onesided else torch.fft.fftn
    rows = Spec((*frames.shape[:-1], result.shape[-2]), result.dtype)
    return _transform(function, frames, rows, [-1], "ortho" if normalized else "backward").mT
