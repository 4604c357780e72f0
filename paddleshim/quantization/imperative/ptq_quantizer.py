"""What `ImperativePTQ` finds its scales with."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim import nn
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor
from paddleshim._kernels.thresholds import least_divergent, percentile_bin


def _magnitudes(tensor: Tensor) -> Any:
    return tensor._t.detach().abs().float().cpu().numpy()


class BaseQuantizer(metaclass=abc.ABCMeta):
    """Sees samples of some tensors, and then puts a scale for each in `thresholds`."""

    def __init__(self, quant_bits: int = 8) -> None:
        if quant_bits not in range(1, 17):
            raise AssertionError(f"quant_bits must be from 1 to 16, not {quant_bits!r}")
        self.quant_bits = quant_bits
        self.abs_max_vals: list[Any] = []
        self.thresholds: list[Any] = []

    @abc.abstractmethod
    def sample_data(self, layer: nn.Layer, tensors: Sequence[Tensor]) -> None:
        """Take note of a layer's inputs, outputs or weights."""

    @abc.abstractmethod
    def cal_thresholds(self) -> None:
        """Set `thresholds` from all the samples."""


class AbsmaxQuantizer(BaseQuantizer):
    """The largest magnitude that was seen."""

    def _largest(self, layer: nn.Layer, magnitudes: Any) -> Any:
        return magnitudes.max()

    def sample_data(self, layer: nn.Layer, tensors: Sequence[Tensor]) -> None:
        new = [self._largest(layer, _magnitudes(tensor)) for tensor in tensors]
        pairs = zip(self.abs_max_vals or new, new, strict=True)
        self.abs_max_vals = [np.maximum(*pair).tolist() for pair in pairs]

    def cal_thresholds(self) -> None:
        self.thresholds = self.abs_max_vals


class PerChannelAbsmaxQuantizer(AbsmaxQuantizer):
    """The largest magnitude in each output channel of a weight."""

    def _largest(self, layer: nn.Layer, magnitudes: Any) -> Any:
        axis = int(isinstance(layer, (nn.Linear, nn.Conv2DTranspose)))
        return magnitudes.swapaxes(0, axis).reshape(magnitudes.shape[axis], -1).max(1)


class BaseHistQuantizer(BaseQuantizer):
    """Keeps a histogram of each tensor's magnitudes, whose range grows with the samples."""

    def __init__(self, quant_bits: int = 8, bins: int = 1024, upsample_bins: int = 64) -> None:
        super().__init__(quant_bits)
        self.bins, self.upsample_bins = bins, upsample_bins
        self.hists: list[Any] = []

    def sample_data(self, layer: nn.Layer, tensors: Sequence[Tensor]) -> None:
        if not self.hists:
            self.abs_max_vals, self.hists = [0.0] * len(tensors), [None] * len(tensors)
        for index, magnitudes in enumerate(map(_magnitudes, tensors)):
            if largest := float(magnitudes.max()):
                top, earlier = self._widened(self.abs_max_vals[index], self.hists[index], largest)
                self.abs_max_vals[index] = top
                self.hists[index] = earlier + np.histogram(magnitudes, self.bins, (0, top))[0]

    def _widened(self, top: float, counts: Any, largest: float) -> tuple[float, Any]:
        """A range that reaches `largest`, in whole steps of a finer grid, and the counts in it."""
        if counts is None or largest <= top:
            return max(top, largest), 0 if counts is None else counts
        steps = math.ceil(largest * self.upsample_bins / top)
        edges = np.arange(self.bins + 1)
        below = np.interp(edges * steps / self.upsample_bins, edges, [0, *np.cumsum(counts)])
        return top * steps / self.upsample_bins, np.diff(below)

    @abc.abstractmethod
    def _threshold(self, counts: Any, bin_width: float) -> float: ...

    def cal_thresholds(self) -> None:
        self.thresholds = [
            0.0 if counts is None else self._threshold(counts, top / self.bins)
            for top, counts in zip(self.abs_max_vals, self.hists, strict=True)
        ]


class HistQuantizer(BaseHistQuantizer):
    """The magnitude that `hist_percent` of the elements are below."""

    def __init__(
        self,
        quant_bits: int = 8,
        bins: int = 1024,
        upsample_bins: int = 64,
        hist_percent: float = 0.99999,
    ) -> None:
        super().__init__(quant_bits, bins, upsample_bins)
        self.hist_percent = hist_percent

    def _threshold(self, counts: Any, bin_width: float) -> float:
        return (percentile_bin(counts, self.hist_percent) - 0.5) * bin_width


class KLQuantizer(BaseHistQuantizer):
    """The threshold that changes the distribution least."""

    def _threshold(self, counts: Any, bin_width: float) -> float:
        return least_divergent(counts, bin_width, self.quant_bits)


SUPPORT_ACT_QUANTIZERS = [AbsmaxQuantizer, HistQuantizer, KLQuantizer]
SUPPORT_WT_QUANTIZERS = [AbsmaxQuantizer, PerChannelAbsmaxQuantizer]

export(globals())
