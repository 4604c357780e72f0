"""`paddle.base.reader`: the loaders of data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim.io import DataLoader
from paddleshim.io.delivery import use_pinned_memory
from paddleshim.io.generator_loader import GeneratorLoader

__all__ = ["DataLoader", "PyReader", "use_pinned_memory"]


class PyReader(GeneratorLoader):
    """`DataLoader.from_generator` by its first name. `capacity` and the buffering are hints."""

    def __init__(
        self,
        feed_list: Sequence[Any] | None = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
    ) -> None:
        super().__init__(feed_list, iterable, return_list, drop_last=True)

    @property
    def _loader(self) -> GeneratorLoader:
        return self

    decorate_sample_generator = GeneratorLoader.set_sample_generator
    decorate_sample_list_generator = GeneratorLoader.set_sample_list_generator
    decorate_paddle_reader = GeneratorLoader.set_sample_list_generator
    decorate_batch_generator = GeneratorLoader.set_batch_generator
    decorate_tensor_provider = GeneratorLoader.set_batch_generator
