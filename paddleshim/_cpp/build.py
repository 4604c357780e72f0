"""Compiling sources into a library, with ninja, which redoes only what has changed.

Nothing of torch's is included or linked. So its flags, which fix its own C++ standard and turn off
CUDA's operators on halves, are not used either.
"""

from __future__ import annotations

import hashlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock

from paddleshim._core.errors import warn
from paddleshim._cpp import INCLUDE, LIBS
from paddleshim._cpp.cuda import Toolkit, architecture_flags, find_toolkit
from paddleshim._unsupported import require

_COMMON = ["-std=c++17", "-DNDEBUG", "-w", f"-I{INCLUDE}"]
#: Flags that change the layout of the standard library's classes, which the runtime must share.
_ABI_FLAGS = ("-D_GLIBCXX_", "-stdlib=")
_OLD_STANDARD = re.compile(r"--?std=(c|gnu)\+\+1[14]")
#: An error of the compiler's or the linker's.
_CAUSE = re.compile(r"\berror\b.*:|\bld: (?!warning)")
_INTERNALS = re.compile(r"error.*(\b(phi|paddle|common|pir)\b|\bPADDLE_|\bPD_|PYBIND11)")


class BuildError(RuntimeError):
    """A library could not be built."""


@dataclass
class Recipe:
    """What a library is built from. Paths may be relative to the working directory."""

    sources: Sequence[str | os.PathLike[str]]
    cxx_flags: Sequence[str] = ()
    cuda_flags: Sequence[str] = ()
    link_flags: Sequence[str] = ()
    include_paths: Sequence[str | os.PathLike[str]] = ()
    library_paths: Sequence[str | os.PathLike[str]] = ()
    #: Use CUDA, where it can be used, even if no source is a `.cu` file.
    cuda: bool = False


def cache_directory() -> Path:
    """Where builds are kept, unless the user names a directory."""
    chosen = os.environ.get("PADDLE_EXTENSION_DIR")
    return Path(chosen or Path.home() / ".cache" / "paddle_extensions").absolute()


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _compiler() -> list[str]:
    command = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    if not shutil.which(command[0]):
        raise BuildError(
            f"the C++ compiler {command[0]} was not found; install g++ or clang++, or set CXX"
        )
    return command


def _flags(given: Sequence[str]) -> list[str]:
    """The user's flags. The header needs C++17, which also compiles older sources."""
    return [flag for flag in given if not _OLD_STANDARD.fullmatch(flag)]


def _anchored(flag: str) -> str:
    """A flag that means the same in the build directory as in the working directory."""
    if len(flag) > 2 and flag.startswith(("-I", "-L")):
        return flag[:2] + os.path.abspath(flag[2:])
    return os.path.abspath(flag) if not flag.startswith("-") and os.path.exists(flag) else flag


class _Steps:
    """The commands of a build, as a file for ninja."""

    def __init__(self) -> None:
        try:
            import ninja
        except ImportError:
            raise BuildError("building needs ninja: pip install 'paddleshim[ninja]'") from None
        self._program, self._escape = Path(ninja.BIN_DIR, "ninja"), ninja.escape
        self._text = io.StringIO()
        self._writer = ninja.Writer(self._text, sys.maxsize)  # type: ignore[arg-type]
        self._writer.rule("compile", "$line", depfile="$out.d", deps="gcc")
        self._writer.rule("link", "$line")

    def add(self, rule: str, output: str, inputs: Sequence[object], command: list[str]) -> str:
        line = shlex.join([*map(_anchored, command[1:]), "-o", output])
        variables = {"line": self._escape(f"{shlex.quote(command[0])} {line}")}
        escaped = [self._escape(str(path)) for path in inputs]
        self._writer.build([output], rule, escaped, variables=variables)
        return output

    def compile(self, source: Path, command: list[str]) -> str:
        """The name of the object file follows the source's text, whose date may mislead."""
        output = f"{_digest(str(source), source.read_bytes())}.o"
        arguments = ["-MMD", "-MF", f"{output}.d", "-c", str(source)]
        return self.add("compile", output, [source], [*command, *arguments])

    def run(self, directory: Path, verbose: bool) -> None:
        (directory / "build.ninja").write_text(self._text.getvalue(), encoding="utf-8")
        jobs = [f"-j{os.environ['MAX_JOBS']}"] if os.environ.get("MAX_JOBS") else []
        command = [str(self._program), *jobs, "-v" if verbose else "--quiet"]
        done = subprocess.run(command, cwd=directory, capture_output=True, check=False)
        output = (done.stdout + done.stderr).decode(errors="replace")
        if done.returncode:
            raise BuildError(_explain(output))
        if verbose:
            print(output, end="")
        subprocess.run([self._program, "-t", "cleandead"], cwd=directory, capture_output=True)


def _explain(output: str) -> str:
    """The compiler's first error, which names its line, and then all that it said."""
    lines = output.splitlines() or [""]
    first = next(filter(_CAUSE.search, lines), lines[0])
    summary = [f"the build failed: {first}"]
    if first.startswith(str(INCLUDE)):  # a template of ours, so also name the line that used it
        summary += [line for line in lines if "required from here" in line][:1]
    if _INTERNALS.search(first):
        summary.append(
            "Of Paddle's C++ API, paddleshim has only what docs/cpp.md lists. It has no other "
            "header than paddle/extension.h, and none of the internals in phi."
        )
    return "\n".join([*summary, "", output])


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / "lock"):
        yield


def _runtime(compiler: list[str], flags: Sequence[str], cuda: bool, verbose: bool) -> Path:
    """The object file of the runtime, which all libraries that are built alike share."""
    command = [*compiler, *_COMMON, "-O1", "-fPIC", "-fvisibility=hidden"]
    command += [flag for flag in flags if flag.startswith(_ABI_FLAGS)]
    command += [f"-DPADDLESHIM_CUDA={cuda:d}", f"-I{sysconfig.get_path('include')}"]
    texts = [path.read_bytes() for path in sorted(INCLUDE.parent.rglob("*.h"))]
    directory = cache_directory() / f"paddleshim-runtime-{_digest(command, texts)}"
    steps = _Steps()
    output = steps.compile(LIBS / "runtime.cc", command)
    with _locked(directory):
        steps.run(directory, verbose)
    return directory / output


def _sources_and_toolkit(recipe: Recipe) -> tuple[list[Path], Toolkit | None]:
    """Without a GPU, a project's `.cu` sources are left out unless they can be compiled."""
    sources = list(dict.fromkeys(Path(os.path.abspath(source)) for source in recipe.sources))
    for source in sources:
        if not source.is_file():
            raise FileNotFoundError(f"the source {source} does not exist")
    for_gpu = [source.name for source in sources if source.suffix == ".cu"]
    toolkit = find_toolkit() if for_gpu or recipe.cuda else None
    if for_gpu and toolkit is None:
        cause = "nvcc was not found; set CUDA_HOME" if torch.version.cuda else "torch has no CUDA"
        if torch.cuda.is_available() or len(for_gpu) == len(sources):
            raise BuildError(f"{', '.join(for_gpu)} cannot be compiled: {cause}")
        warn(f"building for the CPU only, without {', '.join(for_gpu)}: {cause}")
        sources = [source for source in sources if source.suffix != ".cu"]
    if not sources:
        raise ValueError("there are no sources to build")
    return sources, toolkit


@contextmanager
def _published(steps: _Steps, linked: Path, verbose: bool) -> Iterator[Path]:
    """Build, and name the library after its contents: a process can load each path only once."""
    directory = linked.parent
    with _locked(directory):
        steps.run(directory, verbose)
        library = directory / f"{hashlib.sha256(linked.read_bytes()).hexdigest()[:16]}.so"
        if not library.exists():
            for stale in directory.glob("*.so"):
                stale.unlink()
            os.replace(shutil.copy(linked, directory / "copying"), library)
        yield library


def built(recipe: Recipe, directory: Path, verbose: bool = False) -> AbstractContextManager[Path]:
    """Bring a library up to date, and give its path. Meanwhile no other build uses `directory`."""
    require(os.name == "posix", "building C++ operators on Windows")
    sources, toolkit = _sources_and_toolkit(recipe)
    compiler, steps = _compiler(), _Steps()
    runtime = _runtime(compiler, recipe.cxx_flags, toolkit is not None, verbose)

    # The name of the runtime's directory changes with the headers, and with it every command.
    common = [*_COMMON, "-O3", f"-DPADDLESHIM_BUILD={_digest(runtime.parent.name)}"]
    common += [f"-I{path}" for path in recipe.include_paths]
    libraries = [os.path.abspath(path) for path in recipe.library_paths]
    link = [*recipe.link_flags, *(flag for flag in recipe.cxx_flags if flag == "-fopenmp")]
    nvcc = []
    if toolkit is not None:
        common += ["-DPADDLE_WITH_CUDA", *toolkit.include_flags]
        nvcc = [toolkit.nvcc, *common, "-Xcompiler=-fPIC", "--expt-relaxed-constexpr"]
        nvcc += [*architecture_flags(recipe.cuda_flags), *_flags(recipe.cuda_flags)]
        libraries += toolkit.library_paths
        link += ["-lcudart_static", "-ldl", "-lrt"]
    cxx = [*compiler, *common, "-fPIC", "-fwrapv", *_flags(recipe.cxx_flags)]
    objects = [steps.compile(path, nvcc if path.suffix == ".cu" else cxx) for path in sources]
    objects.append(str(runtime))
    link += [flag for path in libraries for flag in (f"-L{path}", f"-Wl,-rpath,{path}")]
    link += ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else ["-Wl,-z,lazy"]
    archives = [os.path.abspath(flag) for flag in recipe.link_flags if os.path.isfile(flag)]
    command = [*compiler, "-shared", "-pthread", *objects, *link]
    linked = directory / steps.add("link", "linked", [*objects, *archives], command)
    return _published(steps, linked, verbose)
