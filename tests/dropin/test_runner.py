"""A program cannot tell `python -m paddleshim ...` from `python ...`."""

import py_compile
import sys
import zipapp

import pytest

REPORT = """\
import atexit, sys
def report():
    main = sys.modules["__main__"]
    print(sys.argv, sys.path, vars(main) is globals(), sorted(globals()))
    print(__name__, __package__, __spec__ and __spec__.name, __doc__, type(__loader__))
report()
print(globals().get("__file__"))
atexit.register(lambda: print(sys.argv, sys.modules["__main__"].report is report))
"""


@pytest.fixture
def same(python):
    """Gives a function that runs a program both ways, and returns the result that they share."""

    def run(*arguments, flags=(), **options):
        plain = python(*flags, *arguments, **options)
        ours = python(*flags, "-m", "paddleshim", *arguments, **options)
        assert (ours.returncode, ours.stdout, ours.stderr) == (
            plain.returncode,
            plain.stdout,
            plain.stderr,
        )
        return ours

    return run


@pytest.mark.parametrize(
    "program",
    [
        ["app/script.py"],
        ["./app/../app/script.py"],
        ["link.py"],
        ["--", "app/script.py"],
        ["compiled.pyc"],
        ["app"],
        ["app.pyz"],
        ["-m", "app.script"],
        ["-mapp"],
        ["-c", REPORT],
        ["-"],
    ],
    ids=lambda program: " ".join(program)[:24],
)
def test_the_program_sees_what_it_would_under_python(same, write, tmp_path, program):
    script = write("app/script.py", REPORT)
    write("app/__main__.py", REPORT)
    (tmp_path / "link.py").symlink_to(script)
    py_compile.compile(script, tmp_path / "compiled.pyc")
    zipapp.create_archive(script.parent)
    result = same(*program, "run", "--paddle-version", "9", "-h", "--", "a b", stdin=REPORT)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(sys.version_info < (3, 11), reason="-P is new in Python 3.11")
@pytest.mark.parametrize("program", ["app", "app/__main__.py"])
def test_safe_path_is_respected(same, write, program):
    write("app/__main__.py", REPORT)
    assert same(program, flags=["-P"]).returncode == 0


@pytest.mark.parametrize(
    "content",
    [
        "print('飞桨')\n".encode("utf-8-sig"),
        "if True:\r\n    print('飞' \\\r\n '桨')\r\n".encode(),
        "if True:\r    print('飞桨')".encode(),
        "#!/usr/bin/env python\r\n# -*- coding: gbk -*-\r\nprint('飞桨')\r\n".encode("gbk"),
    ],
    ids=["bom", "crlf", "cr", "gbk"],
)
def test_encodings_and_line_ends(same, write, content):
    write("训练 1.py", content)
    assert same("训练 1.py").stdout == "飞桨\n"


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("raise SystemExit(7)", 7),
        ("raise SystemExit('stopped')", 1),
        ("def f():\n    1 / 0\ntry:\n    f()\nfinally:\n    {}['key']", 1),
        ("raise StopIteration", 1),
        ("x = (1,\ny = 2", 1),
        ("import sys\nsys.excepthook = lambda k, e, tb: print(tb.tb_lineno, tb.tb_next)\n1 / 0", 1),
        ("raise KeyboardInterrupt", -2),
    ],
)
def test_failures_are_reported_without_our_frames(same, write, source, status):
    write("script.py", source + "\n")
    assert same("script.py").returncode == status


@pytest.mark.parametrize("program", [["-m", "broken"], ["-m", "absent"], ["."]])
def test_failures_of_other_programs(same, write, program):
    write("broken.py", "1 / 0\n")
    assert same(*program).returncode == 1


def test_a_failing_command(python):
    result = python("-m", "paddleshim", "-c", "1 / 0")
    frames = [line.strip() for line in result.stderr.splitlines() if line.startswith("  File")]
    assert (result.returncode, frames) == (1, ['File "<string>", line 1, in <module>'])


def test_our_future_imports_do_not_reach_the_program(same):
    source = "def f(x: int): pass\nprint(f.__annotations__)"
    assert same("-c", source).stdout == "{'x': <class 'int'>}\n"


def test_a_missing_script(python):
    result = python("-m", "paddleshim", "absent.py")
    assert result.returncode == 2
    assert "can't open file" in result.stderr and "absent.py" in result.stderr
