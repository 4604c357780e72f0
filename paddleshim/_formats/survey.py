"""What a program's file holds, found without recording it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from paddleshim._core.spec import Spec
from paddleshim._ops.call import is_harmless
from paddleshim._ops.custom import CUSTOM
from paddleshim._unsupported import UnsupportedError


@dataclass
class Survey:
    """The tensors by name, as declared, and how often each operator is used."""

    format: str
    inputs: dict[str, Spec | None] = field(default_factory=dict)
    outputs: dict[str, Spec | None] = field(default_factory=dict)
    parameters: dict[str, Spec] = field(default_factory=dict)
    operators: Counter[str] = field(default_factory=Counter)
    unsupported: set[str] = field(default_factory=set)

    def add(self, operator: str, unread: Mapping[str, Any] | None) -> None:
        """Count a use, given the attributes that its schema lacks, or None if it has no schema."""
        self.operators[operator] += 1
        if unread is None:
            self.unsupported.add(operator)
        for name, value in (unread or {}).items():
            if not is_harmless(name, value):
                self.unsupported.add(f"{operator} with {name}={value!r}")

    def require_support(self) -> None:
        """Name everything that stops the file from loading."""
        if self.unsupported:
            listed = ", ".join(sorted(self.unsupported))
            # ProgramDesc does not tell users' operators from Paddle's.
            may_be_custom = self.format != "PIR" or CUSTOM in listed
            advice = "\nFor a custom operator, import the module that has it first." * may_be_custom
            raise UnsupportedError(
                f"the model uses operators that are not supported: {listed}{advice}"
            )


@contextmanager
def at_operator(name: str) -> Iterator[None]:
    """Say which operator of a file could not be recorded."""
    try:
        yield
    except (ValueError, TypeError, IndexError, RuntimeError) as error:
        kind = UnsupportedError if isinstance(error, NotImplementedError) else ValueError
        raise kind(f"in its operator {name}: {error}") from error
