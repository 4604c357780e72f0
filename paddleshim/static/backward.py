"""Recording gradients."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.parameter import ParameterBase
from paddleshim._core.tensor import TensorBase
from paddleshim._graph.gradient import record_gradient
from paddleshim._graph.program import Program
from paddleshim._graph.recorder import recording
from paddleshim._graph.variable import Variable


def _listed(what: str, items: Any, optional: bool = False) -> list[Any]:
    items = list(items) if isinstance(items, (list, tuple)) else [items]
    for item in items:
        if not isinstance(item, TensorBase) and not (optional and item is None):
            raise TypeError(f"{what} must be variables, but received {type(item).__name__}")
    return items


def _named(what: str, program: Program, items: Iterable[Any] | None) -> list[Variable]:
    """The variables for a collection of variables and names."""
    if items is not None and not isinstance(items, (list, tuple, set)):
        raise TypeError(f"{what} must be a list, tuple or set, but received {type(items).__name__}")
    named = [program.global_block().var(x) if isinstance(x, str) else x for x in items or ()]
    return [program.resolve(item) for item in _listed(what, named)]


def _is_parameter(variable: Variable) -> bool:
    return isinstance(variable, ParameterBase) or isinstance(variable.captured, ParameterBase)


def gradients(
    targets: Any, inputs: Any, target_gradients: Any = None, no_grad_set: Any = None
) -> list[Variable | None]:
    """Record the gradient of the sum of `targets` for each input: None where there is no path."""
    targets, inputs = _listed("targets", targets), _listed("inputs", inputs)
    seeds = (
        None if target_gradients is None else _listed("target_gradients", target_gradients, True)
    )
    if not targets or not isinstance(targets[0], Variable):
        raise TypeError("static.gradients takes static variables; in eager mode use paddle.grad")
    program = targets[0].block.program
    with recording(program.current_block()):
        found = record_gradient(targets, inputs, seeds, _named("no_grad_set", program, no_grad_set))
    return [found.get(program.resolve(x)) for x in inputs]


def append_backward(
    loss: Variable,
    parameter_list: Any = None,
    no_grad_set: Any = None,
    callbacks: Any = None,
    checkpoints: Any = None,
    distop_context: Any = None,
) -> list[tuple[Any, Variable]]:
    """Record the gradient of `loss`, and return (parameter, gradient) for those that have one.

    The gradient of any variable `x` on the way can be fetched as `x.name + "@GRAD"`.
    """
    if not isinstance(loss, Variable):
        raise TypeError(f"loss must be a static variable, but received {type(loss).__name__}")
    if callbacks is not None and not isinstance(callbacks, (list, tuple)):
        raise TypeError(f"callbacks must be a list, but received {type(callbacks).__name__}")
    if callbacks or distop_context is not None:
        raise NotImplementedError("append_backward takes no callbacks and no distop_context")
    program = loss.block.program
    chosen = _named("parameter_list", program, parameter_list)
    leaves = [v for v in program.global_block().vars.values() if v.is_state or v.is_data]
    with recording(program.current_block()):
        no_grad = _named("no_grad_set", program, no_grad_set)
        found = record_gradient([loss], [*chosen, *leaves], no_grad=no_grad)
    if parameter_list is None:  # PIR counts every persistable variable as a parameter here
        chosen = [v for v in leaves if _is_parameter(v) or (v.persistable and not program.legacy)]
    return [(v if v.captured is None else v.captured, found[v]) for v in chosen if v in found]


export(globals())
