"""Unpacking tar and zip files, and other names from outside that become paths."""

from __future__ import annotations

import os
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from paddleshim._core import errors


def leads_outside(name: str) -> bool:
    """Whether this path could leave the folder that it is joined to, on any system.

    Windows' rules are the wider: it drops the folder for `C:x` and `/x` too, and parts at either
    slash.
    """
    path = PureWindowsPath(name)
    return bool(path.anchor) or ".." in path.parts


def check_inside(names: Iterable[str], owner: str) -> None:
    """Refuse any of these paths that `leads_outside`."""
    for name in filter(leads_outside, names):
        raise ValueError(f"{owner}: {name!r} points outside its folder")


def is_archive(path: str) -> bool:
    """Whether `unpack` takes this file."""
    return tarfile.is_tarfile(path) or zipfile.is_zipfile(path)


def _extract_tar(archive: str, folder: Path) -> None:
    """Only contents are copied, so no member's owner, mode or link takes effect.

    `extractall` is that safe only with a filter, which Python lacks before 3.10.12 and 3.11.4.
    """
    skipped = 0
    with tarfile.open(archive) as tar:
        for member in tar:
            check_inside([member.name], archive)
            target = folder / member.name
            if member.isdir():
                target.mkdir(parents=True, exist_ok=True)
            elif member.isfile() and (content := tar.extractfile(member)):
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
                if member.mode & 0o100:  # a program stays one, for whoever may read it
                    mode = target.stat().st_mode
                    target.chmod(mode | (mode & 0o444) >> 2)
            else:
                skipped += 1
    if skipped:
        errors.warn(f"{skipped} link(s) or special file(s) in {archive} are left out")


def _extract(archive: str, folder: Path) -> None:
    if tarfile.is_tarfile(archive):
        _extract_tar(archive, folder)
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            check_inside(zipped.namelist(), archive)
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


def unpack(fname: str, into: str | None = None) -> str:
    """Unpack an archive's plain files and folders, and give the path that holds everything.

    That is `into`, or else the archive's only top member, or else a folder named after it.
    """
    folder = os.path.dirname(into or fname)
    with tempfile.TemporaryDirectory(".partial", ".", folder or ".") as staging:
        content = Path(staging, "content")
        content.mkdir()
        _extract(fname, content)
        tops = list(content.iterdir())
        if into is None and len(tops) == 1:
            content, into = tops[0], os.path.join(folder, tops[0].name)
        into = into or os.path.splitext(fname)[0]
        _merge(content, Path(into))
    return into
