"""The last line of an uncaught error that another release would not have raised."""

from __future__ import annotations

import re
import sys
from types import TracebackType

from paddleshim._core import versions

#: What NumPy and Python say when a 0-D array or tensor is used as a sequence.
_ZERO_DIM = re.compile(
    r"array is 0-dimensional|0-d (array|tensor)|zero-dimensional arrays|len\(\) of unsized object"
    r"|invalid index to scalar variable|array of dimension 0",
    re.IGNORECASE,
)
#: `x.tolist()[0]` and `x.shape[0]` fail in ordinary words, so the line has to show them.
_ZERO_DIM_LINES = {
    r"object is not (subscriptable|iterable)|has no len\(\)": r"\.tolist\(\)",
    r"(list|tuple) index out of range": r"(loss|cost|acc|mean\(|sum\().*\.shape\[(0|-1)\]",
}
_ABSENT = re.compile(
    r"module '(?P<owner>paddle[\w.]*)' has no attribute '(?P<name>\w+)'"
    r"|No module named '(?P<parent>paddle[\w.]*)\.(?P<child>\w+)'"
    r"|cannot import name '(?P<member>\w+)' from '(?P<source>paddle[\w.]*)'"
)


def install() -> None:
    """Have the interpreter print the advice after a traceback."""
    report = sys.excepthook

    def advise(
        kind: type[BaseException], error: BaseException, frames: TracebackType | None
    ) -> None:
        report(kind, error, frames)
        if advice := advice_for(error):
            print(f"paddleshim: {advice}", file=sys.stderr)

    sys.excepthook = advise


def advice_for(error: BaseException) -> str | None:
    """Which release to run with, if the error or its cause shows that and does not end with it."""
    from traceback import TracebackException

    found: TracebackException | None = TracebackException.from_exception(error)
    is_outermost = True
    while found is not None:
        message = str(found).strip()
        if said := re.search(r"Paddle [\d.]+ [^;]*; run with --paddle-version .*", message):
            return None if is_outermost and message.endswith(said[0]) else said[0]
        lines = [frame.line or "" for frame in found.stack[-1:]]
        if advice := _about_scalars(message, "".join(lines)) or _about_names(message):
            return advice
        found, is_outermost = found.__cause__ or found.__context__, False
    return None


def _about_scalars(message: str, line: str) -> str | None:
    matches = _ZERO_DIM.search(message) or any(
        re.search(words, message) and re.search(code, line)
        for words, code in _ZERO_DIM_LINES.items()
    )
    return versions.ZERO_DIM_HINT if matches and versions.release.zero_dim else None


def _about_names(message: str) -> str | None:
    from paddleshim._dropin.names import catalogue

    if not (match := _ABSENT.search(message)):
        return None
    module = (match["owner"] or match["parent"] or match["source"]).replace("paddleshim", "paddle")
    name = match["name"] or match["child"] or match["member"]
    others = catalogue.releases_with(module, name)
    if not others or catalogue.selected() in others:
        return None
    return versions.hint(others[-1], f"has {module}.{name}")
