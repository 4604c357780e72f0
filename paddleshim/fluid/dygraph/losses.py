"""The eager layers that compute losses."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import legacy
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn import BCELoss, L1Loss, Layer, MSELoss, NLLLoss
from paddleshim.static.nn.loss import _noise
from paddleshim.tensor import to_tensor


class NCE(Layer):
    """Each row's noise-contrastive loss, over its labels and (by default 10) sampled classes."""

    def __init__(
        self,
        num_total_classes: int,
        dim: int,
        sample_weight: TensorBase | None = None,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        num_neg_samples: int | None = None,
        sampler: str = "uniform",
        custom_dist: Sequence[float] | None = None,
        seed: int = 0,
        is_sparse: bool = False,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._noise = _noise(sampler, num_total_classes, custom_dist)
        self._negatives = 10 if num_neg_samples is None else int(num_neg_samples)
        self._seed = seed
        self.weight = self.create_parameter([num_total_classes, dim], param_attr, dtype)
        self.bias = self.create_parameter([num_total_classes, 1], bias_attr, dtype, is_bias=True)

    def forward(
        self, input: TensorBase, label: TensorBase, sample_weight: TensorBase | None = None
    ) -> TensorLike:
        """As in Paddle, the rows have the weights that are given here, not the constructor's."""
        sampling = to_tensor(self._noise, input.dtype), self._negatives, self._seed
        losses, *_ = legacy.nce(input, label, self.weight, self.bias, sample_weight, *sampling)
        return losses / (self._negatives + 1)


__all__ = ["NCE", "BCELoss", "L1Loss", "MSELoss", "NLLLoss"]
