"""MNIST, and Fashion-MNIST in the same format."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim.dataset import common, mnist
from paddleshim.vision.datasets._images import Images


class MNIST(Images):
    """Handwritten digits of 28x28, each with a label of the shape [1]."""

    NAME, URL_PREFIX = "mnist", mnist.URL_PREFIX
    TRAIN_IMAGE_URL, TRAIN_IMAGE_MD5 = mnist.TRAIN_IMAGE_URL, mnist.TRAIN_IMAGE_MD5
    TRAIN_LABEL_URL, TRAIN_LABEL_MD5 = mnist.TRAIN_LABEL_URL, mnist.TRAIN_LABEL_MD5
    TEST_IMAGE_URL, TEST_IMAGE_MD5 = mnist.TEST_IMAGE_URL, mnist.TEST_IMAGE_MD5
    TEST_LABEL_URL, TEST_LABEL_MD5 = mnist.TEST_LABEL_URL, mnist.TEST_LABEL_MD5

    def __init__(
        self,
        image_path: Any = None,
        label_path: Any = None,
        mode: str = "train",
        transform: Any = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(transform, backend)
        self.mode = _files.choice("mode", mode, "train", "test")

        def locate(path: Any, kind: str) -> Any:
            url, md5 = (getattr(self, f"{mode.upper()}_{kind}_{end}") for end in ("URL", "MD5"))
            return common._located(path, url, self.NAME, md5, download)

        self.image_path, self.label_path = locate(image_path, "IMAGE"), locate(label_path, "LABEL")
        images, labels = mnist._load(self.image_path, self.label_path)
        self._shape = images.shape[1:]
        self.images = [image.ravel() for image in images.astype("float32")]
        self.labels = list(labels.astype("int64")[:, None])

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        image = self._prepared(np.reshape(self.images[idx], self._shape))
        return image, self.labels[idx].astype("int64")

    def __len__(self) -> int:
        return len(self.labels)


class FashionMNIST(MNIST):
    """Pictures of ten kinds of clothing, otherwise as `MNIST`."""

    NAME, URL_PREFIX = "fashion-mnist", "https://dataset.bj.bcebos.com/fashion_mnist/"
    TRAIN_IMAGE_URL = MNIST.TRAIN_IMAGE_URL.replace(MNIST.URL_PREFIX, URL_PREFIX)
    TRAIN_LABEL_URL = MNIST.TRAIN_LABEL_URL.replace(MNIST.URL_PREFIX, URL_PREFIX)
    TEST_IMAGE_URL = MNIST.TEST_IMAGE_URL.replace(MNIST.URL_PREFIX, URL_PREFIX)
    TEST_LABEL_URL = MNIST.TEST_LABEL_URL.replace(MNIST.URL_PREFIX, URL_PREFIX)
    TRAIN_IMAGE_MD5 = "8d4fb7e6c68d591d4c3dfef9ec88bf0d"
    TRAIN_LABEL_MD5 = "25c81989df183df01b3e8a0aad5dffbe"
    TEST_IMAGE_MD5 = "bef4ecab320f06d8554ea6380940ec79"
    TEST_LABEL_MD5 = "bb300cfdad3c16e7a12a480ee83cd310"


export(globals())
