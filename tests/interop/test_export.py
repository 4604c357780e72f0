"""`paddleshim export` and `paddle.onnx.export` write files that run without paddleshim."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim import nn
from paddleshim._dropin.commands.export import main
from paddleshim.interop import _symbolic
from paddleshim.interop.exporting import export_program
from paddleshim.static import InputSpec

RUN_ALONE = """
import sys
sys.modules["paddleshim"] = None
import numpy, torch
model, x = torch.export.load(sys.argv[1] + "/m.pt2").module(), numpy.load(sys.argv[1] + "/x.npy")
numpy.save(sys.argv[1] + "/y.npy", model(torch.from_numpy(x)).numpy())
"""


class Reader(nn.Layer):
    """Like a text recogniser: the width of the image becomes the length of a sequence."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2D(1, 2, 3, padding=1), nn.MaxPool2D(2), nn.Upsample(scale_factor=2)
        )
        self.sequence = nn.GRU(2, 3)

    def forward(self, x):
        y = self.features(x)
        batch, channels, height, width = y.shape
        y = y.reshape([batch, channels, height * width]).transpose([0, 2, 1])[:, :width]
        return self.sequence(y)[0] + paddle.arange(width, dtype="float32")[:, None]


def sample(*shape):
    return np.random.default_rng(0).normal(size=shape).astype("float32")


@pytest.mark.skipif(torch.__version__ < "2.13", reason="torch ties max pooling to even sizes")
def test_the_command_writes_a_pt2_that_runs_alone_at_other_sizes(tmp_path, capsys):
    net, x = Reader(), sample(1, 1, 6, 11)
    paddle.jit.save(net, tmp_path / "m", [InputSpec([None, 1, None, None], name="x")])
    assert main([str(tmp_path / "m.json"), str(tmp_path / "m.pt2"), "--shape", "x=2,1,8,12"]) == 0
    assert "warning" not in capsys.readouterr().err
    np.save(tmp_path / "x.npy", x)
    subprocess.run([sys.executable, "-c", RUN_ALONE, tmp_path], check=True)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), net(paddle.to_tensor(x)), atol=1e-4)


def doubled_then_signed(x):
    while x.abs().max() < 10:
        x = x * 2
    return x if x.sum() > x.shape[0] else -x


def test_onnx_keeps_branches_loops_and_input_names(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    paddle.onnx.export(doubled_then_signed, tmp_path / "m", [InputSpec([None, 3], name="rows")])
    session = runtime.InferenceSession(tmp_path / "m.onnx")
    for x in (sample(5, 3), sample(1, 3), sample(4, 3) + 50):
        expected = doubled_then_signed(paddle.to_tensor(x))
        np.testing.assert_allclose(session.run(None, {"rows": x})[0], expected, rtol=1e-5)


def test_attention_keeps_its_length_open(tmp_path):
    net = paddle.jit.to_static(nn.MultiHeadAttention(4, 2).eval(), [InputSpec([None, None, 4])])
    export_program(net.forward.main_program, tmp_path / "m.pt2")
    x = sample(1, 7, 4)
    got = torch.export.load(tmp_path / "m.pt2").module()(torch.from_numpy(x))
    np.testing.assert_allclose(got, net(paddle.to_tensor(x)), atol=1e-4)


def test_a_trace_that_holds_for_one_size_only_is_not_written(tmp_path, monkeypatch, capsys):
    def frozen(kernel, start, end, step, dtype):
        return torch.arange(start, end, step, dtype=dtype, device="cpu").clamp(max=1)

    monkeypatch.setitem(_symbolic.FORMS, "arange", frozen)
    paddle.jit.save(lambda x: x + paddle.arange(len(x), dtype="float32"), tmp_path / "m", SPEC)
    (tmp_path / "m.pt2").write_text("old")
    assert main([str(tmp_path / "m"), str(tmp_path / "m.pt2")]) == 1
    assert "other results" in capsys.readouterr().err
    assert (tmp_path / "m.pt2").read_text() == "old"


SPEC = [InputSpec([None], name="x")]


@pytest.mark.parametrize(
    ("model", "rest", "message"),
    [
        ("absent", ["m.pt2"], "no model at"),
        ("m", ["m.bin"], ".pt2 or .onnx"),
        ("m", ["m.pt2", "--shape", "y=2"], "no input 'y'"),
        ("m", ["m.pt2", "--shape", "x=2,2"], "cannot have the shape"),
    ],
)
def test_bad_requests(tmp_path, monkeypatch, capsys, model, rest, message):
    monkeypatch.chdir(tmp_path)
    paddle.jit.save(lambda x: -x, "m", SPEC)
    assert main([model, *rest]) == 1
    assert message in capsys.readouterr().err
