"""`paddleshim doctor`: what is installed, and whether it trains."""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from importlib.machinery import PathFinder

#: Asks the finders, so that a real Paddle is not imported.
_WHO_ANSWERS = (
    "import importlib.util as u; s = u.find_spec('paddle'); "
    "print(s.loader.__class__.__module__ if s else '')"
)


def _paddleshim() -> str:
    from paddleshim._core.versions import release
    from paddleshim._dropin.cli import own_version

    return f"{own_version()}, behaving as Paddle {release.version}"


def _python() -> str:
    return f"{platform.python_version()} on {platform.platform()}, at {sys.executable}"


def _libraries() -> str:
    return ", ".join(f"{name} {metadata.version(name)}" for name in ("torch", "numpy", "scipy"))


def _devices() -> str:
    import torch

    from paddleshim.device import get_device

    found = [f"cpu ({torch.get_num_threads()} thread(s))"]
    for index in range(torch.cuda.device_count()):
        gpu = torch.cuda.get_device_properties(index)
        found.append(f"gpu:{index} ({gpu.name}, {gpu.total_memory / 2**30:.0f} GiB)")
    if len(found) == 1:
        is_built = torch.version.cuda or torch.version.hip
        found.append("no GPU is visible" if is_built else "this torch is built without GPU support")
    return f"{', '.join(found)}; the default is {get_device()}"


def _import_paddle() -> str:
    asked = [sys.executable, "-c", _WHO_ANSWERS]
    loader = subprocess.run(asked, capture_output=True, text=True, check=True).stdout.strip()
    if loader.startswith("paddleshim"):
        return "gives paddleshim"
    real = PathFinder.find_spec("paddle")
    plain = f"gives {real.origin or 'a folder named paddle'}" if loader and real else "fails"
    return f"{plain} under plain python; use `paddleshim run` or `paddleshim enable`"


def _compiler() -> str:
    """torch's compiler takes `$CXX`, or else the platform's usual one."""
    usual = {"win32": "cl", "darwin": "clang++"}.get(sys.platform, "g++")
    wanted = os.environ.get("CXX") or usual
    return shutil.which(wanted) or f"{wanted} was not found; programs run, but are not compiled"


def _training() -> str:
    from paddleshim.utils.install_check import run_check

    with contextlib.redirect_stdout(io.StringIO()):
        run_check()
    return "a small model learns, in eager and in static mode"


_CHECKS: dict[str, Callable[[], str]] = {
    "version": _paddleshim,
    "python": _python,
    "libraries": _libraries,
    "devices": _devices,
    "import paddle": _import_paddle,
    "C++ compiler": _compiler,
    "training": _training,
}


def main(argv: Sequence[str]) -> int:
    """Print each check's finding, and give 1 if any failed."""
    argparse.ArgumentParser(
        prog="paddleshim doctor",
        description="Show versions, devices, what `import paddle` gives and whether there is a "
        "compiler, and train a small model. The exit status is 1 if a check fails.",
    ).parse_args(argv)
    status = 0
    for name, check in _CHECKS.items():
        try:
            finding = check()
        except Exception as error:  # a broken installation is what this is for
            finding, status = f"FAILED: {type(error).__name__}: {error}", 1
        print(f"{name:15}{finding}", flush=True)
    return status
