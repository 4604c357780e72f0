"""What stands for the `op` and `testsuite` modules of Paddle's tests."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.place import Place
from paddleshim._ir.scope import Scope
from paddleshim._ops.call import legacy_schema
from paddleshim._unsupported import mark_unsupported
from paddleshim.testing._case import Case, Data
from paddleshim.testing._running import Route

mark_unsupported(
    globals(), "create_op set_input append_input_output append_loss_ops", "use OpTest's checks"
)


def _held(scope: Scope, name: str) -> tuple[np.ndarray, Any]:
    if (slot := scope.find_var(name)) is None:
        raise ValueError(f"(NotFound) {name} is not in the scope")
    tensor = slot.get_tensor()
    return np.array(tensor), tensor.recursive_sequence_lengths()


class Operator:
    """An operator on the variables of a scope. Its slots name them, and the rest are attributes."""

    def __init__(self, type: str, **arguments: Any) -> None:
        def slots(declared: Any) -> dict[str, list[str]]:
            given = {s.legacy: arguments.pop(s.legacy) for s in declared if s.legacy in arguments}
            return {slot: [x] if isinstance(x, str) else list(x) for slot, x in given.items()}

        schema = legacy_schema(type)
        self._inputs, self._outputs = slots(schema.legacy_inputs()), slots(schema.outputs)
        self._type, self._attrs = type, arguments

    def type(self) -> str:
        """The operator's legacy name."""
        return self._type

    def run(self, scope: Scope, place: Place) -> None:
        """Read the inputs from the scope, and leave the outputs there."""
        inputs = {slot: [(n, _held(scope, n)) for n in ns] for slot, ns in self._inputs.items()}
        outputs = {slot: [(n, Data(np.empty(0))) for n in ns] for slot, ns in self._outputs.items()}
        case = Case(self._type, inputs, self._attrs, outputs)
        names = [name for given in self._outputs.values() for name in given]
        forward = Route(self._type, case.by_name, place, "legacy").forward(case.feed, names)
        for name, result in forward(case.feed).items():
            tensor = scope.var(name).get_tensor()
            tensor.set(np.array(result), place)
            if lengths := result.recursive_sequence_lengths():
                tensor.set_recursive_sequence_lengths(lengths)
