"""Scripts and notebooks as syntax trees."""

from __future__ import annotations

import ast
import json
import os
import re
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_SUFFIXES = (".py", ".pyw", ".ipynb")
#: The magics whose argument, or cell, is Python.
_PYTHON_MAGICS = ("time", "timeit", "capture", "prun", "debug", "writefile")
_TIMED = re.compile(r"^([ \t]*(?:[\w, ]+=[ \t]*)?)%time(?:it)?[ \t]+(?!-)", re.MULTILINE)
#: `!ls`, `%cd ..`, `files = !ls` and `paddle.add?`.
_MAGIC = re.compile(r"([ \t]*)(?:(?:[\w, ]+=[ \t]*)?[!%].*|\?.*|[\w.*]+\?+\s*)")


class Location(NamedTuple):
    """A place in a file. In a notebook, `line` counts from the top of the cell."""

    file: str
    cell: int | None = None
    line: int | None = None

    def __str__(self) -> str:
        parts = self.file, self.cell and f"cell {self.cell}", self.line
        return ":".join(str(part) for part in parts if part)


class Code(NamedTuple):
    """A script, or one cell of a notebook."""

    location: Location
    tree: ast.Module


class Unreadable(NamedTuple):
    """A file, folder or cell that could not be scanned."""

    location: Location
    reason: str


def is_requirements(path: Path) -> bool:
    """Whether this is a list of packages for pip."""
    return path.match("*requirements*.txt")


def find(path: Path) -> Iterator[Path | Unreadable]:
    """A file itself, or the sources in a folder, outside hidden folders and environments."""
    if not path.is_dir():
        yield path
        return
    failures: list[OSError] = []
    for folder, children, names in os.walk(path, onerror=failures.append):
        children[:] = sorted(name for name in children if not _is_foreign(Path(folder, name)))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if file.suffix.lower() in _SUFFIXES or is_requirements(file):
                yield file
    yield from (Unreadable(Location(error.filename), str(error.strerror)) for error in failures)


def _is_foreign(folder: Path) -> bool:
    markers = (folder / "pyvenv.cfg", folder / "conda-meta")
    return folder.name.startswith(".") or any(map(os.path.exists, markers))


def parse(file: Path, content: bytes) -> Iterator[Code | Unreadable]:
    """A script's code, or that of each Python cell of a notebook."""
    if file.suffix.lower() != ".ipynb":
        yield _parse(content, Location(str(file)))
        return
    try:
        cells = list(_cells(content))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        yield Unreadable(Location(str(file)), f"not a notebook of format 4 ({error!r})")
        return
    for number, text in cells:
        if (python := _python_of(text)) is not None:
            yield _parse_cell(python, Location(str(file), number))


def _parse(source: str | bytes, location: Location) -> Code | Unreadable:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the scanned code's style
            return Code(location, ast.parse(source))
    except SyntaxError as error:
        return Unreadable(location._replace(line=error.lineno), error.msg)
    except (ValueError, RecursionError) as error:
        return Unreadable(location, str(error))


def _cells(content: bytes) -> Iterator[tuple[int, str]]:
    for number, cell in enumerate(json.loads(content)["cells"], 1):
        if cell["cell_type"] == "code":
            yield number, "".join(cell["source"]).replace("\r\n", "\n")


def _python_of(cell: str) -> str | None:
    """A cell without its cell magic, or None if that makes it another language."""
    magic = re.match(r"\s*%%(\w+)(.*)", cell)
    if magic is None:
        return cell
    name, arguments = magic.groups()
    if name not in _PYTHON_MAGICS or (name == "writefile" and ".py" not in arguments):
        return None
    return cell.replace("%%", "#", 1)


def _parse_cell(cell: str, location: Location) -> Code | Unreadable:
    """Blank the magics that the parser stops at: `% 2` may also continue an expression."""
    lines = _TIMED.sub(r"\1", textwrap.dedent(cell)).split("\n")
    while isinstance(result := _parse("\n".join(lines), location), Unreadable):
        index = min(result.location.line or 1, len(lines)) - 1
        if not (magic := _MAGIC.fullmatch(lines[index])):
            break
        is_continued = lines[index].endswith("\\")
        lines[index] = f"{magic[1]}pass"
        if is_continued and index + 1 < len(lines):
            lines[index + 1] = f"{magic[1]}!{lines[index + 1]}"
    return result
