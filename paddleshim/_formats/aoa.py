"""Applying an `aoa_config`: renaming, transposing, joining and splitting the tensors of a state.

Shapes are checked at once, but a tensor is computed only when it is read, so that converting a
checkpoint needs room for one tensor and not for two checkpoints.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from paddleshim._core.dtype import as_torch
from paddleshim._formats.aoa_statements import FUSIONS, Statement, statements

#: An optimiser's state is named after its weight, and follows the weight's statements.
_STATE = re.compile(r"\.(w_0|moment[12]_0|moment2_max_0|beta[12]_pow_acc_0)$")


@dataclass(frozen=True)
class Recipe:
    """How to compute a weight."""

    shape: tuple[int, ...]
    #: Takes "" for the weight itself, or a suffix such as ".moment1_0" for a state of its shape.
    read: Callable[[str], torch.Tensor]
    #: The source's key that it comes from, or the first of several.
    origin: str
    #: The number of blocks that the source was split into, which decides a fused weight's layout.
    blocks: int = 1


def split_key(key: str) -> tuple[str, str]:
    """A key as its weight's name, and the suffix of an optimiser's state or ""."""
    stem = _STATE.sub("", key)
    return stem, key[len(stem) :]


class Conversion:
    """The weights that a configuration makes of a source.

    `sources` has the shape and the number of blocks of each key, and `read` gives its whole
    tensor. `targets` has the number of blocks of each key that is wanted, if that is known.
    """

    def __init__(
        self,
        config: Mapping[str, Any],
        sources: Mapping[str, tuple[tuple[int, ...], int]],
        read: Callable[[str], torch.Tensor],
        targets: Mapping[str, int] | None = None,
    ) -> None:
        self._read = read
        #: Every name's latest meaning, and those that no statement has consumed since.
        self.recipes: dict[str, Recipe] = {}
        for key, (shape, blocks) in sources.items():
            stem, suffix = split_key(key)
            if "_pow_" not in suffix:
                self.recipes[stem] = Recipe(shape, lambda end, k=stem: read(k + end), stem, blocks)  # type: ignore[misc]
        self.results = dict.fromkeys(self.recipes)
        #: The names that `_ -> name` adds, and the source's that `name -> _` removes.
        self._added: set[str] = set()
        self._removed: set[str] = set()

        self._blocks = {split_key(k)[0]: n for k, n in (targets or {}).items() if "_pow_" not in k}
        program = statements(config, list(self.recipes), list(self._blocks))
        for statement in reversed(program):  # a name on the way to a target is split like it
            if len(statement.inputs) == len(statement.outputs) == 1:
                (name,), (later,) = statement.inputs, statement.outputs
                self._blocks.setdefault(name.removesuffix("^T"), self._blocks.get(later, 1))
        for statement in program:
            try:
                self._apply(statement)
            except (ValueError, IndexError) as error:
                raise ValueError(f"in the aoa statement {statement.text!r}: {error}") from None

    def find(self, key: str) -> tuple[tuple[int, ...], Callable[[], torch.Tensor]] | None:
        """A target's shape and a function that computes it, or None if it is to be left alone."""
        stem, suffix = split_key(key)
        if stem in self._added:
            return None
        if stem not in self.recipes:
            raise KeyError(f"the source has no {stem}, and no aoa statement makes it")
        recipe = self.recipes[stem]
        if recipe.origin in self._removed:
            return None
        if "_pow_" in suffix:
            return (1,), lambda: self._read(recipe.origin + suffix)
        return recipe.shape, lambda: recipe.read(suffix)

    def _apply(self, statement: Statement) -> None:
        names = [name.removesuffix("^T") for name in statement.inputs]
        if names == ["_"]:
            self._added.update(name.removesuffix("^T") for name in statement.outputs)
            return
        for name in names:
            self.results.pop(name, None)
        if statement.outputs == ("_",):
            self._removed.update(names)
            return
        if missing := [name for name in names if name not in self.recipes]:
            raise ValueError(f"the source has no {missing[0]}, and no earlier statement makes it")
        inputs = [
            self.recipes[name] if name == written else _permuted(self.recipes[name], [])
            for name, written in zip(names, statement.inputs, strict=True)
        ]
        outputs = self._outputs(statement, inputs)
        for written, recipe in zip(statement.outputs, outputs, strict=True):
            name = written.removesuffix("^T")
            self.recipes[name] = recipe if name == written else _permuted(recipe, [])
            self.results[name] = None
            self._added.discard(name)

    def _outputs(self, statement: Statement, inputs: list[Recipe]) -> list[Recipe]:
        options, count = statement.options, len(statement.outputs)
        if not (inputs and count) or min(len(inputs), count) > 1:
            raise ValueError("one side must have one name, and the other at least one")
        if any(fusion in options for fusion in FUSIONS):
            return self._fusion(statement, inputs)
        if max(len(inputs), count) > 1:
            if set(options) != {"axis"}:
                raise ValueError("joining and splitting take the option axis, and no other")
            axis = options["axis"]
            return _split(inputs[0], [1] * count, axis) if count > 1 else [_join(inputs, axis)]
        (recipe,) = inputs
        if "permute" in options:
            recipe = _permuted(recipe, options["permute"])
        if name := options.get("dtype") or options.get("dst_dtype"):
            recipe = _cast(recipe, as_torch(name))
        return [recipe]

    def _fusion(self, statement: Statement, inputs: list[Recipe]) -> list[Recipe]:
        """A fused weight is a run of groups, each with its share of every part.

        `fused_qkv` has a group for each key head, and the others one for each process.
        """
        options, shares = statement.options, [1, 1]
        axis, groups = options.get("axis", 1), options.get("num_key_value_groups", 0)
        if "fused_ffn" not in options:
            heads = options.get("num_heads", 0)
            if not (heads and groups) or heads % groups:
                raise ValueError("num_heads must be a multiple of num_key_value_groups")
            shares = [heads // groups, 1, 1]
        if max(len(inputs), len(statement.outputs)) not in (1, len(shares)):
            raise ValueError(f"this fusion has {len(shares)} parts")
        by_head = "fused_qkv" in options
        if len(inputs) == 1:
            inputs = _split(inputs[0], shares, axis, groups if by_head else inputs[0].blocks)
        if len(statement.outputs) > 1:
            return inputs
        return [
            _join(inputs, axis, groups if by_head else self._blocks.get(statement.outputs[0], 1))
        ]


def _permuted(recipe: Recipe, order: Sequence[int]) -> Recipe:
    order = order or range(len(recipe.shape))[::-1]
    if sorted(order) != list(range(len(recipe.shape))):
        raise ValueError(f"{list(order)} does not permute the shape {list(recipe.shape)}")
    shape = tuple(recipe.shape[axis] for axis in order)
    return replace(
        recipe, shape=shape, read=lambda suffix: recipe.read(suffix).permute(tuple(order))
    )


def _cast(recipe: Recipe, dtype: torch.dtype) -> Recipe:
    """An optimiser's state keeps its precision."""
    return replace(recipe, read=lambda end: recipe.read(end) if end else recipe.read("").to(dtype))


def _resized(shape: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _split(whole: Recipe, shares: Sequence[int], axis: int, groups: int = 1) -> list[Recipe]:
    unit, rest = divmod(whole.shape[axis], groups * sum(shares))
    if rest:
        raise ValueError(f"axis {axis} of {list(whole.shape)} does not divide evenly")

    def part(start: int, size: int) -> Recipe:
        def read(suffix: str) -> torch.Tensor:
            grouped = whole.read(suffix).unflatten(axis, (groups, unit * sum(shares)))
            return grouped.narrow(axis + 1, start, size).flatten(axis, axis + 1)

        return replace(whole, shape=_resized(whole.shape, axis, groups * size), read=read)

    return [part(unit * sum(shares[:index]), unit * share) for index, share in enumerate(shares)]


def _join(parts: Sequence[Recipe], axis: int, groups: int = 1) -> Recipe:
    shapes = [part.shape for part in parts]
    if len({_resized(shape, axis, 0) for shape in shapes}) > 1 or any(
        s[axis] % groups for s in shapes
    ):
        raise ValueError(f"the shapes {[list(s) for s in shapes]} do not join along axis {axis}")

    def read(suffix: str) -> torch.Tensor:
        grouped = [p.read(suffix).unflatten(axis, (groups, p.shape[axis] // groups)) for p in parts]
        return torch.cat(grouped, axis + 1).flatten(axis, axis + 1)

    shape = _resized(shapes[0], axis, sum(shape[axis] for shape in shapes))
    return Recipe(shape, read, parts[0].origin)
