import importlib
import importlib.util
import os
import pkgutil
import runpy
import sys
from importlib import metadata
from types import ModuleType

import pytest

import paddleshim


@pytest.fixture
def package(redirect, write, tmp_path, monkeypatch):
    """`paddle.sample`: a package with each shape that the redirect has to get right."""
    write("sample/__init__.py", "def late(): return 'function'\nfrom .batch import batch\n")
    write("sample/batch.py", "def batch(): return 'function'\n")
    write("sample/late.py", "")
    write("sample/broken.py", "import absent_dependency\n")
    write("sample/inner/__init__.py", "")
    write("sample/inner/leaf.py", "")
    write("sample/inner/__main__.py", "ran_as = __name__\n")
    write(
        "sample/flat.py",
        "import types\n"
        "from paddleshim._core.namespace import alias_module\n"
        "from . import inner\n"
        "alias_module(__name__ + '.old', inner)\n"
        "alias_module(__name__ + '.made', types.ModuleType('made'))\n",
    )
    monkeypatch.setattr(paddleshim, "__path__", [*paddleshim.__path__, str(tmp_path)])
    redirect()
    yield importlib.import_module("paddle.sample")
    del paddleshim.sample
    for name in [name for name in sys.modules if name.startswith("paddleshim.sample")]:
        del sys.modules[name]


def test_both_names_give_the_same_modules(redirect):
    redirect()
    import paddle.nn.functional as F
    from paddle.static import Program

    assert sys.modules["paddle"] is paddleshim
    assert F is paddleshim.nn.functional
    assert F.__name__ == F.__spec__.name == "paddleshim.nn.functional"
    assert Program is paddleshim.static.Program


def test_specs_have_a_location(redirect):
    redirect()
    spec = importlib.util.find_spec("paddle")
    assert spec.has_location and spec.origin == paddleshim.__file__
    assert "nn" in [module.name for module in pkgutil.iter_modules(spec.submodule_search_locations)]


@pytest.mark.parametrize("name", ["batch", "late"])
def test_a_submodule_does_not_replace_the_function_of_its_name(package, name):
    module = importlib.import_module(f"paddle.sample.{name}")
    assert module is sys.modules[f"paddleshim.sample.{name}"]
    assert getattr(package, name)() == "function"
    assert type(package) is ModuleType


def test_aliases(package):
    from paddle.sample.flat.old import leaf

    assert leaf is importlib.import_module("paddle.sample.flat.old.leaf") is package.inner.leaf
    assert leaf.__name__ == "paddleshim.sample.inner.leaf"
    assert importlib.import_module("paddle.sample.flat.made") is package.flat.made


def test_a_module_runs_under_its_paddle_name(package):
    assert runpy.run_module("paddle.sample.inner", run_name="__main__")["ran_as"] == "__main__"


def test_a_failed_import_fails_again_with_its_own_error(package):
    for _ in range(2):
        with pytest.raises(ModuleNotFoundError, match="absent_dependency"):
            importlib.import_module("paddle.sample.broken")


def test_what_is_not_implemented(redirect):
    redirect()
    with pytest.raises(ModuleNotFoundError, match=r"'paddle\.nn\.absent' in Paddle 3") as caught:
        import paddle.nn.absent.deeper  # noqa: F401
    assert caught.value.name == "paddle.nn.absent"
    with pytest.raises(ImportError, match="absent"):
        from paddle import absent  # noqa: F401
    assert importlib.util.find_spec("paddle.absent") is None
    assert not hasattr(paddleshim, "absent")


def test_other_packages_that_start_with_paddle_are_left_alone(
    redirect, write, tmp_path, monkeypatch
):
    write("paddle_extra.py", "answer = 42")
    monkeypatch.syspath_prepend(tmp_path)
    redirect()
    assert runpy.run_module("paddle_extra")["answer"] == 42


def test_installing_again_changes_nothing(redirect):
    redirect("2.6")
    state = len(sys.meta_path), os.environ.copy()
    redirect()
    assert (len(sys.meta_path), os.environ) == state
    assert paddleshim.__version__ == "2.6.2"


def test_refuses_once_real_paddle_is_imported(redirect):
    sys.modules["paddle"] = ModuleType("paddle")
    with pytest.raises(RuntimeError, match="already imported"):
        redirect()


def test_metadata(redirect):
    redirect()
    assert metadata.version("paddlepaddle") == "3.3.1"
    redirect(paddle_version="2.4")
    assert metadata.version("PaddlePaddle") == "2.4.2"
    assert "paddlepaddle" in [found.metadata["Name"] for found in metadata.distributions()]
    assert not list(metadata.distributions(name="paddlepaddle", path=[]))
    with pytest.raises(metadata.PackageNotFoundError):
        metadata.version("paddlepaddle-absent")


@pytest.mark.parametrize("release", ["2.4.2", "2.6.2", "3.3.1"])
def test_version_follows_the_release(paddle_version, capsys, release):
    paddle_version(release)
    version = paddleshim.version
    assert paddleshim.__version__ == version.full_version == release
    assert [version.major, version.minor, version.patch] == release.split(".")
    version.show()
    assert capsys.readouterr().out.startswith(f"full_version: {release}\n")


def test_gpu_libraries(monkeypatch):
    import torch

    version = paddleshim.version
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert (version.cuda(), version.cuda, version.cudnn()) == ("False",) * 3
    assert (version.nccl(), version.hip, version.cuda_archs()) == ("0", None, [])

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.version, "cuda", "12.8")
    monkeypatch.setattr(torch.backends.cudnn, "version", lambda: 91002)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_90a", "sm_100", "compute_100"])
    assert (version.cuda(), version.cudnn(), version.cuda_archs()) == ("12.8", "9.10.2", [90, 100])
