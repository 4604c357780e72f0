"""Images as Pillow's."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.errors import check_choice
from paddleshim._kernels.image_files import library
from paddleshim.vision.transforms import _arrays


def _filter(interpolation: str) -> Any:
    filters = {item.name.lower(): item for item in library("PIL.Image").Resampling}
    check_choice("interpolation", interpolation, filters)
    return filters[interpolation]


def _paletted_as(result: Any, img: Any) -> Any:
    if img.mode == "P":
        result.putpalette(img.getpalette())
    return result


def _from_array(array: np.ndarray, img: Any) -> Any:
    return _paletted_as(library("PIL.Image").fromarray(array), img)


def size(img: Any) -> tuple[int, int]:
    return img.height, img.width


def resize(img: Any, height: int, width: int, interpolation: str) -> Any:
    return img.resize((width, height), _filter(interpolation))


def pad(img: Any, sides: tuple[int, ...], fill: Any, mode: str) -> Any:
    if mode == "constant":
        return _paletted_as(library("PIL.ImageOps").expand(img, sides, fill), img)
    return _from_array(_arrays.pad(np.asarray(img), sides, fill, mode), img)


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    return img.crop((left, top, left + width, top + height))


def flip(img: Any, axis: int) -> Any:
    operations = library("PIL.ImageOps")
    return operations.mirror(img) if axis else operations.flip(img)


def erase(img: Any, rows: slice, columns: slice, value: Any, inplace: bool) -> Any:
    return _from_array(_arrays.erase(np.array(img), rows, columns, value, True), img)


def _colour(img: Any, fill: Any) -> Any:
    return (fill,) * len(img.getbands()) if isinstance(fill, int) else fill and tuple(fill)


def warp(img: Any, inverse: np.ndarray, interpolation: str, fill: Any) -> Any:
    kinds, numbers = library("PIL.Image").Transform, inverse.ravel().tolist()
    kind = kinds.PERSPECTIVE if any(numbers[6:8]) else kinds.AFFINE
    return img.transform(img.size, kind, numbers, _filter(interpolation), 1, _colour(img, fill))


def rotate(img: Any, angle: float, interpolation: str, expand: bool, center: Any, fill: Any) -> Any:
    return img.rotate(angle, _filter(interpolation), expand, center, fillcolor=_colour(img, fill))


def grayscale(img: Any, channels: int) -> Any:
    return img.convert("L") if channels == 1 else img.convert("L").convert("RGB")


def brightness(img: Any, factor: float) -> Any:
    return library("PIL.ImageEnhance").Brightness(img).enhance(factor)


def contrast(img: Any, factor: float) -> Any:
    return library("PIL.ImageEnhance").Contrast(img).enhance(factor)


def saturation(img: Any, factor: float) -> Any:
    return library("PIL.ImageEnhance").Color(img).enhance(factor)


def hue(img: Any, turn: float) -> Any:
    if img.mode in ("L", "1", "I", "F"):
        return img
    hues, *others = img.convert("HSV").split()
    turned = hues.point(lambda level: (level + int(turn * 255)) % 256)
    return library("PIL.Image").merge("HSV", (turned, *others)).convert(img.mode)
