"""`load` and `setup`: caching, builds at the same time, and builds that fail."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import paddleshim as paddle
from paddleshim.utils.cpp_extension import CppExtension, extension_utils, load, setup

ROOT = Path(__file__).parents[2]

# It includes only the parts of the header that it needs, which halves the time to compile it.
SOURCE = """
#include "paddleshim/operators.h"
#include "number.h"
void OnlyWithCuda();
void Number(paddle::Tensor* out) {
  out->reshape({});
  if (out->is_gpu()) OnlyWithCuda();
  *out->mutable_data<int>() = NUMBER;
}
PD_BUILD_OP(number).Outputs({"Out"}).SetKernelFn(PD_KERNEL(Number));
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "a $project's: folder"
    (folder / "include").mkdir(parents=True)
    (folder / "number.cc").write_text(SOURCE)
    (folder / "include" / "number.h").write_text("#define NUMBER 1")
    monkeypatch.chdir(folder)
    return folder


def number(*more):
    return load("number", ["number.cc", *more], ["-O0", "-Iinclude"], build_directory="build")


def python(*arguments):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), "site"])}
    command = [sys.executable, "-m", "paddleshim", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_build_is_shared_and_kept_until_a_header_changes(project):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: number(), range(2))
    assert (first.number().item(), first.__file__) == (1, second.__file__)

    (compiled,) = project.rglob("*.o")
    date = compiled.stat().st_mtime_ns
    assert number().__file__ == first.__file__
    assert compiled.stat().st_mtime_ns == date

    (project / "include" / "number.h").write_text("#define NUMBER 2")
    assert (number().number().item(), first.number().item()) == (2, 1)
    assert len(list(project.rglob("*.so"))) == 1
    with pytest.raises(RuntimeError, match=r"failed: .*-labsent"):
        load(
            "number",
            ["number.cc"],
            ["-O0", "-Iinclude"],
            None,
            ["-labsent"],
            build_directory="build",
        )
    assert extension_utils.load_op_meta_info_and_register_op(number().__file__) == ["number"]
    assert extension_utils.parse_op_info("number") == ([], [], ["Out"])


def test_setup_installs_a_module(project):
    (project / "setup.py").write_text(
        "import sys\n"
        "from paddle.utils.cpp_extension import CppExtension, setup\n"
        "flags = {'cxx': ['-O0']}\n"
        "ext = CppExtension(['number.cc'], include_dirs=['include'], extra_compile_args=flags)\n"
        "setup(name='numbers_op', ext_modules=ext)\n"
        "import importlib\n"
        "sys.path_importer_cache.clear()\n"
        "print(importlib.import_module('numbers_op').number().item())\n"
    )
    assert python("setup.py", "install", "--install-lib=site").split()[-1] == "1"


def test_setup_overwrites_no_module_of_the_users(project):
    (project / "mine.py").write_text("precious = True")
    with pytest.raises(SystemExit, match=r"would overwrite .*mine\.py"):
        setup(name="mine", ext_modules=CppExtension(["number.cc"]), script_args=["build_ext", "-i"])
    assert (project / "mine.py").read_text() == "precious = True"


def test_the_example():
    assert float(python(ROOT / "docs" / "examples" / "cpp_operator.py").split()[-1]) < 1e-12


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("\nint x = ;", r"failed: .*number\.cc:2:\d+: error: expected [^\n]*\n\n"),
        ("#include <paddle/phi/core/dense_tensor.h>", r"number\.cc:1:.*dense_tensor.*\n.*docs/cpp"),
        ("namespace phi {}\nphi::DenseTensor x;", r"number\.cc:2:.*DenseTensor.*\n.*docs/cpp"),
    ],
)
def test_a_compile_error_names_its_line(project, source, text):
    (project / "number.cc").write_text(source)
    with pytest.raises(RuntimeError, match=text):
        number()


def test_an_error_within_the_header_names_the_line_that_led_to_it(project):
    (project / "number.cc").write_text(SOURCE.replace("* out)", "* out, char)"))
    with pytest.raises(RuntimeError, match=r"failed: .*char.*\n.*number\.cc:10:\d+: +required"):
        number()


def test_what_is_missing_is_named(project, monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"absent\.cc"):
        number("absent.cc")
    with pytest.raises(TypeError, match="sources must be a list"):
        load("number", "number.cc")
    monkeypatch.setitem(sys.modules, "ninja", None)
    with pytest.raises(RuntimeError, match=r"paddleshim\[ninja\]"):
        number()
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(RuntimeError, match="no-such-compiler was not found"):
        number()


def test_cuda_sources_are_left_out_only_without_a_gpu(project, monkeypatch):
    (project / "twin.cu").write_text("")
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.warns(UserWarning, match=r"without twin\.cu"):
        assert number("twin.cu").number().item() == 1
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.raises(RuntimeError, match=r"twin\.cu cannot be compiled"):
        number("twin.cu")


def test_checking_a_compiler():
    assert extension_utils.check_abi_compatibility("c++")
    with pytest.warns(UserWarning, match="Compatibility"):
        assert not extension_utils.check_abi_compatibility(sys.executable)


def test_the_header_is_where_sysconfig_says():
    assert Path(paddle.sysconfig.get_include(), "paddle", "extension.h").is_file()
