"""`paddle.dataset.common`: the folder in which data sets are kept."""

from __future__ import annotations

import os
from pathlib import PurePath

from paddleshim._core.namespace import export
from paddleshim.utils import download as _downloads

DATA_HOME = os.path.expanduser("~/.cache/paddle/dataset")


def md5file(fname: str) -> str:
    """The MD5 sum of a file, in hexadecimal."""
    return _downloads._md5(fname)


def download(url: str, module_name: str, md5sum: str | None, save_name: str | None = None) -> str:
    """The path of the URL's file in `DATA_HOME/module_name`, fetched unless it is there intact."""
    relative = PurePath(module_name, save_name or url.rpartition("/")[2])
    if relative.is_absolute() or ".." in relative.parts:
        raise ValueError(f"{relative} would be outside DATA_HOME")
    path = os.path.join(DATA_HOME, relative)
    if not (os.path.isfile(path) and _downloads._md5check(path, md5sum)):
        if not _downloads.is_url(url):
            raise ValueError(f"{url!r} is not an http or https address")
        _downloads._fetch(url, path, md5sum)
    return path


export(globals())
