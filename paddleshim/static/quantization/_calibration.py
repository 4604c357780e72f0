"""Finding an activation's scale from batches of its values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddleshim._kernels.thresholds import least_divergent, percentile_bin

ALGORITHMS = ("KL", "hist", "avg", "mse", "emd", "abs_max")
_BINS = 2048


class Calibration:
    """Give it every batch through `measure`; if it `needs_histogram`, again through `count`."""

    def __init__(self, algorithm: str, bits: int, share: float, keeps_sign: bool) -> None:
        self._algorithm, self._bits, self._share = algorithm, bits, share
        self._keeps_sign = keeps_sign
        self.needs_histogram = algorithm in ("KL", "hist")
        self._low, self._high = math.inf, 0.0
        self._means: list[float] = []
        self._least_loss, self._best = math.inf, 0.0
        self._counts, self._bin_width = np.zeros(_BINS, "int64"), 0.0

    def measure(self, values: Any) -> None:
        """Take note of a batch."""
        sizes = np.abs(np.atleast_1d(values))
        largest = float(sizes.max())
        self._low, self._high = min(self._low, float(sizes.min())), max(self._high, largest)
        self._means.append(float(sizes.reshape(len(sizes), -1).max(1).mean()))
        if self._algorithm in ("mse", "emd"):
            for share in np.arange(30, 100, 2) / 100:
                scale = float(share) * (largest or 1e-8)
                if (loss := self._loss(values, scale)) <= self._least_loss:
                    self._least_loss, self._best = loss, scale

    def _loss(self, values: Any, scale: float) -> float:
        bound = 2 ** (self._bits - 1) - 1
        lowest = -bound - 1 if self._keeps_sign else 0
        rounded = np.round(values / scale * bound).clip(lowest, bound) / bound * scale
        if self._algorithm == "mse":
            return float(np.mean((values - rounded) ** 2))
        return float(abs(values.mean() - rounded.mean()) + abs(values.std() - rounded.std()))

    def count(self, values: Any) -> None:
        """Add a batch to the histogram, whose range `measure` has found."""
        edges = np.histogram_bin_edges([], _BINS, (self._low, self._high))
        self._counts += np.histogram(np.abs(values), edges)[0]
        self._bin_width = float(edges[1] - edges[0])

    def scale(self) -> float:
        """The largest magnitude to represent."""
        if not self._means:
            return 0.0
        if self._algorithm == "KL":
            return least_divergent(self._counts, self._bin_width, self._bits)
        if self._algorithm == "hist":
            return (percentile_bin(self._counts, self._share) + 0.5) * self._bin_width
        if self._algorithm == "avg":
            return float(np.mean(self._means))
        return self._high if self._algorithm == "abs_max" else self._best
