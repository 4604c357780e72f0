"""`DataFeeder`, and the argument checks of `paddle.base.data_feeder`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from paddleshim._core.aliases import PlaceLike
from paddleshim._core.place import as_device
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
from paddleshim.reader import Reader, batch
from paddleshim.static.places import cpu_places, cuda_places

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
        """Stack each field of the samples, in the dtype, shape and LoD levels of its variable."""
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

    def decorate_reader(
        self,
        reader: Reader,
        multi_devices: bool,
        num_places: int | None = None,
        drop_last: bool = True,
    ) -> Reader:
        """A reader of feeds, or with `multi_devices` of lists with a feed for each place."""

        def feeds() -> Iterator[Any]:
            if not multi_devices:
                yield from map(self.feed, reader())
                return
            on_cpu = as_device(self.place).type == "cpu"
            count = num_places or len(cpu_places() if on_cpu else cuda_places())
            for batches in batch(reader, count, drop_last)():
                yield list(self.feed_parallel(batches, count))

        return feeds
