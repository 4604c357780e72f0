"""`fleet.utils`: trading time for memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.autograd.graph import saved_tensors_hooks

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._graph.recorder import in_dynamic_mode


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

    def _random_state(self) -> list[torch.Tensor]:
        return [torch.get_rng_state(), *map(torch.cuda.get_rng_state, self._gpus)]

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

        with torch.random.fork_rng(self._gpus, enabled=self._random is not None):
            if self._random is not None:
                torch.set_rng_state(self._random[0])
                for gpu, state in zip(self._gpus, self._random[1:], strict=True):
                    torch.cuda.set_rng_state(state, gpu)
            with torch.enable_grad(), saved_tensors_hooks(keep, lambda tensor: tensor):
                self._run()
        if [tensor.shape for tensor in saved] != self._shapes:
            raise RuntimeError("the function given to recompute did other work when run again")
        return saved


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

    replay = _Replay(run, preserve_rng_state)
    with saved_tensors_hooks(replay.pack, replay.unpack):
        return run()


export(globals())
