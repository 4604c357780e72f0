"""`pytest --paddleshim`. pytest loads this in every run, so it does nothing until asked."""

from __future__ import annotations

import copy
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("paddleshim").addoption(
        "--paddleshim",
        action="store_true",
        help="make `import paddle` give paddleshim; --paddle-version X.Y then selects a release",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> None:
    """Redirect before any conftest.py can import `paddle`."""
    if not early_config.known_args_namespace.paddleshim:
        return
    # Added only now, because a suite that does not use paddleshim may have such an option itself.
    parser.getgroup("paddleshim").addoption(
        "--paddle-version", metavar="X.Y", help="behave as Paddle 1.8, 2.4, 2.6 or 3.3"
    )
    options = parser.parse_known_args(args, namespace=copy.copy(early_config.option))
    early_config.known_args_namespace = options
    try:  # these read the environment's version
        from paddleshim._dropin.project import select_stated_release
        from paddleshim._dropin.redirect import install

        if options.paddle_version is None:
            select_stated_release(early_config.rootpath)
        install(options.paddle_version)
    except (ValueError, RuntimeError) as error:
        raise pytest.UsageError(str(error)) from None


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Paddle's `op_test.py` has the name of a test file, and ours stands for it."""
    if not (config.getoption("paddleshim") and collection_path.is_file()):
        return None
    from paddleshim._dropin.suite_support import is_paddles_own

    return is_paddles_own(collection_path.stem, str(collection_path)) or None


def pytest_report_header(config: pytest.Config) -> list[str]:
    if not config.getoption("paddleshim"):
        return []
    from paddleshim._core.versions import release

    return [f"paddleshim: standing in for Paddle {release.version}"]
