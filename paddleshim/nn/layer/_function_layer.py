"""What the layers that only call one function have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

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
