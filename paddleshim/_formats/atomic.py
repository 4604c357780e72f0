"""Writing files so that a failure leaves the old ones whole."""

from __future__ import annotations

import filecmp
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO

#: A file's bytes, or a function that writes them.
Content = bytes | Callable[[BinaryIO], object]

#: While several files are being swapped, each old one has this added to its name.
PREVIOUS = ".previous"


def _nameless(folder: str) -> BinaryIO | None:
    """On Linux, a file that vanishes with the process unless it is linked."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):  # the file system has none
            return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    return None


def _give_name(file: BinaryIO, path: str) -> None:
    try:  # a descriptor, though unused, makes Python follow the link
        os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
    except OSError:
        file.seek(0)
        with open(path, "xb") as copy:
            shutil.copyfileobj(file, copy)


class _Draft:
    """The next contents of a file, beside it. A link is followed, and permissions are kept."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.target = os.path.realpath(path)
        self.path = os.path.join(os.path.dirname(self.target), f".{uuid.uuid4().hex}.partial")

    def __enter__(self) -> _Draft:
        return self

    def __exit__(self, *_: Any) -> None:
        with suppress(OSError):
            os.remove(self.path)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        folder = os.path.dirname(self.target)
        os.makedirs(folder, exist_ok=True)
        try:
            with (nameless := _nameless(folder)) or open(self.path, "xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
                if nameless:
                    _give_name(file, self.path)
        except OSError as error:
            if error.errno and error.filename in (None, self.path):
                error.filename = self.target
            raise
        with suppress(OSError):  # there is no old file, or the file system has no permissions
            shutil.copymode(self.target, self.path)

    def changes_nothing(self) -> bool:
        return os.path.isfile(self.target) and filecmp.cmp(self.path, self.target, shallow=False)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only if the block ends without an error.

    The folder is made if need be.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device has nothing to lose
        with open(path, "wb") as file:
            yield file
        return
    with _Draft(path) as draft:
        with draft.open() as file:
            yield file
        os.replace(draft.path, draft.target)


def _rename_all(moves: list[tuple[str, str]]) -> None:
    """Make every move, or none."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            os.replace(source, target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                os.rename(target, source)
        raise


def write_together(
    files: Mapping[str, Content], readers: Mapping[str, Iterable[str]] | None = None
) -> list[str]:
    """Replace files that only make sense together. List last the one that a reader opens first.

    All are written before any is touched. Then the old ones step aside before the new ones come
    in, so even a process that is killed leaves no mixture that would load.

    `readers` names, for some of the files, others that depend on their present contents. If
    those change, the others are left set aside, and are returned.
    """
    with ExitStack() as stack:
        drafts = {path: stack.enter_context(_Draft(path)) for path in files}
        for path, draft in drafts.items():
            if os.path.isdir(path):
                raise IsADirectoryError(f"cannot save to {path}: it is a folder")
            with draft.open() as file:
                content = files[path]
                file.write(content) if isinstance(content, bytes) else content(file)
        changed = [path for path, draft in drafts.items() if not draft.changes_nothing()]
        stale = [other for path in changed for other in (readers or {}).get(path, ())]
        stale = [path for path in stale if os.path.isfile(path)]
        old = [d.target for d in reversed(drafts.values()) if os.path.exists(d.target)]
        if len(changed) < 2 and not stale:  # every mixture is the old set or the new
            for draft in drafts.values():
                os.replace(draft.path, draft.target)
            return []
        aside = [(path, path + PREVIOUS) for path in (*stale, *old)]
        _rename_all(aside + [(draft.path, draft.target) for draft in drafts.values()])
    for draft in drafts.values():
        with suppress(OSError):
            os.remove(draft.target + PREVIOUS)
    return stale
