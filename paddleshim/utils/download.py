"""`paddle.utils.download`: files by URL, kept in the folder where Paddle keeps them."""

from __future__ import annotations

import hashlib
import os
import shutil
import tarfile
import urllib.request
import zipfile
from pathlib import PurePosixPath

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._formats.atomic import replacing

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")

_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 2**20


def is_url(path: str) -> bool:
    """Whether this is a web address."""
    return path.startswith(("http://", "https://"))


def _md5(fullname: str) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open(fullname, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def _md5check(fullname: str, md5sum: str | None = None) -> bool:
    return md5sum is None or _md5(fullname) == md5sum.lower()


def _fetch(url: str, path: str, md5sum: str | None) -> None:
    try:
        with (
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as reply,
            replacing(path) as file,
        ):
            shutil.copyfileobj(reply, file, _CHUNK_BYTES)
            file.flush()
            if int(reply.headers.get("Content-Length", file.tell())) != file.tell():
                raise OSError("the connection closed early")
            if not _md5check(file.name, md5sum):
                raise OSError(f"its MD5 sum is not {md5sum}")
    except OSError as error:
        raise RuntimeError(
            f"Downloading {url} failed: {error}. A copy that you put at {path} will be used."
        ) from None


def _destination(archive: str, names: list[str]) -> tuple[str, str]:
    """Where to unpack, and the file or folder that then holds everything."""
    members = [PurePosixPath(name) for name in names]
    if any(member.is_absolute() or ".." in member.parts for member in members):
        raise ValueError(f"{archive} has a member that points outside its folder")
    roots = {member.parts[0] for member in members if member.parts}
    if len(roots) == 1:
        folder = os.path.dirname(archive)
        return folder, os.path.join(folder, roots.pop())
    folder = os.path.splitext(archive)[0]
    return folder, folder


def _decompress(fname: str) -> str:
    if tarfile.is_tarfile(fname):
        with tarfile.open(fname) as tar:
            folder, root = _destination(fname, tar.getnames())
            tar.extractall(folder, filter="data")
    else:
        with zipfile.ZipFile(fname) as archive:
            folder, root = _destination(fname, archive.namelist())
            archive.extractall(folder)
    return root


def get_path_from_url(
    url: str,
    root_dir: str,
    md5sum: str | None = None,
    check_exist: bool = True,
    decompress: bool = True,
    method: str = "get",
) -> str:
    """The path of the URL's file in `root_dir`, fetched unless it is there, and unpacked.

    `method` is a hint: the file comes through urllib.
    """
    if not is_url(url):
        raise AssertionError(f"{url!r} is not an http or https address")
    errors.check_choice("method", method, ("get", "wget"))
    path = os.path.join(root_dir, os.path.basename(url))
    if not (check_exist and os.path.isfile(path) and _md5check(path, md5sum)):
        _fetch(url, path, md5sum)
    if decompress and (tarfile.is_tarfile(path) or zipfile.is_zipfile(path)):
        return _decompress(path)
    return path


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """The path of a file of pretrained weights, fetched unless Paddle's cache has it."""
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)


export(globals())
