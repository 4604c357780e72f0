#!/usr/bin/env python3
"""Score an implementation of the Paddle API on Paddle's own unit tests.

    upstream_tests.py --tree PADDLE/test --baseline upstream.txt.gz [--only REGEX]

A baseline lists the tests that pass on real Paddle, one pytest id a line. Only
those are run; one that is skipped, or never reached, has not passed. Upstream
tests leak global state into each other, so an id may be followed by a tab and
the state it starts in ("static", a default dtype), which is set before it runs.

On paddleshim, `OpTest` and `Dy2StTestBase` are those of `paddleshim.testing`.
On Paddle they are the tree's own.

The implementation is imported once and each test file runs in a fork of it,
seeded, on one CPU thread, in a scratch folder, with no network. Linux only.
"""

from __future__ import annotations

import argparse
import ast
import contextlib
import gc
import gzip
import hashlib
import importlib
import inspect
import json
import os
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import types
import unittest
from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

Tests = dict[str, str]  # test name within its file -> the state it starts in
PASSED = "passed"
UNUSED_PLUGINS = ["cacheprovider", "warnings", "faulthandler", "unraisableexception", "junitxml"]
ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_ADDOPTS": "",
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}

# What --record leaves out. A file, if its name says that it is about internals,
# vendor hardware or distributed jobs...
INTERNAL_FILE = re.compile(
    r"_(mkldnn|onednn|xpu|npu|ipu|cinn|tensorrt|trt|cuda|cudnn|gpu|nccl|gloo|ir|pass"
    r"|passes|prim|fuse|fusion|fused(?!_(matmul_bias|linear)\.)|profiler|newprofiler"
    r"|ps|pserver|dist(?!_op|\.)|distributed|fleet|collective|communicator|parallel"
    r"|launch|spawn|elastic|rpc|hdfs|c|cpp|desc|protobuf|registry|kernel"
    r"|operator(?!_overriding)|allocator|eager_deletion|selected_rows|infer_shape"
    r"|op_function_generator)[_.]"
)
# ...or if its code downloads, builds, distributes, or starts or signals processes.
UNSAFE_CODE = re.compile(
    r"download|urllib|\brequests\b|\bsocket\b|pretrained=True|paddle\.dataset|\bhub\."
    r"|(vision|text|audio)(\.| import .*)datasets|paddle\.text import|cpp_extension"
    r"|paddle\.distributed(?! as dist\n)|init_parallel_env|ProcessMesh|\bfleet\b"
    r"|test_dist_|dist_test|\brun_check\b"
    r"|subprocess|os\.(system|popen|kill)"
)
# A single test, if it or a function that it calls uses one of these names.
INTERNAL_NAMES = frozenset(
    [
        "_C_ops",
        "_legacy_C_ops",
        "_pir_ops",
        "append_op",
        "_append_op",
        "_insert_op",
        "_prepend_op",
        "desc",
        "Operator",
        "OpProtoHolder",
        "LayerHelper",
        "get_selected_rows",
        "PassManager",
    ]
)


def in_scope(path: Path) -> bool:
    if INTERNAL_FILE.search(path.name):
        return False
    return not UNSAFE_CODE.search(ast.unparse(ast.parse(path.read_bytes())))


def names_used(item: pytest.Function, tree: Path) -> set[str]:
    """Names in a test's code, its set-up, and the test-tree functions they call."""
    names: set[str] = set()
    seen: set[types.FunctionType] = set()
    todo = [item.obj, *(getattr(item.cls, n, None) for n in ("setUp", "setUpClass"))]
    while todo:
        function = todo.pop()
        function = function.__func__ if inspect.ismethod(function) else function
        if not inspect.isfunction(function) or function in seen:
            continue
        seen.add(function)
        todo.append(getattr(function, "__wrapped__", None))
        todo += [cell.cell_contents for cell in function.__closure__ or ()]
        codes = [function.__code__]
        for code in codes:
            if Path(code.co_filename).is_relative_to(tree):
                codes += filter(inspect.iscode, code.co_consts)
                names.update(code.co_names)
                for name in code.co_names:
                    todo.append(function.__globals__.get(name))
                    todo += [vars(c).get(name) for c in (item.cls or object).__mro__]
    return names


def name_of(item: pytest.Item) -> str:
    """A test's name in its file, without the engine that Paddle's `Dy2StTestBase` appends."""
    return re.sub(r"__(ast|sot)_\w+$", "", item.nodeid.partition("::")[2])


def refuse_network(event: str, args: tuple[Any, ...]) -> None:
    """Audit hook: allow loopback and Unix sockets only."""
    if not event.startswith("socket."):
        return
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        host = args[1][0] if isinstance(args[1], tuple) else None
    elif event.startswith(("socket.getaddrinfo", "socket.gethostby", "socket.getname")):
        host = args[0][0] if isinstance(args[0], tuple) else args[0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1"):
        raise PermissionError(f"tests may not use the network ({host})")


def refuse_programs(event: str, _args: tuple[Any, ...]) -> None:
    """Audit hook: another program would have neither the guard nor the shim."""
    if event in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"):
        raise PermissionError("tests may not start other programs")


def describe(error: BaseException) -> str:
    if isinstance(error, pytest.Collector.CollectError) and error.__cause__:
        error = error.__cause__
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return f"{type(error).__name__}: {' '.join(lines[:2])}"[:300]


@dataclass(eq=False)
class FileRun:
    """One test file: the pytest plugin in the fork, the bookkeeping outside it."""

    options: argparse.Namespace
    file: str
    wanted: Tests | None  # None when recording
    states: Tests = field(default_factory=dict)
    outcomes: dict[str, str] = field(default_factory=dict)  # PASSED, or a cause
    problem: str = ""  # why some tests have no outcome
    cpu_seconds: float = 0.0
    seconds: float = 0.0

    def start(self) -> None:
        self.scratch = Path(tempfile.mkdtemp())
        self.events = self.scratch / "events"
        self.events.touch()
        self.started = time.monotonic()
        sys.stdout.flush()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                self.run_in_fork()
            except BaseException as error:
                self.emit(problem=describe(error))
            finally:
                os._exit(0)

    def stop(self) -> int:
        """End the fork and whatever it started; return its exit code."""
        os.kill(self.pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        _, status, usage = os.wait4(self.pid, 0)
        self.cpu_seconds += usage.ru_utime + usage.ru_stime
        return os.waitstatus_to_exitcode(status)

    def finished(self) -> bool:
        """Poll the fork. After a crash, go on with the remaining tests in a new one."""
        exited = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        seconds = self.seconds + time.monotonic() - self.started
        if not exited and seconds < 3 * self.options.timeout:
            return False
        self.seconds = seconds
        code, running = self.stop(), None
        for event in map(json.loads, self.events.read_text().split("\n")[:-1]):
            running = event.get("running")
            self.problem = event.get("problem", self.problem)
            if "test" in event:
                self.outcomes[event["test"]] = event["outcome"]
                self.states[event["test"]] = event["state"]
        shutil.rmtree(self.scratch, ignore_errors=True)
        cause = f"crash: {signal.strsignal(-code) if code < 0 else 'early exit'}"
        if not exited or code == -signal.SIGXCPU or self.cpu_seconds > self.options.timeout:
            cause = self.problem = "time limit"
        elif code and not running:
            self.problem = cause
        if running:
            self.outcomes[running] = cause
            if not self.problem:
                self.start()
                return False
        return True

    # Everything below runs in the fork.

    def emit(self, **event: str) -> None:
        with self.events.open("a") as stream:
            stream.write(json.dumps(event) + "\n")

    def run_in_fork(self) -> None:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        options, path = self.options, self.options.tree / self.file
        memory = int(options.memory * 2**30)
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (options.timeout, options.timeout + 5))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for descriptor in (0,) if options.verbose else (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(dir=self.scratch)
        os.chdir(tempfile.tempdir)
        sys.addaudithook(refuse_programs)
        sys.dont_write_bytecode = True
        sys.argv = [str(path)]

        source = path.read_text(encoding="utf-8")
        relative = re.findall(r"sys\.path\.append\(['\"](.*?)['\"]\)", source)
        folders = [path.parent, options.tree, options.tree / "legacy_test"]
        folders += [(path.parent / name).resolve() for name in relative]
        sys.path[:0] = map(str, folders)
        self.main_block = source.partition("\nif __name__ ==")[2]
        self.paddle: Any = sys.modules["paddle"]
        self.seed()
        if options.start_static:
            self.paddle.enable_static()
        pytest.main(
            [str(path), f"--rootdir={path.parent}", "-c", os.devnull, "--noconftest"]
            + ["-qs", "--assert=plain", "--tb=native", "--import-mode=append"]
            + [f"-pno:{name}" for name in UNUSED_PLUGINS],
            plugins=[self],
        )
        sys.stdout.flush()

    def seed(self) -> None:
        random.seed(2025)
        sys.modules["numpy"].random.seed(2025)
        with contextlib.suppress(Exception):
            self.paddle.seed(2025)

    def set_state(self, state: str) -> None:
        """Best effort: what the implementation lacks fails only the tests that use it."""
        paddle, static = self.paddle, "static" in state
        with contextlib.suppress(Exception):
            if paddle.in_dynamic_mode() == static:
                paddle.enable_static() if static else paddle.disable_static()
        with contextlib.suppress(Exception):
            paddle.set_default_dtype(state.replace("static", "").strip() or "float32")

    def get_state(self) -> str:
        mode = "" if self.paddle.in_dynamic_mode() else "static"
        return f"{mode} {self.paddle.get_default_dtype()}".replace("float32", "").strip()

    def counts(self, item: Any) -> bool:
        name = name_of(item)
        if name in self.outcomes:
            return False
        if self.wanted is not None:
            return name in self.wanted
        cls = item.cls or object
        home = cls.__module__.rpartition(".")[2]
        if home.startswith("test_") and home != item.path.stem:
            return False
        if any(base.__name__ == "OpTest" for base in cls.__mro__):
            return self.options.kinds != "api"
        if self.options.kinds == "operators":
            return False
        return INTERNAL_NAMES.isdisjoint(names_used(item, self.options.tree))

    def pytest_ignore_collect(self, collection_path: Path) -> bool:
        return not self.file.endswith(collection_path.name)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: Any) -> Any:
        """Support unittest's load_tests, which builds cases from constructor arguments."""
        if name == "load_tests":
            return [
                pytest.Function.from_parent(
                    collector, name=f"{type(case).__name__}[{i}]", callobj=case.debug
                )
                for i, case in enumerate(obj(unittest.TestLoader(), [], None))
            ]
        built_by_hand = inspect.isclass(obj) and obj.__init__ is not unittest.TestCase.__init__
        return [] if built_by_hand and hasattr(collector.obj, "load_tests") else None

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            self.emit(problem=f"on import: {describe(call.excinfo.value)}")

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = filter(self.counts, items)
        if self.wanted is None and "enable_static()" in self.main_block:
            self.paddle.enable_static()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        name = name_of(item)
        self.emit(running=name)
        self.outcome, self.state = PASSED, (self.wanted or {}).get(name, "")
        if self.wanted is not None:
            self.set_state(self.state)
        self.seed()
        result = yield
        self.emit(test=name, outcome=self.outcome, state=self.state)
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        if self.wanted is None:
            self.state = self.get_state()
        else:
            self.set_state(self.state)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, Any]:
        report = yield  # also reached for each subTest
        if not report.passed and self.outcome == PASSED:
            self.outcome = describe(call.excinfo.value) if call.excinfo else report.outcome
        return report


def run_all(runs: list[FileRun], jobs: int) -> Iterator[FileRun]:
    waiting, active = runs[::-1], list[FileRun]()
    try:
        while waiting or active:
            while waiting and len(active) < jobs:
                waiting[-1].start()
                active.append(waiting.pop())
            time.sleep(0.01)
            for run in active[:]:
                if run.finished():
                    active.remove(run)
                    yield run
    finally:
        for run in active:
            run.stop()


def read_baseline(path: Path) -> dict[str, Tests]:
    data = path.read_bytes()
    baseline: dict[str, Tests] = defaultdict(dict)
    for line in (gzip.decompress(data) if path.suffix == ".gz" else data).splitlines():
        test_id, _, state = line.decode().partition("\t")
        file, _, name = test_id.partition("::")
        baseline[file][name] = state
    return baseline


def write_baseline(path: Path, baseline: dict[str, Tests]) -> None:
    data = "".join(
        f"{file}::{name}\t{state}".rstrip() + "\n"
        for file in sorted(baseline)
        for name, state in baseline[file].items()
    ).encode()
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)


def plan(options: argparse.Namespace) -> list[FileRun]:
    """The files to run, in hash order, so that any prefix is a fair sample."""
    runs, tree, only = [], options.tree, options.only
    if options.record:
        for path in [*tree.glob("test_*.py"), *tree.glob("*/test_*.py")]:
            file = path.relative_to(tree).as_posix()
            if options.kinds == "operators" and "OpTest" not in path.read_text(encoding="utf-8"):
                continue
            if only.search(file) and in_scope(path):
                runs.append(FileRun(options, file, None))
    else:
        for file, tests in read_baseline(options.baseline).items():
            if wanted := {n: s for n, s in tests.items() if only.search(f"{file}::{n}")}:
                runs.append(FileRun(options, file, wanted))
    runs.sort(key=lambda run: hashlib.sha256(run.file.encode()).digest())
    return runs[: options.sample]


def print_causes(failures: dict[str, str], limit: int) -> None:
    groups: dict[str, list[str]] = defaultdict(list)
    for test_id, cause in failures.items():
        cause = re.sub(r" \((/[^)]*|unknown location)\)", "", cause)
        cause = re.sub(r"(?<!\w)(0x[0-9a-f]+|\d[\d.]*(e[-+]?\d+)?)", "#", cause)
        groups[cause[:160]].append(test_id)
    for cause, ids in sorted(groups.items(), key=lambda g: (-len(g[1]), g[0]))[:limit]:
        files = len({test_id.partition("::")[0] for test_id in ids})
        print(f"{len(ids):6} in {files:3} files  {cause}\n{'':21}e.g. {min(ids)}")
    if len(groups) > limit:
        print(f"... and {len(groups) - limit} more causes (see --causes, --log)")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--tree", type=Path, required=True, help="folder that the test ids are relative to")
    add("--baseline", type=Path, required=True, help="list of test ids, plain or .gz")
    add("--impl", choices=("shim", "paddle"), default="shim")
    add("--only", type=re.compile, default="", metavar="REGEX", help="ids that match")
    add("--sample", type=int, metavar="N", help="N files, the same ones every time")
    add("--jobs", type=int, default=2)
    add("--min", type=float, default=0, metavar="PERCENT", help="exit 1 below this")
    add("--timeout", type=int, help="CPU seconds a file (120; 20 to record); 3x in real time")
    add("--memory", type=float, default=4, help="GiB a file (4)")
    add("--causes", type=int, default=40, metavar="N", help="causes to print (40)")
    add("--log", type=Path, help="write every outcome here, a JSON line for each file")
    add("--verbose", action="store_true", help="show test output and tracebacks")
    add("--record", action="store_true", help="write the tests that pass as a new baseline")
    add("--kinds", choices=("api", "operators", "all"), default="all", help="what to record")
    add("--start-static", action="store_true", help="enable static mode before each file")
    options = parser.parse_args()
    options.tree = options.tree.resolve()
    options.timeout = options.timeout or (20 if options.record else 120)
    if not options.tree.is_dir():
        parser.error(f"no such folder: {options.tree}")
    if options.record and (options.impl != "paddle" or options.baseline.exists()):
        parser.error("--record needs --impl paddle and a --baseline that does not exist yet")
    if not options.record and not options.baseline.is_file():
        parser.error(f"no such file: {options.baseline}")
    if options.jobs < 1 or (options.sample is not None and options.sample < 1):
        parser.error("--jobs and --sample must be positive")
    return options


def score(options: argparse.Namespace) -> int:
    runs = plan(options)
    if not any((options.tree / run.file).is_file() for run in runs):
        sys.exit("nothing to run: check --tree and --only")
    sys.addaudithook(refuse_network)
    if options.impl == "shim":
        importlib.import_module("paddleshim").install()
        importlib.import_module("paddleshim.testing")
    importlib.import_module("paddle")
    for name in ("numpy.random", "numpy.testing", "scipy.stats", "scipy.signal", "pdb"):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)  # once, rather than in every fork
    gc.freeze()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Paddle sets its own

    passes: dict[str, Tests] = defaultdict(dict)
    failures: dict[str, str] = {}
    with open(options.log or os.devnull, "w") as log:
        for run in run_all(runs, options.jobs):
            missing = run.problem or "test not found"
            outcomes = {n: run.outcomes.get(n, missing) for n in run.wanted or run.outcomes}
            for name, outcome in outcomes.items():
                if outcome != PASSED:
                    failures[f"{run.file}::{name}"] = outcome
                elif not (options.record and run.problem):
                    passes[run.file][name] = run.states[name]
            keys = ("file", "seconds", "cpu_seconds", "problem", "states")
            entry = {key: getattr(run, key) for key in keys}
            print(json.dumps(entry | {"outcomes": outcomes}), file=log, flush=True)
    if options.record:
        write_baseline(options.baseline, passes)
    print_causes(failures, options.causes)
    passed = sum(map(len, passes.values()))
    total = passed + len(failures)
    percent = 100 * passed / max(total, 1)
    print(f"passed {passed} of {total} ({percent:.1f}%)")
    return int(percent < options.min)


def main() -> int:
    options = parse_options()
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    if environment | ENVIRONMENT != dict(os.environ):  # some only take effect at start-up
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment | ENVIRONMENT)
    with tempfile.TemporaryDirectory(prefix="upstream-tests-") as scratch:
        os.environ["HOME"] = tempfile.tempdir = scratch
        return score(options)


if __name__ == "__main__":
    sys.exit(main())
