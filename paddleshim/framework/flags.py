"""Paddle's `FLAGS_*` switches. Each one is honoured, is a hint, or is refused.

As in Paddle, a flag's first value comes from the environment variable of the same name.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import torch

from paddleshim import _hints
from paddleshim._core import errors
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device, set_current_device
from paddleshim._core.versions import release
from paddleshim._ir.program import defaults
from paddleshim._kernels.numerics import watcher
from paddleshim._unsupported import require
from paddleshim.utils.environments import strtobool

_PREFIX = "FLAGS_"


class _Switch(NamedTuple):
    """A flag whose value lives in the setting that it controls."""

    read: Callable[[], Any]
    write: Callable[[Any], object]


def _attribute(owner: Any, name: str) -> _Switch:
    return _Switch(lambda: getattr(owner, name), lambda value: setattr(owner, name, value))


def _use_pir(enabled: bool) -> None:
    defaults.legacy = None if enabled == release.pir else not enabled


def _select_gpus(ids: str) -> None:
    os.environ[f"{_PREFIX}selected_gpus"] = ids
    if ids and torch.cuda.is_available():
        set_current_device(as_device(f"gpu:{ids.split(',')[0]}"))


def _be_deterministic(level: int) -> None:
    if bool(level) != torch.are_deterministic_algorithms_enabled():
        torch.use_deterministic_algorithms(bool(level), warn_only=True)


HONOURED = {
    "check_nan_inf": _Switch(lambda: watcher.checking, lambda on: watcher.set(checking=on)),
    "check_nan_inf_level": _attribute(watcher, "level"),
    "low_precision_op_list": _Switch(
        lambda: int(watcher.counting), lambda on: watcher.set(counting=bool(on))
    ),
    "cublas_allow_tf32": _attribute(torch.backends.cuda.matmul, "allow_tf32"),
    "cudnn_allow_tf32": _attribute(torch.backends.cudnn, "allow_tf32"),
    "cudnn_deterministic": _attribute(torch.backends.cudnn, "deterministic"),
    "cudnn_exhaustive_search": _attribute(torch.backends.cudnn, "benchmark"),
    "embedding_deterministic": _Switch(
        lambda: int(torch.are_deterministic_algorithms_enabled()), _be_deterministic
    ),
    "enable_pir_api": _Switch(
        lambda: release.pir if defaults.legacy is None else not defaults.legacy, _use_pir
    ),
    "retain_grad_for_all_tensor": _attribute(mode, "retain_grads"),
    "selected_gpus": _Switch(lambda: os.environ.get(f"{_PREFIX}selected_gpus", ""), _select_gpus),
}

#: The flags that change no result, with their current values.
HINTS = dict(_hints.FLAGS)

#: Flags that would change what a program does, with the only value that is implemented.
FIXED: dict[str, Any] = {
    "gpu_memory_limit_mb": 0,
    "set_to_1d": False,
    "use_accuracy_compatible_kernel": False,
    "use_stride_kernel": True,
}


def _read(flag: str) -> Any:
    if isinstance(flag, str) and flag.startswith(_PREFIX):
        name = flag.removeprefix(_PREFIX)
        if name in HONOURED:
            return HONOURED[name].read()
        with suppress(KeyError):
            return HINTS[name] if name in HINTS else FIXED[name]
    raise ValueError(f"{flag!r} is not a flag of Paddle's, or paddleshim does not implement it")


def _write(flag: str, value: Any) -> None:
    kind, name = type(_read(flag)), flag.removeprefix(_PREFIX)
    try:
        value = strtobool(value) if kind is bool and isinstance(value, str) else kind(value)
    except (TypeError, ValueError):
        raise ValueError(f"{flag} takes a {kind.__name__}, but received {value!r}") from None
    if name in HONOURED:
        HONOURED[name].write(value)
    elif name in HINTS:
        HINTS[name] = value
    else:
        require(value == FIXED[name], f"{flag}={value}", f"leave it at {FIXED[name]}")


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    """The value of one flag or of several, by name."""
    if not isinstance(flags, (str, list, tuple)):
        raise TypeError(f"flags must be a name or a list of names, not {type(flags).__name__}")
    return {flag: _read(flag) for flag in ([flags] if isinstance(flags, str) else flags)}


def set_flags(flags: Mapping[str, Any]) -> None:
    """Set flags by name."""
    if not isinstance(flags, Mapping):
        raise TypeError(f"flags must be a dict, but received {type(flags).__name__}")
    for flag, value in flags.items():
        _write(flag, value)


class Flags:
    """The flags, read and written by subscript."""

    __getitem__ = staticmethod(_read)
    __setitem__ = staticmethod(_write)

    def keys(self) -> list[str]:
        """The name of every flag."""
        return [_PREFIX + name for name in (*HONOURED, *HINTS, *FIXED)]

    def __contains__(self, flag: str) -> bool:
        return flag in self.keys()

    is_public = __contains__

    def get(self, flag: str, default: Any = None) -> Any:
        """The value of a flag, or `default` if there is no such flag."""
        return self[flag] if flag in self else default  # noqa: SIM401


def disable_signal_handler() -> None:
    """Leave signals to Python and to other libraries, as paddleshim always does."""


def _read_environment() -> None:
    for flag in Flags().keys():  # noqa: SIM118
        if os.environ.get(flag):
            try:
                _write(flag, os.environ[flag])
            except (ValueError, NotImplementedError) as error:
                errors.warn(f"the environment variable {flag} has no effect: {error}")


_read_environment()
export(globals())
