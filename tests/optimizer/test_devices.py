"""Optimisers, layers and mixed precision keep their work on the parameters' device."""

import json
import subprocess
import sys
from pathlib import Path


def test_training_on_a_fake_accelerator():
    script = Path(__file__).with_name("fake_device.py")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {}
