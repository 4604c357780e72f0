"""Oxford 102 Flowers."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._kernels.image_files import library
from paddleshim.dataset import flowers
from paddleshim.utils import download as _downloads
from paddleshim.vision.datasets._images import Images


class Flowers(Images):
    """Photographs with a label from 1 to 102. They are unpacked beside their archive."""

    def __init__(
        self,
        data_file: Any = None,
        label_file: Any = None,
        setid_file: Any = None,
        mode: str = "train",
        transform: Any = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(transform, backend)
        mode = _files.choice("mode", mode, "train", "valid", "test")
        archive, label_file, setid_file = flowers._paths(
            [data_file, label_file, setid_file], download
        )
        self.labels, self.indexes = flowers._tables(label_file, setid_file, mode)
        self.data_path = os.path.splitext(archive)[0]
        if not os.path.isdir(os.path.join(self.data_path, "jpg")):
            _downloads._decompress(archive, self.data_path)

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        number = self.indexes[idx]
        image = library("PIL.Image").open(os.path.join(self.data_path, flowers._image_name(number)))
        return self._prepared(image), np.array([self.labels[number - 1]], "int64")

    def __len__(self) -> int:
        return len(self.indexes)


export(globals())
