"""Images as arrays of shape [height, width, channels]. Resampling and colour need OpenCV."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddleshim._core.errors import check_choice
from paddleshim._kernels.image_files import library

_FILTERS = {"nearest": 0, "bilinear": 1, "bicubic": 2, "area": 3, "lanczos": 4}  # cv2.INTER_*


def _filter(interpolation: str) -> int:
    check_choice("interpolation", interpolation, _FILTERS)
    return _FILTERS[interpolation]


def _ranked_as(result: np.ndarray, img: np.ndarray) -> np.ndarray:
    """OpenCV drops an axis of one channel."""
    return result.reshape(*result.shape[:2], *img.shape[2:])


def size(img: np.ndarray) -> tuple[int, int]:
    return img.shape[0], img.shape[1]


def resize(img: np.ndarray, height: int, width: int, interpolation: str) -> np.ndarray:
    resized = library("cv2").resize(img, (width, height), interpolation=_filter(interpolation))
    return _ranked_as(resized, img)


def pad(img: np.ndarray, sides: tuple[int, ...], fill: Any, mode: str) -> np.ndarray:
    (left, top, right, bottom), (height, width) = sides, size(img)
    if mode != "constant":
        widths = [(top, bottom), (left, right), (0, 0)][: img.ndim]
        return np.pad(img, widths, mode)  # type: ignore[call-overload]
    result = np.full((top + height + bottom, left + width + right, *img.shape[2:]), fill, img.dtype)
    result[top : top + height, left : left + width] = img
    return result


def crop(img: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    return img[top : top + height, left : left + width]


def flip(img: np.ndarray, axis: int) -> np.ndarray:
    return np.flip(img, axis).copy()


def erase(img: np.ndarray, rows: slice, columns: slice, value: Any, inplace: bool) -> np.ndarray:
    img = img if inplace else img.copy()
    img[rows, columns] = value
    return img


def warp(img: np.ndarray, inverse: np.ndarray, interpolation: str, fill: Any) -> np.ndarray:
    cv2 = library("cv2")
    options = {"flags": _filter(interpolation) | cv2.WARP_INVERSE_MAP, "borderValue": _border(fill)}
    return _ranked_as(cv2.warpPerspective(img, inverse, size(img)[::-1], **options), img)


def _border(fill: Any) -> Any:
    return fill if isinstance(fill, (list, tuple)) else (fill or 0,) * 4


def rotate(
    img: np.ndarray, angle: float, interpolation: str, expand: bool, center: Any, fill: Any
) -> np.ndarray:
    cv2, old = library("cv2"), np.array(size(img)[::-1])
    matrix, new = cv2.getRotationMatrix2D(center or tuple(old / 2), angle, 1), old
    if expand:
        corners = np.array([[x, y, 1] for x in (0, old[0]) for y in (0, old[1])])
        moved = (corners @ cv2.invertAffineTransform(matrix).T).round(9).T
        new = np.array([math.ceil(max(axis)) - math.floor(min(axis)) for axis in moved])
        matrix[:, 2] += (new - old) / 2
    options = {"flags": _filter(interpolation), "borderValue": _border(fill)}
    return _ranked_as(cv2.warpAffine(img, matrix, tuple(new.tolist()), **options), img)


def grayscale(img: np.ndarray, channels: int) -> np.ndarray:
    cv2 = library("cv2")
    return cv2.cvtColor(img, cv2.COLOR_RGB2GRAY)[..., None].repeat(channels, 2)


def _stretched(img: np.ndarray, pivot: int, factor: float) -> np.ndarray:
    if img.dtype != np.uint8:
        raise TypeError(f"this needs an image of uint8, but received one of {img.dtype}")
    return ((np.arange(256) - pivot) * factor + pivot).clip(0, 255).astype(np.uint8)[img]


def brightness(img: np.ndarray, factor: float) -> np.ndarray:
    return _stretched(img.astype(np.uint8), 0, factor)


def contrast(img: np.ndarray, factor: float) -> np.ndarray:
    return _stretched(img, 74, factor)  # Paddle's pivot, whatever the image's mean


def saturation(img: np.ndarray, factor: float) -> np.ndarray:
    gray = grayscale(img[..., ::-1].astype(np.float32), 1)  # Paddle takes arrays as BGR here
    return (gray + (img - gray) * factor).clip(0, 255).astype(img.dtype)


def hue(img: np.ndarray, turn: float) -> np.ndarray:
    cv2 = library("cv2")
    hsv = cv2.cvtColor(img.astype(np.uint8), cv2.COLOR_BGR2HSV_FULL)
    hsv[..., 0] += np.uint8(int(turn * 255) % 256)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR_FULL).astype(img.dtype)
