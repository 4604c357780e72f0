"""Loading images, with whichever of Pillow and OpenCV is chosen."""

from __future__ import annotations

from typing import Any

from paddleshim._core.errors import check_choice
from paddleshim._kernels.image_files import library

_BACKENDS = ("pil", "cv2", "tensor")
_backend = "pil"


def set_image_backend(backend: str) -> None:
    """Choose "pil", "cv2" or "tensor" for the images that are loaded from now on."""
    global _backend
    check_choice("backend", backend, _BACKENDS)
    _backend = backend


def get_image_backend() -> str:
    """What `set_image_backend` chose."""
    return _backend


def image_load(path: Any, backend: str | None = None) -> Any:
    """A Pillow image, or with "cv2" an array in BGR order."""
    check_choice("backend", backend or _backend, ("pil", "cv2"))
    if (backend or _backend) == "pil":
        return library("PIL.Image").open(path)
    return library("cv2").imread(str(path))
