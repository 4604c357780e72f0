"""The base of the layers whose arguments are the keywords of a function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._core.public import public
from paddleshim.nn.layer._function_layer import FunctionLayer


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
    def forward(self, x: Any) -> Any:
        named = {"name": self._name} if self._name else {}
        return self._function(x, **self._arguments(), **named)
