import json
import subprocess
import sys

import pytest

from paddleshim._dropin.commands.scan import main


@pytest.fixture
def scan(tmp_path, monkeypatch, capsys):
    """Gives a function that scans the folder that `write` fills: the report, with its status."""
    monkeypatch.chdir(tmp_path)

    def scan(*paths):
        status = main([*(paths or [".", "--strict"]), "--json"])
        return {**json.loads(capsys.readouterr().out), "status": status}

    return scan


def notebook(*cells):
    listed = [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells]
    return json.dumps({"nbformat": 4, "cells": listed})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import paddle\npaddle.nn.Linear(1, 2).absent", []),
        ("import paddle\n\npaddle.nn.Absent(1)", [(3, "nn.Absent")]),
        ("import paddle.nn.functional as F\nF.relu(F.absent)", [(2, "nn.functional.absent")]),
        ("from paddle.nn import (Linear,\n Absent)", [(2, "nn.Absent")]),
        ("import paddle.absent.deeper", [(1, "absent.deeper")]),
        ("from paddle.absent import *", [(1, "absent")]),
        ("import paddle.add", [(1, "add")]),
        ("import paddle.base.libpaddle\nfrom paddle.io.dataloader.collate import *", []),
        ("import paddle\nF = paddle.nn\nF.absent", [(3, "nn.absent")]),
        ("import paddle\ngetattr(paddle, 'absent')", [(2, "absent")]),
        ("import paddle\ngetattr(paddle, 'absent', None)", []),
        ("import paddle\npaddle.Tensor.absent", [(2, "Tensor.absent")]),
        ("def f():\n    return paddle.absent\nimport paddle", [(2, "absent")]),
        ("from paddle import nn\ndef f(nn):\n    return nn.absent", []),
        ("from paddle import io\nimport io\nio.BytesIO", []),
        ("from paddle import nn\n[nn.real for nn in [1]]\nnn.absent", [(3, "nn.absent")]),
        ("from paddle import nn\nclass A:\n nn = 1\n def f(s): nn.absent", [(4, "nn.absent")]),
        ("import paddleocr\nfrom .paddle import absent\n'paddle.absent'  # paddle.absent", []),
        ("import paddle\npaddle.Tensor.mine = print\npaddle.Tensor.mine(1)", []),
        ("from paddle.decomposition import decompose as d\nd()", [(2, "decomposition.decompose")]),
        ("try:\n import paddle.nn\nexcept ImportError:\n import paddle.absent", []),
        ("try:\n import paddle\nexcept ImportError:\n paddle = None\npaddle.no", [(5, "no")]),
        ("import paddle\ntry:\n paddle.absent()\nexcept Exception:\n exit(1)", [(3, "absent")]),
    ],
)
def test_unsupported_names(write, scan, source, expected):
    write("a.py", source)
    report = scan()
    found = [(item["line"], item["name"].removeprefix("paddle.")) for item in report["unsupported"]]
    assert found == expected
    assert report["status"] == bool(expected)


@pytest.mark.parametrize(
    "source",
    [
        "try:\n from paddle import absent\nexcept:\n absent = None\ndef f():\n absent()",
        "import paddle\ntry:\n paddle.absent()\nexcept (KeyError, AttributeError):\n pass",
        "import paddle\nif hasattr(paddle, 'absent'):\n paddle.absent.f()",
        "if typing.TYPE_CHECKING:\n from paddle.absent import T",
    ],
)
def test_a_guarded_name_is_listed_but_passes(write, scan, source):
    write("a.py", source)
    report = scan()
    assert {item["guarded"] for item in report["unsupported"]} == {True}
    assert report["status"] == 0


ATTENTION = "from paddle.nn.functional.flash_attention import flash_attention\n"


@pytest.mark.parametrize(
    ("source", "stops"),
    [
        ("from paddle.distributed.ps.the_one_ps import Table, Program\nProgram()", None),
        ("from paddle.distributed.ps.the_one_ps import Table\nclass A(Table): pass", False),
        ("from paddle.distributed.ps.the_one_ps import Table\n@Table(1)\ndef f(): pass", False),
        ("from paddle.distributed.ps.the_one_ps import Table\nTable()", True),
        ("from paddle.distributed.ps.the_one_ps import Absent", True),
        ("import paddle\ndef f():\n paddle.absent()", False),
        ("import paddle\nif flag:\n paddle.absent()", False),
        ("import paddle\nif __name__ == '__main__':\n paddle.absent()", True),
        (ATTENTION + "flash_attention(q, k, v, fixed_seed_offset=None)", None),
        (ATTENTION + "flash_attention(q, k, v, fixed_seed_offset=offset)", False),
        (ATTENTION + "flash_attention(q, k, v, fixed_seed_offset=1)", True),
        (
            "import paddle.static.quantization as q\nq.PostTrainingQuantization(e, d, algo='ptf')",
            True,
        ),
        (
            "import paddle.static.quantization as q\nq.PostTrainingQuantization(e, d, algo='KL')",
            None,
        ),
        ("import paddle\nconfig = paddle.inference.Config()\nconfig.enable_xpu()", True),
        ("import paddle\nself.config.enable_xpu()", False),
        ("import paddle\ndef enable_xpu(): pass\nself.enable_xpu()", None),
    ],
)
def test_what_stops_a_file_and_what_only_may(write, scan, source, stops):
    write("a.py", source)
    report = scan("a.py")
    assert [item["stops"] for item in report["unsupported"]] == [stops] * (stops is not None)
    assert report["status"] == bool(stops)


def test_following_imports(write, scan):
    write("main.py", "import numpy, space.first\ndef f():\n import late")
    write("space/first/__init__.py", "from . import second\nfrom .third import name")
    write("space/first/second.py", "import paddle.second, main")
    write("space/first/third.py", "import paddle\nif __name__ == '__main__':\n paddle.third")
    write("late.py", "import paddle.late")
    write("unused.py", "import paddle.unused")
    found = {item["name"]: item["stops"] for item in scan("main.py", "--follow")["unsupported"]}
    assert found == {"paddle.second": True, "paddle.third": False, "paddle.late": False}


def test_a_stated_release_outweighs_the_code(write, scan):
    write("a.py", "from paddle import fluid")
    write("pyproject.toml", '[tool.paddleshim]\npaddle-version = "2.6"')
    assert scan()["paddle_version"] == "2.6"


def test_a_fallback_counts_when_the_first_choice_is_missing(write, scan):
    write("a.py", "try:\n import paddle.absent\nexcept ImportError:\n import paddle.lost")
    assert [item["guarded"] for item in scan()["unsupported"]] == [True, False]


@pytest.mark.parametrize(
    ("encoding", "header", "newline"),
    [("utf-8-sig", "#", "\r\n"), ("gbk", "# coding: gbk", "\n"), ("utf-8", "#", "\r")],
)
def test_any_file_that_python_reads(write, scan, encoding, header, newline):
    write("a.py", newline.join([header, "import paddle  # 模型", "paddle.no"]).encode(encoding))
    assert [item["line"] for item in scan()["unsupported"]] == [3]


def test_nothing_is_run_and_a_broken_file_stops_nothing(write, scan, tmp_path):
    write("a.py", "x = 1\nprint 'two'")
    write("b.ipynb", "[]")
    write("c.py", b"\x00\xff")
    write("d/e.py", "open('ran', 'w')\nimport paddle.absent")
    write("d/.cache/f.py", "import paddle.hidden")
    write("env/pyvenv.cfg", "")
    write("env/g.py", "import paddle.installed")
    report = scan()
    assert [item["file"] for item in report["unreadable"]] == ["a.py", "b.ipynb", "c.py"]
    assert report["unreadable"][0]["line"] == 2
    assert [item["name"] for item in report["unsupported"]] == ["paddle.absent"]
    assert not (tmp_path / "ran").exists()


def test_an_unreadable_file_fails_the_scan(write, scan):
    write("a.py", "def (")
    assert scan()["status"] == 1


def test_notebooks(write, scan):
    cells = [
        ("markdown", "paddle.prose"),
        ("code", "!echo it's \\\n  long\n%matplotlib inline\nimport paddle\npaddle.add?"),
        ("code", "%%bash\nls paddle.shell"),
        ("code", "%%time\nfor i in x:\n    files = !ls\n    y = (1\n% 2)\npaddle.first"),
        ("code", "def ("),
        ("code", "  %time y = paddle.second()"),
    ]
    write("a.ipynb", notebook(*cells))
    report = scan()
    found = [(item["cell"], item["line"], item["name"]) for item in report["unsupported"]]
    assert found == [(4, 6, "paddle.first"), (6, 1, "paddle.second")]
    assert [item["cell"] for item in report["unreadable"]] == [5]


@pytest.mark.parametrize(
    ("source", "requirements", "expected"),
    [
        ("import paddle", "", "3.3"),
        ("from paddle import fluid", "", "2.4"),
        ("from paddle import fluid\nfluid.Executor()", "", "1.8"),
        ("import paddle\npaddle.enable_static()\npaddle.fluid.Executor()", "", "2.4"),
        ("import paddle", "paddlepaddle==1.6.3", "1.8"),
        ("import paddle\nprint(avg_loss.numpy()[0])", "", "2.4"),
        ("import paddle\nprint(loss.cpu().numpy()[0])", "", "2.4"),
        ("import paddle\ntotal = paddle.sum(x) / n\ntotal.numpy()[0]", "", "2.4"),
        ("import paddle\npaddle.sum(x, 1).numpy()[0], x.mean(0).numpy()[0]", "", "3.3"),
        ("import paddle\npaddle.static.nn.sequence_pad", "", "2.6"),
        ("import paddle\nprint(images.numpy()[0])", "", "3.3"),
        ("import paddle\npaddle.base.dygraph.to_variable", "", "2.6"),
        ("try:\n import paddle.base\nexcept ImportError:\n import paddle.fluid", "", "3.3"),
        ("import paddle", "numpy\npaddlepaddle-gpu==2.5.2.post117", "2.6"),
        ("import paddle", "paddlepaddle>=2.3\n# paddlepaddle==2.3", "3.3"),
        ("import paddle.base", "paddlepaddle == 2.3.2", "2.4"),
    ],
)
def test_the_release(write, scan, source, requirements, expected):
    write("a.py", source)
    write("requirements.txt", requirements.encode("utf-16" if "gpu" in requirements else "utf-8"))
    assert scan()["paddle_version"] == expected


def test_the_report(write, scan, capsys):
    write("a.py", "import paddle.fluid as fluid\nfluid.absent()")
    assert main(["a.py"]) == 1
    assert capsys.readouterr().out.splitlines() == [
        "Stops its file:",
        "  a.py:2: paddle.fluid.absent: not implemented",
        "",
        "Files: 1, paddle names: 2, stopping: 1.",
        "This code seems to need --paddle-version 2.4.",
        "  a.py:1: uses paddle.fluid (suits 1.8 or 2.4)",
    ]


@pytest.mark.parametrize(("path", "message"), [("no.py", "does not exist"), (".", "no script")])
def test_nothing_to_scan(scan, capsys, path, message):
    with pytest.raises(SystemExit, match="2"):
        scan(path)
    assert message in capsys.readouterr().err


def test_a_reader_that_leaves_early_gets_no_traceback(tmp_path):
    (tmp_path / "a.py").write_text("import paddle\npaddle.nope()\n")
    command = [sys.executable, "-m", "paddleshim", "scan", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)
