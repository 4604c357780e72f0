"""The records of operators that users build, which are added while a program runs."""

from dataclasses import replace

from paddleshim._core.kernel import OPERATOR_NAMES
from paddleshim._ops.schema import KERNEL_SCHEMAS, LEGACY_SCHEMAS, SCHEMAS, Schema

#: Their names and their kernels' start with PIR's dialect, so they never replace one of Paddle's.
CUSTOM = "custom_op."


def is_custom(schema: Schema) -> bool:
    """Whether a user built this operator."""
    return schema.name.startswith(CUSTOM)


def is_in_place(schema: Schema) -> bool:
    """Whether it is a user's operator that always overwrites an input."""
    return is_custom(schema) and any(slot.into for slot in schema.outputs)


def add_custom(schema: Schema) -> None:
    """Add a record, in place of an earlier one of its name.

    ProgramDesc has no dialects, so there Paddle's operator of the same name stays.
    """
    name = schema.name.removeprefix(CUSTOM)
    if is_custom(LEGACY_SCHEMAS.get(name, schema)):
        LEGACY_SCHEMAS[name] = schema
    else:
        schema = replace(schema, legacy=None)
    SCHEMAS[schema.name] = KERNEL_SCHEMAS[schema.name] = schema
    OPERATOR_NAMES[schema.name].add(name)
