"""Schemas: the slots and attributes of an operator, by their PIR names and their legacy ones."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from paddleshim._core.kernel import OPERATOR_NAMES

#: Attributes that change no result. So does any other that a schema lacks, while it is unset.
HINTS = frozenset(
    """op_role op_role_var op_namescope op_callstack op_device struct_name place place_type
    force_cpu use_cudnn use_mkldnn use_onednn mkldnn_data_type onednn_data_type is_test
    workspace_size_MB exhaustive_search Scale_x Scale_y Scale_in Scale_out Scale_in_eltwise
    Scale_weights scale_x scale_y scale_out data_format infer_flags stop_gradient inplace entry
    table_class diag_val fuse_brelu_threshold with_quant_attr skip_quant quantization_type
    bit_length weight_bits activation_bits out_threshold persistable origin_id chunk_id
    is_distributed remote_prefetch grad_inplace""".split()  # noqa: SIM905
)


class Slot(NamedTuple):
    """An input or an output."""

    name: str
    legacy: str
    optional: bool = False
    many: bool = False
    #: The kernel's name for it, if that is another.
    parameter: str = ""


@dataclass(frozen=True)
class Attribute:
    """An attribute. Its `type` is ProgramDesc's, or "dtype"."""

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


operand = partial(Attribute, operand=True)
legacy_only = partial(Attribute, only="legacy")
pir_only = partial(Attribute, only="pir")
hint = partial(Attribute, hint=True)
long = partial(Attribute, type="long")
longs = partial(Attribute, type="longs")
dtype_of = partial(Attribute, type="dtype")


@dataclass(frozen=True)
class Schema:
    """An operator. `legacy` is None if only PIR has it."""

    name: str
    legacy: str | None
    inputs: tuple[Slot, ...]
    attributes: Mapping[str, Attribute]
    #: After the results come the outputs that only Paddle's gradients need, which are optional.
    outputs: tuple[Slot, ...]
    #: It was made up from a kernel's signature, so real Paddle would not know it.
    improvised: bool = False
    #: The kernel that computes it, if that has another name.
    kernel: str = ""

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

    def attribute_named(self, name: str) -> str | None:
        """The attribute that either view calls `name`."""
        by_legacy = {attribute.legacy: key for key, attribute in self.attributes.items()}
        return by_legacy.get(name, name if name in self.attributes else None)


class NoSchemaError(NotImplementedError):
    """An operator, or a form of one, that has no counterpart between Paddle's and ours."""


def camel_case(name: str) -> str:
    """The usual legacy name of a slot: `LearningRate` for `learning_rate`."""
    return name.title().replace("_", "")


def _slots(text: str) -> tuple[Slot, ...]:
    slots = []
    for word in text.split():
        names, _, parameter = word.rstrip("?*").partition("=")
        name, _, legacy = names.partition(":")
        slots.append(Slot(name, legacy or camel_case(name), "?" in word, "*" in word, parameter))
    return tuple(slots)


def _attribute(name: str, given: Any) -> Attribute:
    attribute = given if isinstance(given, Attribute) else Attribute(given)
    usual = "ints" if isinstance(attribute.default, list) else type(attribute.default).__name__
    return replace(attribute, legacy=attribute.legacy or name, type=attribute.type or usual)


#: Every schema by its PIR name, by its legacy type, and by its kernel. Where several ask for
#: one, a legacy type is the first's, and a kernel is its namesake's or else the first's.
SCHEMAS: dict[str, Schema] = {}
LEGACY_SCHEMAS: dict[str, Schema] = {}
KERNEL_SCHEMAS: dict[str, Schema] = {}


def define(names: str, slots: str, /, **attributes: Any) -> None:
    """Add a schema for each of `names`, which are `pir_name` or `pir_name:legacy_type`.

    `slots` is `inputs -> outputs`, with `out` as the usual output. A slot is `name` or
    `name:LegacyName`, then `?` if it is optional and `*` if it is a list. An attribute is its
    default, or an `Attribute`. `=name` after an operator or a slot gives the kernel's name for it.
    """
    inputs, _, outputs = slots.partition("->")
    typed = {name: _attribute(name, given) for name, given in attributes.items()}
    for word in names.split():
        spellings, _, kernel = word.partition("=")
        name, colon, legacy = spellings.partition(":")
        old = legacy or None if colon else name
        schema = Schema(name, old, _slots(inputs), typed, _slots(outputs or "out"), kernel=kernel)
        SCHEMAS[name] = schema
        KERNEL_SCHEMAS[kernel or name] = KERNEL_SCHEMAS.get(kernel, schema)
        OPERATOR_NAMES[kernel or name.removeprefix("legacy_")].update((name, old or name))
        if old is not None:
            LEGACY_SCHEMAS.setdefault(old, schema)
