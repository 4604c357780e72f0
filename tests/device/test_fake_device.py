"""Optimisers, layers, mixed precision and programs keep their work on the parameters' device."""

import json
import subprocess
import sys
from pathlib import Path


def test_training_on_a_fake_accelerator():
    command = [sys.executable, "-m", "device.fake_device"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {}
