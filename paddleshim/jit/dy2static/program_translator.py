"""What `to_static` makes of a function."""

from __future__ import annotations

import functools
import inspect
import textwrap
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import torch

from paddleshim._core import unique_name
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._runtime import compiling
from paddleshim.jit._compiler import Compiler
from paddleshim.jit._example import Example
from paddleshim.jit.dy2static._values import recording
from paddleshim.jit.dy2static.convert_call_func import run_converted
from paddleshim.jit.recording import owner_of, record
from paddleshim.nn.layer.layers import Layer

if TYPE_CHECKING:
    from paddleshim._ir.program import Program


@dataclass
class _History:
    """What is kept from one call of a function to the next."""

    compiler: Compiler
    last_call: Example | None = None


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


class ConcreteProgram(NamedTuple):
    """A function as it is recorded for some inputs, in evaluation mode."""

    main_program: Program
    inputs: list[Any]
    outputs: list[Any]
    parameters: list[Any]
    function: Callable[..., Any]


class StaticFunction:
    """A function that gives its eager results, and is converted when it is recorded."""

    def __init__(
        self,
        function: Callable[..., Any],
        input_spec: Any = None,
        compiles: bool = False,
        is_property: bool = False,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.dygraph_function = function
        self._input_spec = input_spec
        self._compiles, self._training = compiles, True
        self.is_property = is_property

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
            if ProgramTranslator.enable_to_static and compiling.is_wanted(self._compiles):
                outputs = history.compiler(self.dygraph_function, args, kwargs)
            else:
                outputs = self.dygraph_function(*args, **kwargs)
        history.last_call = Example.of(args, kwargs, outputs)
        return outputs

    @property
    def _name(self) -> str:
        return getattr(self, "__name__", "")

    def _history(self) -> _History:
        owner = self.class_instance
        histories = _HISTORIES.setdefault(owner if isinstance(owner, Layer) else self, {})
        if self._name not in histories:
            histories[self._name] = _History(Compiler(self._name or "the function"))
        return histories[self._name]

    @property
    def _last_call(self) -> Example | None:
        return self._history().last_call

    def __get__(self, instance: Any, owner: type | None = None) -> StaticFunction:
        if instance is None or not inspect.isfunction(self.dygraph_function):
            return self
        if torch.compiler.is_compiling():  # torch 2.11 cannot trace the binding of a method
            method: Any = functools.partial(self.dygraph_function, instance)
        else:
            method = self.dygraph_function.__get__(instance, owner)
        return StaticFunction(method, self._input_spec, self._compiles, self.is_property)

    @property
    def class_instance(self) -> Any:
        """The object that this is a method of, or None."""
        return getattr(self.dygraph_function, "__self__", None)

    @property
    def code(self) -> str:
        """The source of the function that runs. `set_code_level` shows it as it is recorded."""
        return textwrap.dedent(inspect.getsource(self.dygraph_function))

    def _example(self) -> Example | None:
        """The inputs to record it with: its `input_spec`, or else those of its last call."""
        if self._input_spec is None:
            return self._last_call
        return Example(self._input_spec, {}, self._last_call.outputs if self._last_call else ())

    def concrete_program_specify_input_spec(
        self, input_spec: Any = None, with_hook: bool = False
    ) -> ConcreteProgram:
        """Record the function for these inputs, or else for those that `jit.save` would take."""
        if self.is_property:
            raise RuntimeError(f"{self._name} has no program, as it is marked with property=True")
        with unique_name.private():  # so that `outputs` name the variables of `main_program`
            program = record(self, owner_of(self), input_spec, {"with_hook": with_hook})
        named = program.global_block().vars
        inputs, outputs = (
            [named[n] for n in ns] for ns in (program.feed_names, program.fetch_names)
        )
        state = [variable.captured for variable in named.values() if variable.captured is not None]
        return ConcreteProgram(program, inputs, outputs, state, self.dygraph_function)

    concrete_program = property(concrete_program_specify_input_spec)
    main_program = property(lambda self: self.concrete_program.main_program)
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
