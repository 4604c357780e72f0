"""Running a function again in the backward pass, instead of keeping what its gradient needs."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch.autograd.graph import saved_tensors_hooks

from paddleshim._core.arguments import Tree
from paddleshim._core.kernel import kernel
from paddleshim._core.mode import mode
from paddleshim._core.place import GPU, current_device

_RandomState = tuple[torch.Tensor, list[torch.Tensor], list[Any]]
#: Random streams beside torch's that a second run must repeat. Each has `_snapshot` and `_restore`.
OTHER_STREAMS: list[Any] = []


def _gpus_in_use() -> list[torch.device]:
    """The current GPU. While the CPU is current, a layer may still have been moved to CUDA."""
    if current_device().type == GPU:
        return [current_device()]
    started = torch.cuda.is_initialized()
    return [torch.device("cuda", torch.cuda.current_device())] if started else []


class _Replay:
    """Holds none of the tensors that `run` saves for gradients, and runs it again to get them.

    `torch.utils.checkpoint` works alike, but imports the compiler.
    """

    def __init__(self, run: Callable[[], Any], same_random: bool) -> None:
        self._run = run
        self._gpus = _gpus_in_use()
        self._random = self._random_state() if same_random else None
        self._shapes: list[torch.Size] = []
        self._saved: dict[int, torch.Tensor] = {}

    def _random_state(self) -> _RandomState:
        on_gpus = [torch.get_device_module(gpu).get_rng_state(gpu) for gpu in self._gpus]
        return torch.get_rng_state(), on_gpus, [other._snapshot() for other in OTHER_STREAMS]

    def _set_random_state(self, state: _RandomState) -> None:
        on_cpu, on_gpus, streams = state
        torch.set_rng_state(on_cpu)
        for gpu, on_gpu in zip(self._gpus, on_gpus, strict=True):
            torch.get_device_module(gpu).set_rng_state(on_gpu, gpu)
        for other, snapshot in zip(OTHER_STREAMS, streams, strict=False):
            other._restore(snapshot)

    def pack(self, tensor: torch.Tensor) -> int:
        self._shapes.append(tensor.shape)
        return len(self._shapes) - 1

    def unpack(self, index: int) -> torch.Tensor:
        if index not in self._saved:
            self._saved = dict(enumerate(self._again()))
        return self._saved.pop(index)

    def _again(self) -> list[torch.Tensor]:
        saved: list[torch.Tensor] = []

        def keep(tensor: torch.Tensor) -> torch.Tensor:
            saved.append(tensor.detach())
            return saved[-1]

        with ExitStack() as undo:
            if self._random is not None:
                undo.callback(self._set_random_state, self._random_state())
                self._set_random_state(self._random)
            with torch.enable_grad(), saved_tensors_hooks(keep, lambda tensor: tensor):
                self._run()
        if [tensor.shape for tensor in saved] != self._shapes:
            raise RuntimeError("the function given to recompute did other work when run again")
        return saved


def replayed(run: Callable[[], Any], same_random: bool = True) -> Any:
    """`run()`, which is called again if its gradient is needed."""
    replay = _Replay(run, same_random)
    with saved_tensors_hooks(replay.pack, replay.unpack):
        return run()


@kernel(shards="itself", lod="itself")
def recompute(segment: Any, operands: Tree) -> list[Any]:
    device = mode.device

    def run() -> list[Any]:
        with mode.using(device=device):  # a GPU's backward pass has a thread of its own
            return segment(*operands)

    return replayed(run)
