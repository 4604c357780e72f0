"""The inputs of programs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.aliases import DTypeLike
from paddleshim._core.dtype import VarType
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim.base.reader import PyReader
from paddleshim.fluid import input as exact


def data(
    name: str,
    shape: Sequence[int | None],
    append_batch_size: bool = True,
    dtype: DTypeLike = "float32",
    lod_level: int = 0,
    type: VarType = VarType.DENSE_TENSOR,
    stop_gradient: bool = True,
) -> Any:
    """Declare a feed, and switch to static mode. A fully known shape gains a batch axis."""
    check_choice("type", type, [VarType.DENSE_TENSOR])
    if not isinstance(shape, (list, tuple)):
        raise TypeError(f"shape must be a list or a tuple, but received {shape!r}")
    batched = append_batch_size and all(size is not None and size >= 0 for size in shape)
    variable = exact.data(name, [-1, *shape] if batched else shape, dtype, lod_level)
    variable.stop_gradient = stop_gradient
    variable.need_check_feed = False  # as in Paddle, whose scripts rely on it
    return variable


def create_py_reader_by_data(
    capacity: int, feed_list: Sequence[Any], name: str | None = None, use_double_buffer: bool = True
) -> PyReader:
    """A reader that feeds these variables at each run, between `start()` and `reset()`."""
    return PyReader(feed_list, capacity, use_double_buffer, iterable=False)


def py_reader(
    capacity: int,
    shapes: Sequence[Any],
    dtypes: Sequence[Any],
    lod_levels: Sequence[int] | None = None,
    name: str | None = None,
    use_double_buffer: bool = True,
) -> PyReader:
    """A reader that feeds new variables, which `read_file` gives."""
    prefix = name or unique_name.generate("py_reader")
    fields = zip(shapes, dtypes, lod_levels or [0] * len(shapes), strict=True)
    variables = [exact.data(f"{prefix}.field_{at}", *field) for at, field in enumerate(fields)]
    return create_py_reader_by_data(capacity, variables)


def double_buffer(reader: PyReader, place: object = None, name: str | None = None) -> PyReader:
    """A hint, so it returns the reader as it is."""
    return reader


def read_file(reader: PyReader) -> Any:
    """The variables that a reader feeds."""
    variables = reader._feed_list
    return variables[0] if len(variables) == 1 else list(variables)


export(globals())
