"""CIFAR-10 and CIFAR-100."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim.dataset import cifar, common
from paddleshim.vision.datasets._images import Images


class Cifar10(Images):
    """Colour images of 32x32 in 10 classes, each with a 0-D label."""

    data_url, data_md5 = cifar.CIFAR10_URL, cifar.CIFAR10_MD5
    _parts = {"train": "data_batch", "test": "test_batch"}

    def __init__(
        self,
        data_file: Any = None,
        mode: str = "train",
        transform: Any = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(transform, backend)
        self.mode = _files.choice("mode", mode, *self._parts)
        self.data_file = common._located(data_file, self.data_url, "cifar", self.data_md5, download)
        batches = dict(cifar._batches(self.data_file, self._parts[self.mode]))
        if not batches:
            raise ValueError(f"{self.data_file} is not the archive of {type(self).__name__}")
        self.data = [sample for name in sorted(batches) for sample in batches[name]]

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        planes, label = self.data[idx]
        image = np.reshape(planes, (3, 32, 32)).transpose(1, 2, 0)
        return self._prepared(image), np.array(label, "int64")

    def __len__(self) -> int:
        return len(self.data)


class Cifar100(Cifar10):
    """As `Cifar10`, in 100 classes."""

    data_url, data_md5 = cifar.CIFAR100_URL, cifar.CIFAR100_MD5
    _parts = {"train": "train", "test": "test"}


export(globals())
