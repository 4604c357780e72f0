#!/usr/bin/env python3
"""Run the journeys and compare their numbers with real Paddle's.

    journeys.py --packages PKGS                  on the shim
    journeys.py --packages PKGS --impl paddle    on real Paddle (add --record to store its answers)

A journey is NAME.py, its answer NAME.json beside it; see the folder's README.md.
A folder's index.json may give a journey a "release" to behave as, and a group of "packages", which
are looked for in PKGS-GROUP before PKGS. With --install they are put there first.
Integers, strings, lengths and keys must be equal. A float may be off by RTOL times
its own size, or times the root mean square of its "values" list if that is larger.
Gradient norms and distances moved get GRADIENT_RTOL: one rounding error that flips a
ReLU shifts them far more than it shifts any output.
Exit status: 0 if all matched, else 1.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RTOL, GRADIENT_RTOL, ATOL = 1e-3, 1e-2, 1e-7
KIT = Path(__file__).resolve().parent / "journeys"


def errors(want, got, where="", floor=0.0):
    """Yield (error as a multiple of the tolerance, description) for every leaf."""
    if isinstance(want, dict) and isinstance(got, dict):
        if want.keys() != got.keys():
            yield math.inf, f"{where}: keys differ: {sorted(want.keys() ^ got.keys())}"
        for key in want:
            if key in got:
                yield from errors(want[key], got[key], f"{where}.{key}")
    elif isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
        if where.endswith(".values") and want and all(isinstance(v, float) for v in want):
            floor = math.hypot(*want) / math.sqrt(len(want))
        for i, (w, g) in enumerate(zip(want, got, strict=False)):
            yield from errors(w, g, f"{where}[{i}]", floor)
    else:
        if isinstance(want, float) and isinstance(got, float) and math.isfinite(want + got):
            rtol = GRADIENT_RTOL if ".grad_norms" in where or ".parameters" in where else RTOL
            size = abs(got - want) / (ATOL + rtol * max(abs(want), floor))
        else:
            size = 0.0 if type(want) is type(got) and want == got else math.inf
        yield size, f"{where}: want {want!r:.80}, got {got!r:.80}"


def needs(script):
    index = script.with_name("index.json")
    return json.loads(index.read_text()).get(script.stem, {}) if index.exists() else {}


def install(script, args):
    if (group := needs(script).get("packages")) and not os.path.isdir(f"{args.packages}-{group}"):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--use-pep517"]
        listed = script.with_name(f"requirements-{group}.txt")
        subprocess.run([*pip, "--target", f"{args.packages}-{group}", "-r", listed], check=True)


def run(script, args):
    """Return the journey's result, or raise RuntimeError saying why there is none."""
    command = [args.python, *(["-m", "paddleshim"] if args.impl == "shim" else []), str(script)]
    group = f"{args.packages}-{needs(script)['packages']}" if "packages" in needs(script) else ""
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    path = [script.parent, KIT, *inherited, group, args.packages]
    if args.impl == "shim" and Path("paddleshim").is_dir():  # a checkout that is not installed
        path.append(".")
    with tempfile.TemporaryDirectory() as home:  # packages write caches and logs to ~ and .
        env = dict(
            os.environ,
            HOME=home,
            TMPDIR=home,
            PYTHONHASHSEED="0",
            CUDA_VISIBLE_DEVICES="",
            OMP_NUM_THREADS="1",
            MKL_NUM_THREADS="1",
            OPENBLAS_NUM_THREADS="1",
            PIP_NO_INDEX="1",  # some packages run pip by themselves
            PIP_DRY_RUN="1",
            PADDLESHIM_PADDLE_VERSION=needs(script).get("release", "3.3"),
            PYTHONPATH=os.pathsep.join(os.path.abspath(p) for p in path if p),
        )
        try:
            done = subprocess.run(
                command,
                cwd=home,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=args.timeout,
            )
        except subprocess.TimeoutExpired:
            raise RuntimeError(f"no result in {args.timeout:g} s") from None
    lines = [line for line in done.stdout.splitlines() if line.startswith("{") and '"_run"' in line]
    if done.returncode or not lines:
        tail = done.stderr.strip().splitlines()[-(25 if args.verbose else 1) :]
        raise RuntimeError(
            f"exit {done.returncode}: " + ("\n    ".join(tail) or "no result printed")
        )
    result = json.loads(lines[-1])
    facts = result.pop("_run")
    if facts["refused"]:
        raise RuntimeError("tried to reach the network")
    if facts["native_paddle"] != (args.impl == "paddle") or (
        args.impl == "shim" and not facts["torch"]
    ):
        raise RuntimeError(f"did not run on --impl {args.impl}: {facts}")
    return result


def check(script, args):
    """Return (matched, remark)."""
    answer = script.with_suffix(".json")
    try:
        got = run(script, args)
        if args.record:
            answer.write_text(json.dumps(got, allow_nan=False) + "\n")
            return True, "recorded"
        found = sorted(errors(json.loads(answer.read_text("utf-8")), got), key=lambda e: -e[0])
    except (RuntimeError, OSError, ValueError) as problem:
        return False, str(problem)
    wrong = [text for size, text in found if size > 1]
    if wrong:
        return False, f"{len(wrong)} of {len(found)} differ\n    " + "\n    ".join(
            wrong[: 40 if args.verbose else 3]
        )
    return True, f"{len(found)} values, worst at {found[0][0]:.0%} of the tolerance"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--dir", type=Path, default=KIT)
    parser.add_argument("--install", action="store_true", help="install the groups that are absent")
    parser.add_argument("--impl", choices=["shim", "paddle"], default="shim")
    parser.add_argument(
        "--record", action="store_true", help="store the answers (real Paddle only)"
    )
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="WORD", help="names containing one of these"
    )
    parser.add_argument(
        "--python", default=sys.executable, help="interpreter that has the shim, or Paddle"
    )
    parser.add_argument("--packages", help="folder that requirements.txt was installed into")
    parser.add_argument("--timeout", type=float, default=180, help="seconds for one journey")
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="tracebacks and more differences"
    )
    args = parser.parse_args()
    if args.record and args.impl != "paddle":
        parser.error("--record needs --impl paddle")
    if os.sep in args.python:
        args.python = os.path.abspath(args.python)
    scripts = sorted(args.dir.resolve().glob("[!_]*.py"))
    for word in args.only or [""]:
        if not any(word in s.stem for s in scripts):
            parser.error(f"no journey matches {word!r} in {args.dir}")
    scripts = [s for s in scripts if any(word in s.stem for word in args.only or [""])]
    matched = 0
    for script in scripts:
        if args.install:
            install(script, args)
        start = time.monotonic()
        ok, remark = check(script, args)
        matched += ok
        print(
            f"{'ok  ' if ok else 'FAIL'} {script.stem:20} "
            f"{time.monotonic() - start:5.1f} s  {remark}",
            flush=True,
        )
    print(f"{'recorded' if args.record else 'matched'} {matched} of {len(scripts)}")
    return 0 if matched == len(scripts) else 1


if __name__ == "__main__":
    sys.exit(main())
