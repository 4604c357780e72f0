"""The `paddleshim` command.

It is parsed by hand because it follows `python`'s grammar, which argparse cannot express:
everything after the script, `-m MODULE` or `-c CODE` belongs to the program.
"""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from paddleshim._dropin import environment, runner

USAGE = """\
usage: paddleshim [run] [OPTION ...] (SCRIPT | -m MODULE | -c CODE | -) [ARG ...]
       paddleshim (scan | doctor | compare | inspect | export | stubs) [--help] ...
       paddleshim enable | disable"""

HELP = f"""{USAGE}

Run PaddlePaddle programs, unedited, on PyTorch.

commands:
  run      run a program as `python` would, with `import paddle` giving paddleshim
  scan     list the `paddle` names in some code that paddleshim lacks, without running it
  doctor   check the installation
  compare  run a script on real Paddle and on paddleshim, and find the first layer that differs
  inspect  describe a checkpoint or a saved model
  export   convert a saved model to another format
  stubs    write signatures for editors and type checkers
  enable   make `import paddle` give paddleshim throughout this Python environment
  disable  undo `enable`

options of run:
  --paddle-version X.Y  behave as Paddle 1.8, 2.4, 2.6 or 3.3
                        (default: $PADDLESHIM_PADDLE_VERSION, else paddle-version under
                        [tool.paddleshim] in pyproject.toml, else 3.3)
  --device cpu          run on the CPU, even if the program asks for a GPU
                        (default: $PADDLESHIM_DEVICE)
  --compile             compile the program's layers, which takes a while and then runs faster
                        (default: $PADDLESHIM_COMPILE=1)
  -V, --version         show paddleshim's own version
  -h, --help            show this help

Options for the interpreter go before ours: python -u -m paddleshim train.py"""

#: The modules of `commands`. Each is imported only when it is run.
_COMMANDS = ("scan", "doctor", "compare", "inspect", "export", "stubs")
#: The options of `run`, and the parameter of `install` that each sets.
_SETTINGS = {"--paddle-version": "paddle_version", "--device": "device"}
_SWITCHES = {"enable": environment.enable, "disable": environment.disable}
_RUNNERS = {"-m": runner.run_module, "-c": runner.run_command}


def _command(name: str, *arguments: str) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe has a narrow encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = import_module(f"paddleshim._dropin.commands.{name}").main(list(arguments))
        sys.stdout.flush()
    except BrokenPipeError:  # as in `paddleshim scan . | head`; Python flushes again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> None:
    """The entry point of `paddleshim` and `python -m paddleshim`."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words and words[0] in _SWITCHES:
        _switch(*words)
        return
    if words and words[0] in _COMMANDS:
        _command(*words)
    settings: dict[str, Any] = {}
    said_run = False
    while words:
        word = words.pop(0)
        option, equals, attached = word.partition("=")
        if word == "run" and not said_run:
            said_run = True
        elif word in ("-h", "--help"):
            _finish(HELP)
        elif word in ("-V", "--version"):
            _finish(own_version())
        elif word == "--compile":
            settings["compile"] = True
        elif option in _SETTINGS:
            settings[_SETTINGS[option]] = attached if equals else _value(option, words)
        elif word[:2] in _RUNNERS:
            program = word[2:] or _value(word, words)
            _install(settings)
            return _RUNNERS[word[:2]](program, words)
        elif word == "-":
            _install(settings)
            return runner.run_stdin(words)
        elif word == "--" or not word.startswith("-"):
            path = _value(word, words) if word == "--" else word
            _install(settings, path)
            return runner.run_path(path, words)
        else:
            _fail(f"unknown option {word}; if it is Python's, use: python {word} -m paddleshim ...")
    _fail("nothing to run: give a script, -m MODULE, -c CODE, or - for standard input")


def _switch(command: str, *rest: str) -> None:
    if rest in (("-h",), ("--help",)):
        _finish(HELP)
    if rest:
        _fail(f"{command} takes no arguments (to select a release, set PADDLESHIM_PADDLE_VERSION)")
    try:
        print(_SWITCHES[command]())
    except OSError as error:
        sys.exit(f"paddleshim: cannot {command}: {error}. `paddleshim run` needs no write access.")


def _install(settings: dict[str, Any], script: str = "") -> None:
    try:  # these read the environment's version
        from paddleshim._dropin.project import select_stated_release
        from paddleshim._dropin.redirect import install

        if "paddle_version" not in settings:
            select_stated_release(script, "")
        install(**settings)
    except (ValueError, RuntimeError) as error:
        _fail(str(error))


def own_version() -> str:
    """What `--version` prints."""
    from importlib import metadata

    try:
        return f"paddleshim {metadata.version('paddleshim')}"
    except metadata.PackageNotFoundError:
        return "paddleshim (not installed)"


def _value(option: str, words: list[str]) -> str:
    if not words:
        _fail(f"{option} needs an argument")
    return words.pop(0)


def _finish(text: str) -> NoReturn:
    print(text)
    sys.exit(0)


def _fail(message: str) -> NoReturn:
    print(f"{USAGE}\npaddleshim: error: {message}", file=sys.stderr)
    sys.exit(2)
