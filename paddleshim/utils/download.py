"""`paddle.utils.download`: files by URL, kept in the folder where Paddle keeps them.

A file appears under its own name only once it is whole and checked, so processes may share a cache.
"""

from __future__ import annotations

import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from typing import BinaryIO

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._formats import archives
from paddleshim._formats.atomic import replacing


def _cache(*parts: str) -> str:
    """A folder of Paddle's cache, which is among the temporary files if home cannot be written.

    One at home that exists is used even so, as when an image or a volume has it filled.
    """
    home = os.path.expanduser("~")
    usual = os.path.join(home, ".cache", "paddle", *parts)
    if os.access(home, os.W_OK) or os.path.isdir(usual):
        return usual
    return os.path.join(tempfile.gettempdir(), ".cache", "paddle", *parts)


WEIGHTS_HOME = _cache("hapi", "weights")
DOWNLOAD_RETRY_LIMIT = 3

_TIMEOUT_SECONDS = 60
_RETRY_SECONDS = 1.0
_CHUNK_BYTES = 2**20
#: The replies that may be different next time: not ready, too slow, too many, the server's faults.
_PASSING = (202, 408, 429, *range(500, 600))

_decompress = archives.unpack  # packages call it by this name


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


def _receive(url: str, file: BinaryIO) -> str:
    """Write the URL's file, and give its MD5 sum. Only a terminal is shown the progress."""
    import httpx
    from tqdm import tqdm

    digest = hashlib.md5(usedforsecurity=False)
    with httpx.stream("GET", url, follow_redirects=True, timeout=_TIMEOUT_SECONDS) as reply:
        if reply.status_code != httpx.codes.OK:
            answer = f"the server answered {reply.status_code} {reply.reason_phrase}"
            raise httpx.HTTPStatusError(answer, request=reply.request, response=reply)
        length = reply.headers.get("Content-Length")
        with tqdm(total=length and int(length), unit="B", unit_scale=True, disable=None) as bar:
            for chunk in reply.iter_bytes():
                file.write(chunk)
                digest.update(chunk)
                bar.update(reply.num_bytes_downloaded - bar.n)
    return digest.hexdigest()


def _fetch(url: str, path: str, md5sum: str | None) -> None:
    import httpx  # it takes a tenth of a second, and most programs download nothing

    if not is_url(url):
        raise ValueError(f"{url!r} is not an http or https address")
    failure: Exception | None = None
    for attempt in range(max(DOWNLOAD_RETRY_LIMIT, 1)):
        time.sleep(attempt * _RETRY_SECONDS)
        print(f"Downloading {url} to {path}", file=sys.stderr)
        try:
            with replacing(path) as file:
                found = _receive(url, file)
                if md5sum is not None and found != md5sum.lower():
                    raise OSError(f"its MD5 sum is not {md5sum}")
            return
        except (OSError, httpx.HTTPError) as error:
            failure = error
            if isinstance(error, httpx.HTTPStatusError) and (
                error.response.status_code not in _PASSING
            ):
                break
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


def get_path_from_url(
    url: str,
    root_dir: str,
    md5sum: str | None = None,
    check_exist: bool = True,
    decompress: bool = True,
    method: str = "get",
) -> str:
    """The path of the URL's file in `root_dir`, fetched unless it is there, and unpacked.

    `method` is a hint: the file comes through httpx.
    """
    if not is_url(url):
        raise AssertionError(f"{url!r} is not an http or https address")
    errors.check_choice("method", method, ("get", "wget"))
    path = os.path.join(root_dir, os.path.basename(url))
    (_cached if check_exist else _fetch)(url, path, md5sum)
    if decompress and archives.is_archive(path):
        return archives.unpack(path)
    return path


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """The path of a file of pretrained weights, fetched unless Paddle's cache has it."""
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)


export(globals())
