"""Opening a compiled library, and reading what it defines. `libs/library.h` is the other side."""

from __future__ import annotations

import ctypes
import functools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from paddleshim._cpp import host
from paddleshim._ops.schema import Slot

#: ProgramDesc's type for each C++ type of attribute, in the order of `Attribute` in `calls.h`.
_ATTRIBUTE_TYPES = {
    "bool": "bool",
    "int": "int",
    "int64_t": "long",
    "float": "float",
    "double": "double",
    "std::string": "str",
    "std::vector<int>": "ints",
    "std::vector<int64_t>": "longs",
    "std::vector<float>": "floats",
    "std::vector<double>": "doubles",
    "std::vector<std::string>": "strs",
}
_MACROS = ("PD_BUILD_OP", "PD_BUILD_GRAD_OP", "PD_BUILD_DOUBLE_GRAD_OP")


def _slot(declared: str) -> Slot:
    """A slot, whose name keeps only the marks that `Grad` and `New` add."""
    name = re.sub("@VECTOR|@OPTIONAL", "", declared)
    return Slot(name, declared, "@OPTIONAL" in declared, "@VECTOR" in declared)


class Definition:
    """An operator, or its first or second gradient, as one `PD_BUILD` macro states it.

    Its three functions take a list with a tensor, a list of them or None for each input, and then
    the attributes. The inference functions take shapes as tuples, or dtypes, in place of tensors,
    and return None if the library has no such function.
    """

    def __init__(self, row: Sequence[Any], bind: Callable[..., Any]) -> None:
        name, order, inputs, outputs, attributes, in_place, has_kernel = row
        self.name: str = name
        self.order: int = order
        self.inputs = [_slot(declared) for declared in inputs]
        self.outputs = [_slot(declared) for declared in outputs]
        #: ProgramDesc's type for each attribute.
        self.attributes = dict(map(self._attribute, attributes))
        #: For each output, the position of the input that it is left in, or -1.
        self.written = [-1] * len(outputs)
        #: The definition of the next order.
        self.gradient: Definition | None = None
        #: What that reads, by name: its position among the inputs and then the outputs.
        self.saved: dict[str, int] = {}
        self.in_place = bool(in_place)
        self.has_lists = any(slot.many for slot in (*self.inputs, *self.outputs))

        self.check(has_kernel, "has no kernel; give it one with SetKernelFn")
        self.check(outputs, "has no outputs")
        self.check(len(self.attributes) == len(attributes), "declares an attribute twice")
        for source, target in in_place:
            is_known = source in inputs and target in outputs
            self.check(is_known, f"maps {source} to {target}, which are not an input and an output")
            self.written[outputs.index(target)] = inputs.index(source)
        types = [[*_ATTRIBUTE_TYPES.values()].index(kind) for kind in self.attributes.values()]
        #: `run` also takes each output's length, or None, and returns their tensors as one list.
        self.run, self.infer_shape, self.infer_dtype = bind(types, self.written)

    def check(self, condition: object, complaint: str) -> None:
        """Refuse a definition that is at fault."""
        if not condition:
            raise ValueError(f"{_MACROS[self.order]}({self.name}) {complaint}")

    def set_gradient(self, gradient: Definition) -> None:
        """As in Paddle, a gradient finds in an in-place input what the kernel left there."""
        positions = {slot.name: at for at, slot in enumerate((*self.inputs, *self.outputs))}
        for at, written in enumerate(self.written, len(self.inputs)):
            if written >= 0:
                positions[self.inputs[written].name] = at
        self.gradient = gradient
        self.saved = {s.name: positions[s.name] for s in gradient.inputs if s.name in positions}

    def _attribute(self, declaration: str) -> tuple[str, str]:
        name, _, kind = "".join(declaration.split()).partition(":")
        self.check(
            kind in _ATTRIBUTE_TYPES,
            f"declares the attribute {declaration!r}; write `name: type`, "
            f"with one of the types {', '.join(_ATTRIBUTE_TYPES)}",
        )
        return name, _ATTRIBUTE_TYPES[kind]


def _open(path: Path) -> ctypes.PyDLL:
    """Operators call CUDA functions that a build for the CPU lacks, so binding must be lazy.

    By itself, `ctypes` would bind every function at once.
    """
    system = ctypes.CDLL(None)
    dlopen, dlerror = system.dlopen, system.dlerror
    dlopen.restype, dlerror.restype = ctypes.c_void_p, ctypes.c_char_p
    if not (handle := dlopen(os.fsencode(path), os.RTLD_LAZY | os.RTLD_LOCAL)):
        raise OSError(os.fsdecode(dlerror()))
    library = ctypes.PyDLL(str(path), handle=handle)
    if not hasattr(library, "paddleshim_definitions"):
        raise OSError(f"{path} was not built by paddleshim; build it again from its sources")
    library.paddleshim_definitions.restype = library.paddleshim_bind.restype = ctypes.py_object
    return library


def read(path: Path) -> list[Definition]:
    """The operators of a library, each linked to its gradients."""
    library = _open(path)

    def bind(*arguments: object) -> Any:
        return library.paddleshim_bind(*map(ctypes.py_object, arguments))

    found: dict[tuple[str, int], Definition] = {}
    for number, row in enumerate(library.paddleshim_definitions(ctypes.py_object(host))):
        definition = Definition(row, functools.partial(bind, number))
        key = definition.name, definition.order
        definition.check(key not in found, "appears twice")
        found[key] = definition
    for (name, order), definition in found.items():
        if order:
            definition.check((name, order - 1) in found, f"comes without {_MACROS[order - 1]}")
            found[name, order - 1].set_gradient(definition)
    return [definition for definition in found.values() if not definition.order]
