"""The files that an import statement would run, found without running any."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

_IMPORTS_PADDLE = re.compile(rb"^\s*(import|from) paddle\b", re.MULTILINE)


def files_of(name: str, importer: Path, root: Path) -> Iterator[Path]:
    """The source of each package on the way to a module, and of the module itself.

    `name` may begin with dots, and end with something that is no module. `root` is the folder of
    the script. Installed packages are entered only if they import `paddle` somewhere.
    """
    parts = name.lstrip(".").split(".")
    if level := len(name) - len(name.lstrip(".")):
        places: Sequence[str] = [str(importer.joinpath(*[".."] * level).resolve())]
    elif parts[0] in ("paddle", "paddleshim", *sys.builtin_module_names):
        return
    elif PathFinder.find_spec(parts[0], [str(root)]):
        places = [str(root)]
    elif _is_built_on_paddle(parts[0]):
        places = sys.path
    else:
        return
    for part in parts:
        if (spec := PathFinder.find_spec(part, list(places))) is None:
            return
        if spec.origin and spec.origin.endswith(".py"):
            yield Path(spec.origin)
        places = _folders(spec.submodule_search_locations)


def _folders(locations: object) -> list[str]:
    # A namespace package's list would look its parent up in `sys.modules` if it were iterated.
    return list(getattr(locations, "_path", locations) or ())  # type: ignore[call-overload]


@functools.cache
def _is_built_on_paddle(package: str) -> bool:
    spec = None if package in sys.stdlib_module_names else PathFinder.find_spec(package)
    if spec is None:
        return False
    folders = map(Path, _folders(spec.submodule_search_locations))
    files = [file for folder in folders for file in folder.rglob("*.py")] or [
        Path(spec.origin or "")
    ]
    return any(file.is_file() and _IMPORTS_PADDLE.search(file.read_bytes()) for file in files)
