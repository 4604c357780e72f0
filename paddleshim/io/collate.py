"""From samples to a batch."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor, wrap


def map_fields(function: Callable[[Any], Any], batch: Any) -> Any:
    """`function` of each field of a nest, in which sequences become lists and mappings dicts."""
    if isinstance(batch, Mapping):
        return {key: map_fields(function, field) for key, field in batch.items()}
    if isinstance(batch, Sequence) and not isinstance(batch, (str, bytes)):
        return [map_fields(function, field) for field in batch]
    return function(batch)


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stack each field of the samples along a new first axis. Strings stay in a list."""
    first = batch[0]
    if isinstance(first, np.ndarray):
        return np.stack(batch)
    if isinstance(first, Tensor):
        return wrap(torch.stack([sample._t for sample in batch]))
    if isinstance(first, (numbers.Number, np.bool_)):
        return np.array(batch)
    if isinstance(first, (str, bytes)):
        return batch
    if isinstance(first, Mapping):
        return {key: default_collate_fn([sample[key] for sample in batch]) for key in first}
    if isinstance(first, Sequence):
        if any(len(sample) != len(first) for sample in batch):
            raise RuntimeError("the samples of a batch have different numbers of fields")
        return [default_collate_fn(field) for field in zip(*batch, strict=True)]
    raise TypeError(
        "a sample holds tensors, arrays, numbers and strings, in dicts and lists; "
        f"give a collate_fn for {type(first).__name__}"
    )


def default_convert_fn(batch: Any) -> Any:
    """A sample that is a batch already, in plain lists and dicts."""
    return map_fields(lambda field: field, batch)


export(globals())
