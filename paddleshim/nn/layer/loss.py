"""Loss functions as layers."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import get_default_dtype
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import classification
from paddleshim._kernels.loss import REDUCTIONS
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn import functional as F
from paddleshim.nn.layer.function_layer import FunctionLayer
from paddleshim.tensor.search import argmax


class _Loss(FunctionLayer):
    """A loss with a `reduction`."""

    _reductions: tuple[str, ...] = REDUCTIONS

    def __init__(self, name: str | None = None, **options: Any) -> None:
        super().__init__(name, **options)
        check_choice("reduction", super()._shown()["reduction"], self._reductions)

    def _shown(self) -> dict[str, Any]:
        return {}


class MSELoss(_Loss):
    """The squared error."""

    def __init__(self, reduction: str = "mean") -> None:
        super().__init__(reduction=reduction)

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(F.mse_loss, input, label, self.reduction)


class L1Loss(_Loss):
    """The absolute error."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(name, reduction=reduction)

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(F.l1_loss, input, label, self.reduction)


class SmoothL1Loss(_Loss):
    """The Huber loss: quadratic within `delta`, linear beyond. Otherwise that over `delta`."""

    def __init__(
        self,
        reduction: str = "mean",
        delta: float = 1.0,
        is_huber: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(name, reduction=reduction, delta=delta, is_huber=is_huber)

    @public(aliases={"target": "label"})
    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(F.smooth_l1_loss, input, label, self.reduction, self.delta, self.is_huber)


class CrossEntropyLoss(_Loss):
    """The cross entropy of logits against class indices, or against probabilities."""

    def __init__(
        self,
        weight: TensorBase | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> None:
        super().__init__(
            name,
            weight=weight,
            ignore_index=ignore_index,
            reduction=reduction,
            soft_label=soft_label,
            axis=axis,
            use_softmax=use_softmax,
            label_smoothing=label_smoothing,
        )

    @public(aliases={"target": "label"})
    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(
            F.cross_entropy,
            input,
            label,
            self.weight,
            self.ignore_index,
            self.reduction,
            self.soft_label,
            self.axis,
            self.use_softmax,
            self.label_smoothing,
        )


class NLLLoss(_Loss):
    """Minus the log-probability at each label."""

    def __init__(
        self,
        weight: TensorBase | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(name, _weight=weight, _ignore_index=ignore_index, _reduction=reduction)

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(
            F.nll_loss, input, label, self._weight, self._ignore_index, self._reduction
        )


class BCELoss(_Loss):
    """The binary cross entropy of probabilities."""

    def __init__(
        self, weight: TensorBase | None = None, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(name, weight=weight, reduction=reduction)

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(F.binary_cross_entropy, input, label, self.weight, self.reduction)


class BCEWithLogitsLoss(_Loss):
    """The binary cross entropy of logits."""

    def __init__(
        self,
        weight: TensorBase | None = None,
        reduction: str = "mean",
        pos_weight: TensorBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name, weight=weight, reduction=reduction, pos_weight=pos_weight)

    def forward(self, logit: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(
            F.binary_cross_entropy_with_logits,
            logit,
            label,
            self.weight,
            self.reduction,
            self.pos_weight,
        )


class KLDivLoss(_Loss):
    """The Kullback-Leibler divergence of `label` from the log-probabilities `input`."""

    _reductions = (*REDUCTIONS, "batchmean")

    def __init__(self, reduction: str = "mean", log_target: bool = False) -> None:
        super().__init__(reduction=reduction, log_target=log_target)

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(F.kl_div, input, label, self.reduction, self.log_target)


class PoissonNLLLoss(_Loss):
    """The negative log-likelihood of counts."""

    def __init__(
        self,
        log_input: bool = True,
        full: bool = False,
        epsilon: float = 1e-8,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        if epsilon <= 0:
            raise ValueError(f"epsilon must be positive, but it is {epsilon}")
        super().__init__(
            name, _log_input=log_input, _full=full, _epsilon=epsilon, _reduction=reduction
        )

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(
            F.poisson_nll_loss,
            input,
            label,
            self._log_input,
            self._full,
            self._epsilon,
            self._reduction,
        )


class GaussianNLLLoss(_Loss):
    """The negative log-likelihood under a normal distribution."""

    def __init__(
        self,
        full: bool = False,
        epsilon: float = 1e-6,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(name, full=full, epsilon=epsilon, reduction=reduction)

    def forward(self, input: TensorBase, label: TensorBase, variance: TensorBase) -> TensorLike:
        return self._call(
            F.gaussian_nll_loss, input, label, variance, self.full, self.epsilon, self.reduction
        )


class MarginRankingLoss(_Loss):
    """`max(0, margin - label * (input - other))`."""

    def __init__(
        self, margin: float = 0.0, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(name, margin=margin, reduction=reduction)

    def forward(self, input: TensorBase, other: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(F.margin_ranking_loss, input, other, label, self.margin, self.reduction)


class HingeEmbeddingLoss(_Loss):
    """`input` where the label is 1, and `max(0, margin - input)` where it is -1."""

    def __init__(
        self, margin: float = 1.0, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(name, margin=margin, reduction=reduction)

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(F.hinge_embedding_loss, input, label, self.margin, self.reduction)


class CosineEmbeddingLoss(_Loss):
    """`1 - cosine` where the label is 1, and `max(0, cosine - margin)` where it is -1."""

    def __init__(self, margin: float = 0, reduction: str = "mean", name: str | None = None) -> None:
        if not -1 <= margin <= 1:
            raise ValueError(f"margin must be between -1 and 1, but it is {margin}")
        super().__init__(name, margin=margin, reduction=reduction)

    def forward(self, input1: TensorBase, input2: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(
            F.cosine_embedding_loss, input1, input2, label, self.margin, self.reduction
        )


class SoftMarginLoss(_Loss):
    """The logistic loss against labels of 1 and -1."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(name, reduction=reduction)

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(F.soft_margin_loss, input, label, self.reduction)


class MultiLabelSoftMarginLoss(_Loss):
    """The binary cross entropy of logits, averaged over the last axis."""

    def __init__(
        self, weight: TensorBase | None = None, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(name, weight=weight, reduction=reduction)

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(F.multi_label_soft_margin_loss, input, label, self.weight, self.reduction)


class MultiMarginLoss(_Loss):
    """The hinge loss of every other class against the label's."""

    def __init__(
        self,
        p: int = 1,
        margin: float = 1.0,
        weight: TensorBase | None = None,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(name, p=p, margin=margin, weight=weight, reduction=reduction)

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(
            F.multi_margin_loss, input, label, self.p, self.margin, self.weight, self.reduction
        )


class MultiLabelMarginLoss(_Loss):
    """The hinge loss of every other class against each listed one."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(name, reduction=reduction)

    def forward(self, input: TensorBase, label: TensorBase) -> TensorLike:
        return self._call(F.multi_label_margin_loss, input, label, self.reduction)


class TripletMarginLoss(_Loss):
    """By how much `negative` fails to be `margin` further from `input` than `positive` is."""

    def __init__(
        self,
        margin: float = 1.0,
        p: float = 2.0,
        epsilon: float = 1e-6,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(name, margin=margin, p=p, epsilon=epsilon, swap=swap, reduction=reduction)

    def forward(self, input: TensorBase, positive: TensorBase, negative: TensorBase) -> TensorLike:
        return self._call(
            F.triplet_margin_loss,
            input,
            positive,
            negative,
            self.margin,
            self.p,
            self.epsilon,
            self.swap,
            self.reduction,
        )


class TripletMarginWithDistanceLoss(_Loss):
    """The triplet margin loss under any distance."""

    def __init__(
        self,
        distance_function: Callable[[Any, Any], Any] | None = None,
        margin: float = 1.0,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(
            name, distance_function=distance_function, margin=margin, swap=swap, reduction=reduction
        )

    def forward(self, input: TensorBase, positive: TensorBase, negative: TensorBase) -> TensorLike:
        return self._call(
            F.triplet_margin_with_distance_loss,
            input,
            positive,
            negative,
            self.distance_function,
            self.margin,
            self.swap,
            self.reduction,
        )


class CTCLoss(_Loss):
    """The connectionist temporal classification loss, of logits `[time, batch, classes]`."""

    def __init__(
        self, blank: int = 0, reduction: str = "mean", zero_infinity: bool = False
    ) -> None:
        super().__init__(blank=blank, reduction=reduction, zero_infinity=zero_infinity)

    def forward(
        self,
        log_probs: TensorBase,
        labels: TensorBase,
        input_lengths: TensorBase,
        label_lengths: TensorBase,
        norm_by_times: bool = False,
    ) -> TensorLike:
        return self._call(
            F.ctc_loss,
            log_probs,
            labels,
            input_lengths,
            label_lengths,
            self.blank,
            self.reduction,
            norm_by_times,
            self.zero_infinity,
        )


class RNNTLoss(_Loss):
    """The transducer loss, of log-probabilities `[batch, time, labels + 1, classes]`."""

    def __init__(
        self,
        blank: int = 0,
        fastemit_lambda: float = 0.001,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(name, blank=blank, fastemit_lambda=fastemit_lambda, reduction=reduction)

    def forward(
        self,
        input: TensorBase,
        label: TensorBase,
        input_lengths: TensorBase,
        label_lengths: TensorBase,
    ) -> TensorLike:
        return self._call(
            F.rnnt_loss,
            input,
            label,
            input_lengths,
            label_lengths,
            self.blank,
            self.fastemit_lambda,
            self.reduction,
        )


class HSigmoidLoss(FunctionLayer):
    """The hierarchical sigmoid loss. With `is_custom`, `num_classes` counts inner nodes."""

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        if num_classes < 2 and not is_custom:
            raise ValueError(f"num_classes must be at least 2, but it is {num_classes}")
        super().__init__(
            name,
            _feature_size=feature_size,
            _num_classes=num_classes,
            _is_custom=is_custom,
            _is_sparse=is_sparse,
            _dtype=get_default_dtype(),
        )
        nodes = num_classes if is_custom else num_classes - 1
        self.weight = self.create_parameter([nodes, feature_size], weight_attr, self._dtype)
        self.bias = self.create_parameter([nodes, 1], bias_attr, self._dtype, is_bias=True)

    def forward(
        self,
        input: TensorBase,
        label: TensorBase,
        path_table: TensorBase | None = None,
        path_code: TensorBase | None = None,
    ) -> TensorLike:
        tree = self._num_classes, self.weight, self.bias, path_table, path_code
        return self._call(F.hsigmoid_loss, input, label, *tree)


class AdaptiveLogSoftmaxWithLoss(FunctionLayer):
    """A softmax over very many classes, which gives the rare ones narrower clusters of their own.

    As in Paddle, `tail_weights` is a plain list, so `parameters()` and `state_dict()` lack them.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
    ) -> None:
        bounds = [0, *cutoffs, n_classes]
        if len(bounds) < 3 or any(a >= b or int(b) != b for a, b in itertools.pairwise(bounds)):
            raise ValueError(
                "cutoffs should be a sequence of unique, positive integers sorted in an "
                f"increasing order, where each value is between 1 and n_classes-1, not {cutoffs}"
            )
        super().__init__(
            name,
            in_features=in_features,
            n_classes=n_classes,
            cutoffs=bounds[1:],
            div_value=div_value,
        )
        self._dtype = get_default_dtype()
        self.shortlist_size, self.n_clusters = bounds[1], len(bounds) - 2
        self.head_size = self.shortlist_size + self.n_clusters

        def matrix(*shape: int) -> Any:
            return self.create_parameter(shape, weight_attr, self._dtype)

        self.head_weight = matrix(in_features, self.head_size)
        self.head_bias = self.create_parameter(
            [self.head_size], bias_attr if head_bias else False, self._dtype, is_bias=True
        )
        self.tail_weights = []
        for depth, (start, stop) in enumerate(itertools.pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**depth)
            self.tail_weights.append([matrix(in_features, width), matrix(width, stop - start)])

    def forward(self, input: TensorBase, label: TensorBase) -> Sequence[TensorLike]:
        weights = self.head_weight, self.tail_weights, self.cutoffs, self.head_bias
        return self._call(F.adaptive_log_softmax_with_loss, input, label, *weights)

    def log_prob(self, input: TensorBase) -> TensorLike:
        """The log-probability of every class."""
        tails = [weight for pair in self.tail_weights for weight in pair]
        return classification.adaptive_log_softmax(input, self.head_weight, self.head_bias, tails)

    def predict(self, input: TensorBase) -> TensorLike:
        """The likeliest class of each row."""
        return argmax(self.log_prob(input), axis=1)


HuberLoss = SmoothL1Loss

export(globals())
