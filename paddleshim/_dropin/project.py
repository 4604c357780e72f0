"""The release that a project states for itself, under `[tool.paddleshim]` in `pyproject.toml`."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from paddleshim._core import versions

KEY = "paddle-version"


def stated_release(*places: str | Path) -> tuple[str, Path] | None:
    """The release in the nearest file that states one, at or above each place in turn."""
    for place in (Path(place).absolute() for place in places):
        for file in (folder / "pyproject.toml" for folder in (place, *place.parents)):
            if os.path.isfile(file) and (version := _read(file)):
                return version, file
    return None


def select_stated_release(*places: str | Path) -> None:
    """Behave as the project says, here and in child processes, unless a release was chosen."""
    if not os.environ.get(versions.ENVIRONMENT_VARIABLE) and (stated := stated_release(*places)):
        versions.select(stated[0])
        os.environ[versions.ENVIRONMENT_VARIABLE] = versions.release.version


def _read(file: Path) -> str | None:
    text = file.read_text("utf-8-sig", "replace") if os.access(file, os.R_OK) else ""
    if "paddleshim" not in text:  # another project's file need not even be valid
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        table = tomllib.loads(text).get("tool", {}).get("paddleshim", {})
        if not isinstance(table, dict) or {key.replace("_", "-") for key in table} - {KEY}:
            raise ValueError(f"the only setting of [tool.paddleshim] is {KEY}")
        return next((versions.shorten(value) for value in table.values()), None)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
