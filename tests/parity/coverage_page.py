"""Rewrite the list of names in docs/coverage.md from the code. With --check, only compare."""

import sys
from collections import defaultdict
from pathlib import Path

import api_surface as api

PAGE = Path(__file__).parents[2] / "docs" / "coverage.md"
MARK = "<!-- The rest is written by tests/parity/coverage_page.py. -->\n"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def names():
    api.load("paddleshim")
    groups, outside = defaultdict(list), defaultdict(int)
    for row in api.read_table():
        if row.scope == "out":
            outside[row.reason] += 1
        else:
            groups[".".join(row.namespace.split(".")[:2])].append((row, api.gap(row)))
    found = [pair for group in groups.values() for pair in group]
    scopes = [
        (scope, sum(not gap for gap in gaps), len(gaps))
        for scope in ("core", "extended")
        for gaps in [[gap for row, gap in found if row.scope == scope]]
    ]
    rows = [
        (
            f"`{package}`",
            f"{sum(not gap for _, gap in group)} of {len(group)}",
            ", ".join(f"`{row.path.removeprefix(package + '.')}`" for row, gap in group if gap),
        )
        for package, group in sorted(groups.items())
    ]
    return "\n".join(
        [
            table(["Scope", "Matched", "Of"], scopes),
            table(["Package", "Matched", "Missing, refused, or with another signature"], rows),
            table(["Out of scope", "Names"], sorted(outside.items())),
        ]
    )


if __name__ == "__main__":
    old = PAGE.read_text(encoding="utf-8")
    new = f"{old.partition(MARK)[0]}{MARK}\n{names()}"
    if sys.argv[1:] == ["--check"]:
        sys.exit(None if new == old else f"{PAGE} is out of date: run python {__file__}")
    PAGE.write_text(new, encoding="utf-8")
