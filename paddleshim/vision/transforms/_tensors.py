"""Images as tensors of shape [channels, height, width], or batches of them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from paddleshim._core.kernel import assign, cast
from paddleshim._kernels import colour, creation
from paddleshim.nn.functional import vision as F
from paddleshim.tensor import conversion, manipulation


def constant(values: Any, img: Any) -> Any:
    """Floats to compute with, in the image's dtype if that is a float too."""
    return conversion.to_tensor(np.asarray(values), _float_dtype(img), getattr(img, "place", None))


def _float_dtype(img: Any) -> Any:
    return img.dtype if img._spec.dtype.is_floating_point else "float32"


def _batched(function: Callable[[Any], Any], img: Any) -> Any:
    return function(img) if img.ndim == 4 else function(img[None])[0]


def size(img: Any) -> tuple[int, int]:
    if -1 in img.shape[-2:]:
        raise NotImplementedError(f"this needs an image of known size, not {list(img.shape)}")
    return img.shape[-2], img.shape[-1]


def resize(img: Any, height: int, width: int, interpolation: str) -> Any:
    return _batched(lambda x: F.interpolate(x, [height, width], mode=interpolation), img)


def pad(img: Any, sides: tuple[int, ...], fill: Any, mode: str) -> Any:
    if mode == "symmetric":
        raise ValueError("a tensor cannot be padded in the mode 'symmetric'")
    (left, top, right, bottom), mode = sides, "replicate" if mode == "edge" else mode
    return _batched(lambda x: F.pad(x, [left, right, top, bottom], mode, float(fill)), img)


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    return img[..., top : top + height, left : left + width]


def flip(img: Any, axis: int) -> Any:
    return manipulation.flip(img, [axis - 2])


def erase(img: Any, rows: slice, columns: slice, value: Any, inplace: bool) -> Any:
    img = img if inplace else assign(img)
    img[..., rows, columns] = value
    return img


def warp(img: Any, inverse: np.ndarray, interpolation: str, fill: Any, shape: Any = None) -> Any:
    """Sample where a 3x3 matrix takes each output pixel. The origin is at the top left corner."""
    shape = shape or size(img)
    rows, columns = np.indices(shape) + 0.5
    points = np.stack([columns, rows, np.ones(shape)], -1) @ inverse.T
    grid = points[..., :2] / points[..., 2:] / size(img)[::-1] * 2 - 1

    def sample(x: Any) -> Any:
        grids = constant(grid[None].repeat(x.shape[0], 0), x)
        return F.grid_sample(x, grids, interpolation, "zeros", False)

    floats = cast(img, _float_dtype(img))
    outside = 1 - _batched(sample, creation.full_like(floats, 1))
    filling = constant(np.reshape(fill or 0, (-1, 1, 1)), img)
    # As in Paddle, a pixel that is partly outside fades twice: once to zero, and once to the fill.
    return cast(_batched(sample, floats) * (1 - outside) + filling * outside, img.dtype)


def rotate(img: Any, angle: float, interpolation: str, expand: bool, center: Any, fill: Any) -> Any:
    old = new = np.array(size(img)[::-1])
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    turn = np.array([[cos, -sin], [sin, cos]])
    pivot = np.zeros(2) if center is None else np.asarray(center) - old / 2
    shift = pivot - turn @ pivot
    if expand:
        reach = abs(turn) @ old / 2
        new = (np.ceil((shift + reach).round(6)) - np.floor((shift - reach).round(6))).astype(int)
    inverse = np.eye(3)
    inverse[:2] = np.column_stack([turn, shift + old / 2 - turn @ new / 2])
    return warp(img, inverse, interpolation, fill, tuple(new[::-1]))


def brightness(img: Any, factor: float) -> Any:
    return colour.adjust_colour(img, "brightness", factor)


def contrast(img: Any, factor: float) -> Any:
    return colour.adjust_colour(img, "contrast", factor)


def saturation(img: Any, factor: float) -> Any:
    return colour.adjust_colour(img, "saturation", factor)


grayscale, hue = colour.rgb_to_grayscale, colour.adjust_hue
