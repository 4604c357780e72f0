"""What connects a plan to the outside: the feeds, the fetches, and the state in a scope."""

from __future__ import annotations

import weakref
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core import convert, errors
from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import dtype_name
from paddleshim._core.lod import lod_of
from paddleshim._core.tensor import Tensor, describe
from paddleshim._ir.liveness import LivePart
from paddleshim._ir.node import Node, Value
from paddleshim._ir.program import Program
from paddleshim._ir.scope import DenseTensor, Scope
from paddleshim._ir.variable import Variable
from paddleshim._runtime.plan import Plan

_CPU = torch.device("cpu")
Feed = Mapping[str, Any]


def _converted(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """`tensor` in `dtype`, unless more would be lost than the last digits of floats."""
    result = tensor.to(dtype)
    rounded = tensor.is_floating_point() and dtype.is_floating_point
    return result if rounded or torch.equal(result.to(tensor.dtype), tensor) else tensor


def _fed(variable: Variable, data: Any, device: torch.device) -> torch.Tensor:
    """The tensor for a feed, checked against its declaration."""
    spec = variable.versions[0].spec
    if isinstance(data, (Tensor, DenseTensor)):
        tensor = data._t.detach()
    elif isinstance(data, (np.ndarray, np.generic)) and data.dtype.kind in "biufc":
        tensor = convert.view_numpy(np.asarray(data))
    elif isinstance(data, (int, float, complex, list, tuple)):
        tensor = convert.from_data(data, spec.dtype, device)
        if tensor.ndim == 0 and spec.admits([1]):
            tensor = tensor.reshape(1)
    else:
        raise TypeError(
            f"the feed {variable.name!r} must be an array of {dtype_name(spec.dtype)}, "
            f"but received {getattr(data, 'dtype', type(data).__name__)}"
        )
    if tensor.dtype is not spec.dtype and not variable.need_check_feed:
        tensor = _converted(tensor, spec.dtype)
    if tensor.dtype is not spec.dtype:
        raise ValueError(
            f"The data type of fed Variable {variable.name!r} must be {dtype_name(spec.dtype)!r}, "
            f"but received {dtype_name(tensor.dtype)!r}"
        )
    is_checked = variable.need_check_feed or (variable.is_state and not variable.is_data)
    if is_checked and not spec.admits(tensor.shape):
        _check_shape(variable, tensor.shape, isinstance(data, DenseTensor) and bool(data._lod))
    return tensor.to(device)


def _check_shape(variable: Variable, shape: Sequence[int], has_lod: bool) -> None:
    """Paddle lets a feed lack the last axes, and from release 3 on lets it have any shape.

    Sequences may have any number of rows. The program then runs on the feed as it is.
    """
    spec = variable.versions[0].spec
    sizes = [None if has_lod and not at else n for at, n in enumerate(spec.shape[: len(shape)])]
    if not variable.is_state and shape and spec.with_shape(sizes).admits(shape):
        return
    message = (
        f"The fed Variable {variable.name!r} should have dimensions = {spec.ndim}, "
        f"shape = {list(spec.shape)}, but received fed shape {list(shape)}"
    )
    if variable.block.program.legacy or variable.is_state:
        raise ValueError(message)
    errors.warn(message)


def loaded(variable: Variable, scope: Scope, device: torch.device) -> torch.Tensor:
    """The tensor that a piece of state starts the run with."""
    if variable.captured is not None:
        return variable.captured._t.detach().to(device)
    slot = scope.find_var(variable.name)
    tensor = None if slot is None else slot._tensor._held
    if tensor is None:
        raise RuntimeError(
            f"(PreconditionNotMet) {variable.name} has no value in this scope; "
            "run the startup program first: exe.run(paddle.static.default_startup_program())"
        )
    spec = variable.versions[0].spec
    if tensor.dtype is not spec.dtype or not (
        tensor.shape == spec.shape or spec.admits(tensor.shape)
    ):
        raise ValueError(
            f"{variable.name} is declared as {describe(spec)}, but holds {describe(tensor)}"
        )
    if tensor.device != device:  # it stays there, so that the next run copies nothing
        assert slot is not None
        tensor = slot._tensor._held = tensor.to(device)
    return tensor


class Binding:
    """The plan that computes `fetches` and the program's new state, with its inputs and outputs.

    If `keep` is given, state changes only through those nodes and those that the fetches need.
    """

    def __init__(
        self,
        program: Program,
        feeds: Sequence[str],
        fetches: Sequence[Variable],
        keep: Sequence[Node] | None = None,
    ) -> None:
        block = program.global_block()
        results = [variable.value for variable in fetches]
        for value in results:
            if value.block is not block:
                raise ValueError(f"cannot fetch {value.name} from inside a branch or a loop body")
        # A tensor array is made anew by each run, even if it is marked persistable.
        state = [v for v in block.vars.values() if v.is_state and not v.value.spec.array]
        if keep is not None:
            chosen = set(keep)
            kept = LivePart(block, results, lambda node: node in chosen or node.has_effect()).live
            changes = [[v for v in variable.versions if v.node in kept] for variable in state]
            self.stored = [versions[-1] for versions in changes if versions]
        else:
            self.stored = [variable.value for variable in state if variable.value.node is not None]
            arrays = [v.value for v in block.vars.values() if v.persistable and v._spec.array]
            self.stored += [value for value in arrays if value.node is not None]
        changed = {value.variable for value in self.stored}
        fed = [v for v in state if v.name in feeds and v.captured is None and v not in changed]
        self.stored += [variable.versions[0] for variable in fed]  # state keeps what it is fed
        plan = Plan.of(block, [*results, *self.stored], keep or ())

        self.feeds = [value.variable for value in plan.inputs if value.name in feeds]
        unfed = [value for value in plan.inputs if value.name not in feeds]
        self.state = [value.variable for value in unfed if not value.spec.array]
        #: Arrays that were only declared. They start each run empty.
        self._arrays = [value for value in unfed if value.spec.array]
        self._check_feeds(program, feeds)
        on_host = {
            value.variable
            for node in plan.nodes
            for name in node.kernel.on_host
            for value in leaves(node[name], Value)
        }
        self._rates = [(v.rate, v.name) for v in self.state if v.rate is not None]
        #: For each piece of state: its device, if that is not the run's.
        self._homes = [_CPU if v in on_host or v.rate else None for v in self.state]
        self._names = [variable.name for variable in self.state]
        #: By device, for each piece of state: the tensor that was last found fit, held weakly.
        unseen = [lambda: None] * len(self.state)
        self._checked: dict[torch.device, list[Any]] = defaultdict(unseen.copy)
        plan.inputs = [variable.versions[0] for variable in (*self.feeds, *self.state)]
        plan.inputs += self._arrays
        self._count = len(results)
        #: The new state, by its position among the outputs.
        self._targets = list(enumerate(self.stored, len(results)))
        self.plan, self._layouts = plan, program.strategy.layouts

    def skip_storing(self, overwritten: Mapping[Value, Value]) -> None:
        """Do not store the values that are written into the memory that the scope holds already."""
        in_scope = {variable.versions[0] for variable in self.state if variable.captured is None}
        self._targets = [t for t in self._targets if overwritten.get(t[1]) not in in_scope]

    def _check_feeds(self, program: Program, feeds: Sequence[str]) -> None:
        declared = program.global_block().vars
        unknown = [name for name in feeds if name not in declared]
        lacking = sorted((v for v in self.state if not v.is_state), key=lambda v: v.name)
        if lacking:
            wanted = ", ".join(f"{v.name!r} ({describe(v.versions[0].spec)})" for v in lacking)
            extra = f"; it has {unknown}, which the program does not declare" if unknown else ""
            raise errors.MissingFeedError(f"the feed lacks {wanted}{extra}")
        for name in feeds:
            if name in unknown:
                errors.warn(f"The variable {name} is not found in program, so its feed is not used")
            elif declared[name].versions[0].node is not None:
                raise ValueError(f"cannot feed {name!r}: the program computes it")

    def inputs(self, feed: Feed, scope: Scope, device: torch.device) -> list[Any]:
        """A tensor for each input of the plan."""
        inputs = [_fed(variable, feed[variable.name], device) for variable in self.feeds]
        for index, variable in enumerate(self.feeds):
            if variable.is_state:  # it may be overwritten in place
                inputs[index] = inputs[index].clone()
            if type(data := feed[variable.name]) is DenseTensor:
                inputs[index] = data.grouping(inputs[index], f"the feed {variable.name!r}")
        for rate, name in self._rates:
            rate.refresh(scope, name)
        if self._layouts:
            self._layouts.shard(self.state, scope, device)
        checked = self._checked[device]
        for at, slot in enumerate(map(scope.find_var, self._names)):
            tensor = checked[at]()
            if tensor is None or slot is None or slot._tensor._held is not tensor:
                tensor = loaded(self.state[at], scope, self._homes[at] or device)
                checked[at] = weakref.ref(tensor)
            if slot is not None and slot._tensor._lod:
                tensor = slot._tensor.grouping(tensor, self._names[at])
            inputs.append(tensor)
        return inputs + [[] for _ in self._arrays] if self._arrays else inputs

    def finish(self, outputs: Sequence[Any], scope: Scope) -> list[Any]:
        """Store the new state, and return the fetches."""
        for at, value in self._targets:
            _store(value, outputs[at], scope)
        return list(outputs[: self._count])


def _store(value: Value, tensor: torch.Tensor, scope: Scope) -> None:
    variable = value.variable
    if variable.captured is not None:
        variable.captured._t.data.copy_(tensor.detach())
        return
    stored = (scope.find_var(variable.name) or scope.var(variable.name))._tensor
    stored._lod = lod_of(tensor)
    if value.spec.array:  # only for users to read
        scope.var(variable.name).get_lod_tensor_array()[:] = map(DenseTensor.copy_of, tensor)
        return
    if tensor.requires_grad:
        tensor = tensor.detach()
    if value.node is None or not value.node.written:
        tensor = tensor.clone()  # it may share memory with a feed, or with other state
    stored._held = tensor
