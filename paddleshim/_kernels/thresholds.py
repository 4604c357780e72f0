"""Choosing the largest magnitude to represent, from a histogram of those that were seen."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def percentile_bin(counts: NDArray[np.number], share: float) -> int:
    """The first bin by which this share of the elements has been counted."""
    reached = np.cumsum(counts / counts.sum(dtype="float64")) >= share
    return int(reached.argmax()) if reached.any() else len(counts) - 1


def least_divergent(counts: NDArray[np.number], bin_width: float, bits: int) -> float:
    """The threshold in the upper half of the bins at which rounding loses least information.

    It minimises the Kullback-Leibler divergence between the clipped histogram and the same one
    merged into as many bins as there are positive levels.
    """
    counts, levels = counts.astype("float64"), 2 ** (bits - 1) - 1
    middle = (len(counts) - 1) // 2
    if middle < levels:
        raise ValueError(f"{len(counts)} bins are too few to choose a threshold for {bits} bits")
    ends = [end for end in range(middle, len(counts)) if counts[end - 1]]
    if ends:
        end = min(ends, key=lambda end: _divergence(counts, end, levels))
    else:
        end = max(np.flatnonzero(counts[: middle + 1]).tolist(), default=0)
    return float((end + 0.5) * bin_width)


def _divergence(counts: NDArray[np.number], end: int, levels: int) -> float:
    clipped = counts[:end].copy()
    clipped[-1] += counts[end:].sum()
    level = np.minimum(np.arange(end) // (end // levels), levels - 1)
    used = clipped > 0
    totals, sizes = np.bincount(level, counts[:end]), np.bincount(level, used)
    p, q = clipped[used], totals[level[used]] / sizes[level[used]]
    return float(np.sum(p * np.log(p * q.sum() / (q * p.sum()))) / p.sum())
