"""`Cell`: a function that graph mode records as a Program."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._core import nest
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase, wrap
from paddleshim._ir.lifting import inside_transform
from paddleshim._ir.program import Program
from paddleshim._ir.recorder import in_dynamic_mode, recording
from paddleshim.mindspore import context
from paddleshim.mindspore._results import returned
from paddleshim.static.executor import Executor
from paddleshim.static.input import data


class Cell:
    """Subclasses define `construct`. It has no parameters."""

    def __init__(self) -> None:
        #: For each signature of the inputs: the program, and what `construct` returned.
        self.programs: dict[Any, tuple[Program, Any]] = {}
        self._declared: tuple[Any, ...] | None = None

    def construct(self, *inputs: Any) -> Any:
        """What calling the cell computes."""
        raise NotImplementedError(f"{type(self).__name__} does not define construct()")

    def set_inputs(self, *inputs: Any) -> None:
        """Record one program for all inputs like these. A size of None may vary."""
        self._declared = inputs

    def __call__(self, *inputs: Any) -> Any:
        outermost = in_dynamic_mode() and not inside_transform()
        if context.get_context("mode") != context.GRAPH_MODE or not outermost:
            return returned(self.construct(*inputs))
        declared = inputs if self._declared is None else self._declared
        if len(declared) != len(inputs):
            raise ValueError(f"set_inputs declared {len(declared)} inputs, not {len(inputs)}")
        signature = tuple(
            like._spec if isinstance(x, TensorBase) else (type(x), x)
            for x, like in zip(inputs, declared, strict=True)
        )
        if signature not in self.programs:
            self.programs[signature] = self._record(signature)
        program, outputs = self.programs[signature]
        feed = {f"input{at}": x for at, x in enumerate(inputs) if isinstance(x, TensorBase)}
        results = Executor().run(program, feed, nest.flatten(outputs)[0], return_numpy=False)
        return nest.refill(outputs, [returned(wrap(result._t)) for result in results])

    def _record(self, signature: tuple[Any, ...]) -> tuple[Program, Any]:
        program = Program()
        with recording(program.global_block()):
            inputs = [
                data(f"input{at}", item.shape, item.dtype) if isinstance(item, Spec) else item[1]
                for at, item in enumerate(signature)
            ]
            return program, self.construct(*inputs)


class FunctionCell(Cell):
    """A plain function as a cell."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self._function = function

    def construct(self, *inputs: Any) -> Any:
        return self._function(*inputs)
