"""`paddle.dataset.mnist`: readers of handwritten digits."""

from __future__ import annotations

import gzip
import struct
from collections.abc import Callable, Iterator

import numpy as np

from paddleshim._core.namespace import export
from paddleshim.dataset import common

_HOME = "https://dataset.bj.bcebos.com/mnist"
#: For each part of the data: the checksums of its images and of its labels.
_CHECKSUMS = {
    "train": ("f68b3c2dcbeaaa9fbdd348bbdeb94873", "d53e105ee54ea40749a09fcbcd1e9432"),
    "t10k": ("9fb629c4189551a2d022fa330f9573f3", "ec29112dd5afa0611ce80d1b7f02629c"),
}

_Reader = Callable[[], Iterator[tuple[np.ndarray, int]]]


def _read_idx(path: str, ndim: int) -> np.ndarray:
    """The array of bytes in a compressed IDX file."""
    with gzip.open(path) as file:
        data = file.read()
    if data[:4] != bytes([0, 0, 8, ndim]):
        raise ValueError(f"{path} is not an IDX file of bytes with {ndim} axes")
    shape = struct.unpack_from(f">{ndim}I", data, 4)
    return np.frombuffer(data, np.uint8, offset=4 + 4 * ndim).reshape(shape)


def _reader(part: str) -> _Reader:
    files = zip(("images-idx3", "labels-idx1"), _CHECKSUMS[part], strict=True)
    images, labels = (
        common.download(f"{_HOME}/{part}-{kind}-ubyte.gz", "mnist", md5) for kind, md5 in files
    )

    def read() -> Iterator[tuple[np.ndarray, int]]:
        for image, label in zip(_read_idx(images, 3), _read_idx(labels, 1), strict=True):
            yield image.ravel().astype("float32") / 255 * 2 - 1, int(label)

    return read


def train() -> _Reader:
    """A reader of the training set: 784 pixels from -1 to 1, and the digit."""
    return _reader("train")


def test() -> _Reader:
    """As `train`, of the test set."""
    return _reader("t10k")


export(globals())
