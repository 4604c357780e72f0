"""Operators that read and decode image files."""

from __future__ import annotations

import importlib
import io
from typing import Any

import numpy as np
import torch

from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.axes import unknown

#: For each mode: Pillow's name for it, and its channels.
_MODES = {"unchanged": (None, UNKNOWN), "gray": ("L", 1), "rgb": ("RGB", 3)}


def library(module: str) -> Any:
    """A module of Pillow or OpenCV, which only some operations need."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = "opencv-python" if module == "cv2" else "pillow"
        raise ImportError(f"this needs {module}: pip install {package}") from error


@kernel(infer=lambda filename: unknown(1, torch.uint8))
def read_file(filename: str) -> torch.Tensor:
    """The bytes of a file, on the CPU."""
    return torch.from_numpy(np.fromfile(filename, np.uint8))


def _decoded_spec(x: Spec | torch.Tensor, mode: str) -> Spec:
    check_choice("mode", mode, _MODES)
    if x.dtype is not torch.uint8 or x.ndim != 1:
        raise ValueError("(InvalidArgument) decode_jpeg takes a vector of uint8")
    return Spec((_MODES[mode][1], UNKNOWN, UNKNOWN), torch.uint8)


@kernel(infer=_decoded_spec)
def decode_jpeg(x: torch.Tensor, mode: str = "unchanged") -> torch.Tensor:
    """The `[channels, height, width]` pixels of a JPEG file's bytes. It needs Pillow."""
    _decoded_spec(x, mode)
    try:
        image = library("PIL.Image").open(io.BytesIO(x.cpu().numpy().tobytes()), formats=["JPEG"])
        pixels = np.array(image.convert(_MODES[mode][0] or ("L" if image.mode == "L" else "RGB")))
    except OSError as error:
        raise ValueError(f"(InvalidArgument) these bytes are not a JPEG image: {error}") from None
    channels_last = torch.from_numpy(np.atleast_3d(pixels)).to(x.device)
    return channels_last.movedim(-1, 0).contiguous()
