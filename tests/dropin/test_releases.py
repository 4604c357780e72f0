"""Choosing the release: what a project states, and what an error advises."""

import numpy as np
import pytest

import paddleshim
from paddleshim._dropin.advice import advice_for
from paddleshim._dropin.project import stated_release

SHOW = "from importlib.metadata import version; print(version('paddlepaddle'))"


def test_a_project_states_its_release(python, write, package_root):
    write("old/pyproject.toml", '[tool.paddleshim]\npaddle-version = "2.4"\n')
    write("old/tools/pyproject.toml", "[project")
    script = write("old/tools/show.py", SHOW)
    run = ["-m", "paddleshim"]
    root = {"PYTHONPATH": str(package_root)}
    assert python(*run, script, **root).stdout == "2.4.2\n"
    assert python(*run, "--paddle-version", "2.6", script, **root).stdout == "2.6.2\n"
    assert python(*run, script, PADDLESHIM_PADDLE_VERSION="3.3", **root).stdout == "3.3.1\n"


def test_the_project_is_read_when_paddle_is_imported(redirect, write, tmp_path, monkeypatch):
    write("pyproject.toml", "[tool.paddleshim]\npaddle-version = 2.6\n")
    monkeypatch.chdir(tmp_path)
    redirect()
    import paddle

    assert paddle.__version__ == "2.6.2"


@pytest.mark.parametrize("setting", ['paddle-version = "2.5"', 'version = "2.4"', "paddle-version"])
def test_a_bad_setting_names_the_file(write, setting):
    file = write("pyproject.toml", f"[tool.paddleshim]\n{setting}\n")
    with pytest.raises(ValueError, match=r"pyproject\.toml: "):
        stated_release(file)


def advice(function):
    with pytest.raises(Exception) as caught:
        function()
    return advice_for(caught.value)


def test_advice(paddle_version):
    loss = paddleshim.ones([2]).sum()
    for scalar_as_vector in (
        lambda: loss.cpu().numpy()[0],
        lambda: np.concatenate([loss.numpy()]),
        lambda: list(loss.numpy()),
        lambda: loss.tolist()[0],
    ):
        assert advice(scalar_as_vector).endswith("--paddle-version 2.4 for that behaviour.")
    assert advice(lambda: loss[0]) is None  # its own message says so
    assert advice(lambda: [][0]) is None
    old = ModuleNotFoundError("No module named 'paddle.fluid.transpiler'")
    assert "--paddle-version 2.4" in advice_for(old)
    paddle_version("2.4")
    assert advice(lambda: np.float32(1)[0]) is None


def test_an_uncaught_error_ends_with_the_flag(python, package_root):
    program = "import paddle; paddle.sum(paddle.ones([2])).numpy()[0]"
    done = python("-m", "paddleshim", "-c", program, PYTHONPATH=str(package_root))
    assert "IndexError" in done.stderr
    assert "--paddle-version 2.4" in done.stderr.splitlines()[-1]
