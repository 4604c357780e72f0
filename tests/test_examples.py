"""The programs in docs/examples, run as a user would run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "docs" / "examples"


@pytest.fixture(autouse=True, params=["cpu", pytest.param("gpu", marks=pytest.mark.cuda)])
def device(request, monkeypatch):
    on_cpu = request.param == "cpu" or request.config.getoption("stand_in")
    monkeypatch.setenv("PADDLESHIM_DEVICE", "cpu" if on_cpu else "")


def last_number(script, *arguments, options=()):
    command = [sys.executable, "-m", "paddleshim", *options, EXAMPLES / script, *arguments]
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "MPLBACKEND": "Agg"}
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return float(re.findall(r"[\d.]+(?:e[-+]\d+)?", done.stdout)[-1])


@pytest.mark.parametrize("mode", ["eager", "static"])
def test_digits(mode):
    assert last_number("digits.py", "--mode", mode) >= 95


@pytest.mark.cuda
@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_digits_compiled(device):
    assert last_number("digits.py", options=["--compile"]) >= 95


def test_fluid_convnet():
    assert last_number("fluid_convnet.py") >= 95


def test_beam(tmp_path):
    assert last_number("beam_pinn.py", "--steps", "400", "--plot", tmp_path / "beam.png") < 0.01
    assert (tmp_path / "beam.png").read_bytes().startswith(b"\x89PNG")


def test_per_sample_gradients():
    assert last_number("per_sample_gradients.py") < 1e-5
