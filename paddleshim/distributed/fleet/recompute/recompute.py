"""`recompute`: running a function again instead of keeping what its gradient needs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import torch
from torch.autograd.graph import saved_tensors_hooks

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._unsupported import Unsupported
from paddleshim.distributed.fleet.layers.mpu.random import get_rng_state_tracker

check_recompute_necessary = switch_rng_state_tracker = Unsupported(
    "the parts of Paddle's recompute", "call recompute itself"
)

_RandomState = tuple[torch.Tensor, list[torch.Tensor], dict[str, Any]]


class _Replay:
    """Holds none of the tensors that `run` saves for gradients, and runs it again to get them.

    `torch.utils.checkpoint` works alike, but imports the compiler.
    """

    def __init__(self, run: Callable[[], Any], same_random: bool) -> None:
        self._run = run
        self._gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
        self._random = self._random_state() if same_random else None
        self._shapes: list[torch.Size] = []
        self._saved: dict[int, torch.Tensor] = {}

    def _random_state(self) -> _RandomState:
        on_gpus = [torch.cuda.get_rng_state(gpu) for gpu in self._gpus]
        return torch.get_rng_state(), on_gpus, get_rng_state_tracker()._snapshot()

    def _set_random_state(self, state: _RandomState) -> None:
        on_cpu, on_gpus, streams = state
        torch.set_rng_state(on_cpu)
        for gpu, on_gpu in zip(self._gpus, on_gpus, strict=True):
            torch.cuda.set_rng_state(on_gpu, gpu)
        get_rng_state_tracker()._restore(streams)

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


def _replayed(run: Callable[[], Any], same_random: bool = True) -> Any:
    replay = _Replay(run, same_random)
    with saved_tensors_hooks(replay.pack, replay.unpack):
        return run()


def recompute(
    function: Callable[..., Any],
    *args: Any,
    preserve_rng_state: bool = True,
    use_reentrant: bool = True,
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`, run again in the backward pass instead of keeping its results.

    `use_reentrant` is a hint. In static mode the call is recorded like any other.
    """
    if not (in_dynamic_mode() and torch.is_grad_enabled()):
        return function(*args, **kwargs)
    # The caller may rebind a Tensor, or leave `auto_cast`, before the second run.
    given = list(leaves((args, list(kwargs.values())), Tensor))
    held = {id(tensor): tensor._t for tensor in given}
    autocast = mode.autocast

    def as_it_was(tensor: Tensor) -> Tensor:
        return tensor if tensor._t is held[id(tensor)] else wrap(held[id(tensor)])

    def restore(item: Any) -> Any:
        changed = any(as_it_was(tensor) is not tensor for tensor in leaves(item, Tensor))
        return map_tree(as_it_was, item, Tensor) if changed else item

    def run() -> Any:
        with mode.using(recorder=None, autocast=autocast):
            return function(*map(restore, args), **{k: restore(v) for k, v in kwargs.items()})

    return _replayed(run, preserve_rng_state)


def recompute_sequential(
    ctx: Mapping[str, Any], functions: Iterable[Callable[..., Any]], *args: Any, **kwargs: Any
) -> Any:
    """Run `functions` in turn, in `ctx["segments"]` runs. All but the last are recomputed."""
    steps, segments = list(functions), ctx.get("segments", 1)
    size, same_random = len(steps) // segments, ctx.get("preserve_rng_state", True)

    def run(start: int, stop: int | None, x: Any) -> Any:
        return functools.reduce(lambda x, step: step(x), steps[start:stop], x)

    (x,) = args
    for start in range(0, size * (segments - 1), max(size, 1)):
        x = recompute(run, start, start + size, x, preserve_rng_state=same_random, **kwargs)
    return run(size * (segments - 1), None, x)


def recompute_hybrid(
    ctx: Mapping[str, Any], function: Callable[..., Any], *args: Any, **kwargs: Any
) -> Any:
    """`recompute` in a model group. The "offload" and "partition" of `ctx` are hints."""
    return recompute(function, *args, **kwargs)


export(globals())
