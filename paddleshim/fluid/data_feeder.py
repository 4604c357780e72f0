"""`DataFeeder`, and the argument checks of `paddle.base.data_feeder`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from paddleshim._core.aliases import PlaceLike
from paddleshim._ir.program import default_main_program
from paddleshim._ir.scope import DenseTensor
from paddleshim._ir.variable import Variable
from paddleshim.base.data_feeder import (
    check_dtype,
    check_type,
    check_variable_and_dtype,
    convert_dtype,
)
from paddleshim.io.generator_loader import _fit

__all__ = ["DataFeeder", "check_dtype", "check_type", "check_variable_and_dtype", "convert_dtype"]


class DataFeeder:
    """Turns lists of samples into feeds. The executor moves them to its own place."""

    def __init__(self, feed_list: Sequence[Any], place: PlaceLike, program: Any = None) -> None:
        block = (program or default_main_program()).global_block()
        self._variables = [block.var(item) if isinstance(item, str) else item for item in feed_list]
        if not all(isinstance(variable, Variable) for variable in self._variables):
            raise TypeError("feed_list must hold variables, or their names")
        self.feed_names, self.place = [variable.name for variable in self._variables], place

    def feed(self, iterable: Iterable[Sequence[Any]]) -> dict[str, DenseTensor]:
        """Stack each field of the samples, in the dtype and shape of its variable."""
        columns = list(zip(*iterable, strict=True))
        if len(columns) != len(self.feed_names):
            raise AssertionError(f"a sample has {len(columns)} fields, for {self.feed_names}")
        tensors = map(DenseTensor, map(_fit, columns, self._variables))
        return dict(zip(self.feed_names, tensors, strict=True))

    def feed_parallel(self, iterable: Iterable[Any], num_places: int | None = None) -> Any:
        """A feed for each place, from a list of samples for each."""
        batches = list(iterable)
        if num_places is not None and num_places != len(batches):
            raise ValueError(f"there are {len(batches)} batches for {num_places} places")
        return map(self.feed, batches)
