"""`paddle.dataset.common`: the folder in which data sets are kept."""

from __future__ import annotations

import glob
import itertools
import os
import pickle
from collections.abc import Callable, Iterator
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._formats.archives import check_inside
from paddleshim._formats.atomic import replacing
from paddleshim._formats.datasets import Reader, unpickle
from paddleshim.utils import download as _downloads

DATA_HOME = _downloads._cache("dataset")


def md5file(fname: str) -> str:
    """The MD5 sum of a file, in hexadecimal."""
    return _downloads._md5(fname)


def download(url: str, module_name: str, md5sum: str | None, save_name: str | None = None) -> str:
    """The path of the URL's file in `DATA_HOME/module_name`, fetched unless it is there intact."""
    relative = os.path.join(module_name, save_name or url.rpartition("/")[2])
    check_inside([relative], "DATA_HOME")
    return _downloads._cached(url, os.path.join(DATA_HOME, relative), md5sum)


def _check_exists_and_download(
    path: Any, url: str, md5: str | None, module_name: str, download: bool = True
) -> Any:
    """`path` if it exists, and otherwise the cached copy. Packages call this by name."""
    if path and os.path.exists(path):
        return path
    if not download:
        raise ValueError(f"{path} does not exist, and download is False")
    return _located(None, url, module_name, md5, True)


def _located(path: Any, url: str, module_name: str, md5: str | None, may_download: bool) -> Any:
    """The file that the user named, or else the cached copy."""
    if path:
        return path
    if not may_download:
        raise AssertionError(f"download is False, so the path of a copy of {url} must be given")
    return download(url, module_name, md5)


def split(
    reader: Reader, line_count: int, suffix: str = "%05d.pickle", dumper: Any = pickle.dump
) -> None:
    """Write a reader's samples to numbered files, as lists of `line_count`."""
    if not callable(dumper):
        raise TypeError(f"dumper must be a function, but received {dumper!r}")
    samples = iter(reader())
    for number, part in enumerate(iter(lambda: list(itertools.islice(samples, line_count)), [])):
        with replacing(suffix % number) as file:
            dumper(part, file)


def cluster_files_reader(
    files_pattern: str, trainer_count: int, trainer_id: int, loader: Callable[..., Any] = unpickle
) -> Reader:
    """A reader of one trainer's share of the files that `split` wrote."""

    def read() -> Iterator[Any]:
        for path in sorted(glob.glob(files_pattern))[trainer_id::trainer_count]:
            with open(path, "rb") as file:
                yield from loader(file)

    return read


export(globals())
