"""`paddleshim.install`: the redirect for this process and the ones that it starts."""

from __future__ import annotations

import os
import sys

from paddleshim._core import versions
from paddleshim._dropin import finder

#: Holds the `sitecustomize` module that redirects a child process.
_STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")


def install(paddle_version: str | None = None) -> None:
    """Make `import paddle` give paddleshim, here and in child processes of the same Python.

    `paddle_version` ("2.4", "2.6" or "3.3") selects the release to behave as. Calling this again
    is harmless; calling it after real Paddle was imported raises `RuntimeError`.
    """
    if paddle_version is not None:
        versions.select(paddle_version)
    finder.activate()

    if paddle_version is not None:
        os.environ[versions.ENVIRONMENT_VARIABLE] = versions.release.version
    os.environ["PADDLESHIM_PARENT_PREFIX"] = os.path.realpath(sys.prefix)
    inherited = os.environ.get("PYTHONPATH")
    paths = inherited.split(os.pathsep) if inherited else []
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([_STARTUP, *paths]))
