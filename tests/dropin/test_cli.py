import sysconfig
from importlib import metadata

import pytest

from paddleshim._dropin.cli import main

VERSION = "import paddleshim, sys; print(paddleshim.__version__, 'torch' in sys.modules)"


@pytest.mark.parametrize(
    ("arguments", "variable", "expected"),
    [
        ([], "", "3.3.1"),
        (["run", "--paddle-version", "2.4"], "", "2.4.2"),
        (["--paddle-version=2.6.2", "run"], "2.4", "2.6.2"),
        ([], "2.6", "2.6.2"),
    ],
)
def test_selecting_a_release_needs_no_torch(python, arguments, variable, expected):
    result = python(
        "-m", "paddleshim", *arguments, "-c", VERSION, PADDLESHIM_PADDLE_VERSION=variable
    )
    assert result.stdout == f"{expected} False\n"


def test_a_bad_release_in_the_environment(python):
    result = python("-m", "paddleshim", "-c", "pass", PADDLESHIM_PADDLE_VERSION="0.9")
    assert result.returncode == 2
    assert "'0.9'" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to run"),
        (["run"], "nothing to run"),
        (["-m"], "-m needs an argument"),
        (["--paddle-version"], "--paddle-version needs an argument"),
        (["--paddle-version", "1.7", "a.py"], "must be one of 1.8, 2.4, 2.6, 3.3"),
        (["--device", "gpu", "a.py"], "can only be 'cpu', not 'gpu'"),
        (["-u", "a.py"], "python -u -m paddleshim"),
    ],
)
def test_bad_usage(capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("option", "start"),
    [("--version", f"paddleshim {metadata.version('paddleshim')}\n"), ("--help", "usage: ")],
)
def test_information(capsys, option, start):
    with pytest.raises(SystemExit, match="0"):
        main([option])
    assert capsys.readouterr().out.startswith(start)


def test_a_program_that_asks_for_a_gpu_can_run_on_the_cpu(python):
    program = (
        "import paddle; paddle.set_device('gpu:3'); "
        "print(paddle.to_tensor([1], place=paddle.CUDAPlace(0)).cuda().place)"
    )
    result = python("-m", "paddleshim", "run", "--device=cpu", "-c", program)
    assert result.stdout == "Place(cpu)\n", result.stderr


def test_the_console_script_runs_a_paddle_program(python, write):
    write("app/model.py", "import paddle\nx = paddle.to_tensor([1, 2, 3])\n")
    write("app/train.py", "from model import x\nprint(x.shape[0], type(x))\n")
    command = f"{sysconfig.get_path('scripts')}/paddleshim"
    result = python("run", "app/train.py", executable=command)
    assert result.stdout.startswith("3 <class 'paddleshim."), result.stderr
