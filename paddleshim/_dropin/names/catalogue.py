"""The modules and names that each release of Paddle has.

`releases.zip` has a JSON file for each release, which `tests/parity/release_names.py` records from
real Paddle. None is read until a program asks for a name that is in doubt.

    modules   {module: {name: index into `objects`}}
    objects   ["KIND PATH ..."]: module, class, function or value, and the object's other paths
    exports   {module: its `__all__`}
    classes   {class: its public attributes}
"""

from __future__ import annotations

import functools
import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

from paddleshim._core.versions import RELEASES, release

#: 2.4 cannot be installed any more, so it is taken to have the names of both its neighbours.
_RECORDS = {"2.4": ("2.6", "1.8")}


class Entry(NamedTuple):
    """What a name stands for in Paddle."""

    kind: str
    #: The other dotted paths of the same object, the documented ones first.
    homes: tuple[str, ...]


@functools.cache
def _read(version: str) -> dict[str, Any]:
    with zipfile.ZipFile(Path(__file__).with_name("releases.zip")) as archive:
        return json.loads(archive.read(f"{version}.json"))


def selected() -> str:
    """The release in force, as "2.6"."""
    return release.version.rpartition(".")[0]


def _records(version: str | None = None) -> list[dict[str, Any]]:
    version = version or selected()
    return [_read(name) for name in _RECORDS.get(version, (version,))]


def modules(version: str | None = None) -> set[str]:
    """Every module of a release, by default the selected one."""
    return {name for record in _records(version) for name in record["modules"]}


def is_module(path: str, version: str | None = None) -> bool:
    """Whether a release has this module."""
    return any(path in record["modules"] for record in _records(version))


def find(module: str, name: str, version: str | None = None) -> Entry | None:
    """What `from module import name` gives in a release."""
    for record in _records(version):
        if (index := record["modules"].get(module, {}).get(name)) is not None:
            kind, *homes = record["objects"][index].split()
            return Entry(kind, tuple(homes))
    path = f"{module}.{name}"
    return Entry("module", (path,)) if is_module(path, version) else None


def exports(module: str) -> list[str]:
    """The names that `from module import *` gives."""
    record = next(record for record in _records() if module in record["modules"])
    if module in record["exports"]:
        return record["exports"][module].split()
    return [name for name in record["modules"][module] if not name.startswith("_")]


def is_documented(module: str, name: str) -> bool:
    """Whether a name is in its module's `__all__`."""
    return any(name in record["exports"].get(module, "").split() for record in _records())


def releases_with(module: str, name: str) -> list[str]:
    """The releases that have a name, oldest first."""
    return [version for version in RELEASES if find(module, name, version)]


@functools.cache
def members(owner: str, version: str) -> frozenset[str]:
    """The names in a module, or the public attributes of a documented class."""
    return frozenset(
        name
        for record in _records(version)
        for name in record["modules"].get(owner) or record["classes"].get(owner, "").split()
    )


@functools.cache
def added_since(version: str, owner: str) -> frozenset[str]:
    """The names of a module or class that the newest release has, and an older one lacks."""
    if not members(owner, version):
        return frozenset()  # the older one keeps it elsewhere, so its names are not known
    added = members(owner, max(RELEASES)) - members(owner, version)
    return frozenset(name for name in added if not is_module(f"{owner}.{name}", version))
