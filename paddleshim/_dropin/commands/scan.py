"""`paddleshim scan`: what some code needs that paddleshim lacks, without running the code."""

from __future__ import annotations

import argparse
import codecs
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from paddleshim._dropin.scanning import releases, sources
from paddleshim._dropin.scanning.sources import Code, Location, Unreadable
from paddleshim._dropin.scanning.support import gap
from paddleshim._dropin.scanning.uses import Collector, Use, is_within


class Finding(NamedTuple):
    """An unsupported name, where it is used."""

    location: Location
    name: str
    reason: str
    guarded: bool


@dataclass
class Scan:
    """What has been read so far."""

    files: int = 0
    uses: list[Use] = field(default_factory=list)
    patched: set[str] = field(default_factory=set)
    clues: list[releases.Clue] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)

    def read(self, file: Path) -> None:
        """Add a script, a notebook or a list of requirements."""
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
        self.files += 1
        pieces = list(sources.parse(file, content))
        self.unreadable += [piece for piece in pieces if isinstance(piece, Unreadable)]
        codes = [piece for piece in pieces if isinstance(piece, Code)]
        collector = Collector()
        try:
            collector.read(codes)
        except RecursionError:
            self.unreadable.append(Unreadable(Location(str(file)), "too deeply nested"))
        self.uses += sorted(collector.uses, key=lambda use: use.location)
        self.patched |= collector.patched
        self.clues += releases.from_names(collector.uses)
        for code in codes if collector.uses else ():
            self.clues += releases.from_idioms(code)

    def findings(self) -> Iterator[Finding]:
        """The uses that would fail. A guarded import guards the later uses in its file too."""
        optional = {(u.location.file, u.name) for u in self.uses if u.guarded and u.module}
        for use in self.uses:
            missing = gap(use.name, use.module)
            if missing is None or missing.name in self.patched:
                continue
            if use.fallback_for and not any(gap(u.name, u.module) for u in use.fallback_for):
                continue
            guarded = use.guarded or any(
                file == use.location.file and is_within(name, missing.name) and not use.module
                for file, name in optional
            )
            yield Finding(use.location, use.name, missing.reason, guarded)


def main(argv: Sequence[str]) -> int:
    """Scan, print the report, and give the exit status."""
    parser = argparse.ArgumentParser(
        prog="paddleshim scan",
        description="List the `paddle` names in some code that paddleshim lacks, and the release "
        "of Paddle that the code seems written for. The code is not run.",
        epilog="The exit status is 1 if a name that is not guarded is unsupported or a file could "
        "not be read, and 2 for a bad command.",
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a script, notebook or folder"
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    options = parser.parse_args(argv)
    for path in options.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")

    scan = Scan()
    for found in dict.fromkeys(item for path in options.paths for item in sources.find(path)):
        if isinstance(found, Unreadable):
            scan.unreadable.append(found)
        else:
            scan.read(found)
    scan.clues += releases.from_mode(scan.uses)
    if not (scan.files or scan.unreadable):
        parser.error(f"no script or notebook in {', '.join(map(str, options.paths))}")
    findings = list(dict.fromkeys(scan.findings()))
    text = _json(scan, findings) if options.json else "\n".join(_lines(scan, findings))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    return int(bool(scan.unreadable) or not all(finding.guarded for finding in findings))


def _distinct(clues: Sequence[releases.Clue]) -> list[releases.Clue]:
    """The first clue of each kind."""
    first: dict[str, releases.Clue] = {}
    for clue in clues:
        first.setdefault(clue.text, clue)
    return list(first.values())


def _json(scan: Scan, findings: list[Finding]) -> str:
    def flat(record: Any) -> dict[str, Any]:
        fields = record._asdict()
        return {**fields.pop("location")._asdict(), **fields}

    report = {
        "files": scan.files,
        "names": len({use.name for use in scan.uses}),
        "unsupported": list(map(flat, findings)),
        "unreadable": list(map(flat, scan.unreadable)),
        "paddle_version": releases.choose(scan.clues),
        "version_clues": list(map(flat, _distinct(scan.clues))),
    }
    return json.dumps(report, indent=2)


def _lines(scan: Scan, findings: list[Finding]) -> Iterator[str]:
    for location, name, reason, guarded in findings:
        yield f"{location}: {name}: {reason}{' (guarded)' if guarded else ''}"
    for location, reason in scan.unreadable:
        yield f"{location}: not scanned: {reason}"
    needed = {finding.name for finding in findings if not finding.guarded}
    counts = {
        "Files": scan.files,
        "paddle names": len({use.name for use in scan.uses}),
        "unsupported": len(needed),
        "unsupported but guarded": len({finding.name for finding in findings} - needed),
        "not scanned": len(scan.unreadable),
    }
    if findings or scan.unreadable:
        yield ""
    yield ", ".join(f"{k}: {n}" for k, n in counts.items() if n or k == "unsupported") + "."
    release = releases.choose(scan.clues)
    if release == releases.choose([]):
        yield f"The default release, Paddle {release}, seems to suit this code."
    else:
        yield f"This code seems to need --paddle-version {release}."
    for clue in _distinct(scan.clues):
        yield f"  {clue.location}: {clue.text} (suits {' or '.join(clue.releases)})"
