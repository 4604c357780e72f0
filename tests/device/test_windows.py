"""Windows' rules, as far as they can be imposed on Linux."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from paddleshim._formats import model_files

HERE = Path(__file__).parent


def python(folder, *arguments, **environment):
    path = os.pathsep.join(filter(None, [str(HERE.parents[1]), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, "CUDA_VISIBLE_DEVICES": "", **environment}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=500
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_without_posix(tmp_path):
    done = python(tmp_path, HERE / "as_on_windows.py", PATH="", LC_ALL="C")
    assert done.stderr.endswith("the job failed: rank 1 ended with code 7\n"), done.stderr
    assert (done.returncode, done.stdout) == (7, "\u8bad\u7ec3\n")


@pytest.mark.parametrize("name", ["C:weights", "/weights", "\\weights", "..\\weights", "a/../.."])
def test_a_variables_file_stays_in_its_folder(name):
    with pytest.raises(ValueError, match="outside"):
        model_files.own_file("model", name)


def test_a_command_prints_what_the_console_cannot_encode(tmp_path):
    (tmp_path / "\u8bad\u7ec3.py").write_text("import paddle\npaddle.absent()\n", "utf-8")
    done = python(tmp_path, "-m", "paddleshim", "scan", ".", PYTHONIOENCODING="cp1252")
    assert "\\u8bad\\u7ec3.py" in done.stdout, done.stderr
