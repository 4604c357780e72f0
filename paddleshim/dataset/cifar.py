"""`paddle.dataset.cifar`: readers of colour images of 32x32, in 10 or 100 classes."""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._formats.datasets import Reader
from paddleshim.dataset import common

URL_PREFIX = "https://dataset.bj.bcebos.com/cifar/"
CIFAR10_URL, CIFAR10_MD5 = f"{URL_PREFIX}cifar-10-python.tar.gz", "c58f30108f718f92721af3b95e74349a"
CIFAR100_URL = f"{URL_PREFIX}cifar-100-python.tar.gz"
CIFAR100_MD5 = "eb9058c3a382ffc7106e4002c42a8d85"


def _batches(archive: Any, part: str) -> Iterator[tuple[str, list[tuple[np.ndarray, int]]]]:
    """The name and samples of each file that has `part` in its name."""
    for name, data in _files.members(archive, lambda name: part in name.rpartition("/")[2]):
        fields = _files.unpickle(io.BytesIO(data)).items()
        batch = {key.decode() if isinstance(key, bytes) else key: item for key, item in fields}
        labels = batch["labels" if "labels" in batch else "fine_labels"]
        yield name, list(zip(batch["data"], labels, strict=True))


def reader_creator(filename: Any, sub_name: str, cycle: bool = False) -> Reader:
    """A reader of 3072 values from 0 to 1 and a class, from the files with `sub_name`."""
    return lambda: (
        ((image / 255).astype("float32"), int(label))
        for _ in (itertools.count() if cycle else range(1))
        for _, samples in _batches(filename, sub_name)
        for image, label in samples
    )


def train10(cycle: bool = False) -> Reader:
    """A reader of CIFAR-10's training set. With `cycle` it never ends."""
    return reader_creator(common.download(CIFAR10_URL, "cifar", CIFAR10_MD5), "data_batch", cycle)


def test10(cycle: bool = False) -> Reader:
    """As `train10`, of the test set."""
    return reader_creator(common.download(CIFAR10_URL, "cifar", CIFAR10_MD5), "test_batch", cycle)


def train100() -> Reader:
    """A reader of CIFAR-100's training set."""
    return reader_creator(common.download(CIFAR100_URL, "cifar", CIFAR100_MD5), "train")


def test100() -> Reader:
    """As `train100`, of the test set."""
    return reader_creator(common.download(CIFAR100_URL, "cifar", CIFAR100_MD5), "test")


export(globals())
