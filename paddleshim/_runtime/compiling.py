"""When to compile, and whether to trust the result. Programs and `to_static` share these rules."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch

from paddleshim._core import errors
from paddleshim._core.place import GPU, current_device

SWITCH = "PADDLESHIM_COMPILE"
#: Unless the switch is on, compiling waits until plain runs of one shape have taken this long.
PATIENCE_SECONDS = 5.0
MOST_SHAPES = 8
EXPLAIN = "PADDLESHIM_EXPLAIN"
#: How far a compiled result may be from the plain one, as a share of its largest element.
_TOLERANCES = {
    torch.float64: 1e-9,
    torch.complex128: 1e-9,
    torch.float32: 1e-3,
    torch.complex64: 1e-3,
    torch.float16: 1e-2,
    torch.bfloat16: 4e-2,
}
#: Torch's tracer changes state of the whole process.
one_at_a_time = threading.RLock()


def switch() -> bool | None:
    """What the environment says: compile everything, compile nothing, or neither."""
    setting = os.environ.get(SWITCH, "")
    if setting not in ("", "0", "1"):
        raise ValueError(f"{SWITCH} must be 0 or 1, not {setting!r}")
    return setting == "1" if setting else None


def is_wanted(asked: bool) -> bool:
    """Whether to compile for a caller that did or did not ask for it."""
    forced = switch()
    return asked if forced is None else forced


class Ledger:
    """The time that plain code has taken on each set of shapes, and which sets are compiled."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.compiled: dict[Hashable, Any] = {}
        self.closed = False
        self._spent: dict[Hashable, float] = defaultdict(float)

    @contextmanager
    def timing(self, shapes: Hashable) -> Iterator[None]:
        """Around a plain run."""
        start = time.perf_counter()
        yield
        if not self.closed:
            self._spent[shapes] += time.perf_counter() - start

    def is_due(self, shapes: Hashable) -> bool:
        """Whether to compile for these shapes now."""
        if self.closed or len(self.compiled) >= MOST_SHAPES or shapes not in self._spent:
            return False
        return bool(switch()) or self._spent[shapes] >= PATIENCE_SECONDS

    def close(self, reason: object) -> None:
        """Compile no more, and say why, once."""
        if self.closed:
            return
        self.closed = True
        if os.environ.get(EXPLAIN) == "1":
            print(f"paddleshim: {self.subject} runs uncompiled: {reason}", file=sys.stderr)
        elif self.warns():
            first_line = next(iter(str(reason).strip().splitlines()), type(reason).__name__)
            errors.warn(f"{self.subject} runs uncompiled: {first_line} ({EXPLAIN}=1 says more)")

    def warns(self) -> bool:
        """Whether to warn that compiling has failed."""
        return True


def may_replay() -> bool:
    """Whether this thread may use CUDA graphs. A graph has one set of buffers, so only one may."""
    return threading.current_thread() is threading.main_thread()


def inductor_options(cuda_graph: bool, trains_on_cpu: bool) -> dict[str, Any]:
    """Compiled code draws the same random numbers as plain code, and keeps its quicker forms."""
    from paddleshim._runtime import compiled_forms  # it imports Inductor

    return {
        "fallback_random": True,
        "triton.cudagraphs": cuda_graph,
        "post_grad_custom_post_pass": compiled_forms.PASS,
        # Inductor's loops over channels-last images take batch statistics slowly.
        **({"layout_optimization": False} if trains_on_cpu else {}),
    }


def same_draws() -> AbstractContextManager[None]:
    """Afterwards the random generators are as they were, so that a trial leaves no trace."""
    device = current_device()
    return torch.random.fork_rng([] if device.type == "cpu" else [device.index], device_type=GPU)


@contextmanager
def progress(subject: str, shown: bool = True) -> Iterator[None]:
    """Around compiling, which can take a minute. If the user asked for it, say that it goes on."""
    start, shown = time.perf_counter(), shown and bool(switch())
    if shown:
        print(f"paddleshim: compiling {subject} ...", end="", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        if shown:
            print(f" {time.perf_counter() - start:.0f} s", file=sys.stderr)


def check_agreement(got: Any, want: Any) -> None:
    """Raise unless the compiled results differ from the plain ones only as rounding could."""
    if not all(map(_agree, got, want)):
        raise ValueError("the compiled code gave other numbers")


def _agree(got: object, want: object) -> bool:
    if not (isinstance(got, torch.Tensor) and isinstance(want, torch.Tensor)):
        return got == want
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return False
    if want.dtype not in _TOLERANCES or not want.numel():
        return torch.equal(got, want)
    scale = float(want.detach().abs().nan_to_num(0, 0).max())
    # A result that should be zero, such as the gradient of a bias before a norm, is all rounding.
    allowed = _TOLERANCES[want.dtype] * (scale + 0.01)
    return torch.allclose(got, want, rtol=0, atol=allowed, equal_nan=True)
