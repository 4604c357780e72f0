"""Gradients of recorded programs.

A gradient is one node, which runs `torch.autograd.grad` on values that the run has already
computed. So nothing is replayed, dropout keeps its mask, and gradients nest and pass through loops.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import differentiable
from paddleshim._core.kernel import KERNELS
from paddleshim._core.public import method_of
from paddleshim._core.tensor import TensorBase, describe, wrap
from paddleshim._ir.block import Block
from paddleshim._ir.editor import Editor
from paddleshim._ir.integer_paths import integer_sources
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.program import Program, defaults
from paddleshim._ir.recorder import append, value_of
from paddleshim._ir.variable import Variable
from paddleshim._kernels.programs import GRAD
from paddleshim._kernels.row_update import split_rows


def reach(outputs: Iterable[Value], cuts: frozenset[Value]) -> set[Value]:
    """The values that a gradient of `outputs` arrives at. It arrives at a cut, but stops there."""
    reached = {value for value in outputs if differentiable(value.spec.dtype)}
    pending = list(reached)
    seen: set[Node | Value] = set()
    while pending:
        value = pending.pop()
        node, floats = value.node, differentiable(value.spec.dtype)
        if floats:
            reached.add(value)
        step = node if floats else value  # a node's float results all lead to the same operands
        if node is None or step is None or value in cuts or step in seen:
            continue
        seen.add(step)
        pending += integer_sources(node, value)
        if floats:
            operands = _read_by_gradient(node) if node.kernel is GRAD else node.operands
            pending += [operand for operand in operands if differentiable(operand.spec.dtype)]
    return reached


def _is_linear(node: Node) -> bool:
    scales = node.kernel.name == "multiply" and len(node.operands) == 1
    return scales or node.kernel.moves or node.kernel.linear


def _read_by_gradient(gradient: Node) -> list[Value]:
    """What a gradient depends on: its seeds, in which it is linear, and its `_coefficients`."""
    return [*leaves(gradient["seeds"], Value), *_coefficients(gradient)]


def _coefficients(gradient: Node) -> list[Value]:
    """The operands of the nonlinear steps on a gradient's way."""
    read: list[Value] = []
    pending, seen = [value.node for value in gradient["outputs"]], set()
    while pending:
        node = pending.pop()
        if node is not None and node not in seen:
            seen.add(node)
            if node.kernel is GRAD:
                seeds, others = list(leaves(node["seeds"], Value)), _coefficients(node)
                operands, linear = seeds + others, not others
            else:
                operands, linear = node.operands, _is_linear(node)
            if linear:
                pending += [value.node for value in operands if value not in gradient.cuts]
            else:
                read += operands
    return read


def _root(output: Value) -> Value:
    """Where a gradient of `output` starts. In Paddle it passes a final cast to integers."""
    node = output.node
    is_cast = node is not None and node.kernel is KERNELS["cast"]
    return node["x"] if node and is_cast and not differentiable(output.spec.dtype) else output


def _versions(variable: Variable, reached: set[Value]) -> list[Value]:
    """The values to differentiate by: the latest, and any that an optimiser replaced by it."""
    versions = [value for value in variable.versions if value in reached]
    first = len(versions) - 1
    while first > 0 and (node := versions[first].node) is not None and node.written:
        first -= 1  # no gradient flows through an overwrite, so none is counted twice
    return versions[max(first, 0) :]


def add_inputs(
    gradient: Node, home: Block, inputs: Mapping[Variable, Sequence[Value]]
) -> dict[Variable, Variable]:
    """Have a gradient node also differentiate by these values of these variables."""
    edit, found = Editor(home), {}
    for variable, versions in inputs.items():
        name = variable.grad_name
        name = home.program.fresh_name(name) if name in home.vars else name
        found[variable] = edit.new_value(versions[0].spec.bare(), name, True).variable
    edit.set(gradient, inputs=[*gradient["inputs"], *inputs.values()])
    edit.update(gradient, returns=[*gradient.returns, *(g.value for g in found.values())])
    return found


def gradient_at(gradient: Node, home: Block, value: Value) -> Value:
    """The gradient for one value alone. The node gains that as an input, unless it has it."""
    if [value] not in gradient["inputs"]:
        (added,) = add_inputs(gradient, home, {value.variable: [value]}).values()
        if len(value.variable.versions) > 1:  # `x@GRAD` may mean another of its values, or several
            added.name = home.program.fresh_name(added.name)
    return returned_for(gradient, gradient["inputs"].index([value]))


def is_shadow(value: Value) -> bool:
    """Whether it was computed in float64 beside an integer value, to carry that one's gradient."""
    node = value.node
    return node is not None and node.role is Role.BACKWARD and node.kernel is not GRAD


def ends_shadow(node: Node) -> bool:
    """Whether it casts the gradient of a shadow to that of the integer input."""
    is_cast = node.role is Role.BACKWARD and node.kernel is KERNELS["cast"]
    source = node["x"].node if is_cast and not differentiable(node.returns.spec.dtype) else None
    return source is not None and source.kernel is GRAD


def returned_for(gradient: Node, position: int) -> Value:
    """The gradient that the program has for the node's input at this position."""
    result = gradient.returns[position]
    return next((user.returns for user in result.users if ends_shadow(user)), result)


def _check_passable(passed: set[Value], targets: set[Value], cuts: frozenset[Value]) -> None:
    """Refuse a gradient that would lose a term at a kernel which has none."""
    for node in {value.node for value in passed}:
        if node and node.kernel.forward_only and not targets.isdisjoint(reach(node.operands, cuts)):
            raise ValueError(
                f"{node.kernel.name} has no gradient. Define one with PD_BUILD_GRAD_OP, or set "
                f"stop_gradient on its results. It was recorded at\n{node.origin}"
            )


def record_gradient(
    outputs: Sequence[TensorBase],
    inputs: Sequence[TensorBase],
    seeds: Sequence[TensorBase | None] | None = None,
    no_grad: Iterable[TensorBase] = (),
    respect_flags: bool = True,
) -> dict[Variable, Variable]:
    """Record the gradient of `outputs`, and return it for each input that it arrives at.

    A seed defaults to ones. Inputs whose own `stop_gradient` is set get no gradient, unless
    `respect_flags` is false.
    """
    program = defaults.main
    ys = [value_of(y) for y in outputs]
    given = [None] * len(ys) if seeds is None else [s if s is None else value_of(s) for s in seeds]
    if len(given) != len(ys):
        raise ValueError(f"there are {len(ys)} outputs, but {len(given)} gradients for them")
    for y, seed in zip(ys, given, strict=True):
        if seed is not None and not y.spec.admits(seed.spec.shape):
            raise ValueError(
                f"the output {y.name} is {describe(y.spec)}, "
                f"but the gradient given for it, {seed.name}, is {describe(seed.spec)}"
            )
    ys = [_root(y) for y in ys]
    excluded = {value for tensor in no_grad for value in program.resolve(tensor).versions}
    cuts = frozenset(program.stopped | excluded)
    reached = reach(ys, cuts)
    reached -= cuts if respect_flags else excluded
    wanted = map(program.resolve, inputs)
    targets = {variable: found for variable in wanted if (found := _versions(variable, reached))}
    if not targets:
        return {}
    _check_passable(reached - cuts, {v for found in targets.values() for v in found}, cuts)
    with program.in_role(Role.BACKWARD):
        node = append(GRAD, [ys, [], given, True, True], [])
    node.cuts = cuts
    home = program.current_block()
    return add_inputs(node, home, targets)


@method_of(Program, "_find_gradient")
def gradient_by_name(program: Program, name: str) -> Variable | None:
    """`x@GRAD` for an intermediate `x`: the first gradient that passes it gains it as an input."""
    variable = program.find(name.removesuffix("@GRAD"))
    if variable is None:
        return None
    for node in program.global_block().nodes:
        if node.kernel is GRAD and (
            versions := _versions(variable, reach(node["outputs"], node.cuts) - node.cuts)
        ):
            return add_inputs(node, program.global_block(), {variable: versions})[variable]
    return None


def _reads_rows(node: Node, table: Sequence[Value]) -> bool:
    """Whether a node gives a table, in any of these versions, a sparse gradient."""
    if node.kernel.name in ("nce", "hsigmoid_loss"):
        return node["is_sparse"] and node["weight"] in table and table[0].block.program.legacy
    return node.kernel.name == "embedding" and node["sparse"]


def _sparse_source(grad: Variable) -> Variable | None:
    """What to read the rows of a gradient from, if it comes from sparse look-ups alone.

    That is a twin which stays sparse, unless the gradient has been changed since it was taken.
    """
    first = grad.versions[0]
    if first.node is None or first.node.kernel is not GRAD:
        return None
    versions = first.node["inputs"][first.node.returns.index(first)]
    users = [user for value in versions for user in value.users if not user.blocks]
    looks_up = [_reads_rows(user, versions) for user in users if user.role is Role.FORWARD]
    if not (looks_up and all(looks_up)) or grad.block.program.strategy.layouts:
        return None
    if grad.value is not first:
        return grad
    (twin,) = add_inputs(first.node, grad.block, {versions[0].variable: tuple(versions)}).values()
    return twin


def rows_of_gradient(param: Any, grad: TensorBase) -> tuple[TensorBase, TensorBase] | None:
    """The rows of a sparse embedding's gradient and their values, or None for any other."""
    if isinstance(grad, Variable):
        source = _sparse_source(grad)
        return None if source is None else split_rows(source)
    used = param._gradient_rows
    if used is None and not grad._t.is_sparse:
        return None
    return split_rows(grad, None if used is None else wrap(used))
