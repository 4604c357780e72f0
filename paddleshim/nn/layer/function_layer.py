"""What the layers that only call one function have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.public import public
from paddleshim.nn.layer.layers import Layer


class FunctionLayer(Layer):
    """A layer that keeps a function's options as attributes, and shows them in its `repr`.

    The attributes have Paddle's names, with or without an underscore, since programs read and
    change them.
    """

    def __init__(self, name: str | None = None, **options: Any) -> None:
        super().__init__()
        self.name = self._name = name
        self._options = tuple(options)
        for attribute, value in options.items():
            setattr(self, attribute, value)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._name is None:
            return function(*arguments)
        return function(*arguments, name=self._name)

    def _shown(self) -> dict[str, Any]:
        return {option.lstrip("_"): getattr(self, option) for option in self._options}

    def extra_repr(self) -> str:
        shown = {**self._shown(), **({"name": self._name} if self._name else {})}
        return ", ".join(f"{option}={value}" for option, value in shown.items())


def alias(attribute: str) -> Any:
    """A second name for an attribute."""
    return property(
        lambda self: getattr(self, attribute), lambda self, value: setattr(self, attribute, value)
    )


def arguments(scope: dict[str, Any]) -> dict[str, Any]:
    """The arguments among the `locals()` of a method that has no variables of its own."""
    return {key: value for key, value in scope.items() if key not in ("self", "__class__")}


class KeywordLayer(FunctionLayer):
    """Calls `function(x, **arguments)`. Each argument is an attribute, read at every call."""

    #: Paddle's attribute for an argument, where that is not the argument's own name.
    _attributes: dict[str, str] = {}

    def __init__(self, function: Callable[..., Any], scope: dict[str, Any]) -> None:
        """`scope` has the arguments, and may be the `locals()` of the subclass's `__init__`."""
        given = arguments(scope)
        keywords = {key: self._attributes.get(key, key) for key in given if key != "name"}
        super().__init__(given["name"], **{keywords[key]: given[key] for key in keywords})
        self._function, self._keywords = function, keywords

    def _shown(self) -> dict[str, Any]:
        return {key: value for key, value in self._arguments().items() if str(value) != "NCHW"}

    def _arguments(self) -> dict[str, Any]:
        return {key: getattr(self, attribute) for key, attribute in self._keywords.items()}

    @public
    def forward(self, x: TensorLike) -> Any:
        named = {"name": self._name} if self._name else {}
        return self._function(x, **self._arguments(), **named)
