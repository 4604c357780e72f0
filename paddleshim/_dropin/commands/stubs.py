"""`paddleshim stubs`: signatures for editors and type checkers."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path


def main(argv: Sequence[str]) -> None:
    """Write the stubs, and say where."""
    parser = argparse.ArgumentParser(
        prog="paddleshim stubs",
        description="Write .pyi files for `paddle`, so that editors complete "
        "its names and show their signatures.",
    )
    parser.add_argument("folder", nargs="?", type=Path, default="typings", help="default: typings")
    folder = parser.parse_args(argv).folder / "paddle"
    if (folder / "__init__.py").exists():
        parser.error(f"{folder} is a package's source, which stubs would hide")

    from paddleshim._dropin.stubs import write_paddle

    try:
        write_paddle(folder)
    except OSError as error:
        parser.exit(1, f"paddleshim stubs: {error}\n")
    print(f"Wrote stubs to {folder}")
