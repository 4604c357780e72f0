"""What `to_static` makes of a function."""

from __future__ import annotations

import copy
import functools
import inspect
import weakref
from collections.abc import Callable, Hashable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import torch

from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.nest import tensors_in
from paddleshim._runtime import compiling
from paddleshim._runtime.traced import Compiler
from paddleshim.framework.flags import Flags
from paddleshim.jit._example import Example
from paddleshim.jit.dy2static._casts import keeping_tensors
from paddleshim.jit.dy2static._values import recording
from paddleshim.jit.dy2static.convert_call_func import run_converted
from paddleshim.jit.dy2static.function_spec import FunctionSpec
from paddleshim.jit.dy2static.program_cache import ConcreteProgram as ConcreteProgram
from paddleshim.jit.dy2static.program_cache import Entry, ProgramCache
from paddleshim.jit.dy2static.utils import func_to_source_code
from paddleshim.nn.layer.layers import Layer

_MOST_CALLS = 64
_FLAGS = Flags()


def _keeps_gradients_in_graph() -> bool:
    """Without `full_graph`, Paddle records `paddle.grad` only if it decomposes all operators."""
    both = _FLAGS["FLAGS_prim_forward"] and _FLAGS["FLAGS_prim_backward"]
    return bool(both or _FLAGS["FLAGS_prim_all"])


@dataclass
class _History:
    """What is kept from one call of a function to the next."""

    compiler: Compiler
    last_call: Example | None = None
    #: The latest kinds of call, by their keys, the most recent last.
    calls: dict[Hashable, Example] = field(default_factory=dict)
    #: The results that callers still hold, by identity, position and the number of results.
    returned: weakref.WeakValueDictionary[tuple[int, int, int], Any] = field(
        default_factory=weakref.WeakValueDictionary
    )
    #: The programs that were asked for, each with the call that it was recorded from.
    recorded: dict[Hashable, tuple[Example, Entry]] = field(default_factory=dict)

    def note(self, call: Example) -> None:
        """Remember a kind of call, unless that would keep the caller's objects alive."""
        key = call.key()
        self.calls.pop(key, None)
        if all(kind is not object for _, kind, _ in key):
            self.calls[key] = call
        if len(self.calls) > _MOST_CALLS:
            del self.calls[next(iter(self.calls))]

    def note_results(self, results: Any) -> None:
        """Remember where each tensor came among the results, for `output_spec`."""
        with suppress(TypeError):  # a dict whose keys have no order
            tensors = tensors_in(results)
            for at, tensor in enumerate(tensors):
                self.returned[id(tensor), at, len(tensors)] = tensor


#: By layer or plain function, and then by name. A method is bound anew whenever it is looked up.
_HISTORIES: weakref.WeakKeyDictionary[Any, dict[str, _History]] = weakref.WeakKeyDictionary()


class ProgramTranslator:
    """The switch of `enable_to_static`. All instances are one."""

    enable_to_static = True

    @classmethod
    def get_instance(cls) -> ProgramTranslator:
        return cls()

    def enable(self, enable_to_static: bool) -> None:
        """Choose whether `to_static` compiles, and converts control flow in static mode."""
        if not isinstance(enable_to_static, bool):
            raise TypeError(f"enable_to_static takes a bool, not {enable_to_static!r}")
        ProgramTranslator.enable_to_static = enable_to_static


class StaticFunction:
    """A function that gives its eager results, and is converted when it is recorded."""

    def __init__(
        self,
        function: Callable[..., Any],
        input_spec: Any = None,
        compiles: bool = False,
        is_property: bool = False,
        full_graph: bool = False,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.dygraph_function = function
        self._input_spec = input_spec
        self._compiles, self._training = compiles, True
        self.is_property, self._full_graph = is_property, full_graph

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.is_property:
            return self.dygraph_function(*args, **kwargs)
        if mode.recorder is not None:
            if recording.active or ProgramTranslator.enable_to_static:
                return run_converted(self.dygraph_function, *args, **kwargs)
            return self.dygraph_function(*args, **kwargs)
        with nullcontext() if self._training else torch.no_grad():
            if torch.compiler.is_compiling():  # as part of its caller
                return self.dygraph_function(*args, **kwargs)
            history = self._history()
            if self._input_spec and history.last_call is None:  # it is checked once
                self._declared(Example(args, kwargs)).completed(self.dygraph_function)
            outputs = self._run(history, args, kwargs)
        history.last_call = Example.of(args, kwargs)
        history.note(history.last_call)
        history.note_results(outputs)
        return outputs

    def _run(self, history: _History, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """An eager call, with the meaning that it has where Paddle makes one program of it."""
        function = self.dygraph_function
        if not ProgramTranslator.enable_to_static:
            return function(*args, **kwargs)
        if self._full_graph:
            function = keeping_tensors(function)
        whole = self._full_graph or _keeps_gradients_in_graph()
        with mode.using(whole_graph=True) if whole else nullcontext():
            if compiling.is_wanted(self._compiles):
                return history.compiler(function, args, kwargs)
            return function(*args, **kwargs)

    def __deepcopy__(self, memo: dict[int, Any]) -> Callable[..., Any]:
        """As in Paddle, the copy of a plain function is the function as it was written."""
        if self.class_instance is None:
            return self.dygraph_function
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    @property
    def _name(self) -> str:
        return getattr(self, "__name__", "")

    def _history(self) -> _History:
        owner = self.class_instance
        histories = _HISTORIES.setdefault(owner if isinstance(owner, Layer) else self, {})
        if self._name not in histories:
            histories[self._name] = _History(Compiler(self._name or "the function"))
        return histories[self._name]

    def __get__(self, instance: Any, owner: type | None = None) -> StaticFunction:
        if instance is None or not inspect.isfunction(self.dygraph_function):
            return self
        if torch.compiler.is_compiling():  # torch 2.11 cannot trace the binding of a method
            method: Any = functools.partial(self.dygraph_function, instance)
        else:
            method = self.dygraph_function.__get__(instance, owner)
        options = self._compiles, self.is_property, self._full_graph
        return StaticFunction(method, self._input_spec, *options)

    @property
    def class_instance(self) -> Any:
        """The object that this is a method of, or None."""
        return getattr(self.dygraph_function, "__self__", None)

    @property
    def code(self) -> str:
        """The source of the function that runs. `set_code_level` shows it as it is recorded."""
        return func_to_source_code(self.dygraph_function)

    def _example(self) -> Example | None:
        """The inputs to record it with: its `input_spec`, or else those of its last call."""
        if self._input_spec is None:
            return self._history().last_call
        return Example(self._input_spec, {})

    @property
    def function_spec(self) -> FunctionSpec:
        """The function with its `input_spec`."""
        return FunctionSpec(self.dygraph_function, self._input_spec)

    def _cache(self, *latest: Example) -> ProgramCache:
        if self.is_property:
            raise RuntimeError(f"{self._name} has no program, as it is marked with property=True")
        return ProgramCache(self.dygraph_function, latest, self._history().recorded)

    def _declared(self, call: Example) -> Example:
        """A call, with the specs of `input_spec` in place of the arguments that it describes."""
        args, kwargs = call.completed(self.dygraph_function)
        declared = self._input_spec or ()
        return Example([*declared, *args[len(declared) :]], kwargs)

    @property
    def program_cache(self) -> ProgramCache:
        """A program for each of the latest kinds of call, and for each that was asked for."""
        history, declared = self._history(), list(self._input_spec or ())
        calls = [*history.calls.values(), *filter(None, [history.last_call])]
        asked = [call for call, _ in history.recorded.values()]
        start = Example(declared, {}).key()
        current = [call for call in asked if Example(call.args[: len(declared)], {}).key() == start]
        return self._cache(*current, *map(self._declared, calls))

    def get_traced_count(self) -> int:
        """The length of `program_cache`."""
        return len(self.program_cache)

    def get_concrete_program(self, *args: Any, **kwargs: Any) -> Entry:
        """The program for these tensors, specs and constants, and what calls it."""
        with_hook = kwargs.pop("with_hook", False)
        return self._cache(self._declared(Example.of(args, kwargs))).last(with_hook)[1]

    def concrete_program_specify_input_spec(
        self, input_spec: Any = None, with_hook: bool = False
    ) -> ConcreteProgram:
        """The program for these inputs, or else for those that `jit.save` would take."""
        example = self._example() if input_spec is None else Example.of(input_spec, {})
        return self._cache(example or Example((), {})).last(with_hook)[1][0]

    concrete_program = property(concrete_program_specify_input_spec)
    main_program = property(lambda self: self.concrete_program.main_program)
    parameters = property(lambda self: self.concrete_program.parameters)
    inputs = property(lambda self: self.concrete_program.inputs)
    outputs = property(lambda self: self.concrete_program.outputs)

    def train(self, mode: bool = True) -> None:
        """Let a plain function's results have gradients, as they do at first."""
        if isinstance(self.class_instance, Layer):
            raise RuntimeError("a method follows its layer: call the layer's train() or eval()")
        self._training = mode

    def eval(self) -> None:
        """Compute a plain function's results without gradients."""
        self.train(False)

    def rollback(self) -> Callable[..., Any]:
        """Undo `to_static`, and return the plain function."""
        if self.class_instance is not None:
            setattr(self.class_instance, self.dygraph_function.__name__, self.dygraph_function)
        return self.dygraph_function


def convert_to_static(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with its control flow recorded wherever it depends on a variable."""
    return functools.wraps(function)(functools.partial(run_converted, function))


export(globals())
