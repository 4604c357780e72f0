"""The manual is true: its Python runs, and its list of names is the code's."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n+)?```python\n((?s:.*?))^```$", re.MULTILINE)


def code(page):
    return "\n".join(text for excuse, text in BLOCK.findall(page.read_text("utf-8")) if not excuse)


def python(*arguments, folder=ROOT):
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, "PADDLESHIM_DEVICE": "cpu"}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if code(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page(page, tmp_path):
    (tmp_path / "page.py").write_text(code(page), "utf-8")
    done = python("-m", "paddleshim", "page.py", folder=tmp_path)
    assert done.returncode == 0, done.stderr


def test_the_list_of_names():
    done = python("tests/parity/coverage_page.py", "--check")
    assert done.returncode == 0, done.stderr


def test_the_reference():
    done = python("tests/reference_page.py", "--check")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("script", ["traps.py", "check_files.py"])
def test_the_comparisons_that_it_says_all_match(script):
    done = python("-m", "paddleshim", f"tests/parity/{script}")
    assert done.returncode == 0, done.stdout + done.stderr
