"""`paddle.dataset.flowers`: readers of photographs of 102 kinds of flower."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._formats.datasets import Reader
from paddleshim.dataset import common, image
from paddleshim.reader import map_readers, xmap_readers

_HOME = "http://paddlemodels.bj.bcebos.com/flowers"
DATA_URL, DATA_MD5 = f"{_HOME}/102flowers.tgz", "52808999861908f626f3c1f4e79d11fa"
LABEL_URL, LABEL_MD5 = f"{_HOME}/imagelabels.mat", "e0620be6f572b9609742df49c70aed4d"
SETID_URL, SETID_MD5 = f"{_HOME}/setid.mat", "a5357ecc9cb78c4bef273ce3793fc85c"

#: Paddle trains on the original test set, which is the largest.
_PARTS = {"train": "tstid", "test": "trnid", "valid": "valid"}
_MEAN = 103.94, 116.78, 123.68


def _paths(given: Sequence[Any] = (None,) * 3, download: bool = True) -> list[Any]:
    sources = (DATA_URL, DATA_MD5), (LABEL_URL, LABEL_MD5), (SETID_URL, SETID_MD5)
    return [
        common._located(path, url, "flowers", md5, download)
        for path, (url, md5) in zip(given, sources, strict=True)
    ]


def _tables(label_file: Any, setid_file: Any, mode: str) -> tuple[np.ndarray, np.ndarray]:
    """Every image's label, and the numbers of this part's images. Both count from 1."""
    from scipy.io import loadmat

    return loadmat(label_file)["labels"][0], loadmat(setid_file)[_PARTS[mode]][0]


def _image_name(number: int) -> str:
    return f"jpg/image_{number:05}.jpg"


def default_mapper(is_train: bool, sample: tuple[bytes, int]) -> tuple[np.ndarray, int]:
    """From a file's bytes to a flat 3x224x224 image. It needs OpenCV."""
    pixels = image.load_image_bytes(sample[0])
    return image.simple_transform(pixels, 256, 224, is_train, mean=_MEAN).ravel(), sample[1]


train_mapper = functools.partial(default_mapper, True)
test_mapper = functools.partial(default_mapper, False)


def _reader(mode: str, mapper: Any, buffered_size: int, use_xmap: bool, cycle: bool) -> Reader:
    archive, label_file, setid_file = _paths()
    labels, numbers = _tables(label_file, setid_file, mode)
    label_of = {_image_name(number): int(labels[number - 1]) - 1 for number in numbers}

    def read() -> Iterator[tuple[bytes, int]]:
        for _ in itertools.count() if cycle else range(1):
            for name, data in _files.members(archive, label_of.__contains__):
                yield data, label_of[name]

    return xmap_readers(mapper, read, 4, buffered_size) if use_xmap else map_readers(mapper, read)


def train(
    mapper: Any = train_mapper,
    buffered_size: int = 1024,
    use_xmap: bool = True,
    cycle: bool = False,
) -> Reader:
    """A reader of `mapper((JPEG, label))` for the training set, in threads if `use_xmap`."""
    return _reader("train", mapper, buffered_size, use_xmap, cycle)


def test(
    mapper: Any = test_mapper, buffered_size: int = 1024, use_xmap: bool = True, cycle: bool = False
) -> Reader:
    """As `train`, of the test set."""
    return _reader("test", mapper, buffered_size, use_xmap, cycle)


def valid(mapper: Any = test_mapper, buffered_size: int = 1024, use_xmap: bool = True) -> Reader:
    """As `train`, of the validation set."""
    return _reader("valid", mapper, buffered_size, use_xmap, False)


export(globals())
