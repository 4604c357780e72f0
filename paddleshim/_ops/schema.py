"""Schemas: the slots and attributes of an operator, by their PIR names and their legacy ones."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from paddleshim._core.kernel import OPERATOR_NAMES
from paddleshim._core.versions import release

#: What Paddle 3 put in the middle of the arguments and results of `_C_ops`, by operator.
_INSERTED = {
    **dict.fromkeys(("adam_", "adamw_", "merged_adam_"), ("moment2_max",)),
    "fused_adam_": ("moments2_max",),
    "histogram": ("weight",),
    "truncated_gaussian_random": ("a", "b"),
}


class Slot(NamedTuple):
    """An input or an output."""

    name: str
    legacy: str
    optional: bool = False
    many: bool = False
    #: The kernel's name for it, if that is another.
    parameter: str = ""
    #: An output that only Paddle's gradients need, so `_C_ops` does not return it.
    intermediate: bool = False
    #: The input that an in-place call leaves this output in.
    into: str = ""


@dataclass(frozen=True)
class Attribute:
    """An attribute. Its `type` is ProgramDesc's, "dtype" or "place"."""

    default: Any
    legacy: str = ""
    type: str = ""
    #: PIR takes it as an operand.
    operand: bool = False
    #: The legacy slots that take it as one tensor, and as a list of tensors.
    tensor: str | None = None
    tensors: str | None = None
    #: The one view that has it, "legacy" or "pir", if not both.
    only: str | None = None
    #: PIR's kind of attribute, if its `type` does not imply it. Paddle refuses another width.
    pir: str = ""
    #: The kernel's name for it, if that is another.
    parameter: str = ""
    #: It changes no result, so the kernel does not take it.
    hint: bool = False
    #: Its name in Paddle 1.8, if that is another.
    formerly: str = ""
    #: Its default in `_C_ops`, if that is another.
    pir_default: Any = None


operand = partial(Attribute, operand=True)
legacy_only = partial(Attribute, only="legacy")
pir_only = partial(Attribute, only="pir")
hint = partial(Attribute, hint=True)
long = partial(Attribute, type="long")
longs = partial(Attribute, type="longs")
floats = partial(Attribute, type="floats")
dtype_of = partial(Attribute, type="dtype")
#: The last attribute of an operator that makes a tensor from nothing.
PLACE = pir_only(None, type="place", hint=True)


@dataclass(frozen=True)
class Schema:
    """An operator. `legacy` is None if only PIR has it."""

    name: str
    legacy: str | None
    inputs: tuple[Slot, ...]
    attributes: Mapping[str, Attribute]
    outputs: tuple[Slot, ...]
    #: It was made up from a kernel's signature, so real Paddle would not know it.
    improvised: bool = False
    #: The kernel that computes it, if that has another name.
    kernel: str = ""
    #: `tensors -> results` of `_legacy_C_ops`, where they are not in the order of the slots.
    legacy_call: str = ""
    #: It is the legacy form of an operator that came with PIR, so Paddle 2 would not know it.
    is_late: bool = False

    def parameters(self) -> dict[str, str]:
        """The kernel's name for each input, and for each attribute that is not a hint."""
        attributes = {
            name: a.parameter or name for name, a in self.attributes.items() if not a.hint
        }
        return {slot.name: slot.parameter or slot.name for slot in self.inputs} | attributes

    def defaults(self) -> dict[str, Any]:
        """The arguments of a call that gives none."""
        attributes = {name: attribute.default for name, attribute in self.attributes.items()}
        return {**dict.fromkeys(slot.name for slot in self.inputs), **attributes}

    def pir_defaults(self) -> dict[str, Any]:
        """The arguments of `_C_ops`, in order, with their defaults."""
        defaults = dict.fromkeys(slot.name for slot in self.inputs) | {
            name: a.default if a.pir_default is None else a.pir_default
            for name, a in self.attributes.items()
            if a.only != "legacy"
        }
        return {name: default for name, default in defaults.items() if self.is_released(name)}

    def is_released(self, name: str) -> bool:
        """Whether `_C_ops` has this argument or result in the release in force."""
        return release.pir or name.removesuffix("_out") not in _INSERTED.get(self.name, ())

    def overwritten(self) -> dict[str, int]:
        """The inputs that the in-place form writes, and the output that each receives."""
        marked = {slot.into: at for at, slot in enumerate(self.outputs) if slot.into}
        return marked or {slot.name: 0 for slot in self.inputs[:1] if not self.outputs[0].many}

    def legacy_inputs(self) -> list[Slot]:
        """The slots of the legacy operator, with those that take attributes as tensors."""
        attributes = self.attributes.items()
        return [
            *self.inputs,
            *(Slot(name, a.tensor, True) for name, a in attributes if a.tensor),
            *(Slot(name, a.tensors, True, True) for name, a in attributes if a.tensors),
        ]

    def legacy_order(self) -> tuple[list[str], list[str]]:
        """The slots that `_legacy_C_ops` takes, of which the last may be left out, and returns."""
        taken, _, returned = (part.split() for part in self.legacy_call.partition("->"))
        return (
            taken or [slot.legacy for slot in self.legacy_inputs()],
            returned or [slot.legacy for slot in self.outputs],
        )

    def attribute_named(self, name: str) -> str | None:
        """The attribute that either view calls `name`."""
        by_legacy = {attribute.legacy: key for key, attribute in self.attributes.items()}
        return by_legacy.get(name, name if name in self.attributes else None)


def camel_case(name: str) -> str:
    """The usual legacy name of a slot: `LearningRate` for `learning_rate`."""
    return name.title().replace("_", "")


def verbatim(slots: str) -> str:
    """Slots for `define` whose legacy names are their own, as in the last operators of Paddle 2."""
    return re.sub(r"(?<![\w:=@])\w+(?![\w:])", r"\g<0>:\g<0>", slots)


def _slot(word: str, spell: Callable[[str], str] = camel_case) -> Slot:
    names, _, into = word.rstrip("?*~").partition("@")
    names, _, parameter = names.partition("=")
    name, _, legacy = names.partition(":")
    optional, many, hidden = "?" in word or "~" in word, "*" in word, "~" in word
    return Slot(name, legacy or spell(name), optional, many, parameter, hidden, into)


def _attribute(name: str, given: Any) -> Attribute:
    attribute = given if isinstance(given, Attribute) else Attribute(given)
    usual = "ints" if isinstance(attribute.default, list) else type(attribute.default).__name__
    return replace(attribute, legacy=attribute.legacy or name, type=attribute.type or usual)


#: Every schema by its PIR name, by its legacy type, and by its kernel. Where several ask for
#: one, a legacy type is the first's, and a kernel is its namesake's or else the first's.
SCHEMAS: dict[str, Schema] = {}
LEGACY_SCHEMAS: dict[str, Schema] = {}
KERNEL_SCHEMAS: dict[str, Schema] = {}


def _late_form(schema: Schema, sides: tuple[list[str], list[str]]) -> Schema:
    """Paddle 3 lets `append_op` call an operator of PIR's too, by PIR's names for its slots."""
    inputs, outputs = (tuple(_slot(word, str) for word in words) for words in sides)
    order = " -> ".join(
        " ".join(slot.legacy for slot in slots if slot.intermediate or not slot.optional)
        for slots in (inputs, outputs)
    )
    legacy = schema.name.removesuffix("_")
    return replace(
        schema, legacy=legacy, inputs=inputs, outputs=outputs, legacy_call=order, is_late=True
    )


def define(names: str, slots: str, legacy_call: str = "", /, **attributes: Any) -> None:
    """Add a schema for each of `names`, which are `pir_name` or `pir_name:legacy_type`.

    `slots` is `inputs -> outputs`, with `out` as the usual output. A slot is `name` or
    `name:LegacyName`, then `=name` if the kernel has another name for it, then `@input` if an
    in-place call leaves it there, and last `?` if it is optional, `*` if it is a list and `~` if
    `_C_ops` does not return it. `=name` after an operator names its kernel. An attribute is its
    default, or an `Attribute`. All are in Paddle's order. docs/operators.md has examples.
    """
    inputs, _, outputs = slots.partition("->")
    sides = inputs.split(), outputs.split() or ["out"]
    taken, given = (tuple(map(_slot, words)) for words in sides)
    typed = {name: _attribute(name, value) for name, value in attributes.items()}
    for word in names.split():
        spellings, _, kernel = word.partition("=")
        name, colon, legacy = spellings.partition(":")
        old = legacy or None if colon else name
        schema = Schema(name, old, taken, typed, given, kernel=kernel, legacy_call=legacy_call)
        SCHEMAS[name] = schema
        KERNEL_SCHEMAS[kernel or name] = KERNEL_SCHEMAS.get(kernel, schema)
        OPERATOR_NAMES[kernel or name.removeprefix("legacy_")].update((name, old or name))
        if old is None:
            LEGACY_SCHEMAS.setdefault(name.removesuffix("_"), _late_form(schema, sides))
        elif old not in LEGACY_SCHEMAS or LEGACY_SCHEMAS[old].is_late:
            LEGACY_SCHEMAS[old] = schema
