"""The command that checks a GPU reports what happened, even in a process that ends early."""

import time

from device import check_gpu

TESTS = """
import os
def test_right(): pass
def test_wrong(): assert 1 + 1 == 3
def test_crash(): os._exit(9)
def test_later(): pass
"""


def test_results_survive_a_crash(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "test_some.py").write_text(TESTS)
    command = ["-m", "pytest", "-p", "device.check_gpu", f"{tmp_path}/test_some.py"]
    outcome = check_gpu.run(command, time.monotonic() + 600, on_cpu=True)
    late = check_gpu.run(["-c", "import time; time.sleep(600)"], time.monotonic() + 0.1, True)
    text = check_gpu.report(late, {"Some": outcome, "Late": late}, late, on_cpu=True)
    assert "| Some | failed | 1 | 1 | 0 | 2 |" in text and "assert 1 + 1 == 3" in text
    assert "| Late | out of time | 0 | 0 | 0 | 0 |" in text


def test_every_group_has_its_files():
    for files in check_gpu.groups().values():
        assert files and all((check_gpu.ROOT / file).is_file() for file in files)
