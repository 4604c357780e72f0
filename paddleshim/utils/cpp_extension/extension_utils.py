"""Loading built libraries, and the small helpers that build scripts import."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from paddleshim._core.errors import warn
from paddleshim._cpp.build import cache_directory
from paddleshim._cpp.cuda import find_toolkit
from paddleshim._cpp.operators import load_library, loaded

OS_NAME = sys.platform
IS_WINDOWS = OS_NAME.startswith("win")


def get_build_directory(verbose: bool = False) -> str:
    """Where `load` keeps builds: `PADDLE_EXTENSION_DIR`, or `~/.cache/paddle_extensions`."""
    directory = cache_directory()
    directory.mkdir(parents=True, exist_ok=True)
    if verbose:
        print(f"C++ operators are built in {directory}")
    return str(directory)


def load_op_meta_info_and_register_op(lib_filename: str | os.PathLike[str]) -> list[str]:
    """Register the operators of a library that paddleshim built, and return their names."""
    return list(load_library(os.fspath(lib_filename)))


def parse_op_info(op_name: str) -> tuple[list[str], list[str], list[str]]:
    """The declared names of a loaded operator's inputs, attributes and outputs."""
    definition = loaded(op_name).definition
    inputs, outputs = ([s.legacy for s in side] for side in (definition.inputs, definition.outputs))
    return inputs, list(definition.attributes), outputs


def find_cuda_home() -> str | None:
    """The directory of the CUDA toolkit that `.cu` sources are compiled with, if there is one."""
    toolkit = find_toolkit()
    return None if toolkit is None else toolkit.home


def _expected_compiler_current_platform() -> list[str]:
    if IS_WINDOWS:
        return ["cl"]
    return ["clang", "clang++"] if OS_NAME == "darwin" else ["gcc", "g++", "gnu-c++", "gnu-cc"]


def check_abi_compatibility(compiler: str, verbose: bool = False) -> bool:
    """Whether this is the platform's usual compiler, and it knows C++17. If not, it warns.

    Builds do not depend on the answer, since they share no C++ classes with any other library.
    """
    if os.environ.get("PADDLE_SKIP_CHECK_ABI", "").lower() in ("1", "true"):
        return True
    path, usual = shutil.which(compiler) or compiler, _expected_compiler_current_platform()
    if not any(name in Path(path).resolve().name for name in usual):
        warn(f"Compiler Compatibility WARNING: {compiler} is not one of {', '.join(usual)}")
        return False
    try:
        command = [path, "-std=c++17", "-x", "c++", "-fsyntax-only", os.devnull]
        subprocess.run(command, capture_output=not verbose, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        warn(f"Failed to check compiler version for {compiler}: {error}")
        return False
    return True


def run_cmd(command: str, verbose: bool = False) -> int:
    """Run a shell command, which must succeed. Its output is shown if `verbose`."""
    done = subprocess.run(command, shell=True, stdout=None if verbose else subprocess.DEVNULL)
    if done.returncode:
        raise RuntimeError(f"Failed to run command {command!r}: its status was {done.returncode}")
    return 0
