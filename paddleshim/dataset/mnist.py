"""`paddle.dataset.mnist`: readers of handwritten digits."""

from __future__ import annotations

import gzip
import struct

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._formats.datasets import Reader
from paddleshim.dataset import common

URL_PREFIX = "https://dataset.bj.bcebos.com/mnist/"
TRAIN_IMAGE_URL = f"{URL_PREFIX}train-images-idx3-ubyte.gz"
TRAIN_LABEL_URL = f"{URL_PREFIX}train-labels-idx1-ubyte.gz"
TEST_IMAGE_URL = f"{URL_PREFIX}t10k-images-idx3-ubyte.gz"
TEST_LABEL_URL = f"{URL_PREFIX}t10k-labels-idx1-ubyte.gz"
TRAIN_IMAGE_MD5 = "f68b3c2dcbeaaa9fbdd348bbdeb94873"
TRAIN_LABEL_MD5 = "d53e105ee54ea40749a09fcbcd1e9432"
TEST_IMAGE_MD5 = "9fb629c4189551a2d022fa330f9573f3"
TEST_LABEL_MD5 = "ec29112dd5afa0611ce80d1b7f02629c"


def _read_idx(path: str, ndim: int) -> np.ndarray:
    """The array of bytes in a compressed IDX file."""
    with gzip.open(path) as file:
        data = file.read()
    if data[:4] != bytes([0, 0, 8, ndim]):
        raise ValueError(f"{path} is not an IDX file of bytes with {ndim} axes")
    shape = struct.unpack_from(f">{ndim}I", data, 4)
    return np.frombuffer(data, np.uint8, offset=4 + 4 * ndim).reshape(shape)


def _load(image_path: str, label_path: str) -> tuple[np.ndarray, np.ndarray]:
    images, labels = _read_idx(image_path, 3), _read_idx(label_path, 1)
    if len(images) != len(labels):
        raise ValueError(f"{image_path} has {len(images)} images, for {len(labels)} labels")
    return images, labels


def _reader(*files: tuple[str, str]) -> Reader:
    paths = [common.download(url, "mnist", md5) for url, md5 in files]
    return lambda: (
        (image.ravel().astype("float32") / 255 * 2 - 1, int(label))
        for image, label in zip(*_load(*paths), strict=True)
    )


def train() -> Reader:
    """A reader of the training set: 784 pixels from -1 to 1, and the digit."""
    return _reader((TRAIN_IMAGE_URL, TRAIN_IMAGE_MD5), (TRAIN_LABEL_URL, TRAIN_LABEL_MD5))


def test() -> Reader:
    """As `train`, of the test set."""
    return _reader((TEST_IMAGE_URL, TEST_IMAGE_MD5), (TEST_LABEL_URL, TEST_LABEL_MD5))


export(globals())
