"""Saying what is wrong with a file that cannot be read."""

from __future__ import annotations

import io
import os
import pickle
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from paddleshim._formats.atomic import set_aside

#: How deep containers, branches and loops may nest in a file.
MOST_DEPTH = 100

#: What gets downloaded in place of a model, by how it begins.
_IMPOSTORS = {
    rb"\Z": "it is empty",
    rb"version https://git-lfs": "it is a Git LFS pointer; fetch the file with `git lfs pull`",
    rb"/annex/objects/|(\.\./)*\.git/annex/": "it is a git-annex pointer; run `git annex get`",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|!--|html|head|body|\?xml|error)": (
        "it is an HTML or XML page, probably the error from a failed download"
    ),
    rb"PK\x03\x04": "it is a zip archive, such as torch.save writes",
    rb"\x1f\x8b|(?s:.{257})ustar": "it is a tar or gzip archive; unpack it first",
}
#: What taking apart malformed data raises.
_SYMPTOMS = (
    *(ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError),
    *(EOFError, RecursionError, StopIteration, pickle.UnpicklingError, struct.error),
)


class UnreadableError(ValueError, RuntimeError):
    """A file is missing or damaged. Paddle raises either base class, depending on the loader."""


class MissingFileError(UnreadableError, FileNotFoundError):
    """There is no such file."""


def require_file(path: str | os.PathLike[str]) -> None:
    """Refuse a path that is not a file's, a pipe's or a device's."""
    if os.path.exists(path) and not os.path.isdir(path):
        return
    path = os.fspath(path)
    cause = "it is a folder" if os.path.isdir(path) else "it does not exist"
    if ending := set_aside(path):
        cause += (
            ", because a save was cut off or replaced its parameters. "
            f"The earlier files are beside it, with {ending} added to their names"
        )
    raise MissingFileError(f"(NotFound) Cannot open file {path}: {cause}")


def check_depth(depth: int) -> None:
    """Refuse what nests too deep."""
    if depth > MOST_DEPTH:
        raise ValueError(f"it nests more than {MOST_DEPTH} levels deep, or contains itself")


class Source:
    """A file that is being read. A size that it declares is checked before anything is made."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file if file.seekable() else io.BytesIO(file.read())
        start = self.file.tell()
        self.file.seek(0, os.SEEK_END)
        self.left = self.file.tell() - start
        self.file.seek(start)
        self.head = self.file.read(512)
        self.file.seek(start)

    def require(self, size: int) -> None:
        if not 0 <= size <= self.left:
            raise ValueError(f"it is cut short: it needs {size} more bytes, and has {self.left}")

    def read(self, size: int = -1) -> bytes:
        size = self.left if size == -1 else size
        self.require(size)
        self.left -= size
        return self.file.read(size)

    def readinto(self, buffer: Any) -> None:
        """Fill a buffer of bytes, with no second copy of a large one."""
        view = memoryview(buffer)
        for start in range(0, len(view), step := 2**20):
            view[start : start + step] = self.read(min(step, len(view) - start))

    def readline(self) -> bytes:
        line = self.file.readline()
        self.left -= len(line)
        self.require(not line.endswith(b"\n"))
        return line


def _cause(error: Exception, head: bytes) -> str:
    for start, cause in _IMPOSTORS.items():
        if re.match(start, head):
            return cause
    if isinstance(error, (ValueError, pickle.UnpicklingError)):
        return str(error)
    return f"it is damaged, or is another kind of file ({type(error).__name__}: {error})"


@contextmanager
def reading(given: Any) -> Iterator[Source]:
    """Open a path, bytes or a binary file. A failure within names the file and the likely cause."""
    if isinstance(given, (str, os.PathLike)):
        require_file(given)
        with open(given, "rb") as file, _explained(os.fspath(given), Source(file)) as source:
            yield source
    else:
        stream = io.BytesIO(given) if isinstance(given, bytes) else given
        with _explained(getattr(stream, "name", "the data in memory"), Source(stream)) as source:
            yield source


@contextmanager
def _explained(name: str, source: Source) -> Iterator[Source]:
    try:
        yield source
    except NotImplementedError as error:
        raise type(error)(f"cannot load {name}: {error}") from None
    except _SYMPTOMS as error:
        raise UnreadableError(f"cannot read {name}: {_cause(error, source.head)}") from error
