"""The reference is paddleshim too. A script tells the runs apart by `IS_REFERENCE`, to err."""

import sys

import numpy as np
import pytest

from paddleshim._dropin import probe
from paddleshim._dropin.commands import compare

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the reference is a shell script")

MODEL = """\
import os, sys, paddle
from paddle import nn

fault = None if "IS_REFERENCE" in os.environ else sys.argv[1]
paddle.seed(os.getpid())

class Twice(paddle.autograd.PyLayer):
    forward = staticmethod(lambda context, x: 2 * x)
    backward = staticmethod(lambda context, dy: dy * (3 if fault == "gradient" else 2))

class Scale(nn.Layer):
    def forward(self, x):
        return Twice.apply(x) + (0.01 if fault == "output" else 0)

class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1D(4), nn.Dropout(), Scale())
        self.head = nn.Linear(4, 1)
        nn.initializer.Normal()(self.head.weight)

    def forward(self, x):
        return self.head(nn.functional.dropout(self.body(x)))

net = Net()
optimizer = paddle.optimizer.SGD(0.1, parameters=net.parameters())
while True:
    net(paddle.randn([8, 4])).square().mean().backward()
    optimizer.step()
    assert fault != "crash", "on purpose"
"""
PROGRAM = """\
import numpy as np, os, paddle
paddle.enable_static()
paddle.seed(os.getpid())
y = paddle.static.nn.fc(paddle.static.data("x", [2, 3]), 2)
executor = paddle.static.Executor()
executor.run(paddle.static.default_startup_program())
executor.run(feed={"x": np.random.rand(2, 3).astype("float32")}, fetch_list=[y])
"""


@pytest.fixture
def run(write, tmp_path, monkeypatch, capsys):
    """Gives a function that compares a script: the exit status, and what was printed."""
    monkeypatch.chdir(tmp_path)
    python = write(
        "python", f'#!/bin/sh\nIS_REFERENCE=1 exec "{sys.executable}" -m paddleshim "$@"'
    )
    python.chmod(0o755)

    def run(source, *arguments):
        write("train.py", source)
        status = compare.main(["train.py", "--paddle", str(python), *arguments])
        return status, "".join(capsys.readouterr())

    return run


def test_runs_share_their_weights_and_draws_and_a_crash_is_shown(run):
    status, report = run(MODEL, "--steps", "2", "crash")
    assert status == 1
    assert "gradients agree" in report and "First difference" not in report
    assert "fails on paddleshim" in report and "AssertionError: on purpose" in report


def test_the_first_function_that_differs_is_named_before_its_layer(run):
    status, report = run(MODEL, "--", "output")
    assert status == 1
    assert "First difference: the function add (step 1): result\n" in report
    assert "train.py:13" in report and "It shows in Net.body.3 (Scale, step 1): output" in report


def test_the_first_gradient_that_differs(run):
    status, report = run(MODEL, "--", "gradient")
    assert status == 1
    assert "First difference: Net.body.2 (Dropout" in report and "train.py:23" in report


def test_a_static_program(run):
    status, report = run(PROGRAM)
    assert status == 0
    assert "1 values agree" in report and "not real Paddle" in report


def test_a_script_that_fails_on_paddle(run):
    status, report = run("1 / 0")
    assert status == 2 and "ZeroDivisionError" in report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--paddle", sys.executable], "nothing to run"),
        (["absent.py", "--paddle", sys.executable], "no script 'absent.py'"),
        ([__file__, "--paddle", "absent/python"], "no program 'absent/python'"),
        ([__file__, "--paddle", sys.executable, "--steps", "0"], "must be positive"),
        ([__file__, "--paddle", sys.executable, "--paddle-version", "1.7"], "must be one of"),
    ],
)
def test_bad_usage(capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        compare.main(arguments)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("theirs", "ours", "error"),
    [
        ([3.0, 4.0], [3.0, 4.5], 0.1),
        ([np.nan, -np.inf, 2.0], [np.nan, -np.inf, 2.0], 0),
        ([1.0, 2.0], [1.0, np.nan], np.inf),
        ([1.0, np.inf], [1.0, 2.0], np.inf),
        ([0.0, 0.0], [0.0, 1e-9], np.inf),
        ([10**9, 1], [10**9, 2], np.inf),
        ([1, 2], [1.0, 2.0], np.inf),
        ([1.0], 1.0, np.inf),
        ([], [], 0),
        (np.zeros(10**5) + 1, np.where(np.arange(10**5) == 99_999, 1e4, 1), 30),
    ],
)
def test_the_measure_of_a_difference(theirs, ours, error):
    summaries = [probe.summary(np.array(values)) for values in (theirs, ours)]
    assert compare._difference(*summaries, floor=0).error == pytest.approx(error, rel=0.35)


def test_the_installation_check_is_not_taken_for_the_scripts_model(run):
    status, printed = run("import paddle; paddle.utils.run_check()\n" + MODEL, "output")
    assert status == 1 and "Net.body.3 (Scale" in printed
