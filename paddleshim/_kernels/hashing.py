"""Hashing rows of ids into buckets, with xxHash's 64-bit function as Paddle does."""

from __future__ import annotations

import numpy as np
import torch

from paddleshim._core.kernel import kernel

_P1, _P2, _P3, _P4, _P5 = np.array(
    [
        0x9E3779B185EBCA87,
        0xC2B2AE3D27D4EB4F,
        0x165667B19E3779F9,
        0x85EBCA77C2B2AE63,
        0x27D4EB2F165667C5,
    ],
    np.uint64,
)


def _rotated(x: np.ndarray, bits: int) -> np.ndarray:
    return x << np.uint64(bits) | x >> np.uint64(64 - bits)


def _mixed(state: np.ndarray | np.uint64, word: np.ndarray) -> np.ndarray:
    return _rotated(state + word * _P2, 31) * _P1


def _xxh64(rows: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The hash of each row of 32-bit words, for each seed."""
    halves = rows.astype(np.uint64).T[:, :, None]
    words = halves[0:-1:2] | halves[1::2] << np.uint64(32)
    striped, seeds, zero = len(words) // 4 * 4, np.tile(seeds, (len(rows), 1)), np.uint64(0)
    state = seeds + _P5
    if striped:
        lanes = [seeds + _P1 + _P2, seeds + _P2, seeds, seeds - _P1]
        for at, word in enumerate(words[:striped]):
            lanes[at % 4] = _mixed(lanes[at % 4], word)
        state = np.add.reduce(list(map(_rotated, lanes, (1, 7, 12, 18))))
        for lane in lanes:
            state = (state ^ _mixed(zero, lane)) * _P1 + _P4
    state = state + np.uint64(4 * len(halves))
    for word in words[striped:]:
        state = _rotated(state ^ _mixed(zero, word), 27) * _P1 + _P4
    if len(halves) % 2:
        state = _rotated(state ^ halves[-1] * _P1, 23) * _P2 + _P3
    for bits, factor in ((33, _P2), (29, _P3)):
        state = (state ^ state >> np.uint64(bits)) * factor
    return state ^ state >> np.uint64(32)


@kernel(infer=lambda x, num_hash, _: x.with_shape([x.shape[0], num_hash, 1]))
def hashed_rows(x: torch.Tensor, num_hash: int, mod_by: int) -> torch.Tensor:
    """The bucket of each row under each of `num_hash` seeds. It is computed on the host."""
    if x.ndim != 2 or x.dtype not in (torch.int32, torch.int64) or mod_by < 1:
        raise ValueError("(InvalidArgument) hash takes a matrix of ids, and a positive mod_by")
    rows = x.cpu().contiguous().numpy().view(np.uint32)
    buckets = _xxh64(rows, np.arange(num_hash, dtype=np.uint64)) % np.uint64(mod_by)
    return torch.from_numpy(buckets.astype(np.int64)).to(x).unsqueeze(2)
