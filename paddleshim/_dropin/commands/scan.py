"""`paddleshim scan`: what some code needs that paddleshim lacks, without running the code."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from paddleshim._core import versions
from paddleshim._dropin.project import stated_release
from paddleshim._dropin.scanning import releases, sources
from paddleshim._dropin.scanning.findings import Finding, Scan
from paddleshim._dropin.scanning.sources import Location, Unreadable

_MOST_CLUES = 8


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddleshim scan",
        description="List what some code needs of `paddle` that paddleshim lacks, and the release "
        "of Paddle that the code seems written for. The code is not run.",
        epilog="The exit status is 1 if something would stop a file from being imported or run, or "
        "a file could not be read, and 2 for a bad command.",
    )
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a script, notebook or folder")
    add("--follow", action="store_true", help="also read what these scripts import")
    add("--strict", action="store_true", help="also fail for what matters only if its line runs")
    add("--paddle-version", metavar="X.Y", help="the release to judge by (the code's own)")
    add("--json", action="store_true", help="print the report as JSON")
    return parser


def main(argv: Sequence[str]) -> int:
    """Scan, print the report, and give the exit status."""
    parser = _parser()
    options = parser.parse_args(argv)
    for path in options.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")
        if options.follow and path.is_dir():
            parser.error(f"--follow starts from scripts, but {path} is a folder")
    try:
        chosen = options.paddle_version and versions.shorten(options.paddle_version)
        stated = stated_release(*options.paths)
    except ValueError as error:
        parser.error(str(error))

    scan = Scan()
    for found in dict.fromkeys(item for path in options.paths for item in sources.find(path)):
        if isinstance(found, Unreadable):
            scan.unreadable.append(found)
        else:
            scan.read(found, is_script=found in options.paths)
    if options.follow:
        scan.follow(options.paths)
    if not (scan.collected or scan.unreadable):
        parser.error(f"no script or notebook in {', '.join(map(str, options.paths))}")
    scan.clues += releases.from_mode(scan.uses)
    if stated:
        clue = releases.Clue(Location(str(stated[1])), "states its release", stated[:1], True)
        scan.clues = [clue, *(each._replace(stated=False) for each in scan.clues)]

    release = releases.choose(scan.clues)
    findings = list(dict.fromkeys(scan.findings(chosen or release)))
    text = _json(scan, findings) if options.json else "\n".join(_lines(scan, findings))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    failures = [not each.guarded if options.strict else each.stops for each in findings]
    return int(bool(scan.unreadable) or any(failures))


def _distinct(clues: Sequence[releases.Clue]) -> list[releases.Clue]:
    """The first clue of each kind, those that argue against the default release first."""
    first: dict[str, releases.Clue] = {}
    for clue in clues:
        first.setdefault(clue.text, clue)
    default = releases.choose([])
    ranked = sorted(first.values(), key=lambda clue: (not clue.stated, default in clue.releases))
    return ranked[:_MOST_CLUES]


def _count_names(scan: Scan) -> int:
    return len({use.name for use in scan.uses if "()" not in use.name and use.name[0] != "."})


def _json(scan: Scan, findings: list[Finding]) -> str:
    def flat(record: Any) -> dict[str, Any]:
        fields = record._asdict()
        return {**fields.pop("location")._asdict(), **fields}

    report = {
        "files": len(scan.collected),
        "names": _count_names(scan),
        "unsupported": list(map(flat, findings)),
        "unreadable": list(map(flat, scan.unreadable)),
        "paddle_version": releases.choose(scan.clues),
        "version_clues": list(map(flat, _distinct(scan.clues))),
    }
    return json.dumps(report, indent=2)


def _lines(scan: Scan, findings: list[Finding]) -> Iterator[str]:
    groups = {
        "Stops its file": [each for each in findings if each.stops],
        "Matters only if its line runs": [f for f in findings if not (f.stops or f.guarded)],
        "Has a fallback": [each for each in findings if each.guarded],
    }
    for title, group in groups.items():
        if group:
            yield f"{title}:"
            yield from (f"  {each.location}: {each.name}: {each.reason}" for each in group)
    for location, reason in scan.unreadable:
        yield f"{location}: not scanned: {reason}"
    stopping, possible, guarded = ({each.name for each in group} for group in groups.values())
    counts = {
        "Files": len(scan.collected),
        "paddle names": _count_names(scan),
        "stopping": len(stopping),
        "only if run": len(possible - stopping),
        "with a fallback": len(guarded - possible - stopping),
        "not scanned": len(scan.unreadable),
    }
    if findings or scan.unreadable:
        yield ""
    yield ", ".join(f"{k}: {n}" for k, n in counts.items() if n or k == "stopping") + "."
    release = releases.choose(scan.clues)
    if release == releases.choose([]):
        yield f"The default release, Paddle {release}, seems to suit this code."
    else:
        yield f"This code seems to need --paddle-version {release}."
    for clue in _distinct(scan.clues):
        yield f"  {clue.location}: {clue.text} (suits {' or '.join(clue.releases)})"
