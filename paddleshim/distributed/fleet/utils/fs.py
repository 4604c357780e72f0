"""`LocalFS`: the local file system, with the interface of Paddle's remote ones."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from paddleshim._core.namespace import export
from paddleshim._unsupported import Unsupported

HDFSClient = Unsupported("HDFSClient", "mount the file system, and use LocalFS")


class FSFileExistsError(FileExistsError):
    """A path is taken."""


class FSFileNotExistsError(FileNotFoundError):
    """A path leads nowhere."""


class LocalFS:
    """Files and folders on this machine."""

    def is_exist(self, fs_path: str) -> bool:
        return os.path.exists(fs_path)

    def is_file(self, fs_path: str) -> bool:
        return os.path.isfile(fs_path)

    def is_dir(self, fs_path: str) -> bool:
        return os.path.isdir(fs_path)

    def need_upload_download(self) -> bool:
        return False

    def ls_dir(self, fs_path: str) -> tuple[list[str], list[str]]:
        """The names of a folder's folders, and of its files."""
        _, folders, files = next(os.walk(fs_path), ("", [], []))
        return folders, files

    def list_dirs(self, fs_path: str) -> list[str]:
        return self.ls_dir(fs_path)[0]

    def mkdirs(self, fs_path: str) -> None:
        if self.is_file(fs_path):
            raise AssertionError(f"{fs_path} is a file")
        os.makedirs(fs_path, exist_ok=True)

    def touch(self, fs_path: str, exist_ok: bool = True) -> None:
        if not self.is_exist(fs_path):
            Path(fs_path).touch()
        elif not exist_ok:
            raise FSFileExistsError(fs_path)

    def delete(self, fs_path: str) -> None:
        """Remove a file, or a folder with all that it holds, if there is one."""
        if self.is_exist(fs_path):
            (shutil.rmtree if self.is_dir(fs_path) else os.remove)(fs_path)

    def rename(self, fs_src_path: str, fs_dst_path: str) -> None:
        os.rename(fs_src_path, fs_dst_path)

    def mv(
        self, src_path: str, dst_path: str, overwrite: bool = False, test_exists: bool = False
    ) -> None:
        """Rename. The source must exist, whatever `test_exists` says."""
        if not self.is_exist(src_path):
            raise FSFileNotExistsError(src_path)
        if self.is_exist(dst_path) and not overwrite:
            raise FSFileExistsError(dst_path)
        self.delete(dst_path)
        self.rename(src_path, dst_path)


export(globals())
