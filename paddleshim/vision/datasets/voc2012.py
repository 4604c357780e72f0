"""The segmentation task of Pascal VOC 2012."""

from __future__ import annotations

import io
import tarfile
from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._kernels.image_files import library
from paddleshim.dataset import common
from paddleshim.vision.datasets._images import Images

VOC_URL = "https://dataset.bj.bcebos.com/voc/VOCtrainval_11-May-2012.tar"
VOC_MD5 = "6cd6e144f989b92b3379bac3b3de84fd"

_ROOT = "VOCdevkit/VOC2012"
#: The archive has no test set, so Paddle's modes overlap.
_PARTS = {"train": "trainval", "test": "train", "valid": "val"}


class VOC2012(Images):
    """Photographs, each with an image of its pixels' classes."""

    def __init__(
        self,
        data_file: Any = None,
        mode: str = "train",
        transform: Any = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(transform, backend)
        self.flag = _PARTS[_files.choice("mode", mode, *_PARTS)]
        self.data_file = common._located(data_file, VOC_URL, "voc2012", VOC_MD5, download)
        with tarfile.open(self.data_file) as tar:
            self.name2mem = {member.name: member for member in tar if member.isfile()}
        names = self._read(f"{_ROOT}/ImageSets/Segmentation/{self.flag}.txt").decode().split()
        self.data = [f"{_ROOT}/JPEGImages/{name}.jpg" for name in names]
        self.labels = [f"{_ROOT}/SegmentationClass/{name}.png" for name in names]

    def _read(self, name: str) -> bytes:
        with tarfile.open(self.data_file) as tar:  # a loader's workers cannot share one position
            return _files.content(tar, self.name2mem[name])

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        image, label = (
            library("PIL.Image").open(io.BytesIO(self._read(names[idx])))
            for names in (self.data, self.labels)
        )
        return self._prepared(image), label if self.backend == "pil" else np.array(
            label, self.dtype
        )

    def __len__(self) -> int:
        return len(self.data)


export(globals())
