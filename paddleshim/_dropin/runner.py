"""Running a script, module or command as `python` itself would, in this process.

`runpy`'s public functions will not do: they put `__main__` and `sys.argv[0]` back on return,
while threads and exit handlers still need them.
"""

from __future__ import annotations

import builtins
import marshal
import os
import pkgutil
import runpy
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import BuiltinImporter, SourceFileLoader, SourcelessFileLoader
from importlib.util import MAGIC_NUMBER
from types import ModuleType, TracebackType
from typing import Any

_PYC_HEADER_SIZE = 16


def run_path(path: str, arguments: Sequence[str]) -> None:
    """`python PATH`: a source or compiled file, or a folder or zip file with a `__main__`."""
    is_here = path == "." and sys.version_info >= (3, 11)
    location = os.getcwd() if is_here else os.path.join(os.getcwd(), path)
    if pkgutil.get_importer(location) is not None:
        with _as_main([path, *arguments], location):
            if location not in sys.path:  # even under -P
                sys.path.insert(0, location)
            runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
        return
    try:
        with open(location, "rb") as file:
            content = file.read()
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        print(f"paddleshim: can't open file {location!r}: {reason}", file=sys.stderr)
        raise SystemExit(2) from None
    compiled = content.startswith(MAGIC_NUMBER)
    loader = (SourcelessFileLoader if compiled else SourceFileLoader)("__main__", location)
    with _as_main([path, *arguments], os.path.dirname(os.path.realpath(location))) as scope:
        scope.update(__file__=location, __cached__=None, __loader__=loader)
        if compiled:
            exec(marshal.loads(content[_PYC_HEADER_SIZE:]), scope)
        else:
            _execute(content, location, scope)


def run_module(name: str, arguments: Sequence[str]) -> None:
    """`python -m NAME`."""
    with _as_main(["-m", *arguments], os.getcwd()):
        runpy._run_module_as_main(name)  # type: ignore[attr-defined]


def run_command(source: str, arguments: Sequence[str]) -> None:
    """`python -c SOURCE`."""
    if sys.version_info >= (3, 14):
        source = textwrap.dedent(source)
    with _as_main(["-c", *arguments], "") as scope:
        _execute(source, "<string>", scope)


def run_stdin(arguments: Sequence[str]) -> None:
    """`python -`: the program on standard input, or a prompt at a terminal."""
    with _as_main(["-", *arguments], "") as scope:
        if sys.stdin.isatty():
            import code

            code.interact(local=scope, exitmsg="")
        else:
            scope.update(__file__="<stdin>", __cached__=None)
            _execute(sys.stdin.buffer.read(), "<stdin>", scope)


def _execute(source: str | bytes, filename: str, scope: dict[str, Any]) -> None:
    exec(compile(source, filename, "exec", dont_inherit=True), scope)


@contextmanager
def _as_main(argv: list[str], first_path: str) -> Iterator[dict[str, Any]]:
    """Become a new main program, for good. Gives its globals."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __loader__=BuiltinImporter)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    sys.argv[:] = argv
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = first_path
    try:
        yield vars(main)
    except SystemExit:
        raise
    except BaseException as error:
        _report_from_program(error.__traceback__)
        raise


def _report_from_program(frames: TracebackType | None) -> None:
    """Have the interpreter report the escaping error without the frames that launched the program.

    The error still escapes, so the exit status (a signal for Ctrl-C) and `-i` are Python's own.
    """
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    hook = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, _: object) -> None:
        sys.excepthook, sys.last_traceback = hook, frames
        hook(kind, error.with_traceback(frames), frames)

    sys.excepthook = report
