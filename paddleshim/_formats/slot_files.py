"""The text files that a `QueueDataset` or an `InMemoryDataset` reads.

A line is one sample. For each slot in turn it has the number of values, and then the values.
"""

from __future__ import annotations

import gzip
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import IO, Any

import numpy as np
import torch

from paddleshim._core.spec import UNKNOWN
from paddleshim._ir.scope import DenseTensor
from paddleshim._ir.variable import Variable

#: The values of each slot.
Sample = list[list[Any]]


def _lines(path: str, command: str) -> Iterator[bytes]:
    """The lines that a shell command prints when it reads a file, which may be gzipped."""
    with ExitStack() as stack:
        source: IO[bytes] = stack.enter_context(open(path, "rb"))
        if path.endswith(".gz"):
            packed = stack.enter_context(gzip.open(source))
            source = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(packed, source)
            source.seek(0)
        if command.strip() in ("", "cat"):
            yield from source
            return
        process = subprocess.Popen(command, shell=True, stdin=source, stdout=subprocess.PIPE)
        yield from stack.enter_context(process).stdout or ()
        if process.wait():
            raise RuntimeError(f"{command!r} ended with the status {process.returncode} on {path}")


def _signed(word: bytes) -> int:
    """Ids are hashes of 64 bits, and the large ones wrap round."""
    return (int(word) + 2**63) % 2**64 - 2**63


def _sample(words: list[bytes], slots: Sequence[Variable]) -> Sample:
    sample, at = [], 0
    for slot in slots:
        count = int(words[at]) if at < len(words) else 0
        values, at = words[at + 1 : at + 1 + count], at + 1 + count
        if count <= 0 or len(values) < count:
            raise ValueError(f"the slot {slot.name} needs a positive count, and so many values")
        sample.append(list(map(float if slot._spec.dtype.is_floating_point else _signed, values)))
    return sample


def samples(path: str, command: str, slots: Sequence[Variable]) -> Iterator[Sample]:
    """The samples of one file. What follows the last slot of a line is left unread."""
    lines = (line for chunk in _lines(path, command) for line in chunk.splitlines())  # also at CR
    for number, line in enumerate(lines, 1):
        if words := line.split():
            try:
                yield _sample(words, slots)
            except ValueError as error:
                where = f"line {number} of {path}, after {command!r}"
                raise ValueError(f"(InvalidArgument) {where}: {error}") from None


def feed(batch: Sequence[Sample], slots: Sequence[Variable]) -> dict[str, DenseTensor]:
    """Each slot in its declared shape. One that has a LoD level gets a sequence for each sample."""
    tensors = {}
    for slot, column in zip(slots, zip(*batch, strict=True), strict=True):
        spec = slot.versions[0].spec
        flat = torch.tensor([value for values in column for value in values], dtype=spec.dtype)
        row, lengths = spec.shape[1:], np.array(list(map(len, column)))
        shape = (len(batch), *row) if UNKNOWN in row else (UNKNOWN, *row)
        width = abs(int(np.prod(row)))
        if (lengths % width).any() or (UNKNOWN in row and len(set(lengths)) > 1):
            raise ValueError(
                f"(InvalidArgument) the slot {slot.name} has the shape {list(spec.shape)}, "
                f"which samples of {sorted(set(lengths.tolist()))} values do not fill"
            )
        tensors[slot.name] = DenseTensor(flat.reshape(shape))
        if slot.lod_level:
            tensors[slot.name].set_recursive_sequence_lengths([(lengths // width).tolist()])
    return tensors
