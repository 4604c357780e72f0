"""Pooling and unpooling. `padding` takes the same forms as in convolutions."""

from __future__ import annotations

import math
from typing import Any

from paddleshim._core.aliases import IntLike, IntsLike, PaddingLike, TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import pooling as kernels
from paddleshim._kernels import spatial as _spatial
from paddleshim._kernels.elementwise import scale

_INDICES = {"return_indices": "return_mask"}


class _Pooling(_spatial.AsImage):
    """The input and the checked attributes of one call."""

    def __init__(
        self,
        dims: int,
        x: TensorLike,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        ceil_mode: bool = False,
        data_format: str | None = None,
        adaptive: bool = False,
    ) -> None:
        data_format = data_format or _spatial.FORMATS[dims][0]
        _spatial.check_image(x, dims, data_format)
        super().__init__(dims, data_format)
        paddings, self.algorithm = _spatial.padding(padding, dims, data_format)
        if self.algorithm == "VALID" and ceil_mode:
            raise ValueError('ceil_mode must be False when padding is "VALID"')
        if adaptive:
            window, strides = _spatial.sizes(kernel_size, dims, "output_size"), [1] * dims
        else:
            window = _spatial.per_axis(kernel_size, dims, "kernel_size")
            strides = window if stride is None else _spatial.per_axis(stride, dims, "stride")
        self.x, self.dims, self.ceil_mode, self.adaptive = (
            self.to_image(x),
            dims,
            bool(ceil_mode),
            adaptive,
        )
        self.window = self.axes(window), self.axes(strides), self.axes(paddings, 0)

    def _pool(self, kind: str, exclusive: bool) -> Any:
        pool = kernels.pool3d if self.dims == 3 else kernels.pool2d
        options = self.ceil_mode, exclusive, self.data_format, kind, False, self.adaptive
        return self.from_image(pool(self.x, *self.window, *options, self.algorithm))

    def average(self, exclusive: bool = True, divisor: float | None = None) -> Any:
        y = self._pool("avg", bool(exclusive))
        if divisor is None:
            return y
        if not isinstance(divisor, (int, float)) or not divisor:
            raise ValueError(f"divisor_override must be a number other than 0, not {divisor!r}")
        return scale(y, math.prod(self.window[0]) / divisor)

    def maximum(self, return_mask: bool) -> Any:
        if not return_mask:
            return self._pool("max", True)
        if self.data_format[1] != "C":
            raise ValueError("return_mask needs a data_format with the channels first")
        pool = kernels.max_pool3d_with_index if self.dims == 3 else kernels.max_pool2d_with_index
        y, mask = pool(self.x, *self.window, False, self.adaptive, self.ceil_mode, self.algorithm)
        return self.from_image(y), self.from_image(mask)

    def norm(self, p: float) -> Any:
        if p == 0:
            raise ValueError("norm_type cannot be 0")
        options = self.ceil_mode, self.data_format, self.algorithm, float(p)
        return self.from_image(kernels.lp_pool2d(self.x, *self.window, *options))

    def undo(self, indices: Any, output_size: Any) -> Any:
        check_choice("data_format", self.data_format, ("NCHW", "NCDHW"))
        if self.algorithm == "SAME" or len(self.window[2]) != len(self.window[0]):
            raise ValueError("unpooling needs the same padding on both sides of each axis")
        _spatial.check_image(indices, self.dims, name="indices")
        if output_size is not None:
            whole = isinstance(output_size, (list, tuple)) and len(output_size) == self.dims + 2
            spatial = output_size[2:] if whole else output_size
            output_size = self.axes(_spatial.sizes(spatial, self.dims, "output_size"))
        unpool = kernels.unpool3d if self.dims == 3 else kernels.unpool
        return self.from_image(unpool(self.x, self.to_image(indices), *self.window, output_size))


def _lp_pool(
    dims: int,
    x: Any,
    p: float,
    window: Any,
    stride: Any,
    padding: Any,
    ceil_mode: bool,
    data_format: str,
) -> Any:
    if isinstance(padding, bool):  # torch's order of arguments, which Paddle takes too
        padding, ceil_mode = 0, padding
    return _Pooling(dims, x, window, stride, padding, ceil_mode, data_format).norm(p)


def _fractional(
    dims: int, x: Any, output_size: Any, kernel_size: Any, random_u: float | None, return_mask: bool
) -> Any:
    _spatial.check_image(x, dims)
    if random_u is not None and not 0 < random_u < 1:
        raise ValueError(f"random_u must be between 0 and 1, but received {random_u}")
    window = _spatial.per_axis(kernel_size or 0, dims, "kernel_size", 0)
    pool = kernels.fractional_max_pool3d if dims == 3 else kernels.fractional_max_pool2d
    y, mask = pool(x, _spatial.sizes(output_size, dims, "output_size"), window, random_u or 0.0)
    return (y, mask) if return_mask else y


@public
def avg_pool1d(
    x: TensorLike,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The mean of each window of a sequence. `exclusive` leaves the padding out of it."""
    return _Pooling(1, x, kernel_size, stride, padding, ceil_mode).average(exclusive)


@public
def avg_pool2d(
    x: TensorLike,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> TensorLike:
    """The mean of each window of an image. `exclusive` leaves the padding out of it."""
    pooling = _Pooling(2, x, kernel_size, stride, padding, ceil_mode, data_format)
    return pooling.average(exclusive, divisor_override)


@public
def avg_pool3d(
    x: TensorLike,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> TensorLike:
    """The mean of each window of a volume. `exclusive` leaves the padding out of it."""
    pooling = _Pooling(3, x, kernel_size, stride, padding, ceil_mode, data_format)
    return pooling.average(exclusive, divisor_override)


@public
def max_pool1d(
    x: TensorLike,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The maximum of each window of a sequence, and with `return_mask` its index."""
    return _Pooling(1, x, kernel_size, stride, padding, ceil_mode).maximum(return_mask)


@public
def max_pool2d(
    x: TensorLike,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> TensorLike:
    """The maximum of each window of an image, and with `return_mask` its flat index."""
    return _Pooling(2, x, kernel_size, stride, padding, ceil_mode, data_format).maximum(return_mask)


@public
def max_pool3d(
    x: TensorLike,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> TensorLike:
    """The maximum of each window of a volume, and with `return_mask` its flat index."""
    return _Pooling(3, x, kernel_size, stride, padding, ceil_mode, data_format).maximum(return_mask)


@public
def lp_pool1d(
    x: TensorLike,
    norm_type: float,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
    name: str | None = None,
) -> TensorLike:
    """The root of the sum of powers in each window of a sequence."""
    return _lp_pool(1, x, norm_type, kernel_size, stride, padding, ceil_mode, data_format)


@public
def lp_pool2d(
    x: TensorLike,
    norm_type: float,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> TensorLike:
    """The root of the sum of powers in each window of an image."""
    return _lp_pool(2, x, norm_type, kernel_size, stride, padding, ceil_mode, data_format)


@public
def adaptive_avg_pool1d(x: TensorLike, output_size: IntLike, name: str | None = None) -> TensorLike:
    """Average a sequence to a given length."""
    return _Pooling(1, x, output_size, adaptive=True).average()


@public
def adaptive_avg_pool2d(
    x: TensorLike, output_size: IntsLike, data_format: str = "NCHW", name: str | None = None
) -> TensorLike:
    """Average an image to a given size. None keeps the size of an axis."""
    return _Pooling(2, x, output_size, data_format=data_format, adaptive=True).average()


@public
def adaptive_avg_pool3d(
    x: TensorLike, output_size: IntsLike, data_format: str = "NCDHW", name: str | None = None
) -> TensorLike:
    """Average a volume to a given size. None keeps the size of an axis."""
    return _Pooling(3, x, output_size, data_format=data_format, adaptive=True).average()


@public(aliases=_INDICES)
def adaptive_max_pool1d(
    x: TensorLike, output_size: IntsLike, return_mask: bool = False, name: str | None = None
) -> TensorLike:
    """Max-pool a sequence to a given length."""
    return _Pooling(1, x, output_size, adaptive=True).maximum(return_mask)


@public(aliases=_INDICES)
def adaptive_max_pool2d(
    x: TensorLike, output_size: IntsLike, return_mask: bool = False, name: str | None = None
) -> TensorLike:
    """Max-pool an image to a given size. None keeps the size of an axis."""
    return _Pooling(2, x, output_size, adaptive=True).maximum(return_mask)


@public(aliases=_INDICES)
def adaptive_max_pool3d(
    x: TensorLike, output_size: IntsLike, return_mask: bool = False, name: str | None = None
) -> TensorLike:
    """Max-pool a volume to a given size. None keeps the size of an axis."""
    return _Pooling(3, x, output_size, adaptive=True).maximum(return_mask)


@public
def fractional_max_pool2d(
    x: TensorLike,
    output_size: IntsLike,
    kernel_size: IntsLike | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> TensorLike:
    """Max-pool an image over windows placed by `random_u` (Graham, 2015)."""
    return _fractional(2, x, output_size, kernel_size, random_u, return_mask)


@public
def fractional_max_pool3d(
    x: TensorLike,
    output_size: IntsLike,
    kernel_size: IntsLike | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> TensorLike:
    """Max-pool a volume over windows placed by `random_u` (Graham, 2015)."""
    return _fractional(3, x, output_size, kernel_size, random_u, return_mask)


@public
def max_unpool1d(
    x: TensorLike,
    indices: TensorLike,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    data_format: str = "NCL",
    output_size: IntsLike | None = None,
    name: str | None = None,
) -> TensorLike:
    """Put the results of `max_pool1d` back in their places, among zeros."""
    return _Pooling(1, x, kernel_size, stride, padding, False, data_format).undo(
        indices, output_size
    )


@public
def max_unpool2d(
    x: TensorLike,
    indices: TensorLike,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    data_format: str = "NCHW",
    output_size: IntsLike | None = None,
    name: str | None = None,
) -> TensorLike:
    """Put the results of `max_pool2d` back in their places, among zeros."""
    return _Pooling(2, x, kernel_size, stride, padding, False, data_format).undo(
        indices, output_size
    )


@public
def max_unpool3d(
    x: TensorLike,
    indices: TensorLike,
    kernel_size: IntsLike,
    stride: IntsLike | None = None,
    padding: PaddingLike = 0,
    data_format: str = "NCDHW",
    output_size: IntsLike | None = None,
    name: str | None = None,
) -> TensorLike:
    """Put the results of `max_pool3d` back in their places, among zeros."""
    return _Pooling(3, x, kernel_size, stride, padding, False, data_format).undo(
        indices, output_size
    )


export(globals())
