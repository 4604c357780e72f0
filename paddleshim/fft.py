"""`paddle.fft`: discrete Fourier transforms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core.aliases import DTypeLike, IntsLike, TensorLike
from paddleshim._core.arguments import NotATensorError
from paddleshim._core.call_forms import placed
from paddleshim._core.dtype import default_dtype
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import Function, cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import creation, indexing, joining, pixels, spectral
from paddleshim._kernels.axes import positive_axis

_AXES = {"dim": "axes"}
#: Takes the signal, its sizes (or None), its axes, the normalisation and the direction.
_Transform = Callable[[Any, list[int] | None, list[int], str, bool], Any]


def _integers(name: str, values: Any) -> list[int]:
    if not isinstance(values, Sequence) or not all(isinstance(v, int | np.integer) for v in values):
        raise ValueError(f"the {name} of a transform must be integers, but received {values!r}")
    return [int(value) for value in values]


def _inexact(x: Any) -> Any:
    """Integers in the default dtype, and half precision in single."""
    if not isinstance(x, TensorBase):
        raise NotATensorError(f"x must be a Tensor, but received {type(x).__name__}")
    dtype = x._spec.dtype
    if dtype.is_complex or dtype in (torch.float32, torch.float64, torch.bool):
        return x
    wide = default_dtype() is torch.float64 and not dtype.is_floating_point
    return cast(x, torch.float64 if wide else torch.float32)


def _resized(x: Any, sizes: Sequence[int] | None, axes: Sequence[int]) -> Any:
    """`x`, cut or filled with zeros to these sizes."""
    for axis, size in zip(axes, sizes or (), strict=False):
        if x.shape[axis] < size:
            paddings = [0] * (2 * x.ndim)
            paddings[2 * axis + 1] = size if x.shape[axis] == UNKNOWN else size - x.shape[axis]
            x = pixels.pad(x, paddings, 0.0)
        if x.shape[axis] != size:
            x = indexing.slice_(x, [axis], [0], [size])
    return x


def _full(x: Any, sizes: list[int] | None, axes: list[int], norm: str, forward: bool) -> Any:
    x = _resized(x, sizes, axes)
    if x._spec.dtype.is_complex:
        return spectral.fft_c2c(x, axes, norm, forward)
    return spectral.fft_r2c(x, axes, norm, forward, False)


def _to_half(x: Any, sizes: list[int] | None, axes: list[int], norm: str, forward: bool) -> Any:
    return spectral.fft_r2c(_resized(x, sizes, axes), axes, norm, forward, True)


def _from_half(x: Any, sizes: list[int] | None, axes: list[int], norm: str, forward: bool) -> Any:
    if x._spec.dtype.is_floating_point:
        x = cast(x, x._spec.dtype.to_complex())
    if sizes is None:
        return spectral.fft_c2r(x, axes, norm, forward)
    half = _resized(x, [*sizes[:-1], sizes[-1] // 2 + 1], axes)
    return spectral.fft_c2r(half, axes, norm, forward, sizes[-1])


def _apply(transform: _Transform, forward: bool, x: Any, s: Any, axes: Any, norm: str) -> Any:
    x = _inexact(x)
    check_choice("norm", norm, ("backward", "ortho", "forward"))
    sizes = None if s is None else _integers("sizes", s)
    if sizes and min(sizes) <= 0:
        raise ValueError(f"the sizes of a transform must be positive, but received {sizes}")
    if axes is None:
        axes = range(-(x.ndim if sizes is None else len(sizes)), 0)
    axes = [positive_axis(axis, x.ndim) for axis in _integers("axes", axes)]
    if not axes or len(set(axes)) < len(axes):
        raise ValueError(f"a transform needs one or more different axes, but received {axes}")
    if sizes is not None and len(sizes) != len(axes):
        raise ValueError(f"there must be a size for each of the axes {axes}, not {sizes}")
    return transform(x, sizes, axes, norm, forward)


def _family(stem: str, transform: _Transform, forward: bool, doc: str) -> list[Function]:
    """The public functions over one axis, two axes and any number of axes."""

    def one(
        x: TensorBase,
        n: int | None = None,
        axis: int | None = -1,
        norm: str = "backward",
        name: str | None = None,
    ) -> Any:
        s, axes = None if n is None else [n], [-1 if axis is None else axis]
        return _apply(transform, forward, x, s, axes, norm)

    def two(
        x: TensorBase,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = (-2, -1),
        norm: str = "backward",
        name: str | None = None,
    ) -> Any:
        x = _inexact(x)
        pairs = [pair for pair in (s, axes) if pair is not None]
        if x.ndim < 2 or any(len(_integers("sizes and axes", pair)) != 2 for pair in pairs):
            raise ValueError(
                f"{stem}2 needs two sizes and two axes, but received s={s} and axes={axes} "
                f"for a {x.ndim}-D tensor"
            )
        return _apply(transform, forward, x, s, axes, norm)

    def many(
        x: TensorBase,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: str = "backward",
        name: str | None = None,
    ) -> Any:
        return _apply(transform, forward, x, s, axes, norm)

    one.__doc__ = f"{doc} The signal is cut or filled with zeros to `n` points along `axis`."
    two.__doc__ = f"`{stem}n` over two axes."
    many.__doc__ = f"{doc} The signal is cut or filled with zeros to the sizes `s` along `axes`."
    return [
        public(function, name=stem + suffix, out=True, aliases=_AXES if suffix else None)
        for function, suffix in ((one, ""), (two, "2"), (many, "n"))
    ]


fft, fft2, fftn = _family("fft", _full, True, "The discrete Fourier transform.")
ifft, ifft2, ifftn = _family("ifft", _full, False, "The inverse discrete Fourier transform.")
rfft, rfft2, rfftn = _family("rfft", _to_half, True, "Half the spectrum of a real signal.")
irfft, irfft2, irfftn = _family("irfft", _from_half, False, "The real signal of half a spectrum.")
hfft, hfft2, hfftn = _family("hfft", _from_half, True, "The spectrum of half a Hermitian signal.")
ihfft, ihfft2, ihfftn = _family("ihfft", _to_half, False, "Half the signal of a real spectrum.")


def _frequencies(ranges: Sequence[tuple[int, int]], n: int, d: float, dtype: Any) -> Any:
    if n * d == 0:
        raise ValueError(f"neither n nor d may be 0, but received n={n} and d={d}")
    dtype = default_dtype() if dtype is None else dtype
    return joining.concat([creation.arange(*ends, 1, dtype) for ends in ranges]) * (1.0 / (n * d))


@public(out=True)
@placed
def fftfreq(n: int, d: float = 1.0, dtype: DTypeLike = None, name: str | None = None) -> TensorLike:
    """The frequency of each element of `fft`, for `n` samples that are `d` apart."""
    return _frequencies([(0, (n + 1) // 2), (-(n // 2), 0)], n, d, dtype)


@public(out=True)
@placed
def rfftfreq(n: int, d: float = 1.0, dtype: Any = None, name: str | None = None) -> TensorLike:
    """The frequency of each element of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies([(0, n // 2 + 1)], n, d, dtype)


def _shift(x: Any, axes: Any, inverse: bool) -> Any:
    if axes is None:
        axes = range(x.ndim)
    axes = _integers("axes", axes if isinstance(axes, Sequence) else [axes])
    return spectral.fft_shift(x, [positive_axis(axis, x.ndim) for axis in axes], inverse)


@public(aliases=_AXES)
def fftshift(x: TensorBase, axes: IntsLike | None = None, name: str | None = None) -> TensorLike:
    """Roll the zero frequency to the middle of `axes`, by default all."""
    return _shift(x, axes, inverse=False)


@public(aliases=_AXES)
def ifftshift(x: TensorBase, axes: IntsLike | None = None, name: str | None = None) -> TensorLike:
    """The inverse of `fftshift`."""
    return _shift(x, axes, inverse=True)


export(globals())
