"""Writing files so that a failure leaves the old ones whole.

New contents are written in full to a draft, which is then renamed over the old file. A rename makes
the name mean another file, so where somebody could tell (through a hard link, an open descriptor or
the owner) the draft is copied into the old file instead, behind a backup.
"""

from __future__ import annotations

import errno
import filecmp
import glob
import itertools
import os
import re
import shutil
import stat
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

#: A file's bytes, or a function that writes them.
Content = bytes | Callable[[BinaryIO], object]

#: An old file that has stepped aside has this added to its name, and a number if that is taken.
_PREVIOUS = ".previous"
#: Linux lists the process's descriptors here. The mode of each link says how it was opened.
_DESCRIPTORS = "/proc/self/fd"


def _free_suffix(paths: Collection[str]) -> str:
    """One ending under which all these files can step aside without replacing any other."""
    suffixes = (f"{_PREVIOUS}.{n}" if n else _PREVIOUS for n in itertools.count())
    return next(end for end in suffixes if not any(os.path.lexists(p + end) for p in paths))


def set_aside(path: str) -> str | None:
    """The ending under which this file last stepped aside, if it is still there."""
    names = map(os.path.basename, glob.glob(glob.escape(path + _PREVIOUS) + "*"))
    endings = (name.removeprefix(os.path.basename(path)) for name in names)
    numbered = [end for end in endings if re.fullmatch(r"(\.\d+)?", end[len(_PREVIOUS) :])]
    return max(numbered, key=lambda end: (len(end), end), default=None)


def _nameless(folder: str, mode: int = 0o666) -> BinaryIO | None:
    """On Linux, a file that vanishes with the process unless it is linked."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_DESCRIPTORS):
        with suppress(OSError):  # the file system has none
            return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, mode), "w+b")
    return None


def _create(path: str, mode: int) -> BinaryIO:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))


def _give_name(file: BinaryIO, path: str, mode: int) -> None:
    try:  # a descriptor, though unused, makes Python follow the link
        os.link(f"{_DESCRIPTORS}/{file.fileno()}", path, src_dir_fd=file.fileno())
    except OSError:
        file.seek(0)
        with _create(path, mode) as copy:
            _pour(file, copy)


def _pour(source: BinaryIO, target: BinaryIO) -> None:
    shutil.copyfileobj(source, target)
    target.flush()
    if stat.S_ISREG(os.fstat(target.fileno()).st_mode):
        os.fsync(target.fileno())


def _copy_into(source: str, target: str) -> None:
    with open(source, "rb") as new, open(target, "wb") as file:
        _pour(new, file)


def _is_held_open(path: str, status: os.stat_result) -> bool:
    """Whether `path` names a descriptor, or a file that this process has open for writing.

    One that is only being read is better replaced: the reader then finishes the old contents.
    """
    if re.fullmatch(r"/dev/fd|/proc/.*/fd", os.path.realpath(os.path.dirname(path))):
        return True
    for link in glob.glob(f"{_DESCRIPTORS}/*"):
        with suppress(OSError):  # it has been closed since
            if os.lstat(link).st_mode & stat.S_IWUSR and os.path.samestat(os.stat(link), status):
                return True
    return False


def _move(source: str, target: str, undo: ExitStack) -> None:
    """Rename a file. The way back is noted first, since an interrupt can come at any point."""

    def move_back() -> None:
        if not os.path.lexists(source):
            os.rename(target, source)

    undo.callback(move_back)
    os.replace(source, target)


class _Draft:
    """The next contents of a file. A link is followed, and the owner and permissions are kept."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        path = os.fspath(path)
        if os.path.isdir(path):
            raise IsADirectoryError(f"cannot save to {path}: it is a folder")
        self.target = os.path.realpath(path)
        self._old = old = os.stat(path) if os.path.exists(path) else None
        self._backup: str | None = None
        self._beside, self._in_place = True, False
        if old is not None:
            if is_file := stat.S_ISREG(old.st_mode):
                os.close(os.open(path, os.O_WRONLY))  # a rename would replace a read-only file
            named = is_file and old.st_nlink > 0
            self._beside = named and os.access(os.path.dirname(self.target), os.W_OK)
            # An empty file is usually a temporary one, which another process may hold open.
            shared = old.st_nlink > 1 or not old.st_size or _is_held_open(path, old)
            self._in_place = shared or not self._beside
            self.target = self.target if named else path
        folder = os.path.dirname(self.target) if self._beside else tempfile.gettempdir()
        self._path = os.path.join(folder, f".{uuid.uuid4().hex}.partial")

    def __enter__(self) -> _Draft:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            os.remove(self._path)

    @contextmanager
    def _naming_the_target(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno and error.filename in (None, self._path):
                error.filename = self.target
            raise

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        folder, mode = os.path.dirname(self._path), 0o666 if self._old is None else 0o600
        os.makedirs(folder, exist_ok=True)
        with (
            self._naming_the_target(),
            (nameless := _nameless(folder, mode)) or _create(self._path, mode) as file,
        ):
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                _give_name(file, self._path, mode)
        if self._old is not None and not self._in_place:
            self._in_place = not self._take_after(self._old)

    def _take_after(self, old: os.stat_result) -> bool:
        """Give the draft the old file's owner, permissions and attributes, if that is allowed."""
        new = os.stat(self._path)
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            try:
                os.chown(self._path, old.st_uid, old.st_gid)
            except OSError:
                return False
        with suppress(OSError):  # the file system has no permissions
            shutil.copystat(self.target, self._path)
        with suppress(OSError):
            os.utime(self._path, ns=(new.st_atime_ns, new.st_mtime_ns))
        return True

    def changes_nothing(self) -> bool:
        return os.path.isfile(self.target) and filecmp.cmp(self._path, self.target, shallow=False)

    def _renames(self, rename: Callable[[], None]) -> bool:
        """Try a rename. A file that is mounted by itself, as in a container, allows none."""
        if not self._in_place:
            try:
                rename()
            except OSError as error:
                if error.errno != errno.EBUSY:
                    raise
                self._in_place = True
        return not self._in_place

    def step_aside(self, suffix: str, undo: ExitStack) -> None:
        """Leave nothing to read at the target, and keep its old contents."""
        if not os.path.isfile(self.target):
            return
        backup = (self.target if self._beside else self._path) + suffix
        if not self._renames(lambda: _move(self.target, backup, undo)):
            try:
                with open(self.target, "rb") as old, _create(backup, 0o600) as copy:
                    _pour(old, copy)
            except BaseException:
                with suppress(OSError):
                    os.remove(backup)
                raise
            undo.callback(self._restore, backup)
            os.truncate(self.target, 0)
        self._backup = backup

    def _restore(self, backup: str) -> None:
        try:
            _copy_into(backup, self.target)
        except OSError as error:
            raise OSError(f"cannot write {self.target}; what it held is in {backup}") from error
        os.remove(backup)

    def step_in(self, undo: ExitStack) -> None:
        """Put the new contents where `step_aside` made room."""
        if self._in_place:
            with self._naming_the_target():
                _copy_into(self._path, self.target)
        else:
            _move(self._path, self.target, undo)

    def drop_backup(self) -> None:
        if self._backup is not None:
            with suppress(OSError):
                os.remove(self._backup)

    def replace(self) -> None:
        """Take the old file's place, in one step if a rename will do."""
        if not self._renames(lambda: os.replace(self._path, self.target)):
            _swap([self])


def _swap(drafts: list[_Draft], stale: Collection[str] = ()) -> str:
    """Replace all the files or none, and set `stale` ones aside. Returns their new ending."""
    suffix = _free_suffix([*stale, *(draft.target for draft in drafts)])
    with ExitStack() as undo:
        for path in stale:
            _move(path, path + suffix, undo)
        for draft in reversed(drafts):
            draft.step_aside(suffix, undo)
        for draft in drafts:
            draft.step_in(undo)
        undo.pop_all()
    for draft in drafts:
        draft.drop_backup()
    return suffix


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file to write, whose contents `path` gets only if the block ends without an error.

    The folder is made if need be.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device has nothing to lose
        with open(path, "wb") as file:
            yield file
        return
    with _Draft(path) as draft:
        with draft.open() as file:
            yield file
        draft.replace()


def write_together(
    files: Mapping[str, Content], readers: Mapping[str, Iterable[str]] | None = None
) -> dict[str, str]:
    """Replace files that only make sense together. List last the one that a reader opens first.

    All are written before any is touched. Then the old ones step aside before the new ones come
    in, so even a process that is killed leaves no mixture that would load.

    `readers` names, for some of the files, others that depend on their present contents. If
    those change, the others are left set aside. The result has the new name of each.
    """
    with ExitStack() as stack:
        drafts = {path: stack.enter_context(_Draft(path)) for path in files}
        for path, draft in drafts.items():
            with draft.open() as file:
                content = files[path]
                file.write(content) if isinstance(content, bytes) else content(file)
        changed = [path for path, draft in drafts.items() if not draft.changes_nothing()]
        stale = [other for path in changed for other in (readers or {}).get(path, ())]
        stale = [path for path in stale if os.path.isfile(path)]
        if len(changed) < 2 and not stale:  # every mixture is the old set or the new
            for draft in drafts.values():
                draft.replace()
            return {}
        suffix = _swap(list(drafts.values()), stale)
    return {path: path + suffix for path in stale}
