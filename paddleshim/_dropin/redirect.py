"""`paddleshim.install`: the redirect for this process and the ones that it starts."""

from __future__ import annotations

import os
from pathlib import Path

from paddleshim._core import versions
from paddleshim._dropin import finder

#: Holds the `sitecustomize` module that redirects a child process.
STARTUP = str(Path(__file__).absolute().with_name("startup"))


def install(paddle_version: str | None = None) -> None:
    """Make `import paddle` give paddleshim, here and in child processes.

    `paddle_version` ("2.4", "2.6" or "3.3") selects the release to behave as. Calling this again
    is harmless; calling it after real Paddle was imported raises `RuntimeError`.
    """
    if paddle_version is not None:
        versions.select(paddle_version)
        os.environ[versions.ENVIRONMENT_VARIABLE] = versions.release.version
    finder.activate()
    inherited = os.environ.get("PYTHONPATH")
    paths = inherited.split(os.pathsep) if inherited else []
    if STARTUP not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join([STARTUP, *paths])
