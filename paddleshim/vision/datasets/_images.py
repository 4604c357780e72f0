"""What the collections of images share."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.dtype import default_dtype, dtype_name
from paddleshim._core.errors import check_choice
from paddleshim._kernels.image_files import library
from paddleshim.io import Dataset
from paddleshim.vision.image import get_image_backend


class Images(Dataset):
    """Gives Pillow images, or with the "cv2" backend float RGB arrays, after `transform`."""

    def __init__(self, transform: Any, backend: str | None) -> None:
        self.transform, self.backend = transform, backend or get_image_backend()
        self.dtype = dtype_name(default_dtype())
        check_choice("backend", self.backend, ("pil", "cv2"))

    def _prepared(self, image: Any) -> Any:
        """A sample, from an array or a Pillow image."""
        if self.backend == "cv2":
            image = np.array(image)
        elif isinstance(image, np.ndarray):
            image = library("PIL.Image").fromarray(image.astype("uint8"))
        image = image if self.transform is None else self.transform(image)
        return image if self.backend == "pil" else image.astype(self.dtype)
