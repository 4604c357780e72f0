"""What stands for each operator in Paddle's backward pass, where that is not the usual."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import differentiable
from paddleshim._ir.node import Value
from paddleshim._ops.call import Call

#: Among what a gradient takes: a number, which a `full` operator makes just before it.
CONSTANT = "constant"
#: The kernels given to `shown_as_in_paddle`, and the operators given to `recorded_otherwise`.
SHOWN_AS_IN_PADDLE: set[str] = set()
RECORDED_OTHERWISE: set[str] = set()
#: By operator: what `gradient_of` stated.
_UNUSUAL: dict[str, tuple[str | None, str | None, str | None]] = {}


class GradientForm(NamedTuple):
    """The gradient of an operator, as PIR lists it."""

    #: The operator that computes it.
    operator: str
    #: The inputs that it has a result for, in the order of its results.
    gives: Sequence[str]
    #: The inputs and outputs that it takes, and the outputs' gradients as `out@GRAD`.
    takes: Sequence[str]

    @property
    def is_ordinary(self) -> bool:
        """Whether the operator is one such as `scale`, which is called once for each result."""
        return not self.operator.endswith("_grad")


def gradient_of(
    operators: str, by: str | None = None, gives: str | None = None, takes: str | None = None
) -> None:
    """State the fields of these operators' `GradientForm`, as words. `by` is its operator.

    Usually `NAME_grad` takes the inputs and the gradients that the outputs have, and gives a result
    for each input but the integer ones. Another operator usually takes only those gradients. An
    operator that has no gradient gives "".
    """
    _UNUSUAL.update(dict.fromkeys(operators.split(), (by, gives, takes)))


def shown_as_in_paddle(kernels: str) -> None:
    """State that these kernels, which show as several operators, show as just Paddle's."""
    SHOWN_AS_IN_PADDLE.update(kernels.split())


def recorded_otherwise(operators: str) -> None:
    """State that where a function shows as one of these operators, Paddle's may record others."""
    RECORDED_OTHERWISE.update(operators.split())


def form_of(call: Call, with_gradients: Iterable[str] = ()) -> GradientForm:
    """The form of a call's gradient. `with_gradients` names the outputs that have one."""
    by, gives, takes = _UNUSUAL.get(call.schema.name, (None, None, None))
    inputs = [slot.name for slot in call.schema.inputs]
    floats = [
        name
        for name in inputs
        if all(differentiable(x.spec.dtype) for x in leaves(call.arguments[name], Value))
    ]
    usual = [*(() if by else inputs), *(f"{name}@GRAD" for name in with_gradients)]
    return GradientForm(
        by or f"{call.schema.name.removesuffix('_')}_grad",
        floats if gives is None else gives.split(),
        usual if takes is None else takes.split(),
    )
