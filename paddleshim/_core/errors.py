"""Errors in Paddle's terms: its exception types, and the user's own line."""

from __future__ import annotations

import linecache
import os
import re
import sys
import warnings
from collections.abc import Collection
from types import FrameType
from typing import NamedTuple

import torch

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_NAMES_DTYPES = re.compile(r"dtype|floating[ -]point|Half|Float\b|Double|Bool|[cC]omplex")


class OutOfRangeError(IndexError, ValueError):
    """An index outside a tensor. Paddle raises either base class, depending on the operator."""


class UnsupportedDtypeError(RuntimeError, TypeError):
    """Paddle raises RuntimeError for this in eager mode and TypeError in static mode."""


class WrongDtypeError(UnsupportedDtypeError, ValueError):
    """Paddle raises ValueError too, where the dtypes are supported but do not go together."""


class ShapeMismatchError(ValueError, RuntimeError, AssertionError):
    """Operands that do not fit. Where Paddle checks that in Python, it raises any of these."""


class MissingFeedError(KeyError, ValueError):
    """Paddle 3 raises KeyError for this, and Paddle 2 ValueError."""

    __str__ = ValueError.__str__  # KeyError's would quote the message


class EOFException(Exception):
    """A started data loader has no more batches."""


class Origin(NamedTuple):
    """A line of the user's program."""

    file: str
    line: int
    #: Where the call is in its function's bytecode, which tells the calls of one line apart.
    offset: int = 0

    def __str__(self) -> str:
        source = linecache.getline(self.file, self.line).strip()
        return f'  File "{self.file}", line {self.line}' + (f"\n    {source}" if source else "")


def _user_frame() -> tuple[FrameType, int]:
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith((_PACKAGE, "<paddleshim")):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def origin() -> Origin:
    """The nearest caller outside paddleshim."""
    frame, _ = _user_frame()
    return Origin(frame.f_code.co_filename, frame.f_lineno, frame.f_lasti)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the nearest caller outside paddleshim."""
    warnings.warn(message, category, stacklevel=_user_frame()[1])


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse an argument that is not one of `choices`."""
    if value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} should be one of {listed}, but received {value!r}")


def translate(error: Exception, call: str) -> Exception:
    """The exception that Paddle raises where torch raised `error` in `call`.

    Torch reports bad arguments as RuntimeError and bad axes as IndexError; both are mostly
    ValueError in Paddle. The kernels' own ValueError and TypeError pass unchanged.
    """
    text = str(error)
    if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in text:
        return MemoryError(f"(ResourceExhausted) {call}: {text}")
    if type(error) not in (RuntimeError, IndexError, NotImplementedError, torch.linalg.LinAlgError):
        return error
    if "not implemented for" in text:
        return UnsupportedDtypeError(f"(NotFound) {call} has no kernel for this dtype: {text}")
    if isinstance(error, NotImplementedError):
        return error
    if _NAMES_DTYPES.search(text):
        return WrongDtypeError(f"(InvalidArgument) {call}: {text}")
    if text.startswith("Dimension"):
        return OutOfRangeError(f"(InvalidArgument) {call}: {text}")
    if isinstance(error, IndexError) or "out of bounds" in text:
        return OutOfRangeError(f"(OutOfRange) {call}: {text}")
    return ValueError(f"(InvalidArgument) {call}: {text}")


class _ReversePass:
    """Puts torch's complaint about an overwritten tensor in Paddle's words."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        found = error and re.search(r"is at version (\d+); expected version (\d+)", str(error))
        if found:
            raise RuntimeError(
                "(PermissionDenied) a tensor that the gradient needs was changed in place: "
                f"received tensor_version:{found[1]} != wrapper_version_snapshot:{found[2]}"
            ) from error


reverse_pass = _ReversePass()


class NotSparseError(NotImplementedError, SystemError, TypeError):
    """A method of another layout. Paddle raises each of these, depending on the method."""
