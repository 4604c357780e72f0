"""Export models with paddleshim and run them with real Paddle, or the other way round.

    python tests/exports/check.py PADDLE_PYTHON [--read] [--only REGEX] [GROUP ...]

A GROUP is a function of cases.py, or a script that has MODELS. With a
Paddle 2, set PADDLESHIM_PADDLE_VERSION=2.6 to write `.pdmodel` files. It needs `fork`, because
Paddle crashes on some operators.
"""

import argparse
import importlib
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from exports import cases

FIXTURES = str(Path(__file__).parent.parent / "parity/fixtures/make_fixtures.py")
SECONDS = 300
TOLERANCES = {"float16": 1e-2}


def one_line(error):
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text if len(text) < 240 else text[:100] + text[-140:]}"


def each_surviving(work, jobs):
    """Call `work(folder, job)` in a child process, which is replaced whenever it dies."""
    while pid := os.fork():
        if not os.waitpid(pid, 0)[1]:
            return
    for folder, job in jobs:
        verdict = folder / f"{work.__name__}.txt"
        if not verdict.exists():
            verdict.write_text("the process died")
            signal.alarm(SECONDS)
            try:
                work(folder, job)
                verdict.write_text("")
            except Exception as error:
                verdict.write_text(one_line(error))
    os._exit(0)


def export_all(paddle, root, groups, only):
    def export(folder, case):
        with paddle.utils.unique_name.guard(), paddle.static.scope_guard(paddle.static.Scope()):
            (folder / "arrays").write_bytes(pickle.dumps(case(paddle, str(folder / "model"))))

    jobs = []
    for group in groups:
        found = cases.GROUPS[group](paddle) if group in cases.GROUPS else cases.scripted(group)
        for name, case in found:
            if re.search(only, name):
                (folder := root / f"{len(jobs):05}").mkdir()
                (folder / "name").write_text(name)
                jobs.append((folder, case))
    each_surviving(export, jobs)


def by_executor(paddle, prefix, feed):
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(paddle.static.Scope()):
        program, names, fetches = paddle.static.load_inference_model(prefix, executor)
        return executor.run(program, {name: feed[name] for name in names}, fetches)


def by_predictor(paddle, prefix, feed):
    suffix = ".json" if os.path.exists(prefix + ".json") else ".pdmodel"
    config = paddle.inference.Config(prefix + suffix, prefix + ".pdiparams")
    config.disable_glog_info()
    config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(feed[name])
    predictor.run()
    return [predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()]


def run_all(paddle, root, predictor):
    def run(folder, _):
        feed, expected = pickle.loads((folder / "arrays").read_bytes())
        got = (by_predictor if predictor else by_executor)(paddle, str(folder / "model"), feed)
        for array, wanted in zip(map(np.asarray, got), expected, strict=True):
            assert array.dtype == wanted.dtype, f"{array.dtype}, not {wanted.dtype}"
            assert array.shape == wanted.shape, f"{array.shape}, not {wanted.shape}"
            tolerance = TOLERANCES.get(wanted.dtype.name, 1e-3)
            largest = np.abs(wanted[np.isfinite(wanted)].astype("complex128")).max(initial=1e-2)
            close = np.allclose(array, wanted, 0, tolerance * largest, equal_nan=True)
            assert close, f"{array.ravel()[:6]}, not {wanted.ravel()[:6]}"

    each_surviving(run, [(f.parent, None) for f in sorted(root.glob("*/arrays"))])


def report(root):
    counts = Counter()
    for folder in sorted(root.iterdir()):
        verdict, reason = "not exported", (folder / "export.txt").read_text()
        if not reason:
            reason = (folder / "run.txt").read_text()
            verdict = (
                "different" if reason.startswith("Assert") else "not run" if reason else "same"
            )
        counts[verdict] += 1
        if reason:
            print(f"{verdict}: {(folder / 'name').read_text()[:110]}: {reason}")
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    return bool(counts["different"] + counts["not run"])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("python", help="an interpreter that has real Paddle")
    parser.add_argument(
        "groups", nargs="*", default=["programs", "flows", "decoders", FIXTURES, "vision"]
    )
    parser.add_argument("--read", action="store_true", help="Paddle exports, and paddleshim runs")
    parser.add_argument("--predictor", action="store_true", help="run with paddle.inference")
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the models there")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if options.step:
        warnings.simplefilter("ignore")
        paddle, (step, root) = importlib.import_module("paddle"), options.step
        importlib.import_module("paddle.inference")
        if step == "export":
            return export_all(paddle, Path(root), options.groups, options.only)
        return run_all(paddle, Path(root), options.predictor)
    pythons = [[sys.executable, "-m", "paddleshim"], [options.python]][:: -1 if options.read else 1]
    with tempfile.TemporaryDirectory() as root:
        for python, step in zip(pythons, ("export", "run"), strict=True):
            command = [*python, __file__, *sys.argv[1:], "--step", step, root]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if done.returncode:
                return done.stderr
        if options.keep:
            shutil.copytree(root, options.keep)
        return report(Path(root))


if __name__ == "__main__":
    sys.exit(main())
