"""The programs of a function. A call only notes its arguments; recording waits until asked for."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor
from paddleshim._core.versions import release
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim.jit._example import Example
from paddleshim.jit.recording import owner_of, record


@dataclass(eq=False)
class ConcreteProgram:
    """A function as it is recorded for some inputs, in evaluation mode."""

    main_program: Program
    inputs: list[Variable]
    outputs: list[Variable]
    parameters: list[Any]
    #: A method is held weakly, since its layer's cache holds this.
    _function: Callable[[], Any]

    @property
    def function(self) -> Callable[..., Any]:
        """The function that was recorded."""
        return self._function()

    @classmethod
    def of(cls, function: Callable[..., Any], example: Example, with_hook: bool) -> ConcreteProgram:
        """Record a function for a call."""
        owner = owner_of(function)
        if owner is not None and any(isinstance(p, Variable) for p in owner.parameters()):
            raise RuntimeError(
                "the programs of to_static are only available in dynamic mode, "
                "and this layer was made in static mode"
            )
        with unique_name.private():  # so that `outputs` name the variables of `main_program`
            program = record(function, owner, None, {"with_hook": with_hook}, example)
        named = program.global_block().vars
        inputs, outputs = (
            [named[name] for name in names] for names in (program.feed_names, program.fetch_names)
        )
        state = [variable.captured for variable in named.values() if variable.captured is not None]
        held = weakref.WeakMethod(function) if inspect.ismethod(function) else lambda: function
        return cls(program, inputs, outputs, state, held)


class PartialProgramLayer:
    """What calls the function of a concrete program."""

    def __init__(self, concrete_program: ConcreteProgram) -> None:
        self._concrete_program = concrete_program
        self.program = self.forward_program = concrete_program.main_program

    def __call__(self, inputs: Sequence[Any]) -> Any:
        return self._concrete_program.function(*inputs)


def partial_program_from(
    concrete_program: ConcreteProgram, from_method: bool = False
) -> PartialProgramLayer:
    """The caller of a concrete program. `from_method` is a hint, as a method is already bound."""
    state = concrete_program.parameters
    if not (isinstance(state, (list, tuple)) and all(isinstance(x, Tensor) for x in state)):
        raise TypeError(f"a program's parameters must be a list of tensors, not {state!r}")
    return PartialProgramLayer(concrete_program)


Entry = tuple[ConcreteProgram, PartialProgramLayer]


class ProgramCache:
    """A view of the programs of a function: one for each kind of call, the most recent last."""

    def __init__(
        self,
        function: Callable[..., Any],
        calls: Sequence[Example],
        recorded: dict[Hashable, tuple[Example, Entry]],
    ) -> None:
        self._function, self._recorded = function, recorded
        self._calls: dict[Hashable, Example] = {}
        for call in calls:
            key = call.completed(function).key()
            self._calls.pop(key, None)
            self._calls[key] = call

    def _entry(self, key: Hashable, with_hook: bool = False) -> Entry:
        call, whole_key = self._calls[key], (key, with_hook, release.version)
        if whole_key not in self._recorded:
            concrete = ConcreteProgram.of(self._function, call, with_hook)
            self._recorded[whole_key] = call, (concrete, PartialProgramLayer(concrete))
        return self._recorded[whole_key][1]

    def __len__(self) -> int:
        return len(self._calls)

    def last(self, with_hook: bool = False) -> tuple[Hashable, Entry]:
        """The key and the programs of the most recent call."""
        if not self._calls:
            raise ValueError("the function has no program yet: call it, or give it input_spec")
        key = next(reversed(self._calls))
        return key, self._entry(key, with_hook)

    def concrete_programs(self) -> list[ConcreteProgram]:
        """The program of each kind of call."""
        return [self._entry(key)[0] for key in self._calls]


export(globals())
