"""`pytest --paddleshim`. pytest loads this in every run, so it does nothing until asked."""

from __future__ import annotations

import copy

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
    try:
        from paddleshim._dropin.redirect import install  # reads the environment's version

        install(options.paddle_version)
    except (ValueError, RuntimeError) as error:
        raise pytest.UsageError(str(error)) from None


def pytest_report_header(config: pytest.Config) -> list[str]:
    if not config.getoption("paddleshim"):
        return []
    from paddleshim._core.versions import release

    return [f"paddleshim: standing in for Paddle {release.version}"]
