"""Recording gradients."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.dtype import differentiable
from paddleshim._core.integer_gradients import counts, on_floats
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.parameter import ParameterBase
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.gradient import record_gradient
from paddleshim._ir.node import Role, Value
from paddleshim._ir.program import Program
from paddleshim._ir.recorder import recording
from paddleshim._ir.variable import Variable, handle
from paddleshim._kernels.creation import full_like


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
    _listed(what, [item for item in items or () if not isinstance(item, str)])
    named = [program.global_block().var(x) if isinstance(x, str) else x for x in items or ()]
    return [program.resolve(item) for item in named]


def _is_parameter(variable: Variable) -> bool:
    return isinstance(variable, ParameterBase) or isinstance(variable.captured, ParameterBase)


def _shadows(program: Program, inputs: list[Variable]) -> dict[Value, Variable]:
    """Record again in float64 what follows from the integer inputs that want a gradient."""
    nodes = list(program.current_block().nodes)
    wanted = [x for x in inputs if counts(x._spec.dtype) and x.value.stop_gradient is False]
    shadows = {x.value: cast(x, "float64") for x in wanted}
    for shadow in shadows.values():
        shadow.stop_gradient = False

    def as_floats(x: Variable) -> Variable:
        return shadows[x.value] if x.value in shadows else cast(x, "float64")

    def current(value: Value) -> Variable:  # `on_floats` decides which integers are data
        return handle(value) if counts(value.spec.dtype) else shadows.get(value, handle(value))

    for node in nodes if shadows else ():
        if not shadows.keys().isdisjoint(set(node.operands) - program.stopped):
            operands = map_tree(current, node.arguments, Value)
            results = on_floats(node.kernel, operands, as_floats)
            for value, shadow in zip(node.results, leaves(results, Variable), strict=False):
                if differentiable(shadow._spec.dtype):
                    shadows.setdefault(value, shadow)
                    shadow.value.node.origin = node.origin
    return shadows


def _truncated(gradient: Variable, integers: Variable) -> Variable:
    """The gradient of an integer variable, from that of its shadow."""
    with integers.block.program.in_role(Role.BACKWARD):
        result = cast(gradient, integers.dtype)
    if integers.grad_name not in result.block.vars:
        result.name = integers.grad_name
    return result


def _recorded(
    program: Program,
    targets: list[Variable],
    inputs: list[Variable],
    seeds: list[Variable | None] | None,
    no_grad: list[Variable],
    named: list[Variable],
) -> dict[Variable, Variable]:
    """The gradient for each input that has one. An integer has one only if it is `named`."""
    with program.in_role(Role.BACKWARD):
        shadows = _shadows(program, [x for x in named if all(x is not cut for cut in no_grad)])
    ys, xs = (
        [shadows.get(program.resolve(x).value, x) for x in side] for side in (targets, inputs)
    )
    found = record_gradient(ys, xs, seeds, no_grad)
    gradients = {
        given: found[x] if x is given else _truncated(found[x], given)
        for given, x in dict(zip(inputs, xs, strict=True)).items()
        if x in found
    }
    for target, seed in zip(targets, seeds or [None] * len(targets), strict=True):
        is_asked = any(target is x for x in named) and not target.value.stop_gradient
        if is_asked and target not in gradients and counts(target._spec.dtype):
            gradients[target] = full_like(target, 1) if seed is None else cast(seed, target.dtype)
    return gradients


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
        inputs = [program.resolve(x) for x in inputs]
        no_grad = _named("no_grad_set", program, no_grad_set)
        return list(map(_recorded(program, targets, inputs, seeds, no_grad, inputs).get, inputs))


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
    others = [c for c in callbacks or () if getattr(c, "__name__", "") != "error_clip_callback"]
    if others or distop_context is not None:
        raise NotImplementedError(
            "append_backward takes no callbacks but error_clip_callback, and no distop_context"
        )
    program = loss.block.program
    for callback, block in itertools.product(callbacks or (), program.blocks):
        callback(block, None)
    chosen = _named("parameter_list", program, parameter_list)
    variables = program.global_block().vars.values()
    sources = [v for v in variables if v.is_state or v.is_data or v.persistable]
    asking = [v for v in variables if v.versions and v.value.stop_gradient is False]
    with recording(program.current_block()):
        no_grad = _named("no_grad_set", program, no_grad_set)
        named = [*chosen, *asking] if counts(loss._spec.dtype) else chosen
        found = _recorded(program, [loss], [*chosen, *sources, *asking], None, no_grad, named)
    if parameter_list is None:
        chosen = list(filter(_is_parameter, sources))
        if not program.legacy:  # PIR lists the newest first, then the other persistable variables
            chosen = chosen[::-1] + [v for v in sources if v.persistable and not _is_parameter(v)]
    return [(v if v.captured is None else v.captured, found[v]) for v in chosen if v in found]


export(globals())
