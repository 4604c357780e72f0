"""The redirect in child processes, in pytest and in a whole environment."""

import sysconfig
import venv
from pathlib import Path

import pytest

#: Says who would answer `import paddle`, without the cost of importing torch.
WHICH = """\
import importlib.metadata, importlib.util, pathlib
def which():
    spec = importlib.util.find_spec("paddle")
    package = spec and pathlib.Path(spec.origin).parent.name
    return importlib.metadata.version("paddlepaddle") if package == "paddleshim" else package
"""
ASK = ("-c", WHICH + "print(which())")


@pytest.fixture
def environment(tmp_path):
    """A new environment with a pretend real Paddle. Gives its Python and its site-packages."""
    root = tmp_path / "environment"
    venv.create(root, symlinks=True)
    paths = sysconfig.get_paths(vars={"base": root, "platbase": root})
    packages = Path(paths["purelib"])
    (packages / "paddle").mkdir()
    (packages / "paddle/__init__.py").write_text("real = True\n")
    return Path(paths["scripts"], "python"), packages


def test_children_inherit_the_redirect_and_the_release(python, write):
    main = f"""
if __name__ == "__main__":
    import multiprocessing, subprocess, sys
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(which), flush=True)
    subprocess.run([sys.executable, *{ASK!r}])
"""
    write("script.py", WHICH + main)
    result = python("-m", "paddleshim", "--paddle-version", "2.6", "script.py")
    assert (result.stdout, result.stderr) == ("2.6.2\n2.6.2\n", "")


def test_children_keep_their_path_and_their_own_sitecustomize(python, write):
    folder = write("site/sitecustomize.py", "print('customised', flush=True)").parent
    child = ["-c", "import sys, sitecustomize; print(sys.path, sitecustomize.__file__)"]
    parent = ["-c", f"import subprocess, sys; subprocess.run([sys.executable, *{child!r}])"]
    plain = python(*parent, PYTHONPATH=str(folder))
    ours = python("-m", "paddleshim", *parent, PYTHONPATH=str(folder))
    assert ours.stdout == plain.stdout and ours.stdout.count("customised") == 2


def test_a_child_from_another_environment_keeps_real_paddle(python, environment, package_root):
    parent = f"import subprocess; subprocess.run([{str(environment[0])!r}, *{ASK!r}])"
    result = python("-m", "paddleshim", "-c", parent, PYTHONPATH=str(package_root))
    assert (result.stdout, result.stderr) == ("paddle\n", "")


def test_enable_and_disable(python, environment, package_root):
    executable, packages = environment
    installed = packages / "paddleshim.pth"
    installed.write_text(f"{package_root}\n")

    def run(*arguments, **variables):
        result = python(*arguments, executable=executable, **variables)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    modules = ("-c", "import sys; print(*sys.modules)")
    plain_modules = set(run(*modules).split())
    assert run(*ASK) == "paddle\n"
    assert python("-m", "paddleshim", "enable", "now", executable=executable).returncode == 2
    assert "now gives paddleshim" in run("-m", "paddleshim", "enable")
    assert run(*ASK) == "3.3.1\n"
    assert run(*ASK, PADDLESHIM_PADDLE_VERSION="2.4") == "2.4.2\n"
    assert not (set(run(*modules).split()) - plain_modules) & {"typing", "re", "inspect", "pathlib"}

    installed.rename(packages / "uninstalled")
    assert run("-c", "import paddle; print(paddle.real)") == "True\n"
    (packages / "uninstalled").rename(installed)

    assert "no longer" in run("-m", "paddleshim", "disable")
    assert "was not enabled" in run("-m", "paddleshim", "disable")
    assert run(*ASK) == "paddle\n"


def test_pytest_redirects_before_conftest(python, write):
    write("tests/conftest.py", WHICH + "assert which() == '2.6.2'")
    write("tests/test_it.py", "def test_it(): pass")
    result = python("-m", "pytest", "-Werror", "--paddleshim", "--paddle-version", "2.6")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "standing in for Paddle 2.6.2" in result.stdout


def test_the_plugin_does_nothing_unless_asked(python, write):
    write("conftest.py", "def pytest_addoption(parser): parser.addoption('--paddle-version')")
    test = "def test_it(): assert which() in (None, 'paddle') and 'torch' not in sys.modules"
    write("test_it.py", f"import sys\n{WHICH}{test}")
    result = python("-m", "pytest")
    assert result.returncode == 0, result.stdout + result.stderr
