"""Images in a folder of your own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._kernels.image_files import library
from paddleshim.io import Dataset
from paddleshim.vision.image import get_image_backend

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


def has_valid_extension(filename: str, extensions: Sequence[str]) -> bool:
    """Whether the name has one of these endings, in either case."""
    if isinstance(extensions, str):
        raise AssertionError(f"extensions must be a list or tuple, not {extensions!r}")
    return filename.lower().endswith(tuple(map(str.lower, extensions)))


def pil_loader(path: str) -> Any:
    """A Pillow image in RGB."""
    with library("PIL.Image").open(path) as image:
        return image.convert("RGB")


def cv2_loader(path: str) -> Any:
    """An array in RGB."""
    image = library("cv2").imread(path)
    if image is None:
        raise OSError(f"{path} is not an image that OpenCV can read")
    return np.ascontiguousarray(image[..., ::-1])


def default_loader(path: str) -> Any:
    """An RGB image, from the backend that `set_image_backend` chose."""
    return (cv2_loader if get_image_backend() == "cv2" else pil_loader)(path)


class _Folder(Dataset):
    samples: list[Any]

    def __init__(
        self,
        root: Any,
        loader: Callable[[str], Any] | None = None,
        extensions: Sequence[str] | None = None,
        transform: Any = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        self.root, self.loader, self.transform = root, loader or default_loader, transform
        self.extensions = IMG_EXTENSIONS if extensions is is_valid_file is None else extensions
        self._is_valid_file = is_valid_file
        self._scan(os.path.expanduser(root))
        if not self.samples:
            endings = f" that end in {list(self.extensions)}" if self.extensions else ""
            raise RuntimeError(f"{type(self).__name__} found no files{endings} under {root}")

    def _paths(self, folder: str) -> Iterator[str]:
        for parent, _, names in sorted(os.walk(folder, followlinks=True)):
            for path in (os.path.join(parent, name) for name in sorted(names)):
                named = self.extensions is None or has_valid_extension(path, self.extensions)
                if named and (self._is_valid_file is None or self._is_valid_file(path)):
                    yield path

    def _scan(self, root: str) -> None:
        self.samples = list(self._paths(root))

    def _load(self, path: str) -> Any:
        sample = self.loader(path)
        return sample if self.transform is None else self.transform(sample)

    def __len__(self) -> int:
        return len(self.samples)


class ImageFolder(_Folder):
    """The images anywhere under `root`, in order of path, each in a list of one."""

    def __getitem__(self, index: int) -> list[Any]:
        return [self._load(self.samples[index])]


class DatasetFolder(_Folder):
    """Images and their classes, which are the folders in `root`, numbered in order of name."""

    def _find_classes(self, dir: str) -> tuple[list[str], dict[str, int]]:
        classes = sorted(entry.name for entry in os.scandir(dir) if entry.is_dir())
        return classes, _files.numbered(classes)

    def _scan(self, root: str) -> None:
        self.classes, self.class_to_idx = self._find_classes(root)
        self.samples = [
            (path, target)
            for name, target in sorted(self.class_to_idx.items())
            for path in self._paths(os.path.join(root, name))
        ]
        self.targets = [target for _, target in self.samples]

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, target = self.samples[index]
        return self._load(path), target


export(globals())
