"""How paddleshim turns down what it does not implement.

Whatever a user asks for is honoured, or is a hint that cannot change a result, or is refused with
an `UnsupportedError`. The refusal comes on use, and never on import.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NoReturn, Union

NO_SERVER = "the parameter server is out of scope; train with collective communication"


class UnsupportedError(NotImplementedError):
    """Paddle has this, and paddleshim does not; or the other way round, when saving a model."""


def refuse(what: str, advice: str = "") -> NoReturn:
    """Raise the error for something unsupported, with what to do instead."""
    raise UnsupportedError(f"{what} is not supported" + (advice and f": {advice}"))


def require(supported: object, what: str, advice: str = "") -> None:
    """Refuse a form of a call unless it is `supported`."""
    if not supported:
        refuse(what, advice)


def refuse_given(**arguments: object) -> None:
    """Refuse each of these arguments that is neither None nor False."""
    for name, value in arguments.items():
        require(value is None or value is False, f"the argument {name}")


def check_options(function: str, given: Collection[str], honoured: str, hints: str = "") -> None:
    """Reject the keywords of a `**configs` that are not among the names, separated by spaces."""
    known = f"{honoured} {hints}".split()
    for name in given:
        if name not in known:
            raise ValueError(f"{function} has no option {name!r}, only {', '.join(known)}")


def hint(*args: Any, **kwargs: Any) -> None:
    """A hint for Paddle's own engine, which changes nothing here."""


class Unsupported:
    """Stands for a name so that the code around it can be imported, and refuses to be used.

    It can be a base class, an annotation or the second argument of `isinstance`. Calling it, a
    member or a class derived from it is refused.
    """

    def __init__(self, name: str, advice: str) -> None:
        self._name, self._advice = name, advice

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        refuse(self._name, self._advice)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._refuse()

    def __iter__(self) -> NoReturn:
        self._refuse()

    def __mro_entries__(self, bases: tuple[object, ...]) -> tuple[type]:
        members = {"__new__": self._refuse, "__init_subclass__": hint, "_stands_for": self._name}
        return (type(self._name.rpartition(".")[2], (), members),)

    def __instancecheck__(self, instance: object) -> bool:
        return False  # none can be made

    def __subclasscheck__(self, kind: type) -> bool:
        return any(vars(base).get("_stands_for") == self._name for base in kind.__mro__)

    def __or__(self, other: object) -> Any:
        return Union[self, other]  # noqa: UP007

    __ror__ = __or__

    def __getitem__(self, parameters: object) -> Unsupported:
        return self

    def __getattr__(self, name: str) -> Unsupported:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __repr__(self) -> str:
        return f"<{self._name}, which paddleshim does not implement: {self._advice}>"


def mark_unsupported(scope: dict[str, Any], names: str, advice: str) -> None:
    """Give a module an `Unsupported` for each of the names, which are separated by spaces."""
    module = scope["__name__"].replace("paddleshim", "paddle", 1)
    scope.update({name: Unsupported(f"{module}.{name}", advice) for name in names.split()})
