"""The per-thread state that decides what calling a kernel does."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

import torch

if TYPE_CHECKING:
    from paddleshim._core.kernel import Kernel
    from paddleshim._core.spec import Spec
    from paddleshim._core.tensor import TensorBase


class Recorder(Protocol):
    """What static mode plugs in."""

    def record(self, kernel: Kernel, arguments: list[Any]) -> Any:
        """Append a node, and return variables for its results."""

    def persistent(
        self, name: str, spec: Spec, initializer: Callable[[Any], object], parameter: bool
    ) -> TensorBase:
        """Declare state, and record its initialisation in the startup program."""


class Mode(threading.local):
    """Change it through `set` or `using`, which keep `intercepted` true to the rest."""

    recorder: Recorder | None = None
    #: Mixed precision: takes a kernel and its arguments, and returns the arguments to use.
    autocast: Callable[[Kernel, list[Any]], list[Any]] | None = None
    #: Overrides the process's current device, for shape inference and `Executor(place)`.
    device: torch.device | None = None
    #: Every intermediate result keeps its gradient.
    retain_grads = False
    #: Debugging: is shown each eager call's kernel, arguments and results.
    observer: Callable[[Kernel, list[Any], Any], None] | None = None
    #: Once there are DTensors: gives what runs an eager call, in place of the kernel's function.
    sharded: Callable[[Kernel, list[Any]], Callable[..., Any]] | None = None
    #: The one flag that an eager call has to read.
    intercepted = False

    def set(self, **changes: Any) -> None:
        for name, value in changes.items():
            setattr(self, name, value)
        hooks = self.recorder, self.autocast, self.observer, self.retain_grads, self.sharded
        self.intercepted = any(hooks)

    @contextmanager
    def using(self, **changes: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in changes}
        self.set(**changes)
        try:
            yield
        finally:
            self.set(**before)


mode = Mode()
