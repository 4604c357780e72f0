"""The loader that `DataLoader.from_generator` returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core import convert
from paddleshim._core.errors import EOFException
from paddleshim._core.lod import Level, checked, with_lod
from paddleshim._core.spec import UNKNOWN
from paddleshim._ir.program import default_main_program
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._ir.scope import DenseTensor
from paddleshim.io import delivery
from paddleshim.reader import Reader, batch

_CPU = torch.device("cpu")


def _tensor(data: Any, dtype: torch.dtype | None = None) -> torch.Tensor:
    tensor = convert.from_data(np.asarray(data), dtype, _CPU)
    return data.grouping(tensor, "a batch") if isinstance(data, DenseTensor) else tensor


def _rows(sequences: Sequence[Any], dtype: torch.dtype) -> torch.Tensor:
    """The rows of these sequences, end to end."""
    filled = [np.asarray(sequence) for sequence in sequences if len(sequence)]
    return _tensor(np.concatenate(filled) if filled else [], dtype)


def _fit(column: Sequence[Any], variable: Any) -> torch.Tensor:
    """One field of every sample, in the dtype, the rank and the LoD levels of its variable."""
    dtype = variable._spec.dtype
    if not variable.lod_level:
        return _ranked(_tensor([np.asarray(field) for field in column], dtype), variable)
    try:
        lod = [Level.of_lengths(list(map(len, column)))]
        while len(lod) < variable.lod_level:
            column = [inner for outer in column for inner in outer]
            lod.append(Level.of_lengths(list(map(len, column))))
    except TypeError:
        raise TypeError(
            f"{variable.name} has lod_level={variable.lod_level}, "
            "so each sample must give it sequences that are nested as deeply"
        ) from None
    rows = _ranked(_rows(column, dtype), variable)
    return with_lod(rows, checked(tuple(lod), rows, variable.name))


def _ranked(tensor: torch.Tensor, variable: Any) -> torch.Tensor:
    spec = variable._spec
    if tensor.ndim == spec.ndim or not spec.ndim:
        return tensor
    try:
        return tensor.reshape(UNKNOWN, *spec.shape[1:])
    except RuntimeError:
        raise ValueError(
            f"{variable.name} has the shape {list(spec.shape)}, "
            f"but a batch for it has the shape {list(tensor.shape)}"
        ) from None


class GeneratorLoader:
    """Batches from a reader.

    Iterate over it; or, if it is not `iterable`, call `start()`, run the program until it raises
    `EOFException`, and call `reset()`.
    """

    def __init__(
        self, feed_list: Sequence[Any] | None, iterable: bool, return_list: bool, drop_last: bool
    ) -> None:
        self._eager = in_dynamic_mode()
        if not self._eager and not feed_list:
            raise ValueError("in static mode, DataLoader.from_generator needs a feed_list")
        self.iterable = iterable or self._eager
        self._feed_list = [] if self._eager else list(feed_list or ())
        self._return_list = return_list
        self._drop_last = drop_last
        self._reader: Reader | None = None
        self._running: Iterator[list[Any]] | None = None
        if not self.iterable:
            default_main_program().readers.append(self)

    def set_batch_generator(self, reader: Reader, places: Any = None) -> GeneratorLoader:
        """Read from a generator of batches, each a list with an array for every field."""
        self._reader, self._devices = reader, delivery.as_devices(places)
        self._stacks = False
        return self

    def set_sample_list_generator(self, reader: Reader, places: Any = None) -> GeneratorLoader:
        """Read from a generator of lists of samples, such as `paddle.batch` makes."""
        self.set_batch_generator(reader, places)
        self._stacks = True
        return self

    def set_sample_generator(
        self, reader: Reader, batch_size: int, drop_last: bool = True, places: Any = None
    ) -> GeneratorLoader:
        """Read from a generator of single samples."""
        return self.set_sample_list_generator(batch(reader, batch_size, drop_last), places)

    def _stack(self, samples: Sequence[Any]) -> list[torch.Tensor]:
        columns = list(zip(*samples, strict=True))
        if self._eager:
            return [_tensor([np.asarray(field) for field in column]) for column in columns]
        if len(columns) != len(self._feed_list):
            raise ValueError(
                f"a sample has {len(columns)} fields, but feed_list has {len(self._feed_list)}"
            )
        return list(map(_fit, columns, self._feed_list))

    def _batches(self) -> Iterator[list[torch.Tensor]]:
        if self._reader is None:
            raise AssertionError("the loader has no data; call one of its set_*_generator methods")
        if self._stacks:
            return map(self._stack, self._reader())
        return ([_tensor(field) for field in fields] for fields in self._reader())

    def __iter__(self) -> Iterator[Any]:
        if not self.iterable:
            raise AssertionError("this loader is not iterable; use start() and reset()")
        if self._eager:
            return delivery.as_tensors(self._batches(), self._devices[0])
        feed_list = None if self._return_list else self._feed_list
        return delivery.per_place(self._batches(), self._devices, feed_list, self._drop_last)

    def __call__(self) -> Iterator[Any]:
        return iter(self)

    def start(self) -> None:
        """Begin an epoch: each run of the program now takes a batch."""
        if self.iterable:
            raise AssertionError("start() is for a loader made with iterable=False")
        self._running = delivery.per_place(self._batches(), [_CPU], self._feed_list)

    def reset(self) -> None:
        """End the epoch."""
        if self.iterable:
            raise AssertionError("reset() is for a loader made with iterable=False")
        self._running = None

    def _reset(self) -> None:
        self._running = None

    def next_feed(self) -> dict[str, Any]:
        """What the executor adds to the feed of a run: nothing, outside an epoch."""
        if self._running is None:
            return {}
        for (feed,) in self._running:
            return feed
        raise EOFException("There is no next data.")
