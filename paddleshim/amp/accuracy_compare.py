"""Pairing the tensor checker's reports of two runs."""

from __future__ import annotations

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddleshim.utils.lazy_import import try_import

_FIGURES = ("max", "min", "mean")
_FIELDS = ("dtype", *_FIGURES, "num_zero", "num_nan", "num_inf")
_TOLERANCE = 1e-2


def _reports(log: Path) -> dict[tuple[str, str, int], dict[str, str]]:
    """The fields of each line, by operator, tensor and how often these have come before."""
    reports, seen = {}, Counter[tuple[str, str]]()
    for line in log.read_text("utf-8").splitlines() if log.is_file() else ():
        if line.startswith("[PRECISION]"):
            fields = dict(re.findall(r"(\w+)=([^,\]]*)", line))
            key = fields["op"], re.sub(r"\.cast_fp\d+", "", fields["tensor"])
            reports[(*key, seen[key])] = fields
            seen[key] += 1
    return reports


def _agree(first: dict[str, str], second: dict[str, str], factor: float) -> bool:
    pairs = [(factor * float(first[figure]), float(second[figure])) for figure in _FIGURES]
    return all(
        math.isfinite(a) and math.isclose(a, b, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        for a, b in pairs
    )


def compared(folder: str, other_folder: str, loss_scale: float) -> Iterator[list[Any]]:
    """A heading, and a row for each tensor. The second run's gradients are `loss_scale` larger."""
    columns = [f"{run}_{field}" for run in ("fp32", "fp16") for field in _FIELDS]
    yield ["worker", "op", "tensor", "call", *columns, "agree"]
    logs = {log.name for each in (folder, other_folder) for log in Path(each).iterdir()}
    for name in sorted(log for log in logs if log.startswith("worker_")):
        runs = [_reports(Path(each, name)) for each in (folder, other_folder)]
        for key in {**runs[1], **runs[0]}:
            first, second = (run.get(key, {}) for run in runs)
            factor = loss_scale if key[0].endswith("_grad") or "GRAD" in key[1] else 1
            cells = [report.get(field, "") for report in (first, second) for field in _FIELDS]
            yield [name, *key, *cells, _agree(first, second, factor) if first and second else ""]


def write_table(rows: list[list[Any]], path: str) -> None:
    """As CSV or as a workbook, by the name."""
    if str(path).endswith(".csv"):
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return
    with try_import("xlsxwriter").Workbook(path, {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
