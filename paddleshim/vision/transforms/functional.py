"""Operations on one image: a Pillow image, an HWC array or a CHW tensor. Each keeps its kind."""

from __future__ import annotations

import math
import numbers
import sys
from typing import Any

import numpy as np

from paddleshim._core.aliases import IntsLike, TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim.tensor import conversion, manipulation
from paddleshim.vision.transforms import _arrays, _pillow, _tensors


def _is_pil_image(img: Any) -> Any:
    pillow = sys.modules.get("PIL.Image")  # there are no such images until it is imported
    return pillow is not None and isinstance(img, pillow.Image)


def _is_tensor_image(img: Any) -> Any:
    return isinstance(img, TensorBase)


def _is_numpy_image(img: Any) -> Any:
    return isinstance(img, np.ndarray) and img.ndim in (2, 3)


def _kind(img: Any) -> Any:
    """The module that handles this kind of image."""
    if _is_numpy_image(img):
        return _arrays
    if _is_pil_image(img):
        return _pillow
    if not _is_tensor_image(img):
        raise TypeError(
            f"expected a Pillow image, a 2-D or 3-D array or a Tensor, not {type(img).__name__}"
        )
    if img.ndim not in (3, 4):
        raise RuntimeError(f"an image tensor is 3-D or 4-D, but the shape is {list(img.shape)}")
    return _tensors


def _size(img: Any) -> Any:
    """Height and width."""
    return _kind(img).size(img)


def _pair(size: Any) -> Any:
    return (int(size),) * 2 if isinstance(size, (int, float, np.number)) else size


def to_tensor(pic: Any, data_format: str = "CHW") -> TensorLike:
    """The image as a tensor. Bytes become floats from 0 to 1."""
    if _is_tensor_image(pic):
        return pic if data_format.upper() == "CHW" else manipulation.transpose(pic, [1, 2, 0])
    if _kind(pic) is _pillow:
        pic = np.asarray(pic.convert({"1": "L", "I;16": "I"}.get(pic.mode, pic.mode)))
    check_choice("data_format", data_format, ("CHW", "HWC"))
    array = np.atleast_3d(pic).transpose((2, 0, 1) if data_format == "CHW" else (0, 1, 2))
    array = array / np.float32(255) if array.dtype == np.uint8 else array
    return conversion.to_tensor(np.ascontiguousarray(array))


def normalize(img: Any, mean: Any, std: Any, data_format: str = "CHW", to_rgb: bool = False) -> Any:
    """`(img - mean) / std` by channel. A Pillow image gives an array.

    `to_rgb` first reverses the last axis of an array. As in Paddle, tensors are left in order.
    """
    shape = (-1, 1, 1) if data_format.upper() == "CHW" else (1, 1, -1)
    mean, std = (np.asarray(values, np.float32).reshape(shape) for values in (mean, std))
    if _is_tensor_image(img):
        return (img - _tensors.constant(mean, img)) / _tensors.constant(std, img)
    array = np.asarray(img, np.float32) if _is_pil_image(img) else img
    return ((array[..., ::-1] if to_rgb else array) - mean) / std


def resize(img: Any, size: Any, interpolation: str = "bilinear") -> Any:
    """Resize to (height, width). An int is the shorter side, and keeps the proportions."""
    kind = _kind(img)
    if isinstance(size, int):
        old = kind.size(img)
        if size == min(old):
            return img
        size = [int(size * side / min(old)) for side in old]
    elif not hasattr(size, "__len__") or len(size) != 2:
        raise TypeError(f"size must be an int or (height, width), but received {size!r}")
    return kind.resize(img, *size, interpolation)


def pad(img: Any, padding: IntsLike, fill: Any = 0, padding_mode: str = "constant") -> Any:
    """Pad every side alike, by (horizontal, vertical) or by (left, top, right, bottom)."""
    if not isinstance(padding, (int, list, tuple)) or not isinstance(padding_mode, str):
        raise TypeError("padding must be an int or a sequence of ints, and padding_mode a str")
    if not isinstance(fill, (numbers.Number, str, list, tuple)):
        raise TypeError(f"fill must be a number or a colour, but received {fill!r}")
    sides = (padding,) * 2 if isinstance(padding, int) else tuple(padding)
    if len(sides) not in (2, 4):
        raise ValueError(f"padding must have 2 or 4 sizes, but received {padding}")
    check_choice("padding_mode", padding_mode, ("constant", "edge", "reflect", "symmetric"))
    return _kind(img).pad(img, (sides * 2)[:4], fill, padding_mode)


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """A rectangle of the image."""
    return _kind(img).crop(img, top, left, height, width)


def center_crop(img: Any, output_size: IntsLike) -> Any:
    """The middle of the image, of size (height, width) or square."""
    size = _pair(output_size)
    top, left = (round((old - new) / 2) for old, new in zip(_size(img), size, strict=True))
    return crop(img, top, left, *size)


def hflip(img: Any) -> Any:
    """Swap left and right."""
    return _kind(img).flip(img, 1)


def vflip(img: Any) -> Any:
    """Swap top and bottom."""
    return _kind(img).flip(img, 0)


def erase(img: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Set the rectangle of height `h` and width `w` at row `i` and column `j` to `v`."""
    return _kind(img).erase(img, slice(i, i + h), slice(j, j + w), v, inplace)


def rotate(
    img: Any,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Any = None,
    fill: Any = 0,
) -> Any:
    """Turn anticlockwise by `angle` degrees about (x, y). `expand` makes room for the corners."""
    return _kind(img).rotate(img, angle, interpolation, expand, center and tuple(center), fill)


def affine(
    img: Any,
    angle: float,
    translate: Any,
    scale: float,
    shear: Any,
    interpolation: str = "nearest",
    fill: Any = 0,
    center: Any = None,
) -> Any:
    """Shear, turn clockwise and scale about `center`, then move by (x, y). Angles are degrees."""
    kind = _kind(img)
    shears = [shear, 0] if isinstance(shear, numbers.Real) else shear
    if not all(isinstance(pair, (list, tuple)) for pair in (translate, shears, center or ())):
        raise TypeError("translate and center must be pairs, and shear a number or a pair")
    if len(translate) != 2 or len(shears) not in (1, 2) or scale <= 0:
        raise ValueError("translate needs 2 numbers and shear 1 or 2, and scale must be positive")
    if center is None:  # OpenCV measures from the middle of the first pixel, not from its corner
        center = (np.array(kind.size(img)[::-1]) - (kind is _arrays)) / 2
    turn, x, y = (math.radians(degrees) for degrees in (angle, shears[0], shears[-1]))
    unturn = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    back = np.array([[1, math.tan(x)], [0, 1]]) @ [[1, 0], [math.tan(y), 1]] @ unturn / scale
    inverse = np.eye(3)
    inverse[:2] = np.column_stack([back, center - back @ np.add(center, translate)])
    return kind.warp(img, inverse, interpolation, fill)


def perspective(
    img: Any, startpoints: Any, endpoints: Any, interpolation: str = "nearest", fill: Any = 0
) -> Any:
    """The projection that takes four points (x, y) to four others."""
    kind, rows = _kind(img), []
    for (u, v), (x, y) in zip(startpoints, endpoints, strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    solution = np.linalg.lstsq(np.array(rows, float), np.ravel(startpoints), rcond=None)[0]
    return kind.warp(img, np.append(solution, 1).reshape(3, 3), interpolation, fill)


def to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    """The luminance of an RGB image, in one channel or three."""
    kind = _kind(img)
    check_choice("num_output_channels", num_output_channels, (1, 3))
    return kind.grayscale(img, num_output_channels)


def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    """0 gives black, and 1 the same image."""
    return _kind(img).brightness(img, brightness_factor)


def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    """0 gives an even grey, and 1 the same image."""
    return _kind(img).contrast(img, contrast_factor)


def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    """0 gives shades of grey, and 1 the same image."""
    return _kind(img).saturation(img, saturation_factor)


def adjust_hue(img: Any, hue_factor: float) -> Any:
    """Move round the colour wheel by up to half a turn either way."""
    kind = _kind(img)
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor must be from -0.5 to 0.5, but received {hue_factor}")
    return kind.hue(img, hue_factor)


export(globals())
