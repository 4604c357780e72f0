"""Operators of click-through and retrieval models."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import as_dtype, builds, constant, k, size_of, sizes_of
from paddleshim._ops.gradient_forms import gradient_of
from paddleshim._ops.lowering import Lowering, lowers
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, dtype_of, hint, legacy_only, long
from paddleshim._unsupported import require

#: A count of views that is smaller than this means that a slot is empty.
_NEVER_SHOWN = 1e-7
#: What is taken from the logit of a drawn class that is also a true one.
_ACCIDENT = 1e20

define("partial_concat partial_sum", "x*", start_index=0, length=-1)
define("hash=hashed_rows", "x", num_hash=1, mod_by=long(100000))
define(
    "legacy_sample_logits:sample_logits",
    "logits labels customized_samples? customized_probabilities? "
    "-> samples? probabilities? logits_dim? labels_dim? sampled_logits? sampled_labels",
    use_customized_samples=False,
    uniq=hint(True),  # Paddle's kernel does not read it
    remove_accidental_hits=True,
    num_samples=0,
    seed=0,
)
define("batch_fc", "input w bias")
define("cvm", "x cvm:CVM -> y", use_cvm=True)
define("shuffle_batch", "x seed -> out shuffle_idx seed_out", startup_seed=0)
define("tdm_child", "x tree_info -> child leaf_mask", child_nums=0, dtype=dtype_of(torch.int32))
define(
    "legacy_data_norm:data_norm",
    "x batch_size batch_sum batch_square_sum scale_w:scale_w? bias:bias? -> y means? scales?",
    epsilon=1e-4,
    slot_dim=-1,
    summary_decay_rate=hint(0.9999999),
    enable_scale_and_shift=False,
    data_layout=hint("NCHW"),
    sync_stats=False,
)
define(
    "nce",
    "input label weight bias? sample_weight? custom_dist_probs? custom_dist_alias? "
    "custom_dist_alias_probs? -> cost sample_logits~ sample_labels~",
    num_total_classes=0,
    custom_neg_classes=legacy_only([]),
    num_neg_samples=A(10, parameter="negatives"),
    sampler=0,
    seed=0,
    is_sparse=False,
)
gradient_of("nce", gives="input bias weight")


@builds("partial_concat partial_sum")
def _partial(name: str, x: list[TensorBase], start_index: int, length: int) -> Any:
    """The same columns of each matrix, side by side or added."""
    parts = [k.getitem(item, (..., slice(start_index, None))) for item in x]
    parts = parts if length < 0 else [k.narrow(part, 1, 0, length) for part in parts]
    return k.add_n(parts) if name == "partial_sum" else k.concat(parts, 1)


builds("batch_fc")(lambda input, w, bias: k.add(k.bmm(input, w), k.unsqueeze(bias, 1)))


@builds("cvm")
def _continuous_values(x: TensorBase, cvm: TensorBase, use_cvm: bool) -> Any:
    """The first two columns count views and clicks. Their "gradient" is `cvm`, to be added up."""
    counts, features = k.split(x, [2, -1], 1)
    views, clicks = k.split(k.log1p(constant(counts)), 2, 1)
    y = k.concat([views, k.subtract(clicks, views), features], 1) if use_cvm else features
    return k.with_gradients(y, [counts], [k.expand_as(cvm, counts)])


@builds("shuffle_batch")
def _shuffle_batch(x: TensorBase, seed: TensorBase, startup_seed: int) -> Any:
    """The seed that comes back is for the next run."""
    rows = k.flatten(x, 0, -2) if x.ndim > 1 else x
    order, following = k.seeded_permutation(size_of(rows, 0), seed, startup_seed)
    shuffled = k.scatter(k.full_like(rows, 0), order, rows)
    return k.reshape(shuffled, sizes_of(x)), order, following


@builds("tdm_child")
def _tree_children(x: TensorBase, tree_info: TensorBase, child_nums: int, dtype: Any) -> Any:
    """A node's row holds its item, layer and parent, and then its children. Node 0 is none."""
    rows = k.getitem(tree_info, (x,))
    children = k.narrow(rows, -1, 3, child_nums)
    is_parent = k.logical_and(
        k.not_equal(k.unsqueeze(x, -1), 0), k.not_equal(k.narrow(rows, -1, 3, 1), 0)
    )
    children = k.where(is_parent, children, 0)
    is_item = k.logical_and(is_parent, k.not_equal(k.getitem(tree_info, (children, 0)), 0))
    return k.cast(children, dtype), k.cast(is_item, dtype)


def _shown(x: TensorBase, slot_dim: int) -> Any:
    """Whether the slot of each element has been shown, which its first element counts."""
    views = k.getitem(x, (..., slice(None, None, slot_dim)))
    return k.repeat_interleave(k.greater_equal(k.abs(views), _NEVER_SHOWN), slot_dim, 1)


def _summary(x: TensorBase, means: TensorBase, slot_dim: int, epsilon: float) -> list[Any]:
    """A batch's size, sum and sum of squares. With slots, they are for one mean sample."""
    weights = k.cast(_shown(x, slot_dim), x._spec.dtype) if slot_dim > 0 else k.full_like(x, 1)
    count, total, squares = (
        k.sum(k.multiply(terms, weights), 0)
        for terms in (weights, x, k.square(k.subtract(x, means)))
    )
    divisor = k.maximum(count, 1.0) if slot_dim > 0 else 1.0
    count, total, squares, floor = (
        *(k.divide(item, divisor) for item in (count, total, squares)),
        k.scale(count, epsilon),
    )
    return [count, total, k.add(squares, floor)]


@builds("legacy_data_norm")
def _data_norm(
    x: TensorBase, scale_w: Any, bias: Any, slot_dim: int, epsilon: float, **given: Any
) -> Any:
    """The "gradients" of the running sums are the batch's own sums, to be added to them."""
    require(not given["sync_stats"], "data_norm with sync_stats")
    sums = [given[name] for name in ("batch_size", "batch_sum", "batch_square_sum")]
    count, total, squares = map(constant, sums)
    means, scales = k.divide(total, count), k.sqrt(k.divide(count, squares))
    y = k.multiply(k.subtract(x, means), scales)
    y = k.add(k.multiply(y, scale_w), bias) if given["enable_scale_and_shift"] else y
    y = k.where(_shown(x, slot_dim), y, 0.0) if slot_dim > 0 else y
    y = k.with_gradients(y, sums, _summary(constant(x), means, slot_dim, epsilon))
    return y, means, scales


def _noise(sampler: int, count: int, custom: Any, dtype: torch.dtype) -> Any:
    """The chance of drawing each class: even, falling as Zipf's law says, or as given."""
    if sampler == 0:
        return k.full([count], 1 / count, dtype)
    if sampler == 1:
        ranks = k.arange(1, count + 1, 1, dtype)
        return k.scale(k.log1p(k.reciprocal(ranks)), 1 / math.log(count))
    require(sampler == 2 and custom is not None, f"the sampler {sampler} without probabilities")
    return as_dtype(custom, dtype)


@builds("nce")
def _nce(
    input: Any, label: Any, weight: Any, bias: Any, sample_weight: Any, **sampling: Any
) -> Any:
    classes, custom = sampling["num_total_classes"], sampling["custom_dist_probs"]
    noise = _noise(sampling["sampler"], classes, custom, input._spec.dtype)
    label = label if label.ndim == 2 else k.unsqueeze(label, 1)
    draws = (sampling[name] for name in ("negatives", "seed", "custom_neg_classes", "is_sparse"))
    return k.nce(input, label, weight, bias, sample_weight, noise, *draws)


@builds("legacy_sample_logits")
def _sample_logits(logits: TensorBase, labels: TensorBase, **how: Any) -> Any:
    """The logits of each row's labels and then of drawn classes, less the log of their chances."""
    classes, chances = how["customized_samples"], how["customized_probabilities"]
    if not how["use_customized_samples"]:
        draws = logits._spec.shape[1], how["num_samples"], how["seed"]
        classes, chances = k.zipf_candidates(labels, *draws)
    elif classes is None or chances is None:
        raise ValueError("use_customized_samples needs the samples and their probabilities")
    dtype, count = logits._spec.dtype, labels._spec.shape[1]
    scores, chances = k.take_along_axis(logits, classes, 1, False), k.cast(chances, dtype)
    if how["remove_accidental_hits"]:
        scores = k.where(k.repeated_labels(classes, count), k.subtract(scores, _ACCIDENT), scores)
    positions = k.expand_as(k.arange(0, count, 1, torch.int64), labels)
    shapes = (k.full([*sizes_of(x), 0], 0, x._spec.dtype) for x in (logits, labels))
    return k.assign(classes), chances, *shapes, k.subtract(scores, k.log(chances)), positions


@lowers("with_gradients")
def _for_inference(to: Lowering, y: Value, **_: Any) -> Any:
    require(to.is_saved, "a gradient that is set and not derived, except in an inference model")
    return to.emit("assign", x=y)
