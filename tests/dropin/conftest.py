import os
import subprocess
import sys
from pathlib import Path

import pytest

import paddleshim
from paddleshim._dropin.finder import Finder


@pytest.fixture
def package_root():
    """The folder that holds the `paddleshim` under test."""
    return Path(paddleshim.__file__).parent.parent


@pytest.fixture
def write(tmp_path):
    """Gives a function that writes a file in the folder where `python` runs."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def python(tmp_path):
    """Gives a function that runs a new Python, which has inherited no redirect."""
    clean = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PADDLESHIM", "PYTHONPATH", "PYTEST_"))
    }

    def run(*arguments, executable=sys.executable, stdin="", **variables):
        return subprocess.run(
            [executable, *arguments],
            cwd=tmp_path,
            env={**clean, "PYTHONIOENCODING": "utf-8", **variables},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    return run


@pytest.fixture
def redirect(monkeypatch):
    """Gives `paddleshim.install`, for this process and this test only."""
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(sys, "meta_path", [f for f in sys.meta_path if not isinstance(f, Finder)])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    before = set(sys.modules)
    yield paddleshim.install
    for name in set(sys.modules) - before:
        if name.partition(".")[0] == "paddle":
            del sys.modules[name]
