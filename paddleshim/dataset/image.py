"""`paddle.dataset.image`: helpers for `[height, width, BGR]` arrays. Some need OpenCV."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._kernels.image_files import library


def load_image_bytes(bytes: bytes, is_color: bool = True) -> Any:
    """Decode the content of an image file."""
    return library("cv2").imdecode(np.frombuffer(bytes, np.uint8), int(is_color))


def load_image(file: Any, is_color: bool = True) -> Any:
    """Read an image file."""
    return load_image_bytes(Path(file).read_bytes(), is_color)


def resize_short(im: np.ndarray, size: int) -> Any:
    """Resize so that the shorter side is `size`."""
    cv2, (height, width) = library("cv2"), im.shape[:2]
    shape = [size * side // min(height, width) for side in (width, height)]
    return cv2.resize(im, shape, interpolation=cv2.INTER_CUBIC)


def to_chw(im: np.ndarray, order: Sequence[int] = (2, 0, 1)) -> np.ndarray:
    """Put the channels first."""
    return im.transpose(order)


def center_crop(im: np.ndarray, size: int, is_color: bool = True) -> np.ndarray:
    """The square of this size in the middle."""
    top, left = ((side - size) // 2 for side in im.shape[:2])
    return im[top : top + size, left : left + size]


def random_crop(im: np.ndarray, size: int, is_color: bool = True) -> np.ndarray:
    """A square of this size, anywhere."""
    top, left = (np.random.randint(side - size + 1) for side in im.shape[:2])
    return im[top : top + size, left : left + size]


def left_right_flip(im: np.ndarray, is_color: bool = True) -> np.ndarray:
    """The mirror image."""
    return im[:, ::-1]


def simple_transform(
    im: np.ndarray,
    resize_size: int,
    crop_size: int,
    is_train: bool,
    is_color: bool = True,
    mean: Any = None,
) -> np.ndarray:
    """Resize, crop, put the channels first and subtract `mean`. Training also flips by chance."""
    im = (random_crop if is_train else center_crop)(resize_short(im, resize_size), crop_size)
    im = left_right_flip(im) if is_train and not np.random.randint(2) else im
    im = (to_chw(im) if im.ndim == 3 else im).astype("float32")
    mean = np.asarray(0 if mean is None else mean, "float32")
    return im - (mean[:, None, None] if mean.ndim == 1 and is_color else mean)


def load_and_transform(
    filename: Any,
    resize_size: int,
    crop_size: int,
    is_train: bool,
    is_color: bool = True,
    mean: Any = None,
) -> np.ndarray:
    """`load_image`, and then `simple_transform`."""
    image = load_image(filename, is_color)
    return simple_transform(image, resize_size, crop_size, is_train, is_color, mean)


export(globals())
