#!/usr/bin/env python3
"""Write docs/reference.md from the code: the commands' parsers, and signatures and docstrings."""

import argparse
import importlib
import inspect
import re
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import paddleshim
from paddleshim._dropin import cli, pytest_plugin

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "reference.md"
MARK = "<!-- The rest is written by tests/reference_page.py. -->\n"

#: The names that Paddle does not have. A module stands for all of its public names.
NAMES = ["install", "to_torch", "from_torch", "custom_op", "func"]


def options_table(options):
    """Argparse's own layout varies with Python's release, so this has one of its own."""
    rows = [f"| `{name}` | {help} |".replace("\n", " ") for name, help in options]
    return "\n".join(["| Argument | Meaning |", "| --- | --- |", *rows]) if rows else ""


def argument(action):
    value = action.metavar or (action.dest.upper() if action.option_strings else action.dest)
    value = "{" + ",".join(action.choices) + "}" if action.choices else value
    flags = ", ".join(action.option_strings)
    name = flags if action.nargs == 0 else f"{flags} {value}".strip()
    return name, (action.help or "") % vars(action)


class Parsing(BaseException):
    """Carries a command's parser out of its `main`."""


def parser_of(command):
    def stop(parser, *_):
        raise Parsing(parser)

    module = importlib.import_module(f"paddleshim._dropin.commands.{command}")
    with mock.patch.multiple(argparse.ArgumentParser, parse_args=stop, parse_known_args=stop):
        try:
            module.main(["--help"])
        except Parsing as stopped:
            return stopped.args[0]


def commands():
    yield f"## Commands\n\n```text\n{cli.HELP}\n```"
    for parser in map(parser_of, cli._COMMANDS):
        shown = [a for a in parser._actions if a.dest != "help" and a.help != argparse.SUPPRESS]
        yield f"### `{parser.prog}`"
        yield from (parser.description, options_table(map(argument, shown)), parser.epilog)
    group = mock.Mock()
    pytest_plugin.pytest_addoption(SimpleNamespace(getgroup=lambda *_: group))
    calls = group.addoption.call_args_list
    yield "### `pytest`"
    yield options_table((call.args[0], call.kwargs["help"]) for call in calls)


def function(name, item):
    signature = inspect.signature(item)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    yield f"### `{name}`\n\n```text\npaddleshim.{name}{inspect.Signature(bare)}\n```"
    yield re.sub(r"(?m)^((?:>>> .*\n?)(?:.+\n?)*)", r"```pycon\n\1\n```\n", inspect.getdoc(item))


def functions():
    yield "## Functions"
    for name in NAMES:
        item = getattr(paddleshim, name)
        if inspect.ismodule(item):
            for member in sorted(item.__all__):
                yield from function(f"{name}.{member}", getattr(item, member))
        else:
            yield from function(name, item)


def unlisted_variables(head):
    sources = (file.read_text("utf-8") for file in ROOT.glob("paddleshim/**/*.py"))
    used = {name for text in sources for name in re.findall(r'"(PADDLESHIM_[A-Z_]+)"', text)}
    return sorted(name for name in used if f"`{name}`" not in head)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is stale")
    args = parser.parse_args()
    old = PAGE.read_text("utf-8")
    head = old.partition(MARK)[0]
    if missing := unlisted_variables(head):
        sys.exit(f"the table of variables in {PAGE.name} lacks {', '.join(missing)}")
    parts = [part.strip() for part in (*commands(), *functions()) if part]
    new = f"{head}{MARK}\n" + "\n\n".join(parts) + "\n"
    if not args.check:
        PAGE.write_text(new, "utf-8")
    elif new != old:
        sys.exit(f"{PAGE.name} is stale: run `python tests/reference_page.py`")


if __name__ == "__main__":
    main()
