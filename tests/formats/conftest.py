from pathlib import Path

import numpy as np
import pytest

import paddleshim as paddle

SPEC = [paddle.static.InputSpec([None, 4], "float32", "x")]
ROWS = np.arange(8, dtype="float32").reshape(2, 4)


class Saved:
    """A small network, and its place in a folder with an awkward name."""

    def __init__(self, folder: Path):
        self.folder = folder / "模型 v2"
        self.prefix = self.folder / "识别"

    def network(self, activation=paddle.nn.Tanh, width=3):
        with paddle.utils.unique_name.guard():
            return paddle.nn.Sequential(paddle.nn.Linear(4, width), activation())

    def save(self, network):
        paddle.jit.save(network, self.prefix, SPEC)

    def file(self, suffix):
        return self.prefix.with_suffix(suffix)

    def answer(self, network=None):
        """What a network gives, or else the saved one."""
        return (network or paddle.jit.load(self.prefix))(paddle.to_tensor(ROWS)).tolist()

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


@pytest.fixture
def saved(tmp_path):
    return Saved(tmp_path)
