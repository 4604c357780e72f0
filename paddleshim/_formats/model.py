"""Inference programs: what the readers and the writers of both formats share."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import torch

from paddleshim._core import unique_name
from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import differentiable
from paddleshim._core.mode import mode
from paddleshim._core.parameter import ParameterBase
from paddleshim._core.spec import Spec
from paddleshim._core.versions import release
from paddleshim._ir.editor import editing
from paddleshim._ir.node import Node, Region, Role, Value
from paddleshim._ir.program import Program
from paddleshim._ir.recorder import recording
from paddleshim._ir.variable import Variable
from paddleshim._kernels.programs import SWITCH, WHILE_LOOP
from paddleshim._ops.builders import k
from paddleshim._ops.lowering import Implied, Lowering, lower
from paddleshim._passes.gradients import spell_out_gradients
from paddleshim._unsupported import UnsupportedError


def is_parameter(variable: Variable) -> bool:
    """Whether it is a parameter, of the program or of an eager layer."""
    return isinstance(variable, ParameterBase) or isinstance(variable.captured, ParameterBase)


def stored_variables(program: Program) -> list[Variable]:
    """The state of a program, in the order of its `.pdiparams`."""
    state = [variable for variable in program.global_block().vars.values() if variable.is_state]
    return sorted(state, key=lambda variable: variable.name)


def _keeping_gradients(program: Program, fetches: Sequence[Variable]) -> Program:
    """The program, in which what computes a fetched gradient counts as part of the model."""
    names = [v.name for v in fetches if v.value.node and v.value.node.role is Role.BACKWARD]
    if not names:
        return program
    program = program.clone()
    with editing(program.global_block()) as edit:
        for node in {edit.block.var(name).value.node for name in names}:
            edit.update(cast(Node, node), role=Role.FORWARD)
    return program


def for_inference(
    program: Program, feeds: Sequence[Variable], fetches: Sequence[Variable], for_test: bool = True
) -> Program:
    """A copy for evaluation with only what computes `fetches` from `feeds`."""
    pruned = _keeping_gradients(program, fetches).clone(for_test)
    block = pruned.global_block()
    for variable in (*feeds, *fetches):
        if variable.name not in block.vars:
            raise ValueError(f"{variable.name} is not in the forward part of the program")
    fed = {block.vars[variable.name] for variable in feeds}
    wanted = {block.vars[variable.name] for variable in fetches}
    with editing(block) as edit:
        for variable in fed:
            variable.is_stored_feed = False
            if not variable.is_data:
                edit.make_input(variable)
        edit.eliminate_dead_code([variable.value for variable in wanted], lambda _: False)
        edit.forget_unused_inputs(but={*fed, *wanted})
    for variable in block.vars.values():
        first = variable.versions[0]
        if first.node is not None or (variable in fed and not is_parameter(variable)):
            # Scripts mark results and feeds persistable to keep them for fetching.
            variable.persistable = False
        is_read = first.users or (variable in wanted and variable.value is first)
        if is_read and first.node is None and not (variable.is_state or variable in fed):
            raise ValueError(f"fetch_vars need {variable.name}, which is not among feed_vars")
    pruned.feed_names, pruned.fetch_names = ([v.name for v in given] for given in (feeds, fetches))
    pruned.touch()
    return pruned


def as_saved(program: Program) -> Program:
    """End a program that `for_inference` made as the selected release ends a saved model.

    Before Paddle 3 each result passes through a `scale` by 1. Programs fetch it by that operator's
    name, and quantising every operator rounds the result there.
    """
    if release.fetches_directly:
        return program
    block = program.global_block()
    with editing(block) as edit, edit.inserting_after(block.nodes[-1] if block.nodes else None):
        for at, result in enumerate([block.vars[name] for name in program.fetch_names]):
            if result._spec.dtype is torch.bool or result._spec.array:
                continue
            names = (f"save_infer_model/scale_{at}.tmp_{n}" for n in itertools.count())
            name = next(name for name in names if name not in block.vars)
            with unique_name.private(f"{name}."), torch.enable_grad():
                scaled = k.scale(result, 1.0)
            scaled.name = program.fetch_names[at] = name
    program.touch()
    return program


def lower_all(program: Program) -> dict[Region, list[Lowering | Node]]:
    """Each block as Paddle's operators, or an error that names each node that has none.

    Branches and loops are left as nodes. Assertions are left out. The gradients of a program that
    `for_inference` made are first spelled out, in that program.
    """
    if program.fetch_names:
        spell_out_gradients(program)
    steps: dict[Region, list[Lowering | Node]] = {
        block: [
            node if node.kernel in (SWITCH, WHILE_LOOP) else lower(block, node)
            for node in block.nodes
            if node.kernel.name != "assertion"
        ]
        for block in program.blocks
    }
    lowerings = list(leaves(list(steps.values()), Lowering))
    refused = {found.node.kernel.name: found for found in lowerings if found.obstacle is not None}
    if refused:
        reasons = [f"{name}: {low.obstacle}\n{low.node.origin}" for name, low in refused.items()]
        raise UnsupportedError(
            "these operators cannot be saved as Paddle's:\n" + "\n".join(reasons)
        )
    for call in (call for lowering in lowerings for call in lowering.calls):
        follows = not all(v.stopped for v in leaves(list(call.arguments.values()), Value))
        for value in leaves(call.results, Value):
            if isinstance(value.variable, Implied):
                value.follows_gradient = follows and differentiable(value.spec.dtype)
    return steps


def require_fixed_state(program: Program) -> None:
    """Refuse a program that assigns to its state. Running statistics do not count."""
    for node in program.global_block().walk():
        for value in () if node.blocks else leaves(node.returns, Value):
            if value.variable.is_state:
                raise UnsupportedError(
                    f"a model that changes its state ({value.name}) cannot be saved"
                )


@contextmanager
def new_program(legacy: bool) -> Iterator[Program]:
    """Record a program that is being read, leaving the user's names and settings alone."""
    program = Program()
    program.legacy = legacy
    names, block = unique_name.private("loaded_"), program.global_block()
    with names, recording(block), mode.using(autocast=None), torch.enable_grad():
        yield program


def placeholder(spec: Spec | None) -> Variable:
    """A value for a variable that has none yet, and is not read before it has."""
    if spec is None:
        raise NotImplementedError("a variable that is not a dense tensor is not supported")
    if spec.array:
        return k.create_array(spec.dtype)
    variable = k.full([0] * spec.ndim, 0, spec.dtype)
    variable.value.spec = spec.bare()
    return variable


def refine(result: Variable, declared: Spec | None) -> Variable:
    """Take from a file what recording cannot tell: what comes out of an array that looks empty."""
    spec, node = result._spec, result.value.node
    if node and declared and node.kernel.name == "array_read" and not spec.ndim:
        result.value.spec = spec.with_shape([None] * declared.ndim)
    return result


def keep_stopped(result: Any, stopped: bool) -> None:
    """Stop the gradient where a file does, as after `detach`, if there is one to stop."""
    if stopped and isinstance(result, Variable) and not result.stop_gradient:
        result.stop_gradient = True
