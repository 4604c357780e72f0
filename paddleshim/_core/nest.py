"""Nested lists, tuples and dicts, as users' functions take and return them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from paddleshim._core.tensor import TensorBase


def flatten(tree: Any) -> tuple[list[Any], Any]:
    """The leaves other than None, and the nesting in a form that can be compared."""
    if isinstance(tree, dict):
        leaves, layout = flatten([tree[key] for key in sorted(tree)])
        return leaves, dict(zip(sorted(tree), layout, strict=True))
    if not isinstance(tree, (list, tuple)):
        return ([], None) if tree is None else ([tree], ...)
    parts = [flatten(item) for item in tree]
    return [leaf for leaves, _ in parts for leaf in leaves], [layout for _, layout in parts]


def refill(tree: Any, leaves: Iterable[Any]) -> Any:
    """`tree`, with other leaves."""
    remaining = iter(leaves)

    def fill(tree: Any) -> Any:
        if isinstance(tree, dict):
            return {**tree, **{key: fill(tree[key]) for key in sorted(tree)}}
        if isinstance(tree, (list, tuple)):
            return getattr(tree, "_make", type(tree))([fill(item) for item in tree])
        return None if tree is None else next(remaining)

    return fill(tree)


def listed(items: Any) -> list[Any]:
    """A list of one item, of the items of a list or tuple, or an empty one for None."""
    return [] if items is None else list(items) if isinstance(items, (list, tuple)) else [items]


def first_leaf(tree: Any) -> Any:
    """The first tensor in nested lists, tuples and dicts."""
    return flatten(tree)[0][0]


def map_leaves(function: Callable[..., Any], *trees: Any) -> Any:
    """The first tree, with `function` of the corresponding leaves of them all."""
    leaves = [flatten(tree)[0] for tree in trees]
    return refill(trees[0], [function(*group) for group in zip(*leaves, strict=True)])


def tensors_in(tree: Any) -> list[Any]:
    """The tensors in a result, in Paddle's order: a dict's are sorted by key."""
    if isinstance(tree, dict):
        tree = [tree[key] for key in sorted(tree)]
    if isinstance(tree, (list, tuple)):
        return [tensor for item in tree for tensor in tensors_in(item)]
    return [tree] if isinstance(tree, TensorBase) else []
