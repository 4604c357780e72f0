"""`paddle.utils.download`: files by URL, kept in the folder where Paddle keeps them.

A file appears under its own name only once it is whole and checked, so processes may share a cache.
"""

from __future__ import annotations

import hashlib
import http.client
import os
import sys
import tarfile
import tempfile
import time
import urllib.error
import urllib.request
import zipfile
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._formats.atomic import replacing

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")
DOWNLOAD_RETRY_LIMIT = 3

_TIMEOUT_SECONDS = 60
_RETRY_SECONDS = 1.0
_CHUNK_BYTES = 2**20


def is_url(path: str) -> bool:
    """Whether this is a web address."""
    return path.startswith(("http://", "https://"))


def _get_unique_endpoints(trainer_endpoints: Iterable[str]) -> set[str]:
    """The first "host:port" of each host. Packages let only those processes download."""
    last_first = sorted(trainer_endpoints, reverse=True)
    return set({endpoint.partition(":")[0]: endpoint for endpoint in last_first}.values())


def _md5(fullname: str) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open(fullname, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def _md5check(fullname: str, md5sum: str | None = None) -> bool:
    return md5sum is None or _md5(fullname) == md5sum.lower()


def _copy(reply: Any, file: BinaryIO, label: str) -> str:
    """Write a reply's body and give its MD5 sum. A terminal sees it grow; a log gets one line."""
    total, digest = reply.length, hashlib.md5(usedforsecurity=False)
    whole = "" if total is None else f" of {total / 2**20:.1f}"
    print(f"Downloading {label}", file=sys.stderr)
    try:
        while chunk := reply.read(_CHUNK_BYTES):
            file.write(chunk)
            digest.update(chunk)
            if sys.stderr.isatty():
                print(
                    f"{file.tell() / 2**20:.1f}{whole} MiB", end="\r", file=sys.stderr, flush=True
                )
    finally:
        print(f"{file.tell() / 2**20:.1f}{whole} MiB", file=sys.stderr)
    if total not in (None, file.tell()):
        raise OSError("the connection closed early")
    return digest.hexdigest()


def _fetch(url: str, path: str, md5sum: str | None) -> None:
    if not is_url(url):
        raise ValueError(f"{url!r} is not an http or https address")
    failure: Exception | None = None
    for attempt in range(max(DOWNLOAD_RETRY_LIMIT, 1)):
        time.sleep(attempt * _RETRY_SECONDS)
        try:
            with (
                urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as reply,
                replacing(path) as file,
            ):
                found = _copy(reply, file, f"{url} to {path}")
                if md5sum is not None and found != md5sum.lower():
                    raise OSError(f"its MD5 sum is not {md5sum}")
            return
        except (OSError, http.client.HTTPException) as error:
            failure = error
        answered = isinstance(failure, urllib.error.HTTPError) and failure.code
        if answered and answered < 500 and answered not in (408, 429):
            break  # asking again would get the same answer
    checksum = f" (MD5 {md5sum})" if md5sum else ""
    raise RuntimeError(
        f"Downloading {url} failed: {failure}. Fetch the file some other way{checksum}, and put it "
        f"at {path}"
    )


def _cached(url: str, path: str, md5sum: str | None) -> str:
    """`path`, to which the URL is fetched unless it is there intact."""
    if not (os.path.isfile(path) and _md5check(path, md5sum)):
        _fetch(url, path, md5sum)
    return path


def _check_inside(names: Iterable[str], owner: str) -> None:
    """Refuse a path that could lead out of the folder that it is joined to, on any system."""
    for name in names:
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise ValueError(f"{owner}: {name!r} points outside its folder")


def _extract(archive: str, folder: str) -> None:
    """Unpack the plain files and folders of a tar or zip file."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            _check_inside(tar.getnames(), archive)
            plain = [member for member in tar if member.isfile() or member.isdir()]
            if skipped := len(tar.getmembers()) - len(plain):
                errors.warn(f"{skipped} link(s) or special file(s) in {archive} are left out")
            tar.extractall(folder, plain, filter="data")
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            _check_inside(zipped.namelist(), archive)
            zipped.extractall(folder)
    else:
        raise TypeError(f"{archive} is neither a tar nor a zip file")


def _merge(source: Path, target: Path) -> None:
    """Move a file or folder into place, keeping whatever else is there."""
    try:
        source.replace(target)
    except OSError:
        if not (source.is_dir() and target.is_dir()):
            raise
        for child in source.iterdir():
            _merge(child, target / child.name)


def _decompress(fname: str, into: str | None = None) -> str:
    """Unpack an archive, and give the file or folder that holds everything.

    That is `into`, or else the archive's only top member, or else a folder named after it.
    """
    folder = os.path.dirname(into or fname)
    with tempfile.TemporaryDirectory(".partial", ".", folder or ".") as staging:
        content = Path(staging, "content")
        content.mkdir()
        _extract(fname, str(content))
        tops = list(content.iterdir())
        if into is None and len(tops) == 1:
            content, into = tops[0], os.path.join(folder, tops[0].name)
        into = into or os.path.splitext(fname)[0]
        _merge(content, Path(into))
    return into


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
    (_cached if check_exist else _fetch)(url, path, md5sum)
    if decompress and (tarfile.is_tarfile(path) or zipfile.is_zipfile(path)):
        return _decompress(path)
    return path


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """The path of a file of pretrained weights, fetched unless Paddle's cache has it."""
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)


export(globals())
