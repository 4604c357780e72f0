import pytest

import paddleshim as paddle
from paddleshim._dropin.cli import main


def doctor(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["doctor"])
    lines = capsys.readouterr().out.splitlines()
    return stop.value.code, {line[:15].strip(): line[15:] for line in lines}


def test_a_healthy_installation(capsys, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    status, findings = doctor(capsys)
    assert status == 0
    assert "Paddle 3.3.1" in findings["version"] and findings["devices"].startswith("cpu")
    assert "no-such-compiler was not found" in findings["C++ compiler"]
    assert "learns" in findings["training"]


def test_a_model_that_does_not_learn(capsys, monkeypatch):
    monkeypatch.setattr(paddle.optimizer.SGD, "step", lambda self: None)
    status, findings = doctor(capsys)
    assert status == 1
    assert findings["training"].startswith("FAILED: RuntimeError: training in eager mode")


def test_children_inherit_the_redirect_and_the_device(python):
    child = "import os; print(os.environ['PADDLESHIM_DEVICE'])"
    parent = (
        "import subprocess, sys; from paddleshim._dropin.commands import doctor; "
        "print(doctor._import_paddle(), flush=True); "
        f"subprocess.run([sys.executable, '-c', {child!r}])"
    )
    result = python("-m", "paddleshim", "--device", "cpu", "-c", parent)
    assert result.stdout == "gives paddleshim\ncpu\n", result.stderr
