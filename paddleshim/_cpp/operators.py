"""The operators of a library, as kernels, records and the functions that users call."""

from __future__ import annotations

import functools
import inspect
import keyword
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import torch

from paddleshim._core.arguments import leaves, map_tree, wrap_tree
from paddleshim._core.integer_gradients import data_of
from paddleshim._core.kernel import Kernel, share_data
from paddleshim._core.mode import in_torch_autocast, mode
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.tensor import Tensor, TensorBase, wrap
from paddleshim._cpp import gradients, library
from paddleshim._cpp.gradients import Group, flatten, regroup
from paddleshim._cpp.library import Definition
from paddleshim._ops.builders import builds
from paddleshim._ops.call import plain
from paddleshim._ops.custom import CUSTOM, add_custom
from paddleshim._ops.gradient_forms import gradient_of
from paddleshim._ops.schema import Attribute, Schema, Slot

#: By name, the operator that was loaded last.
_LOADED: dict[str, Operator] = {}


def _parameter_names(definition: Definition) -> list[str]:
    """As in Paddle, the declared names in lower case. Each is made a distinct identifier."""
    names: list[str] = []
    for declared in [*definition.attributes, *(slot.name for slot in definition.inputs)]:
        name = declared.lower() if declared.isidentifier() else "argument"
        while keyword.iskeyword(name) or name in names:
            name += "_"
        names.append(name)
    return names[len(definition.attributes) :] + names[: len(definition.attributes)]


def _annotation(slot: Slot) -> str:
    return ("Tensors" if slot.many else "torch.Tensor") + (" | None" if slot.optional else "")


def _unwrapper(slots: Sequence[Slot]) -> Callable[[Sequence[Any]], list[Group]]:
    """What unwraps the common case of the inputs. For any other, it raises AttributeError."""
    quick = attrgetter("_quick")

    def unwrap(slot: Slot, given: Any) -> Group:
        if given is None and slot.optional:
            return None
        if slot.many:
            return [*map(quick, given)] if type(given) in (list, tuple) else given._uncommon
        return quick(given)

    if any(slot.many or slot.optional for slot in slots):
        return lambda inputs: [*map(unwrap, slots, inputs)]
    return lambda inputs: [*map(quick, inputs)]


def _write_back(target: TensorBase, result: TensorBase) -> TensorBase:
    """Returns the output. In a program it stays apart, so that each has a gradient of its own."""
    is_eager = isinstance(result, Tensor)
    if is_eager and result._t is target._t:
        torch.autograd.graph.increment_version(target._t)
    else:
        written = result if is_eager else share_data(result)
        target._update(lambda _: written, rebind=not target._spec.admits(result._spec.shape))
    return target if is_eager else result


class Operator:
    """One operator. Its kernel changes no operand, as any other; `apply` does the writes."""

    def __init__(self, definition: Definition) -> None:
        self.definition, self.name = definition, definition.name
        self._count = len(definition.inputs)
        self._no_lists: list[int | None] = [None] * len(definition.outputs)
        self._unwrap = _unwrapper(definition.inputs)
        for slot, written in zip(definition.outputs, definition.written, strict=True):
            definition.check(
                written >= 0 or not slot.many, "has a list output that is not in place"
            )

        annotations = [
            *map(_annotation, definition.inputs),
            *["object"] * len(definition.attributes),
        ]
        parameters = [
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=annotation)
            for name, annotation in zip(_parameter_names(definition), annotations, strict=True)
        ]
        self.kernel = Kernel(
            CUSTOM + self.name,
            self._compute,
            inspect.Signature(parameters),
            infer=self._infer,
            forward_only=definition.gradient is None,
            amp="listed",
            amp_casts=0 if definition.in_place else None,
        )
        if definition.gradient is not None and not definition.in_place:
            self._pass_integer_gradients(definition.gradient)

    def _pass_integer_gradients(self, gradient: Definition) -> None:
        """They go to the inputs that are named as data, so each of those must have a gradient."""
        names = [f"{slot.name}@GRAD" for slot in self.definition.inputs]
        passing = replace(self.kernel, integer_gradient=True)
        data = data_of(passing, [*names, *self.definition.attributes])
        if {slot.name for slot in gradient.outputs}.issuperset(data):
            self.kernel = passing

    def register(self) -> None:
        """Make it the operator that its name means in programs and model files."""
        definition, names = self.definition, list(self.kernel.signature.parameters)
        inputs = [s._replace(name=n) for s, n in zip(definition.inputs, names, strict=False)]
        outputs = [
            slot._replace(into=names[written]) if written >= 0 else slot
            for slot, written in zip(definition.outputs, definition.written, strict=True)
        ]
        attributes = {
            name: Attribute(None, name, kind, pir="f64" * ("double" in kind), parameter=parameter)
            for (name, kind), parameter in zip(
                definition.attributes.items(), names[self._count :], strict=True
            )
        }
        add_custom(Schema(self.kernel.name, self.name, tuple(inputs), attributes, tuple(outputs)))
        builds(self.kernel.name)(lambda **given: tuple(self.apply([given[n] for n in names])))
        self._register_gradient(names)
        _LOADED[self.name] = self

    def _register_gradient(self, names: Sequence[str]) -> None:
        """Say how its gradient shows in a program. The record calls its inputs by these `names`."""
        gradient = self.definition.gradient
        own = dict(zip((slot.name for slot in self.definition.inputs), names, strict=False))
        targets = [gradients.differentiated(s.name) for s in gradient.outputs] if gradient else []
        gradient_of(
            self.kernel.name,
            gives=" ".join(own[target] for target in targets if target in own),
            takes=" ".join(own.get(s.name, s.name) for s in gradient.inputs) if gradient else "",
        )

    # The kernel

    def _sizes(self, inputs: Sequence[Group]) -> list[int | None]:
        """An output is a list only if it is left in one."""
        if not self.definition.in_place:
            return self._no_lists
        return gradients.sizes_of(inputs[at] if at >= 0 else None for at in self.definition.written)

    def _filled(self, outputs: list[Group]) -> list[Group]:
        """An output that the kernel gave no elements is empty, unless it is optional."""
        for at, output in enumerate(outputs):
            if output is None and not self.definition.outputs[at].optional:
                outputs[at] = torch.empty(0)
        return outputs

    def _compute(self, *arguments: Any) -> tuple[Group, ...]:
        inputs, attributes = arguments[: self._count], arguments[self._count :]
        sizes = self._sizes(inputs)
        items = gradients.compute(self.definition, inputs, attributes, sizes)
        return tuple(self._filled(regroup(items, sizes)))

    def _inferred(self, field: str, inputs: Sequence[Any], attributes: Sequence[Any]) -> list[Any]:
        """The "shape" or the "dtype" of each output. A function may leave out those in place."""
        definition, written = self.definition, self.definition.written
        given = map_tree(attrgetter(field), inputs, Spec)
        stated = getattr(definition, f"infer_{field}")(given, attributes)
        fresh = written.count(-1)
        if stated is None:
            is_unary = len(written) == len(given) == 1 and not definition.inputs[0].many
            definition.check(
                is_unary or not fresh,
                f"needs SetInfer{field.title()}Fn to be used in static mode or saved",
            )
            stated = given[:fresh]
        if len(stated) == len(written):
            stated = [item for item, at in zip(stated, written, strict=True) if at < 0]
        definition.check(
            len(stated) == fresh and None not in stated,
            f"has {fresh} outputs to infer, but its {field} function gave {list(stated)}",
        )
        return list(stated)

    def _infer(self, *arguments: Any) -> tuple[Any, ...]:
        inputs, attributes = arguments[: self._count], arguments[self._count :]
        shapes, dtypes = (self._inferred(field, inputs, attributes) for field in ("shape", "dtype"))
        # A size that was computed from an unknown one may be any negative number.
        fresh = (
            Spec(tuple(max(size, UNKNOWN) for size in shape), dtype)
            for shape, dtype in zip(shapes, dtypes, strict=True)
        )
        return tuple(
            next(fresh) if at < 0 else map_tree(Spec.bare, inputs[at], Spec)
            for at in self.definition.written
        )

    # Calls

    def _written(self, arguments: Sequence[Any], outputs: list[Any]) -> list[Any]:
        """Leave the in-place outputs in their inputs, which in eager mode then stand for them."""
        for at, written in enumerate(self.definition.written):
            if written >= 0:
                targets, results = (
                    leaves(x, TensorBase) for x in (arguments[written], outputs[at])
                )
                kept = [_write_back(*pair) for pair in zip(targets, results, strict=True)]
                outputs[at] = kept if type(outputs[at]) is list else next(iter(kept), None)
        return outputs

    def _join_graph(self, inputs: Sequence[Any]) -> None:
        """If any input takes a gradient, so do those that are overwritten."""
        if torch.is_grad_enabled() and any(x._t.requires_grad for x in leaves(inputs, Tensor)):
            for x in leaves([inputs[at] for at in self.definition.written if at >= 0], Tensor):
                x._join_graph()

    def apply(self, arguments: Sequence[Any]) -> list[Any]:
        """Run or record the operator, and return its outputs."""
        inputs, attributes = arguments[: self._count], arguments[self._count :]
        if self.definition.in_place and self.definition.gradient and mode.recorder is None:
            self._join_graph(inputs)
        return self._written(inputs, list(self.kernel.dispatch([*inputs, *map(plain, attributes)])))

    def call(self, arguments: Sequence[Any]) -> list[Any]:
        """`apply`, with short cuts for eager mode: an in-place kernel then needs no copy."""
        if mode.intercepted or in_torch_autocast():
            return self.apply(arguments)
        definition, attributes = self.definition, arguments[self._count :]
        try:
            inputs = self._unwrap(arguments[: self._count])
        except AttributeError:
            return self.apply(arguments)
        is_tracked = gradients.is_tracked(flatten(inputs) if definition.has_lists else inputs)
        if definition.in_place:
            if is_tracked:
                return self.apply(arguments)
            sizes = self._sizes(inputs)
            outputs = regroup(definition.run(inputs, attributes, sizes), sizes)
            return self._written(arguments, wrap_tree(self._filled(outputs)))
        if is_tracked:
            kept = [*map(plain, attributes)]  # for the gradient, even if the caller changes a list
            items = gradients.compute_tracked(definition, inputs, kept, self._no_lists)
        else:
            items = definition.run(inputs, attributes, self._no_lists)
        for item in items:
            if item is None:
                return wrap_tree(self._filled(list(items)))
        return [*map(wrap, items)]

    def bind(self, *args: Any, **kwargs: Any) -> Sequence[Any]:
        """The arguments of a call, in order."""
        try:
            return self.kernel.signature.bind(*args, **kwargs).args
        except TypeError as error:
            names = ", ".join(self.kernel.signature.parameters)
            raise TypeError(f"{self.name}({names}): {error}") from None

    def function(self) -> Callable[..., Any]:
        """What users call. It returns the one output, or a list of them."""
        count = len(self.kernel.parameters)

        def function(*args: Any, **kwargs: Any) -> Any:
            outputs = self.call(
                self.bind(*args, **kwargs) if kwargs or len(args) != count else args
            )
            return outputs[0] if len(outputs) == 1 else outputs

        parameters = self.kernel.signature.parameters.values()
        vars(function)["__signature__"] = inspect.Signature(
            [parameter.replace(annotation=parameter.empty) for parameter in parameters]
        )
        function.__name__ = function.__qualname__ = self.name
        return function


@functools.cache
def _operators(path: Path) -> list[Operator]:
    return [Operator(definition) for definition in library.read(path)]


def load_library(path: str | Path) -> dict[str, Callable[..., Any]]:
    """Register the operators of a compiled library, and return their functions by name."""
    operators = _operators(Path(path).resolve())
    for operator in operators:
        operator.register()
    return {operator.name: operator.function() for operator in operators}


def loaded(name: str) -> Operator:
    """The operator of this name."""
    if name not in _LOADED:
        raise ValueError(f"(NotFound) no custom operator {name} is loaded; import its module first")
    return _LOADED[name]


def run_custom_op(name: str, /, *args: Any) -> list[Any]:
    """Call a loaded operator by its name. The tensors of its outputs come as one list."""
    operator = loaded(name)
    return flatten(operator.call(operator.bind(*args)))
