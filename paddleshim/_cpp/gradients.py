"""Running a definition on torch tensors, with the definition of the next order as its gradient.

A *group* is what one slot holds: a tensor, a list of tensors, or None. Its *size* is the length of
the list, or else None.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import torch

from paddleshim._core.arguments import map_tree
from paddleshim._cpp.host import copy
from paddleshim._cpp.library import Definition
from paddleshim._kernels.torch_private import forward_mode_active, transforms_active
from paddleshim._unsupported import refuse

Group: TypeAlias = torch.Tensor | list[torch.Tensor] | None
Sizes: TypeAlias = Sequence[int | None]


def sizes_of(groups: Iterable[Group]) -> list[int | None]:
    """The size of each group."""
    return [len(group) if type(group) is list else None for group in groups]


def flatten(groups: Iterable[Any]) -> list[Any]:
    """The items of the groups, in one list. An absent group counts as one item."""
    items: list[Any] = []
    for group in groups:
        items += group if type(group) is list else (group,)
    return items


def regroup(items: Iterable[Any], sizes: Sizes) -> list[Any]:
    """The reverse of `flatten`."""
    rest = iter(items)
    return [next(rest) if size is None else list(itertools.islice(rest, size)) for size in sizes]


def is_tracked(tensors: Iterable[Any]) -> bool:
    """Whether autograd or a transform has to see a call on these tensors."""
    if torch.is_grad_enabled():
        for tensor in tensors:
            if tensor is not None and tensor.requires_grad:
                return True
    return forward_mode_active() or transforms_active()


def _run_on_copies(
    definition: Definition, inputs: Sequence[Group], attributes: Sequence[Any], sizes: Sizes
) -> list[Any]:
    if not definition.in_place:
        return definition.run(inputs, attributes, sizes)
    copies = [
        map_tree(copy, group, torch.Tensor) if at in definition.written else group
        for at, group in enumerate(inputs)
    ]
    results = definition.run(copies, attributes, sizes)
    given = {id(tensor) for tensor in flatten(inputs)}  # a kernel may assign one input to another
    return map_tree(lambda x: copy(x) if id(x) in given else x, results, torch.Tensor)


def compute(
    definition: Definition, inputs: Sequence[Group], attributes: Sequence[Any], sizes: Sizes
) -> Sequence[Any]:
    """The items of the outputs, which have these `sizes`.

    No input is changed, and gradients flow if the operator defines any.
    """
    if is_tracked(flatten(inputs)):
        return compute_tracked(definition, inputs, attributes, sizes)
    with torch.no_grad():
        return _run_on_copies(definition, inputs, attributes, sizes)


def compute_tracked(
    definition: Definition, inputs: Sequence[Group], attributes: Sequence[Any], sizes: Sizes
) -> Sequence[Any]:
    """`compute`, for inputs of which `is_tracked` is true."""
    if transforms_active():
        refuse(f"the C++ operator {definition.name} under vmap or its kin", "use paddle.grad")
    if definition.gradient or definition.order:
        tensors = flatten(inputs) if definition.has_lists else inputs
        return _record((definition, inputs, attributes, sizes), *tensors)
    with torch.no_grad():
        return _run_on_copies(definition, inputs, attributes, sizes)


def differentiated(output: str) -> str:
    """The input whose gradient an output holds: `X` for `X@GRAD`, and `Out` for `Out@GRAD@NEW`."""
    return output.removesuffix("@NEW").removesuffix("@GRAD")


def _keep_dtype(receiver: Any, grad: torch.Tensor | None) -> None:
    """As in Paddle, a leaf's gradient has the precision that the kernel chose. Torch would cast it.

    `receiver` is the node of torch's graph that the gradient goes to.
    """
    leaf = getattr(receiver, "variable", None)
    if leaf is None or grad is None or grad.dtype is leaf.dtype:
        return
    if leaf.grad_dtype is leaf.dtype and leaf.is_floating_point() and grad.is_floating_point():
        leaf.grad_dtype = None


class _CppOperator(torch.autograd.Function):
    """A gradient finds its inputs, outputs and attributes by the names of the operator's."""

    @staticmethod
    def forward(ctx: Any, call: Any, *tensors: torch.Tensor | None) -> Any:
        definition, inputs, attributes, sizes = call
        results = _run_on_copies(definition, inputs, attributes, sizes)
        if definition.has_lists:
            groups = [*inputs, *regroup(results, sizes)]
            ctx.save_for_backward(*flatten(groups[at] for at in definition.saved.values()))
            ctx.call = definition, attributes, sizes_of(groups)
        else:
            groups = [*inputs, *results]
            ctx.save_for_backward(*map(groups.__getitem__, definition.saved.values()))
            ctx.call = definition, attributes, [None] * len(groups)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor | None) -> Any:
        definition, attributes, all_sizes = ctx.call
        if (gradient := definition.gradient) is None:
            advice = "it needs PD_BUILD_DOUBLE_GRAD_OP" if definition.order == 1 else ""
            refuse(f"a derivative of order {definition.order + 1} of {definition.name}", advice)
        names = [f"{slot.name}@GRAD" for slot in definition.outputs]
        known = dict(zip(names, regroup(grads, all_sizes[len(definition.inputs) :]), strict=True))
        saved = regroup(ctx.saved_tensors, [all_sizes[at] for at in definition.saved.values()])
        known.update(zip(definition.saved, saved, strict=True))
        named = dict(zip(definition.attributes, attributes, strict=True))
        size_of = dict(zip((slot.name for slot in definition.inputs), all_sizes, strict=False))
        targets = [differentiated(slot.name) for slot in gradient.outputs]
        try:
            inputs = [known[slot.name] for slot in gradient.inputs]
            own_attributes = [named[name] for name in gradient.attributes]
            sizes = [size_of[target] for target in targets]
        except KeyError as error:
            gradient.check(False, f"refers to {error}, which the operator does not have")
        results = regroup(compute(gradient, inputs, own_attributes, sizes), sizes)
        found = dict(zip(targets, results, strict=True))
        items = flatten(
            found.get(name, None if size is None else [None] * size)
            for name, size in size_of.items()
        )
        needed = ctx.needs_input_grad[1:]
        edges = (node for node, _ in ctx.next_functions if node is not None)
        for item in itertools.compress(items, needed):
            _keep_dtype(next(edges), item)
        return None, *(item if need else None for item, need in zip(items, needed, strict=True))


#: `_CppOperator.apply`, without its preparations for `torch.func`, which `compute` refuses.
_record = super(torch.autograd.Function, _CppOperator).apply
