"""Runs a script for `paddleshim compare`, and writes down what its layers compute.

    python probe.py (lead | follow) FOLDER STEPS CALLS (SCRIPT | -m MODULE) [ARG ...]

The leader also writes down its random numbers, and the follower uses them in place of its own. Real
Paddle runs this file too, perhaps 1.8 on Python 3.7, so it uses only Paddle's public API and
writes only built-in types.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import importlib
import inspect
import os
import pickle
import random
import runpy
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

#: A larger tensor is compared by its norm and by this many of its elements.
SAMPLE_SIZE = 1 << 16

#: What gives random numbers: by returning them, or by filling its first tensor.
_RANDOM = {
    "": "create_parameter rand randn randint randperm uniform normal standard_normal bernoulli "
    "multinomial poisson binomial rand_like randn_like randint_like",
    "tensor": "rand randn randint randperm uniform normal",
    "Tensor": "uniform_ normal_ exponential_ bernoulli_ bernoulli multinomial",
    "nn.Layer": "create_parameter",
    "fluid.dygraph.Layer": "create_parameter",
    "fluid.layers": "create_parameter uniform_random gaussian_random",
    "nn.initializer.Initializer": "__call__",
    "nn.initializer.Orthogonal": "__call__",
    "nn.init": "uniform_ normal_ trunc_normal_ kaiming_uniform_ kaiming_normal_ xavier_uniform_ "
    "xavier_normal_ orthogonal_",
    "distribution.Normal": "sample",
    "distribution.Uniform": "sample",
    "distribution.Categorical": "sample",
}
_DROPOUTS = {
    "nn.functional": "dropout dropout2d dropout3d alpha_dropout scaled_dot_product_attention",
    "fluid.layers": "dropout",
}
_RATES = ("p", "dropout_p", "dropout_prob", "_dropout_prob", "dropout")
#: The namespaces whose functions are watched, and the operators of tensors that are.
_FUNCTIONS = ("", "nn.functional", "linalg", "fft", "signal", "vision.ops", "fluid.layers")
_OPERATORS = "add sub mul truediv floordiv mod pow matmul radd rsub rmul rtruediv rpow getitem"


class Finished(SystemExit):
    """Stops the script once enough has been seen."""


def read(path: str) -> Iterator[Any]:
    """The records in a file, as far as its writer got."""
    with contextlib.suppress(FileNotFoundError, EOFError, pickle.PickleError):  # noqa: SIM117
        with open(path, "rb") as file:
            while True:
                yield pickle.load(file)


def pack(array: Any) -> tuple[bytes, str, tuple[int, ...]]:
    """numpy's own pickles do not cross its major versions."""
    return array.tobytes(), array.dtype.str, array.shape


def unpack(packed: Any) -> Any:
    """The array that `pack` was given."""
    return np.frombuffer(packed[0], packed[1]).reshape(packed[2]).copy()


def summary(tensor: Any) -> dict[str, Any]:
    """What is compared of a tensor or an array."""
    dtype = str(tensor.dtype).rpartition(".")[2].lower().replace("fp", "float")
    if not isinstance(tensor, np.ndarray):
        is_half = dtype in ("bfloat16", "bf16")  # numpy would see its bits
        tensor = (tensor.detach().astype("float32") if is_half else tensor).numpy()
    array = np.asarray(tensor)
    flat = sample = array.ravel()
    if flat.size > SAMPLE_SIZE:
        sample = flat[np.arange(SAMPLE_SIZE, dtype="int64") * 2654435761 % flat.size]
    norm = float(np.linalg.norm(np.abs(flat[np.isfinite(flat)]).astype("float64")))
    return {"dtype": dtype, "shape": array.shape, "sample": pack(sample), "norm": norm}


def _is_dense(gradient: Any) -> bool:
    """Paddle 1.8 gives a gradient as an array, or as a tuple if it is sparse."""
    if isinstance(gradient, (np.ndarray, tuple)):
        return isinstance(gradient, np.ndarray)
    return not gradient.is_selected_rows()


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in ("paddle", "paddleshim")


def _user_line() -> str:
    frame: Any = sys._getframe()
    while frame.f_back and (
        frame.f_globals is globals() or _is_library(frame.f_globals.get("__name__", ""))
    ):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class Probe:
    """Patches `paddle` to observe it. An observation is named alike in both runs."""

    def __init__(self, paddle: Any, role: str, folder: str, steps: int, calls: int) -> None:
        self.paddle, self.steps, self.calls = paddle, steps, calls
        self.is_fluid = paddle.__version__.startswith("1.")
        self.static = importlib.import_module("paddle.fluid" if self.is_fluid else "paddle.static")
        self.tensor = self.static.core.VarBase if self.is_fluid else paddle.Tensor
        self.is_eager = self.static.in_dygraph_mode if self.is_fluid else paddle.in_dynamic_mode
        self.step, self.call, self.process, self.finished = 1, 0, os.getpid(), False
        self.log = open(os.path.join(folder, role), "wb", buffering=0)  # noqa: SIM115
        draws = os.path.join(folder, "draws")
        self.given = dict(read(draws)) if role == "follow" else None
        self.draws = open(draws, "wb", buffering=0) if role == "lead" else None  # noqa: SIM115
        self.drawing = False
        self.counts: collections.Counter[Any] = collections.Counter()
        self.paths: Any = weakref.WeakKeyDictionary()
        self.stack: list[Any] = []
        #: This step's layers, each with the gradients that have reached its outputs.
        self.tape: list[tuple[Any, dict[str, Any], dict[str, Any]]] = []
        self.in_backward = False

    def install(self) -> None:
        """Put the patches in place."""
        self._write({"implementation": self.paddle.__name__, "version": self.paddle.__version__})
        self._patch(_RANDOM, self._draw)
        self._patch(_DROPOUTS, self._without_dropout)
        self._patch({"nn.Layer": "__call__", "fluid.dygraph.Layer": "__call__"}, self._call_layer)
        self._patch({"Tensor": "backward", "autograd": "backward"}, self._backward)
        self._patch({"static.Executor": "run", "fluid.Executor": "run"}, self._run_program)
        self._patch({"utils": "run_check"}, lambda *_: None)  # each trains a model of its own
        functions = {
            path: " ".join(getattr(self._find(path), "__all__", ())) for path in _FUNCTIONS
        }
        operators = " ".join(f"__{name}__" for name in _OPERATORS.split())
        functions["Tensor"] = f"{functions['']} {operators} astype"
        self._patch(functions, self._call_function)
        getattr(self._find("jit"), "enable_to_static", bool)(False)  # layers must see values
        if self.is_fluid:
            self.static.dygraph.ProgramTranslator().enable(False)

    def _find(self, path: str) -> Any:
        owner = self.paddle
        for part in filter(None, path.split(".")):
            owner = getattr(owner, part, None)
        return self.tensor if path == "Tensor" else owner

    def _patch(self, table: dict[str, str], handler: Callable[..., Any]) -> None:
        """Send calls to `handler`. A function keeps the first patch that it is given."""

        def patched(original: Any) -> Any:
            @functools.wraps(original)
            def call(*args: Any, **kwargs: Any) -> Any:
                if self.finished or os.getpid() != self.process:  # a data loader's worker
                    return original(*args, **kwargs)
                return handler(original, args, kwargs)

            call.is_probed = True  # type: ignore[attr-defined]
            return call

        for path, names in table.items():
            owner = self._find(path)
            for name in names.split():
                original = getattr(owner, name, None)
                is_function = callable(original) and inspect.isroutine(original)
                if is_function and not hasattr(original, "is_probed"):
                    setattr(owner, name, patched(original))

    def _numbered(self, *key: Any) -> tuple[Any, ...]:
        self.counts[key] += 1
        return (*key, self.counts[key])

    def _tensors(self, value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
        if isinstance(value, self.tensor):
            is_dense = self.is_fluid or (value._is_initialized() and not value.is_sparse())
            if is_dense and self.is_eager():
                yield path, value
        elif isinstance(value, (dict, list, tuple)):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from self._tensors(item, f"{path}[{key!r}]")

    # Random numbers

    def _share(self, key: Any, array: Any, overwrite: Callable[[Any], object]) -> None:
        if self.draws:
            pickle.dump((key, pack(array)), self.draws, 4)
        elif self.given and key in self.given:
            theirs = unpack(self.given.pop(key))
            if (theirs.shape, theirs.dtype) == (array.shape, array.dtype):
                overwrite(theirs)

    def _draw(self, original: Any, args: Any, kwargs: Any) -> Any:
        """Share parameters, and the script's own draws. A library's differ in how they are made."""
        makes_parameter = original.__name__ == "create_parameter"
        caller = sys._getframe(2).f_globals.get("__name__", "")
        if self.drawing or (_is_library(caller) and not makes_parameter):
            return original(*args, **kwargs)
        self.drawing = True
        try:
            result = original(*args, **kwargs)
        finally:
            self.drawing = False
        fills = original.__name__.endswith("_")
        for _, tensor in list(self._tensors([args, kwargs] if fills else result))[:1]:
            key = self._numbered(tensor.name if makes_parameter else _user_line())
            self._share(key, tensor.numpy(), tensor.set_value)
        return result

    def _without_dropout(self, original: Any, args: Any, kwargs: Any) -> Any:
        bound = inspect.signature(original).bind(*args, **kwargs)
        if bound.arguments.get("training", True) and not bound.arguments.get("is_test"):
            bound.arguments.update({r: 0.0 for r in _RATES if r in bound.signature.parameters})
        return original(*bound.args, **bound.kwargs)

    @contextlib.contextmanager
    def _layer_without_dropout(self, layer: Any) -> Iterator[None]:
        kinds = " ".join(c.__name__ for c in type(layer).__mro__ if _is_library(c.__module__))
        drops = layer.training and any(k in kinds for k in ("Dropout", "Attention", "RNNBase"))
        rates = {r: vars(layer)[r] for r in _RATES if drops and r in vars(layer)}
        vars(layer).update(dict.fromkeys(rates, 0.0))
        try:
            yield
        finally:
            vars(layer).update(rates)

    # Observations

    def _write(self, record: dict[str, Any]) -> None:
        pickle.dump(record, self.log, 4)

    def _observe(self, subject: dict[str, Any], kind: str, tensors: Any) -> None:
        for name, tensor in tensors:
            if not isinstance(tensor, dict):
                tensor = summary(tensor)
            self._write({**subject, **tensor, "step": self.step, "kind": kind, "name": name})

    def _path(self, layer: Any) -> str:
        if layer not in self.paths:
            name, number = self._numbered(type(layer).__name__)
            self.paths[layer] = root = name if number == 1 else f"{name}#{number}"
            for path, below in layer.named_sublayers():
                self.paths.setdefault(below, f"{root}.{path}")
        return self.paths[layer]

    def _call_layer(self, original: Any, args: Any, kwargs: Any) -> Any:
        layer = args[0]
        if self.in_backward or not self.is_eager():
            with self._layer_without_dropout(layer):
                return original(*args, **kwargs)
        path, _, number = self._numbered(self._path(layer), self.step)
        # What a built-in layer calls, and with what, is its own affair.
        is_inner = _is_library(sys._getframe(2).f_globals.get("__name__", "")) and bool(self.stack)
        subject = {"layer": path, "call": number, "type": type(layer).__name__}
        subject.update(line=_user_line(), optional=is_inner)
        if not is_inner:
            given = args[1] if len(args) == 2 else args[1:]
            self._observe(subject, "input", [*self._tensors(given), *self._tensors(kwargs)])
        if number == 1:
            self._observe(subject, "parameter", layer.named_parameters(include_sublayers=False))
        self.stack.append(layer)
        try:
            with self._layer_without_dropout(layer):
                result = original(*args, **kwargs)
        finally:
            self.stack.pop()
        self._observe(subject, "output", self._tensors(result))
        self._await_gradients(layer, subject, result)
        self.call += not self.stack
        if self.call >= self.calls:
            self._finish(f"{self.calls} call(s) of a model")
        return result

    def _call_function(self, original: Any, args: Any, kwargs: Any) -> Any:
        """The script's own calls are observed, to say which of them a difference began with."""
        result, caller = original(*args, **kwargs), sys._getframe(2).f_globals
        name = original.__name__.strip("_")
        is_own = caller is not globals() and not _is_library(caller.get("__name__", ""))
        if is_own and not self.in_backward and not name.startswith("empty"):
            line = _user_line()
            number = self._numbered(line, self.step)[-1]
            subject = {"layer": line, "call": number, "type": name, "line": line, "optional": True}
            self._observe(subject, "result", self._tensors(result))
        return result

    def _await_gradients(self, layer: Any, subject: dict[str, Any], result: Any) -> None:
        gradients: dict[str, Any] = {}

        def keep(name: str, gradient: Any) -> None:
            if self.in_backward and gradient is not None and gradient._is_initialized():
                gradients[name] = summary(gradient)

        for name, tensor in self._tensors(result):
            if not (self.is_fluid or tensor.stop_gradient or tensor.is_leaf):  # 1.8 has no hooks
                tensor.register_hook(functools.partial(keep, name))
        self.tape.append((layer, subject, gradients))

    def _backward(self, original: Any, args: Any, kwargs: Any) -> Any:
        if self.in_backward:  # `recompute` starts a pass within a pass
            return original(*args, **kwargs)
        subject = {"layer": "the loss", "call": 1, "type": "", "line": _user_line()}
        self._observe({**subject, "optional": False}, "value", self._tensors(next(iter(args), ())))
        self.in_backward = True
        try:
            result = original(*args, **kwargs)
        finally:
            self.in_backward = False
        for layer, subject, gradients in reversed(self.tape):
            self._observe({**subject, "optional": True}, "output gradient", gradients.items())
            if subject["call"] == 1:
                own = layer.named_parameters(include_sublayers=False)
                given = [(n, p.gradient() if self.is_fluid else p.grad) for n, p in own]
                found = [
                    (n, g) for n, g in given if isinstance(g, (self.tensor, np.ndarray, tuple))
                ]
                dense = [(n, g) for n, g in found if _is_dense(g)]
                self._observe({**subject, "optional": len(dense) < len(found)}, "gradient", dense)
        self._end_step("backward pass(es)")
        return result

    def _run_program(self, original: Any, args: Any, kwargs: Any) -> Any:
        """Static mode has no layers to watch: share the parameters, and compare the fetches."""
        given = inspect.signature(original).bind(*args, **kwargs).arguments
        if not given.get("fetch_list"):
            return original(*args, **kwargs)
        static = self.static
        program = given.get("program") or static.default_main_program()
        for parameter in getattr(program, "_program", program).global_block().all_parameters():
            variable = (given.get("scope") or static.global_scope()).find_var(parameter.name)
            if variable and self._numbered("static", parameter.name)[-1] == 1:
                held = variable.get_tensor()
                overwrite = functools.partial(lambda t, new: t.set(new, t._place()), held)
                self._share(parameter.name, np.array(held), overwrite)
        results = original(*args, **kwargs)
        subject = {"layer": "Executor.run", "call": 1, "type": "", "line": _user_line()}
        fetched = [(f"[{index}]", np.array(result)) for index, result in enumerate(results)]
        self._observe({**subject, "optional": False}, "fetch", fetched)
        self._end_step("run(s) of a program")
        return results

    def _end_step(self, unit: str) -> None:
        self.tape.clear()
        self.step += 1
        if self.step > self.steps:
            self._finish(f"{self.steps} {unit}")

    def _finish(self, reason: str) -> None:
        self.finished = True
        self._write({"stopped": reason})
        raise Finished(0)


def main(role: str, folder: str, steps: str, calls: str, *program: str) -> None:
    """Run the program under a probe."""
    is_module = program[0] == "-m"
    sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(program[0]))
    sys.argv[:] = program[is_module:]
    Probe(__import__("paddle"), role, folder, int(steps), int(calls)).install()
    random.seed(0)
    np.random.seed(0)
    if is_module:
        runpy.run_module(program[1], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(program[0], run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
