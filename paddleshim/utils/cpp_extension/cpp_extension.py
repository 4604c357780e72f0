"""The two ways to build operators: `load` as a program runs, and `setup` ahead of time."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import setuptools
from setuptools.command.build_ext import build_ext

from paddleshim._cpp.build import Recipe, built, cache_directory
from paddleshim._cpp.operators import load_library
from paddleshim._unsupported import check_options

_Paths = Sequence[str | os.PathLike[str]]

#: The module that `setup` installs beside a library.
_MODULE = '''"""Custom operators, built by paddleshim."""

import os as _os

from paddleshim.utils.cpp_extension.extension_utils import load_library as _load_library

globals().update(_load_library(_os.path.join(_os.path.dirname(__file__), {library!r})))
'''


def _listed(name: str, items: Any) -> list[str]:
    if isinstance(items, (str, os.PathLike)):
        raise TypeError(f"{name} must be a list, but received {items!r}")
    return [os.fspath(item) for item in items or ()]


def load(
    name: str,
    sources: _Paths,
    extra_cxx_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: _Paths | None = None,
    extra_library_paths: _Paths | None = None,
    build_directory: str | os.PathLike[str] | None = None,
    verbose: bool = False,
) -> ModuleType:
    """Build `.cc` and `.cu` sources, and return a module with a function for each operator.

    The build is kept, and a later call compiles only what has changed. For example:

        ops = load("my_ops", ["softcap.cc", "softcap.cu"])
        y = ops.softcap(x, 30.0)
    """
    if not (isinstance(name, str) and name) or os.sep in name or name == os.pardir:
        raise ValueError(f"{name!r} cannot be the name of a module")
    recipe = Recipe(
        _listed("sources", sources),
        _listed("extra_cxx_cflags", extra_cxx_cflags),
        _listed("extra_cuda_cflags", extra_cuda_cflags),
        _listed("extra_ldflags", extra_ldflags),
        _listed("extra_include_paths", extra_include_paths),
        _listed("extra_library_paths", extra_library_paths),
    )
    root = Path(build_directory or cache_directory()).absolute()
    module = ModuleType(name)
    with built(recipe, root / name / f"paddleshim-{sys.implementation.cache_tag}", verbose) as path:
        vars(module).update(load_library(path), __file__=str(path))
    return module


class _Extension(setuptools.Extension):
    """The sources and flags of a library of operators."""

    def __init__(self, cuda: bool, sources: _Paths, *args: Any, **kwargs: Any) -> None:
        self.cuda, self.verbose = cuda, bool(kwargs.pop("verbose", False))
        flags = kwargs.pop("extra_compile_args", None) or []
        if not isinstance(flags, Mapping):
            flags = {"cxx": flags, "nvcc": flags}
        check_options("extra_compile_args", flags, "cxx cc nvcc")
        self.flags = {tool: _listed("extra_compile_args", given) for tool, given in flags.items()}
        super().__init__(kwargs.pop("name", ""), _listed("sources", sources), *args, **kwargs)

    def recipe(self) -> Recipe:
        """What to build."""
        macros = [
            f"-D{n}" if value is None else f"-D{n}={value}" for n, value in self.define_macros
        ]
        macros += [f"-U{name}" for name in self.undef_macros]
        return Recipe(
            self.sources,
            [*macros, *self.flags.get("cc", ()), *self.flags.get("cxx", ())],
            [*macros, *self.flags.get("nvcc", ())],
            [*self.extra_objects, *(f"-l{name}" for name in self.libraries), *self.extra_link_args],
            self.include_dirs,
            [*self.library_dirs, *self.runtime_library_dirs],
            self.cuda,
        )


def CppExtension(sources: _Paths, *args: Any, **kwargs: Any) -> setuptools.Extension:
    """A library of operators for `setup`. The other arguments are `setuptools.Extension`'s.

    `extra_compile_args` is a list, or a dict with a list for `"cxx"` and one for `"nvcc"`.
    """
    return _Extension(False, sources, *args, **kwargs)


def CUDAExtension(sources: _Paths, *args: Any, **kwargs: Any) -> setuptools.Extension:
    """Like `CppExtension`, but every source may use CUDA, even if none is a `.cu` file."""
    return _Extension(True, sources, *args, **kwargs)


class BuildExtension(build_ext):
    """The `build_ext` command. For each library of operators, it also writes a module."""

    build_lib: str | None
    output_dir: str | None = None

    @classmethod
    def with_options(
        cls, no_python_abi_suffix: bool = True, output_dir: str | None = None
    ) -> type[BuildExtension]:
        """The command, building into `output_dir`. Libraries never have Python's ABI suffix."""
        return type(cls.__name__, (cls,), {"output_dir": output_dir})

    def finalize_options(self) -> None:
        self.build_lib = self.output_dir or self.build_lib
        super().finalize_options()

    def _libraries(self) -> list[_Extension]:
        return [extension for extension in self.extensions if isinstance(extension, _Extension)]

    def _module_path(self, extension: _Extension) -> Path:
        return Path(self.get_ext_fullpath(extension.name).removesuffix("_pd_.so") + ".py")

    def get_ext_filename(self, fullname: str) -> str:
        if any(f".{found.name}".endswith(f".{fullname}") for found in self._libraries()):
            return os.path.join(*fullname.split(".")) + "_pd_.so"
        return super().get_ext_filename(fullname)

    def build_extension(self, ext: setuptools.Extension) -> None:
        if not isinstance(ext, _Extension):
            return super().build_extension(ext)
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with built(
            ext.recipe(), Path(self.build_temp, ext.name).absolute(), ext.verbose
        ) as library:
            target.unlink(missing_ok=True)  # writing into it would crash a process that uses it
            shutil.copy(library, target)
        return None

    def run(self) -> None:
        for path in map(self._module_path, self._libraries()):
            if path.exists() and not path.read_bytes().startswith(_MODULE.encode().split(b"\n")[0]):
                raise FileExistsError(f"building would overwrite {path}; rename one of the two")
        super().run()
        for path in map(self._module_path, self._libraries()):
            path.write_text(_MODULE.format(library=f"{path.stem}_pd_.so"), encoding="utf-8")

    def get_outputs(self) -> list[str]:
        return [*super().get_outputs(), *(str(self._module_path(e)) for e in self._libraries())]


def setup(**attr: Any) -> None:
    """`setuptools.setup` for operators. Once installed, they are the functions of a module.

    A single extension is that module, and takes the project's `name`. Several need their own.

        setup(name="my_ops", ext_modules=CppExtension(["softcap.cc"]))
    """
    given = attr.get("ext_modules", [])
    extensions = list(given) if isinstance(given, (list, tuple)) else [given]
    if len(extensions) == 1:
        extensions[0].name = attr.get("name") or extensions[0].name
    if not extensions or not all(extension.name for extension in extensions):
        raise ValueError("setup needs a name and one extension, or several extensions with names")
    commands = {"build_ext": BuildExtension, **attr.get("cmdclass", {})}
    setuptools.setup(**{"zip_safe": False, **attr, "ext_modules": extensions, "cmdclass": commands})
