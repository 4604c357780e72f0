"""Static mode: kernel calls become nodes of the default main program."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from paddleshim._core import errors
from paddleshim._core.arguments import Kind, leaves, map_tree
from paddleshim._core.dtype import differentiable
from paddleshim._core.kernel import Kernel
from paddleshim._core.mode import mode
from paddleshim._core.place import as_device, set_current_device
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir.block import Block
from paddleshim._ir.dtypes import check_dtype
from paddleshim._ir.infer import infer
from paddleshim._ir.node import Node, Value
from paddleshim._ir.program import Program, defaults
from paddleshim._ir.variable import Variable


def value_of(tensor: TensorBase) -> Value:
    """The value that a tensor has at this point of the program being recorded."""
    value = defaults.main.resolve(tensor).value
    if not defaults.main.current_block().sees(value.block):
        raise ValueError(
            f"the variable {value.name} was made inside a branch or loop body, and cannot be used "
            "outside it; return it from there"
        )
    return value


def append(kernel: Kernel, arguments: list[Any], specs: Any) -> Node:
    """Append a node whose `arguments` are values, and whose results have these `specs`."""
    program = defaults.main
    block = program.current_block()
    node = Node(kernel, arguments, errors.origin(), program.role, program.name_scope)
    node.device = defaults.device
    follows = not all(operand.stopped for operand in node.operands)

    def result(spec: Spec) -> Value:
        value = Value(spec, block, node, follows_gradient=follows and differentiable(spec.dtype))
        Variable(value, program.fresh_name(kernel.name))
        return value

    node.returns = map_tree(result, specs, Spec)
    if not (torch.is_grad_enabled() or program.legacy):  # before PIR, no_grad was for eager mode
        for value in node.results:
            program.set_stop_gradient(value, True)
    for before in leaves([node[name] for name in kernel.writes], Value):
        after = Value(before.spec.bare(), block, node)
        before.variable.rebind(after)
        node.written.append((before, after))
    block._link(node, block.cursor)
    return node


def variables(values: Any) -> Any:
    """The variable for each value in a tree."""
    return map_tree(lambda value: value.variable, values, Value)


class _Recorder:
    def record(self, kernel: Kernel, arguments: list[Any]) -> Any:
        check_dtype(kernel, arguments)
        block = defaults.main.current_block()

        def known(value: Value) -> Spec:
            # A loop may come back with other elements, and another program may change state.
            varies = value.variable.is_state or (block.repeats and value.block is not block)
            return value.spec.bare() if varies else value.spec

        values = [
            argument if parameter.kind is Kind.PLAIN else map_tree(value_of, argument, TensorBase)
            for parameter, argument in zip(kernel.parameters, arguments, strict=True)
        ]
        try:
            specs = infer(kernel, map_tree(known, values, Value))
        except Exception as error:
            raise kernel.explain(error, arguments) from None
        return variables(append(kernel, values, specs).returns)

    def persistent(
        self, name: str, spec: Spec, initializer: Callable[[Any], object], parameter: bool
    ) -> Variable:
        def declare(block: Block) -> Variable:
            variable = block.add_input(name, spec, persistable=True, parameter=parameter)
            variable.stop_gradient = not parameter
            return variable

        main, startup = defaults.main.global_block(), defaults.startup.global_block()
        for block in (main, startup):  # the same name again shares the state
            if name in block.vars and block.vars[name]._spec.bare() != spec:
                raise ValueError(
                    f"{block.vars[name]} exists, and cannot be declared as {describe(spec)}"
                )
        if name not in startup.vars:
            with recording(startup), mode.using(autocast=None):
                initializer(declare(startup))
        return main.vars[name] if name in main.vars else declare(main)


_RECORDER = _Recorder()
#: Whether `enable_static` has ever been called.
was_enabled = False


@contextmanager
def recording(block: Block, startup: Program | None = None) -> Iterator[None]:
    """Record into `block`, whichever mode and program are current, and in this thread alone.

    Initializers go to `startup`, or else to the default startup program.
    """
    programs = defaults.using(main=block.program, startup=startup or defaults.startup)
    with mode.using(recorder=_RECORDER), programs, block.program.appending_to(block):
        yield


@contextmanager
def static_for_now() -> Iterator[None]:
    """Static mode within the block. A mode that is chosen inside it outlasts it."""
    outer, own = mode.recorder, _Recorder()
    try:
        mode.recorder = own
        yield
    finally:
        if mode.recorder is own:
            mode.recorder = outer


def enable_static() -> None:
    """Record operators into programs from now on, in every thread."""
    global was_enabled
    mode.recorder, was_enabled = _RECORDER, True


def disable_static(place: Any = None) -> None:
    """Run operators at once from now on, in every thread, on `place` if one is given."""
    if place is not None:
        set_current_device(as_device(place))
    mode.recorder = None


def in_declarative_mode() -> bool:
    """Whether the caller is being recorded, so that it must not read tensors' values."""
    return mode.recorder is not None


def in_dynamic_mode() -> bool:
    """Whether operators run at once, as opposed to being recorded."""
    return mode.recorder is None
