"""Looking for NaN, infinity and float16 overflow in the results of operators."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from paddleshim._core.arguments import leaves, unwrap_tree
from paddleshim._core.kernel import Kernel, kernel
from paddleshim._core.mode import mode
from paddleshim._core.spec import Spec

#: The levels of `FLAGS_check_nan_inf_level`. Each reports what those before it do, and more.
ABORT, REPORT, OVERFLOW, EVERYTHING = range(4)

_DTYPES = {torch.float16: "fp16", torch.bfloat16: "bf16", torch.float32: "fp32"}
_FLOAT16_MAX = torch.finfo(torch.float16).max


class NonFiniteError(RuntimeError, FloatingPointError):
    """A checked tensor holds NaN or infinity."""


def _inspect(
    x: torch.Tensor, op: str, name: str, level: int, folder: str | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    dtype = _DTYPES.get(x.dtype, str(x.dtype).replace("torch.float", "fp"))
    x = torch.view_as_real(x.detach().resolve_conj()) if x.is_complex() else x.detach()
    x = x.double() if x.dtype is torch.float64 else x.float()
    counts = torch.stack([x.isnan().sum(), x.isinf().sum(), (x == 0).sum()])
    numbers = x[~x.isnan()]
    ends = numbers.aminmax()[::-1] if numbers.numel() else x.new_zeros(2)
    values = torch.stack([*ends, x.sum() / max(x.numel(), 1)]).float()
    (nans, infs, zeros), (high, low, mean) = counts.tolist(), values.tolist()

    device = "cpu" if x.device.type == "cpu" else f"gpu:{x.device.index}"
    place = f"in [device={device}, op={op}, tensor={name}, dtype={dtype}]"
    faults, figures = f"num_nan={nans}, num_inf={infs}", f"max={high:e}, min={low:e}, mean={mean:e}"
    if nans or infs:
        line = f"[ERROR] {place}, numel={x.numel()}, {faults}, num_zero={zeros}, {figures}"
    elif level >= EVERYTHING or (level == OVERFLOW and max(high, -low) > _FLOAT16_MAX):
        line = f"{place}, numel={x.numel()}, num_zero={zeros}, {figures}"
    else:
        return counts, values
    if folder:
        os.makedirs(folder, exist_ok=True)
        with open(
            os.path.join(folder, f"worker_{device.replace(':', '.')}"), "a", encoding="utf-8"
        ) as log:
            print("[PRECISION]", line, file=log)
    else:
        print("[PRECISION]", line)
    if level == ABORT:
        raise NonFiniteError(f"(PreconditionNotMet) there are NaN or Inf ({faults}) {place}")
    return counts, values


@kernel(infer=lambda *_: (Spec((3,), torch.int64), Spec((3,), torch.float32)), effect=True)
def check_numerics(
    tensor: torch.Tensor, op_type: str, var_name: str, level: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """The counts of NaN, infinity and zero; and the maximum, minimum and mean."""
    return _inspect(tensor, op_type, var_name, level)


def _edges_to(operands: list[torch.Tensor], results: list[torch.Tensor]) -> dict[Any, list[int]]:
    """The nodes of one operator's backward pass that give its operands' gradients, and where."""
    ends = {torch.autograd.graph.get_gradient_edge(x).node for x in operands if x.requires_grad}
    edges, seen = defaultdict(list), {None, *ends}
    pending: list[Any] = [result.grad_fn for result in results]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            for at, (following, _) in enumerate(node.next_functions):
                if following in ends:
                    edges[node].append(at)
                pending.append(following)
    return edges


class Watcher:
    """What `mode.observer` is while operators are being checked or counted."""

    def __init__(self) -> None:
        self.checking = self.counting = self.is_on = self._in_layer = False
        self.level = ABORT
        self.folder: str | None = None
        self.only: Collection[str] = ()
        self.skipped: Collection[str] = ()
        #: The calls of each operator, by the dtype that it ran in.
        self.calls: dict[str, Counter[torch.dtype]] = defaultdict(Counter)

    def set(self, **switches: bool) -> None:
        """Turn `checking` or `counting` on or off."""
        vars(self).update(switches)
        self.is_on = self.checking or self.counting
        mode.observer = self if self.is_on else None

    @contextmanager
    def layer(self) -> Iterator[None]:
        """Check the operators within, and their gradients whenever those are computed."""
        before = {"checking": self.checking, "_in_layer": self._in_layer}
        self.set(checking=True, _in_layer=True)
        try:
            yield
        finally:
            self.set(**before)

    def __call__(self, kernel: Kernel, arguments: list[Any], returned: Any) -> None:
        self._see(kernel, unwrap_tree(arguments), unwrap_tree(returned))

    def watching(self, kernel: Kernel, function: Callable[..., Any]) -> Callable[..., Any]:
        """What a run of a program calls in place of a kernel's `function`."""

        def call(*arguments: Any) -> Any:
            returned = function(*arguments)
            self._see(kernel, arguments, returned)
            return returned

        return call

    def _see(self, kernel: Kernel, arguments: object, returned: object) -> None:
        operands, results = (list(leaves(tree, torch.Tensor)) for tree in (arguments, returned))
        if self.counting and (tensors := operands + results):
            first = next((x for x in tensors if x.is_floating_point()), tensors[0])
            self.calls[kernel.name][first.dtype] += 1
        if not self.checking or kernel.name in ("check_numerics", "empty"):
            return
        self._check(kernel, "", results)
        in_layer = self._in_layer
        for node, places in _edges_to(operands, results).items():

            def hook(gradients: Any, _: Any, places: list[int] = places) -> None:
                if in_layer or self.checking:
                    self._check(kernel, "_grad", [gradients[at] for at in places])

            node.register_hook(hook)

    def _check(self, kernel: Kernel, suffix: str, tensors: list[torch.Tensor]) -> None:
        names = {name + end for name in kernel.names() for end in ("", suffix)}
        if names.isdisjoint(self.skipped) and not (self.only and names.isdisjoint(self.only)):
            for x in tensors:
                if x is not None and (x.is_floating_point() or x.is_complex()):
                    _inspect(x, kernel.name + suffix, "", self.level, self.folder)


watcher = Watcher()
