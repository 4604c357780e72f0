"""Layers of recommenders and retrieval models, most of them one of Paddle's operators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.parameter import persistent
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import candidates
from paddleshim._ops.builders import apply
from paddleshim.framework.param_attr import ParamAttr, ParamAttrLike
from paddleshim.nn import functional as F
from paddleshim.nn.initializer import Constant
from paddleshim.static.nn.building import Owner, activate, channels
from paddleshim.tensor import full, log, randint, take_along_axis

#: The parameters of `data_norm`: the key of `param_attr` for each, and its first value by default.
_SUMS = {
    "batch_size": ("batch_size", 1e4),
    "batch_sum": ("batch_sum", 0.0),
    "batch_square_sum": ("batch_square", 1e4),
}
_AFFINE = {"scale_w": ("scale_w", 1.0), "bias": ("bias", 0.0)}


def data_norm(
    input: TensorBase,
    act: str | None = None,
    epsilon: float = 1e-05,
    param_attr: Mapping[str, float] | None = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    slot_dim: int = -1,
    sync_stats: bool = False,
    summary_decay_rate: float = 0.9999999,
    enable_scale_and_shift: bool = False,
) -> TensorLike:
    """Normalise each column by running sums, whose first values `param_attr` may give.

    As on Paddle's CPU, the sums are parameters, and a batch's own sums are their gradients.
    """
    check_choice("data_layout", data_layout, ("NCHW", "NHWC"))
    unique_name.skip_unnamed(3)
    owner, size = Owner("data_norm", name, input), [channels(input, data_layout)]
    given = param_attr if isinstance(param_attr, Mapping) else {}
    state = {
        slot: owner.weight(size, ParamAttr(f"{name or 'dn'}.{slot}", Constant(given.get(*first))))
        for slot, first in ((_AFFINE if enable_scale_and_shift else {}) | _SUMS).items()
    }
    options = {"enable_scale_and_shift": enable_scale_and_shift, "sync_stats": sync_stats}
    y, *_ = apply("data_norm", x=input, epsilon=epsilon, slot_dim=slot_dim, **state, **options)
    return activate(y, act)


def continuous_value_model(input: TensorBase, cvm: TensorBase, use_cvm: bool = True) -> TensorLike:
    """Take logarithms of the views and clicks in the first two columns, or drop those columns."""
    unique_name.skip_unnamed(1)
    return apply("cvm", x=input, cvm=cvm, use_cvm=use_cvm)


def teacher_student_sigmoid_loss(
    input: TensorBase,
    label: TensorBase,
    soft_max_up_bound: float = 15.0,
    soft_max_lower_bound: float = -15.0,
) -> TensorLike:
    """The loss of a logit against a click and a teacher's score, whose sum is the label."""
    unique_name.skip_unnamed(1)
    bounds = {"soft_max_up_bound": soft_max_up_bound, "soft_max_lower_bound": soft_max_lower_bound}
    return apply("teacher_student_sigmoid_loss", x=input, label=label, **bounds)


def center_loss(
    input: TensorBase,
    label: TensorBase,
    num_classes: int,
    alpha: TensorBase | float,
    param_attr: ParamAttrLike,
    update_center: bool = True,
) -> TensorLike:
    """Half the squared distance of each row to its class's centre. `alpha` moves the centres."""
    centers = Owner("center_loss", None, input).weight([num_classes, input.shape[1]], param_attr)
    rate = alpha if isinstance(alpha, TensorBase) else full([1], alpha, input.dtype)
    state = {"centers": centers, "center_update_rate": rate, "need_update": update_center}
    moved, _, loss = apply("center_loss", x=input, label=label, **state)
    if update_center:
        centers._overwrite(moved)
    return loss


def sampled_softmax_with_cross_entropy(
    logits: TensorBase,
    label: TensorBase,
    num_samples: int,
    num_true: int = 1,
    remove_accidental_hits: bool = True,
    use_customized_samples: bool = False,
    customized_samples: TensorBase | None = None,
    customized_probabilities: TensorBase | None = None,
    seed: int = 0,
) -> TensorLike:
    """A column of cross entropies among the true classes and `num_samples` others.

    The others are drawn by Zipf's law, unless all are given with their probabilities.
    """
    classes, chances = customized_samples, customized_probabilities
    if not use_customized_samples:
        classes, chances = candidates.zipf_candidates(label, logits.shape[1], num_samples, seed)
    if classes is None or chances is None:
        raise ValueError("use_customized_samples needs the samples and their probabilities")
    scores = take_along_axis(logits, classes, 1, broadcast=False)
    if remove_accidental_hits:
        scores = scores - candidates.repeated_labels(classes, num_true).astype(scores.dtype) * 1e20
    chosen = F.log_softmax(scores - log(chances).astype(scores.dtype))[:, :num_true]
    return -chosen.mean(1, keepdim=True)


@public
def similarity_focus(
    input: TensorBase, axis: int, indexes: Sequence[int], name: str | None = None
) -> TensorLike:
    """Mark the largest elements of some slices, at most one in each row and column of a slice."""
    check_choice("axis", axis, (1, 2, 3))
    if not indexes:
        raise ValueError("indexes cannot be empty")
    return apply("similarity_focus", x=input, axis=axis, indexes=list(indexes))


@public
def hash(input: TensorBase, hash_size: int, num_hash: int = 1, name: str | None = None) -> Any:
    """`num_hash` hashes below `hash_size` of each row of ids."""
    return apply("hash", x=input, num_hash=num_hash, mod_by=hash_size)


def random_crop(x: TensorBase, shape: Sequence[int], seed: TensorBase | int | None = None) -> Any:
    """A window of `shape` at a random place in the last axes of each sample."""
    if not isinstance(seed, TensorBase):

        def start(state: Any, first: int | None = seed) -> None:
            state._overwrite(randint(1, 2**16) if first is None else full([1], first, "int64"))

        seed = persistent(unique_name.generate("random_crop_seed"), [1], "int64", start)
    cropped, following = apply("random_crop", x=x, seed=seed, shape=list(shape))
    if seed.persistable:
        seed._overwrite(following)
    return cropped


export(globals())
