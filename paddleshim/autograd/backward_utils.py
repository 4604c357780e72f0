"""Collections of static variables. `==` records a comparison, so these go by identity."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableMapping, MutableSet
from typing import Any

from paddleshim._core.namespace import export


class ValueDict(MutableMapping[Any, Any]):
    """A dict keyed by variables. `default_factory` fills a missing key, as in a defaultdict."""

    def __init__(self, iter: Any = None, *, default_factory: Any = None) -> None:
        self._items: dict[int, tuple[Any, Any]] = {}
        self._default_factory = default_factory
        self.update(iter or ())

    def __getitem__(self, key: Any) -> Any:
        if key not in self:
            if self._default_factory is None:
                raise KeyError(key)
            self[key] = self._default_factory()
        return self._items[id(key)][1]

    def __setitem__(self, key: Any, item: Any) -> None:
        self._items[id(key)] = key, item

    def __delitem__(self, key: Any) -> None:
        del self._items[id(key)]

    def __contains__(self, key: object) -> bool:
        return id(key) in self._items

    def __iter__(self) -> Iterator[Any]:
        return (key for key, _ in self._items.values())

    def __len__(self) -> int:
        return len(self._items)


class ValueSet(MutableSet[Any]):
    """A set of variables, in order of insertion."""

    def __init__(self, iter: Iterable[Any] | None = None) -> None:
        self._items = {id(item): item for item in iter or ()}

    def add(self, value: Any) -> None:
        """Add a variable."""
        self._items[id(value)] = value

    def discard(self, value: Any) -> None:
        """Remove a variable, if it is there."""
        self._items.pop(id(value), None)

    def update(self, other: Iterable[Any]) -> None:
        """Add several variables."""
        self._items.update({id(item): item for item in other})

    def __contains__(self, value: object) -> bool:
        return id(value) in self._items

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items.values())

    def __len__(self) -> int:
        return len(self._items)


export(globals())
