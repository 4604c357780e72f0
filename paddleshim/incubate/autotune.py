"""`paddle.incubate.autotune`."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim.base import tuning

_SETTINGS: dict[str, dict[str, type]] = {
    "kernel": {"enable": bool, "tuning_range": list},
    "layout": {"enable": bool},
    "dataloader": {"enable": bool, "tuning_steps": int},
}
#: What turns each part off, and on.
_SWITCHES = {
    "kernel": (tuning.disable_autotune, tuning.enable_autotune),
    "layout": (tuning.disable_layout_autotune, tuning.enable_layout_autotune),
}


def set_config(config: dict[str, Any] | str | None = None) -> None:
    """Turn tuning on or off, by a dict or a JSON file. None turns everything on.

    "kernel" makes cuDNN time its algorithms. "layout" and "dataloader" are hints.
    """
    if isinstance(config, (str, os.PathLike)):
        try:
            config = json.loads(Path(config).read_bytes())
        except (OSError, ValueError) as error:
            errors.warn(f"the tuning settings stay as they are: {error}")
            return
    given: Any = {part: {"enable": True} for part in _SWITCHES} if config is None else config
    for part, kinds in _SETTINGS.items():
        for key, value in given.get(part, {}).items():
            if not isinstance(value, kinds.get(key, object)):
                errors.warn(f"{part}'s {key} is left alone: {value!r} is no {kinds[key].__name__}")
            elif key == "enable" and part in _SWITCHES:
                _SWITCHES[part][bool(value)]()


export(globals())
