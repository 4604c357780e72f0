"""Reading a project, and judging what each unsupported name means for it."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from paddleshim._dropin.scanning import imports, releases, sources
from paddleshim._dropin.scanning.sources import Code, Location, Unreadable
from paddleshim._dropin.scanning.support import Gap, gap, method_gap
from paddleshim._dropin.scanning.uses import Collector, Use, is_within


class Finding(NamedTuple):
    """An unsupported name, where it is used."""

    location: Location
    name: str
    reason: str
    guarded: bool
    #: Importing or running the file reaches it, and fails. Otherwise only if its line runs.
    stops: bool


@dataclass
class Scan:
    """What has been read so far."""

    collected: dict[Path, Collector] = field(default_factory=dict)
    clues: list[releases.Clue] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    #: The files that only a function or a branch imports.
    optional: set[str] = field(default_factory=set)

    @property
    def uses(self) -> list[Use]:
        """Those of every file, each file's in order."""
        files = (collector.uses for collector in self.collected.values())
        return [use for uses in files for use in sorted(uses, key=lambda use: use.location)]

    def read(self, file: Path, is_script: bool = False) -> None:
        """Add a module, a script, a notebook or a list of requirements."""
        try:
            content = file.read_bytes()
        except OSError as error:
            self.unreadable.append(Unreadable(Location(str(file)), str(error.strerror)))
            return
        if sources.is_requirements(file):
            # PowerShell's `pip freeze > requirements.txt` writes UTF-16, and pip reads it.
            encoding = "utf-16" if content.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig"
            self.clues += releases.from_pins(str(file), content.decode(encoding, "replace"))
            return
        pieces = list(sources.parse(file, content))
        self.unreadable += [piece for piece in pieces if isinstance(piece, Unreadable)]
        codes = [piece for piece in pieces if isinstance(piece, Code)]
        collector = self.collected[file] = Collector(is_script)
        try:
            collector.read(codes)
        except RecursionError:
            self.unreadable.append(Unreadable(Location(str(file)), "too deeply nested"))
        self.clues += releases.from_names(collector.uses)
        for code in codes if any(use.module for use in collector.uses) else ():
            self.clues += releases.from_idioms(code)

    def follow(self, scripts: list[Path]) -> None:
        """Add the files that these scripts, already read, import directly or through others."""
        known = {file.resolve() for file in self.collected}
        certain, possible = [(file, file.parent) for file in scripts], list[tuple[Path, Path]]()
        while certain or possible:  # what is certain first, so that a file is met at its surest
            is_certain = bool(certain)
            importer, root = (certain or possible).pop()
            if importer not in scripts:
                if importer.resolve() in known:
                    continue
                known.add(importer.resolve())
                self.read(importer)
                self.optional |= set() if is_certain else {str(importer)}
            for use in self.collected.get(importer, Collector()).imports:
                always = is_certain and use.always and not use.guarded
                for file in imports.files_of(use.name, importer, root):
                    near = file.resolve().is_relative_to(Path.cwd())
                    shown = Path(os.path.relpath(file)) if near else file
                    if shown not in scripts:
                        (certain if always else possible).append((shown, root))

    def findings(self, release: str) -> Iterator[Finding]:
        """The uses that would fail. A guarded import guards the later uses in its file too."""
        uses = self.uses
        patched = {name for collector in self.collected.values() for name in collector.patched}
        defined = {name for collector in self.collected.values() for name in collector.defined}
        defined |= {name.rpartition(".")[2] for name in patched}
        tried = {(use.location.file, use.name) for use in uses if use.guarded and use.module}
        for use in uses:
            if use.name.startswith("."):
                is_own = use.call is None or use.name[1:] in defined
                missing = None if is_own else method_gap(use.name[1:], release, use.call)  # type: ignore[arg-type]
            else:
                missing = gap(use.name, use.module, release, use.call)
            if missing is None or missing.name.replace("()", "") in patched:
                continue
            if missing.has_stand_in and use.module and not use.guarded:
                continue  # the import succeeds, and each use of the name is judged by itself
            if use.fallback_for and not any(
                gap(u.name, u.module, release) for u in use.fallback_for
            ):
                continue
            guarded = use.guarded or any(
                file == use.location.file and is_within(name, missing.name) and not use.module
                for file, name in tried
            )
            name = (missing.name if use.name.startswith(".") else use.name).replace("()", "")
            stops = not guarded and self._stops(use, missing)
            yield Finding(use.location, name, missing.reason, guarded, stops)

    def _stops(self, use: Use, missing: Gap) -> bool:
        is_reached = use.always and use.location.file not in self.optional
        fails = missing.is_certain and (use.call is not None or not missing.has_stand_in)
        return is_reached and fails and not use.name.startswith(".")
