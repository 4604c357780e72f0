#!/usr/bin/env python3
"""Check paddleshim on this machine's GPU, and write one report that can be attached to a bug.

It runs offline from a plain checkout. The tests marked `cuda` run in groups, the most valuable
first, each in a process of its own so that one fault of the device spoils no other. The timings
come last, alone. Whatever is unfinished when time is up is reported as such.
"""

import argparse
import collections
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
#: Each group's files. Any other file with a test marked `cuda` goes in a last group.
GROUPS = {
    "Operator tables, eager and static": ["tests/ops/test_table.py"],
    "Examples, and `--compile`": ["tests/test_examples.py"],
    "Training steps": ["tests/device/test_training.py"],
    "The predictor, with threads": ["tests/jit/test_predictor.py", "tests/device/test_serving.py"],
    "CUDA graphs": ["tests/static/test_compiled.py"],
    "Compiled `to_static`": ["tests/jit/test_compiling.py"],
    "A `.cu` operator": ["tests/cpp/test_operators.py"],
}
WORKLOADS = ["resnet50_train", "transformer_train"]
#: The part of the time that the tests may take. The rest is for the timings.
TESTS_SHARE = 0.75
#: The report shows this many failures of a group in full, and only names the others.
MOST_DETAILS = 10
#: Tells the plugin below where to write.
RESULTS_VARIABLE = "CHECK_GPU_RESULTS"


# Each pytest process loads this file as a plugin, so results are kept even if it is stopped.


def note(**record):
    with open(os.environ[RESULTS_VARIABLE], "a", encoding="utf-8") as file:
        print(json.dumps(record), file=file)


def pytest_collection_finish(session):
    for item in session.items:
        note(test=item.nodeid, outcome="not run", detail="")


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        note(test=report.nodeid, outcome=report.outcome, detail=report.longreprtext)


@dataclass
class Outcome:
    """How one process ended. `status` is None if time ran out."""

    status: int | None
    output: str
    seconds: float
    #: The last record of each test.
    tests: dict = field(default_factory=dict)

    def verdict(self):
        if any(test["outcome"] == "failed" for test in self.tests.values()):
            return "failed"
        if self.tests and all(test["outcome"] == "skipped" for test in self.tests.values()):
            return "skipped"
        return {None: "out of time", 0: "passed"}.get(self.status, "failed")


def run(arguments, deadline, on_cpu):
    """Run Python in the checkout, until `deadline` at the latest."""
    start = time.monotonic()
    if start >= deadline:
        return Outcome(None, "", 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        log, results = Path(folder, "log"), Path(folder, "results")
        results.touch()
        paths = [ROOT, ROOT / "tests", os.environ.get("PYTHONPATH", "")]
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, map(str, paths))),
            "PYTHONIOENCODING": "utf-8",
            "PADDLESHIM_DEVICE": "cpu" if on_cpu else "",
            RESULTS_VARIABLE: str(results),
        }
        with log.open("wb") as file:
            try:
                status = subprocess.run(
                    [sys.executable, *arguments],
                    cwd=ROOT,
                    env=environment,
                    stdout=file,
                    stderr=file,
                    timeout=deadline - start,
                ).returncode
            except subprocess.TimeoutExpired:
                status = None
        whole_lines = results.read_text("utf-8").split("\n")[:-1]
        tests = {record["test"]: record for record in map(json.loads, whole_lines)}
        return Outcome(status, log.read_text("utf-8", "replace"), time.monotonic() - start, tests)


def groups():
    files = sorted(ROOT.glob("tests/**/test_*.py"))
    marked = [f.relative_to(ROOT).as_posix() for f in files if b"mark.cuda" in f.read_bytes()]
    named = {file for group in GROUPS.values() for file in group}
    return {**GROUPS, "Everything else": [file for file in marked if file not in named]}


def tests_command(files, on_cpu):
    options = ["-q", "--tb=short", "--continue-on-collection-errors", "-m", "cuda"]
    plugins = ["-p", "device.check_gpu", "-p", "no:cacheprovider"]
    return ["-m", "pytest", *options, *plugins, *["--stand-in"] * on_cpu, *files]


def timing_command(on_cpu):
    sizes = ["--rounds=1"] if on_cpu else ["--gpu", "--scale=8", "--rounds=5", "--seconds=1"]
    return ["tests/benchmarks/compare.py", "--verbose", *sizes, *WORKLOADS]


def quoted(text, lines=40):
    """The end of some output, as a block of Markdown."""
    return "\n".join(f"    {line}" for line in text.rstrip().splitlines()[-lines:]) + "\n"


def problems(name, outcome):
    failed = [test for test in outcome.tests.values() if test["outcome"] == "failed"]
    if outcome.verdict() == "failed":
        yield f"## {name}\n"
        for test in failed[:MOST_DETAILS]:
            yield quoted(test["test"]) + "\n" + quoted(test["detail"])
        if others := [test["test"] for test in failed[MOST_DETAILS:]]:
            yield "These failed too:\n\n" + quoted("\n".join(others), len(others))
        if not failed:  # it crashed, or could not collect its tests
            yield quoted(outcome.output)


def report(machine, outcomes, timings, on_cpu):
    """The report, as Markdown, without the user's own paths."""
    kinds = ("passed", "failed", "skipped", "not run")
    lines = ["# paddleshim on a GPU\n"]
    if on_cpu:
        lines += ["The CPU stood in, so this says nothing of any GPU. Tests that need one fail.\n"]
    lines += [quoted(machine.output)]
    lines += [f"| Group | Result | {' | '.join(kinds).title()} | Seconds |", "| --- " * 7 + "|"]
    for name, outcome in outcomes.items():
        counts = collections.Counter(test["outcome"] for test in outcome.tests.values())
        cells = [name, outcome.verdict(), *(counts[kind] for kind in kinds), round(outcome.seconds)]
        lines += [f"| {' | '.join(map(str, cells))} |"]
    lines += [f"\n## Timings beside plain torch: {timings.verdict()}\n", quoted(timings.output)]
    lines += [text for item in outcomes.items() for text in problems(*item)]
    text = "\n".join(lines).replace(str(ROOT), ".")
    return text.replace(str(Path.home()), "~") if Path.home().name else text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, default=Path("gpu-report.md"))
    parser.add_argument("--minutes", type=float, default=7.5, help="the time for everything")
    jobs = max(1, min(4, (os.cpu_count() or 1) // 2))
    parser.add_argument("--jobs", type=int, default=jobs, help="groups that run at once")
    parser.add_argument("--cpu", action="store_true", help="let the CPU stand in, to try this out")
    args = parser.parse_args()
    start, seconds = time.monotonic(), args.minutes * 60
    args.report.write_text("", "utf-8")  # a path that cannot be written fails now, and not last

    machine = run(["-m", "paddleshim", "doctor"], start + seconds, args.cpu)
    if not (args.cpu or "the default is gpu" in machine.output):
        args.report.write_text(machine.output, "utf-8")
        sys.exit(f"{machine.output}\nThere is no GPU to check. With --cpu, the CPU stands in.")

    def check(group):
        name, files = group
        outcome = run(tests_command(files, args.cpu), start + seconds * TESTS_SHARE, args.cpu)
        print(f"{name}: {outcome.verdict()}", flush=True)
        return name, outcome

    with ThreadPoolExecutor(args.jobs) as pool:
        outcomes = dict(pool.map(check, groups().items()))
    timings = run(timing_command(args.cpu), start + seconds, args.cpu)
    args.report.write_text(report(machine, outcomes, timings, args.cpu), "utf-8")
    print(f"Timings: {timings.verdict()}\nThe report is in {args.report}")
    verdicts = {outcome.verdict() for outcome in (machine, *outcomes.values(), timings)}
    return int(not verdicts <= {"passed", "skipped"})


if __name__ == "__main__":
    sys.exit(main())
