"""`paddleshim compare`: the first place where a script's numbers leave real Paddle's."""

from __future__ import annotations

import argparse
import collections
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from paddleshim._core import versions
from paddleshim._dropin import probe

#: What the probe wrote about one tensor.
Observation = dict[str, Any]

_MEANINGS = {
    "input": "Every earlier layer agrees, so look at the code that made this input: a function "
    "called between layers, the data, or a random draw that is not shared.",
    "parameter": "Look at how it was initialised or loaded or, after step 1, at the optimiser.",
    "output": "Its inputs, parameters and sublayers agree, so look at its forward().",
    "value": "Every layer agrees, so look at how the loss is computed from their outputs.",
    "output gradient": "The forward pass agrees, so look at the gradient of what uses this output.",
    "gradient": "The forward pass agrees, so look at the gradient of what uses this parameter.",
    "result": "It is the first call of a function in this step whose result differs.",
    "fetch": "Fetch earlier variables too, in the order that they are computed, to narrow it down.",
}
_TAIL = 25


class Run(NamedTuple):
    """One side's run of the script."""

    implementation: str
    version: str
    observations: dict[tuple[Any, ...], Observation]
    #: Why the probe stopped the script, if it did.
    stopped: str | None
    #: The end of its output, if it failed.
    failure: str | None


class Difference(NamedTuple):
    """How one tensor differs. `error` is relative, or infinite if there is no measuring it."""

    observation: Observation
    error: float
    detail: str


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddleshim compare",
        usage="%(prog)s --paddle PYTHON [OPTION ...] (SCRIPT | -m MODULE) [--] [ARG ...]",
        description="Run a script on real Paddle and then on paddleshim, with the same initial "
        "weights and random draws and with dropout off, and report the first function or layer "
        "whose result or gradient differs. Other arguments, and all after --, go to the script.",
        epilog="The exit status is 0 if the runs agree, 1 if they differ, and 2 if there was "
        "nothing to compare.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--paddle", required=True, metavar="PYTHON", help="an interpreter that has real Paddle")
    add("--steps", type=int, default=1, metavar="N", help="stop after N backward passes (1)")
    add("--calls", type=int, default=100, metavar="N", help="or N calls of a model (100)")
    add("--rtol", type=float, default=1e-4, metavar="X", help="relative error allowed (1e-4)")
    add("--gradient-rtol", type=float, default=1e-2, metavar="X", help="in gradients (1e-2)")
    add("--paddle-version", metavar="X.Y", help="the release to behave as (that of PYTHON)")
    add("--device", choices=["cpu"], help="keep paddleshim on the CPU")
    return parser


def main(argv: Sequence[str]) -> int:
    """Compare, print the report, and give the exit status."""
    parser = _parser()
    split = argv.index("--") if "--" in argv else len(argv)
    options, program = parser.parse_known_args(argv[:split])
    program += argv[split + 1 :]
    if program in ([], ["-m"]):
        parser.error("nothing to run: give a script or -m MODULE")
    if program[0] != "-m" and not os.path.isfile(program[0]):
        parser.error(f"there is no script {program[0]!r}")
    if not shutil.which(options.paddle):
        parser.error(f"--paddle: there is no program {options.paddle!r}")
    if min(options.steps, options.calls) < 1 or not min(options.rtol, options.gradient_rtol) >= 0:
        parser.error("--steps and --calls must be positive, and tolerances not negative")
    if options.paddle_version and _release(options.paddle_version) is None:
        parser.error(f"--paddle-version must be one of {', '.join(versions.RELEASES)}")

    with tempfile.TemporaryDirectory(prefix="paddleshim-") as folder:
        arguments = [folder, str(options.steps), str(options.calls), *program]
        theirs = _run([options.paddle], "lead", arguments)
        if theirs.failure is not None:
            print(f"The script fails on {options.paddle}:\n{theirs.failure}", file=sys.stderr)
            return 2
        if not theirs.observations:
            print("Nothing to compare: the script ran no layer or program.", file=sys.stderr)
            return 2
        release = options.paddle_version or _release(theirs.version) or versions.release.version
        shim = [sys.executable, "-m", "paddleshim", "--paddle-version", release]
        ours = _run(shim + ["--device", "cpu"] * bool(options.device), "follow", arguments)
    return _report(theirs, ours, options.rtol, options.gradient_rtol)


def _release(version: str) -> str | None:
    short = ".".join(version.split(".")[:2])
    return short if short in versions.RELEASES else None


def _run(python: list[str], role: str, arguments: list[str]) -> Run:
    done = subprocess.run(
        [*python, probe.__file__, role, *arguments],
        env={"PYTHONHASHSEED": "0", **os.environ},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    facts: dict[str, Any] = {}
    observations = {}
    for record in probe.read(os.path.join(arguments[0], role)):
        if "kind" in record:
            observations[tuple(record[k] for k in ("step", "layer", "call", "kind", "name"))] = (
                record
            )
        else:
            facts.update(record)
    failure = None
    if done.returncode and "stopped" not in facts:
        failure = "\n".join(done.stdout.splitlines()[-_TAIL:]) or f"exit status {done.returncode}"
    implementation, version = facts.get("implementation", "?"), facts.get("version", "?")
    return Run(implementation, version, observations, facts.get("stopped"), failure)


def _floors(observations: dict[Any, Observation]) -> dict[Any, float]:
    """The least norm to measure each parameter's and each gradient's error against.

    One that should be zero, such as the gradient of a bias before batch normalisation, is all
    rounding error. So it is held to a share of the largest in its layer, and in the layers nearby.
    """
    largest: dict[Any, float] = collections.defaultdict(float)
    groups = {}
    for key, observation in observations.items():
        step, layer, _, kind, _ = key
        if kind.endswith(("gradient", "parameter")):
            siblings = layer.rpartition(".")[0] + ".*"
            groups[key] = [(step, kind, scope) for scope in (layer, siblings, "*")]
            for group in groups[key]:
                largest[group] = max(largest[group], observation["norm"])
    return {
        key: max(largest[own] / 10, (largest[near] or largest[every]) / 1e4)
        for key, (own, near, every) in groups.items()
    }


def _differences(theirs: Run, ours: Run) -> Iterator[Difference]:
    """One for each tensor, in the order of the forward pass and then of the backward pass."""
    floors = _floors(theirs.observations)
    for key, expected in theirs.observations.items():
        if key in ours.observations:
            yield _difference(expected, ours.observations[key], floors.get(key, 0))
        elif _is_needed(expected) and ours.failure is None:
            yield Difference(expected, np.inf, "only Paddle computed it")
    for key, actual in ours.observations.items():
        # Paddle's sparse gradients are not observed, so a gradient of ours may have no partner.
        if key not in theirs.observations and _is_needed(actual) and actual["type"] != "Embedding":
            yield Difference(actual, np.inf, "only paddleshim computed it")


def _is_needed(observation: Observation) -> bool:
    """Whether the other run must have it too. No gradient is as good as one of zeros."""
    if observation["kind"] == "gradient":
        return observation["norm"] > 0
    return not observation["optional"]


def _difference(expected: Observation, actual: Observation, floor: float) -> Difference:
    forms = [f"{o['dtype']}{list(o['shape'])}" for o in (expected, actual)]
    if forms[0] != forms[1]:
        return Difference(expected, np.inf, f"Paddle gives {forms[0]}, paddleshim {forms[1]}")
    want, got = (probe.unpack(o["sample"]) for o in (expected, actual))
    unequal = (want != got) & ~((want != want) & (got != got))
    norm_error = abs(expected["norm"] - actual["norm"]) / (max(expected["norm"], floor) or 1)
    if not unequal.any():
        return Difference(expected, norm_error, f"norm {expected['norm']} against {actual['norm']}")
    with np.errstate(all="ignore"):
        wide = np.result_type(want, "float64")
        gaps = np.where(unequal, np.abs(want.astype(wide) - got.astype(wide)), 0)
        size = max(float(np.linalg.norm(want[np.isfinite(want)].astype(wide))), floor)
        error = float(np.linalg.norm(gaps) / np.float64(size))
    worst = np.argmax(gaps)
    detail = f"the furthest element is {want[worst]!s} in Paddle and {got[worst]!s} in paddleshim"
    if want.dtype.kind not in "fc" or not np.isfinite(error):
        return Difference(expected, np.inf, detail)
    error = max(error, norm_error)
    return Difference(expected, error, f"relative error {error:.2g}; {detail}")


def _subject(observation: Observation) -> str:
    kind, name, layer = observation["kind"], observation["name"], observation["layer"]
    what = f"{kind} of {name}" if kind == "gradient" else f"{kind} {name}".strip()
    if kind == "result":
        return f"the function {observation['type']} (step {observation['step']}): {what}"
    notes = [observation["type"], f"step {observation['step']}"]
    notes += [f"call {observation['call']}"] * (observation["call"] > 1)
    return f"{layer} ({', '.join(filter(None, notes))}): {what}"


def _origin(first: Difference, calls: Sequence[Difference]) -> Difference:
    """The earliest differing call of a function that may explain `first`, or else `first`.

    A call that differs by far less is rounding, as where nearly equal numbers are subtracted.
    """
    if first.observation["kind"] not in ("input", "output", "value"):
        return first
    step, least = first.observation["step"], min(first.error, 1) / 100
    return next((c for c in calls if c.observation["step"] == step and c.error >= least), first)


def _report(theirs: Run, ours: Run, rtol: float, gradient_rtol: float) -> int:
    name = "Paddle" if theirs.implementation == "paddle" else "paddleshim (not real Paddle) as"
    print(f"Reference: {name} {theirs.version}. Compared: paddleshim as {ours.version}.")
    if theirs.stopped:
        print(f"The script was stopped after {theirs.stopped}.")
    agreed: dict[str, list[float]] = {"values": [], "gradients": []}
    first, calls = None, []
    for difference in _differences(theirs, ours):
        if difference.observation["kind"] == "result":
            calls += [difference] * (difference.error > rtol)
            continue
        is_gradient = difference.observation["kind"].endswith("gradient")
        if difference.error > (gradient_rtol if is_gradient else rtol):
            first = difference
            break
        agreed["gradients" if is_gradient else "values"].append(difference.error)
    for kind, errors in agreed.items():
        if errors:
            print(f"{len(errors)} {kind} agree; the largest relative error is {max(errors):.2g}.")
    if first is not None:
        origin = _origin(first, calls)
        print(f"\nFirst difference: {_subject(origin.observation)}")
        print(f"  at {origin.observation['line']}\n  {origin.detail}")
        print(f"  {_MEANINGS[origin.observation['kind']]}")
        if origin is not first:
            print(f"  It shows in {_subject(first.observation)}.")
    if ours.failure is not None:
        print(f"\nThe script fails on paddleshim:\n{ours.failure}")
    elif first is None:
        print("No difference found.")
    return int(first is not None or ours.failure is not None)
