"""From batches of CPU tensors to what a loader yields in each mode."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch

from paddleshim._core.lod import grouped_like
from paddleshim._core.mode import mode
from paddleshim._core.place import as_device
from paddleshim._core.tensor import wrap
from paddleshim._ir.scope import DenseTensor
from paddleshim.io.collate import map_fields
from paddleshim.reader import _chunks


def as_devices(places: Any) -> list[torch.device]:
    """The device of one place, or of each in a list."""
    return [as_device(p) for p in (places if isinstance(places, (list, tuple)) else [places])]


_pinned = True


def use_pinned_memory(*args: bool) -> bool | None:
    """Say whether batches go to a GPU by way of page-locked memory; or, given a bool, set that."""
    global _pinned
    if not args:
        return _pinned
    if len(args) > 1 or not isinstance(args[0], bool):
        raise AssertionError(f"use_pinned_memory takes nothing or one bool, not {args}")
    _pinned = args[0]
    return None


def _sent(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """A copy to a GPU from page-locked memory does not make the step wait."""
    if device.type == "cuda" and tensor.is_cpu and _pinned:
        sent = tensor.contiguous().pin_memory().to(device, non_blocking=True)
    else:
        sent = tensor.to(device)
    return grouped_like(sent, tensor)


def _held(batch: Any, holder: Callable[[torch.Tensor], Any], device: torch.device) -> Any:
    return map_fields(lambda t: holder(_sent(t, device)) if torch.is_tensor(t) else t, batch)


def as_feed(batch: Any, feed_list: Sequence[Any], device: torch.device) -> dict[str, DenseTensor]:
    """A feed that gives the batch's tensors to these variables, in order."""
    fields: list[Any] = []
    map_fields(fields.append, batch)
    tensors = [DenseTensor(_sent(field, device)) for field in fields if torch.is_tensor(field)]
    if len(tensors) != len(feed_list):
        raise ValueError(f"a batch has {len(tensors)} tensors, but feed_list has {len(feed_list)}")
    return {variable.name: tensor for variable, tensor in zip(feed_list, tensors, strict=True)}


def eagerly(batches: Iterable[Any]) -> Iterator[Any]:
    """The batches, each made in plain eager mode, whichever mode its consumer is in."""
    iterator, end = iter(batches), object()

    def advance() -> Any:
        with mode.using(recorder=None, autocast=None):
            return next(iterator, end)

    return iter(advance, end)


def as_tensors(batches: Iterable[Any], device: torch.device) -> Iterator[Any]:
    """Eager mode: each batch as Tensors."""
    return (_held(batch, wrap, device) for batch in eagerly(batches))


def per_place(
    batches: Iterable[Any],
    devices: Sequence[torch.device],
    feed_list: Sequence[Any] | None,
    drop_last: bool = True,
) -> Iterator[list[Any]]:
    """Static mode: a batch for each place, as a feed if there is a `feed_list`."""
    return (
        [
            as_feed(batch, feed_list, device) if feed_list else _held(batch, DenseTensor, device)
            for batch, device in zip(group, devices, strict=False)
        ]
        for group in _chunks(eagerly(batches), len(devices), drop_last)
    )
