"""The state that decides what calling a kernel does."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import torch

from paddleshim._core.settings import Settings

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


class Mode(Settings):
    """The settings that a kernel call reads."""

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
    #: What `train()` or `eval()` last said, which Paddle 1.x's dropout follows.
    training = True
    #: While a layer is traced: the `training` flags that it and its parts were given, by `id`.
    layer_modes: dict[int, bool] | None = None
    #: Calling a layer compiles it, as `--compile` asks. It is off within such a call.
    compiles_layers = False
    #: Within a function that Paddle would run as one program, whose gradients have gradients.
    whole_graph = False
    #: Whether any of `_HOOKS` may be set. It is the one flag that an eager call has to read.
    intercepted = False

    def _changed(self) -> None:
        own, shared = vars(self), any(_hooks_of(Mode))
        if Mode.intercepted is not shared:
            Mode.intercepted = shared
        if "recorder" in own or any(map(own.get, _HOOKS)):
            own["intercepted"] = any(_hooks_of(self))
        else:  # another thread may yet enable static mode
            own.pop("intercepted", None)


_HOOKS = ("recorder", "autocast", "observer", "retain_grads", "sharded")
_hooks_of = operator.attrgetter(*_HOOKS)
mode = Mode()

#: Whether the caller is within a `torch.autocast` block.
in_torch_autocast = torch._C._is_any_autocast_enabled
#: Within it, torch's autocast is off, which would change Paddle's dtypes and numbers.
outside_torch_autocast = torch._C._DisableAutocast
