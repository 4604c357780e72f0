"""The compiled tier of eager code: Dynamo traces the Python, and Inductor compiles the graph.

Dynamo watches the Python state that the function reads and repeats its side effects, so it still
behaves as in eager mode. It must trace the whole function: a failure then comes before any of it
has run, and the plain function can take over. A size that changes between calls is made symbolic,
so a growing sequence is compiled twice and not once for each length.
"""

from __future__ import annotations

import copy
import functools
import importlib
import itertools
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from paddleshim._core.arguments import map_tree
from paddleshim._core.mode import in_torch_autocast, mode
from paddleshim._core.nest import tensors_in
from paddleshim._core.tensor import Tensor
from paddleshim._kernels import torch_private
from paddleshim._kernels.higher_order import transformed
from paddleshim._runtime import compiling

#: An older Dynamo reads the class of a thread-local, and so would ignore `auto_cast`, unless the
#: traced code has assigned the thread's own values again.
_SEES_THREAD_LOCALS = torch.__version__ >= "2.13"
#: Dynamo remembers by a function's name which of its sizes have changed.
_traces = itertools.count()


def _copy(x: torch.Tensor) -> torch.Tensor:
    """A copy with the same strides, which compiled code relies on."""
    if 0 in x.stride():
        return x
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device).copy_(x)


def _trial(graph: Callable[..., Any], inputs: Sequence[Any]) -> list[torch.Tensor]:
    """What a graph does with copies of its inputs: their new values, its results, its gradients."""

    def leaf(x: torch.Tensor) -> torch.Tensor:
        return x.detach().requires_grad_(x.requires_grad)

    leaves = map_tree(leaf, inputs, torch.Tensor)  # symbolic sizes are passed as ints
    copies = map_tree(_copy, leaves, torch.Tensor)
    with compiling.same_draws():
        results = list(graph(*copies))
        ys, xs = ([t for t in side if getattr(t, "requires_grad", 0)] for side in (results, leaves))
        if ys and xs:
            seeds = [torch.randn(y.shape, dtype=y.dtype, device=y.device) for y in ys]
            # The first backward pass is compiled for all: only so may a later one retain the graph.
            found = torch.autograd.grad(ys, xs, seeds, retain_graph=True, materialize_grads=True)
            # A gradient that should be zero is all rounding, so it is judged among the others.
            results.append(torch.cat([gradient.flatten().cpu() for gradient in found]))
    return [*copies, *results]


class _Checked:
    """Dynamo's backend: a compiled graph, compared with the plain one before its first run."""

    def __init__(self, subject: str, graph: torch.fx.GraphModule, examples: Sequence[Any]) -> None:
        # A replay overwrites what the last one gave, which gradients might still need.
        on_gpu = any(getattr(x, "is_cuda", False) for x in examples)
        self._replays = on_gpu and compiling.may_replay() and not torch.is_grad_enabled()
        self._plain: Callable[..., Any] | None = copy.deepcopy(graph)
        self._subject = subject
        tracked = any(getattr(x, "requires_grad", False) for x in examples)
        self._trains = tracked and torch.is_grad_enabled()
        options = compiling.inductor_options(self._replays, self._trains and not on_gpu)
        with compiling.progress(subject):
            self._compiled = torch_private.inductor(graph, examples, options)

    def _run(self, *inputs: Any) -> Any:
        if not self._replays:
            return self._compiled(*inputs)
        torch.compiler.cudagraph_mark_step_begin()
        return map_tree(torch.clone, self._compiled(*inputs), torch.Tensor)

    def __call__(self, *inputs: Any) -> Any:
        if self._plain is not None:
            with compiling.progress(f"{self._subject}'s gradients", shown=self._trains):
                got = _trial(self._run, inputs)
            compiling.check_agreement(got, _trial(self._plain, inputs))
            self._plain = None
        return self._run(*inputs)


def _call(overrides: dict[str, Any], function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    for name, value in overrides.items():
        setattr(mode, name, value)
    return function(*args, **kwargs)


def _is_ordinary_call() -> bool:
    watched = mode.observer or mode.sharded or mode.retain_grads
    return not (watched or transformed() or torch_private.in_backward() or in_torch_autocast())


class Compiler:
    """Calls one function: as written at first, and compiled once that pays."""

    def __init__(self, name: str, ledger: type[compiling.Ledger] = compiling.Ledger) -> None:
        self.ledger = ledger(name)
        #: Whether the function was traced and Inductor failed, as it does without a C++ compiler.
        self.backend_failed = False
        self._traced: dict[Hashable, Callable[..., Any]] = {}

    def __call__(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        ledger = self.ledger
        if ledger.closed or not _is_ordinary_call():
            return function(*args, **kwargs)
        given = tensors_in([args, list(kwargs.values())])
        shapes = torch.is_grad_enabled(), *((x.ndim, x.dtype) for x in given)
        if shapes in ledger.compiled or ledger.is_due(shapes):
            try:
                outputs = self._compiled(function, args, kwargs)
                ledger.compiled[shapes] = True
                return outputs
            except Exception as error:
                failure = error
            outputs = function(*args, **kwargs)  # if it raises too, the fault is not the compiler's
            ledger.close(failure)
            self.backend_failed = torch_private.is_backend_failure(failure)
            return outputs
        with ledger.timing(shapes):
            outputs = function(*args, **kwargs)
        for output in tensors_in(outputs):
            if isinstance(output, Tensor) and (step := output._t.grad_fn):
                step.register_prehook(self._watch_backward)
        return outputs

    def _compiled(self, *call: Any) -> Any:
        # Dynamo does not notice when a thread overrides a setting, so each has its own trace.
        settings = repr(mode.autocast), mode.device, mode.training, compiling.may_replay()
        if settings not in self._traced:
            # Dynamo keeps, and limits, its graphs for each code object.
            own = FunctionType(_call.__code__.replace(co_name=f"call_{next(_traces)}"), globals())
            backend = functools.partial(_Checked, self.ledger.subject)
            self._traced[settings] = torch.compile(own, backend=backend, fullgraph=True)
        overrides = {} if _SEES_THREAD_LOCALS else dict(vars(mode))
        with torch_private.constant_floats():
            return self._traced[settings](overrides, *call)

    def _watch_backward(self, _: Any) -> None:
        if torch.is_grad_enabled():
            self.ledger.close("compiled code has no second derivative")


class _LayerLedger(compiling.Ledger):
    """However many layers cannot be compiled, a process warns once."""

    _warnings = itertools.count()

    def warns(self) -> bool:
        return not next(self._warnings)


_compilers: Any = WeakIdKeyDictionary()


def call_layer(layer: Any, call: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """`call(layer, ...)` under `--compile`, for a layer that no compiled layer has called.

    If it cannot be traced, the layers that it calls get their turn.
    """
    if layer not in _compilers:
        _compilers[layer] = Compiler(type(layer).__name__, _LayerLedger)
    compiler = _compilers[layer]
    is_single_operator = type(layer).__module__.startswith("paddleshim") and not layer._sub_layers
    passes_on = is_single_operator or (compiler.ledger.closed and not compiler.backend_failed)
    if passes_on or mode.recorder or not compiling.switch():
        return call(layer, *args, **kwargs)
    with mode.using(compiles_layers=False):
        return compiler(call, (layer, *args), kwargs)


def follow_switch() -> None:
    """Compile layers from now on if the environment says so."""
    mode.compiles_layers = bool(compiling.switch())
    if mode.compiles_layers:
        # Inductor needs setuptools, which cannot be imported once a package has imported distutils.
        importlib.import_module("torch.utils.cpp_extension")


follow_switch()
