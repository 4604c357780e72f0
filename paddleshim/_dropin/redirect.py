"""`paddleshim.install`: the redirect for this process and the ones that it starts."""

from __future__ import annotations

import importlib
import os
import sys

from paddleshim._core import versions
from paddleshim._dropin import finder

#: Holds the `sitecustomize` module that redirects a child process.
_STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
_DEVICE_VARIABLE = "PADDLESHIM_DEVICE"


def install(
    paddle_version: str | None = None, device: str | None = None, compile: bool = False
) -> None:
    """Make `import paddle` give paddleshim, here and in child processes of the same Python.

    `paddle_version` ("1.8", "2.4", "2.6" or "3.3") selects the release to behave as.
    `device="cpu"` runs everything on the CPU, even what asks for a GPU. `compile` gives
    layers, programs and `to_static` functions the compiled tier. Calling this again is
    harmless; calling it after real Paddle was imported raises `RuntimeError`.
    """
    forced = (os.environ.get(_DEVICE_VARIABLE) or None) if device is None else device
    if forced not in (None, "cpu"):
        source = _DEVICE_VARIABLE if device is None else "the device"
        raise ValueError(f"{source} can only be 'cpu', not {forced!r}")
    if paddle_version is not None:
        versions.select(paddle_version)
    finder.activate()
    if versions.release.has_fluid:  # the program may use them before it imports `paddle`
        importlib.import_module("paddleshim._core.old_libraries")
    if finder.PADDLE in sys.modules:  # imported under another release
        from paddleshim._dropin.names.namespaces import mirror

        mirror()

    if compile:
        os.environ["PADDLESHIM_COMPILE"] = "1"
        if traced := sys.modules.get("paddleshim._runtime.traced"):
            traced.follow_switch()
    if device is not None:
        os.environ[_DEVICE_VARIABLE] = device
        # It reads the variable when it is imported, and importing it now would import torch.
        if place := sys.modules.get("paddleshim._core.place"):
            place.force_device(device)
    if paddle_version is not None:
        os.environ[versions.ENVIRONMENT_VARIABLE] = versions.release.version
    os.environ["PADDLESHIM_PARENT_PREFIX"] = os.path.realpath(sys.prefix)
    inherited = os.environ.get("PYTHONPATH")
    paths = inherited.split(os.pathsep) if inherited else []
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([_STARTUP, *paths]))
