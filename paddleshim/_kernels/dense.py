"""Linear maps, table look-ups, encodings of labels, and distances between vectors."""

from __future__ import annotations

import math

import torch

from paddleshim._core.arguments import DType, Int
from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._core.spec import UNKNOWN, Spec, broadcast
from paddleshim._core.tensor import describe
from paddleshim._core.versions import release
from paddleshim._kernels import cpu_products, kinks
from paddleshim._kernels.higher_order import just_runs


def _linear_spec(x: Spec, weight: Spec, bias: Spec | None) -> Spec:
    inner = weight.shape[-2:][:1]
    if not (x.ndim and weight.ndim and Spec(inner, x.dtype).admits(x.shape[-1:])) or (
        x.dtype is not weight.dtype
    ):
        raise ValueError(
            f"(InvalidArgument) linear cannot multiply {describe(x)} by {describe(weight)}"
        )
    shape = x.shape[:-1]
    if weight.ndim > 1:
        shape = (*broadcast(shape[:-1], weight.shape[:-2]), *shape[-1:], weight.shape[-1])
    if bias is None:
        return x.with_shape(shape)
    return Spec(broadcast(shape, bias.shape), torch.promote_types(x.dtype, bias.dtype))


@kernel(
    infer=_linear_spec,
    amp="white",
    stands_for="matmul linear_v2 matmul_with_flatten fused_gemm_epilogue fc",
    shards="linear",
)
def linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """`x @ weight + bias`, where `weight` is `[in_features, out_features]`."""
    if bias is None:
        return cpu_products.matmul(x, weight)
    if weight.ndim != 2 or bias.ndim != 1 or bias.dtype is not x.dtype:
        return cpu_products.matmul(x, weight) + bias
    return cpu_products.affine(x, weight, bias)


def _flat_linear_spec(x: Spec, weight: Spec, bias: Spec | None, first: int) -> Spec:
    sizes = x.shape[first:]
    if not sizes:
        raise ValueError(f"(InvalidArgument) {describe(x)} has no axis {first}")
    inner = UNKNOWN if UNKNOWN in sizes else math.prod(sizes)
    return _linear_spec(x.with_shape((*x.shape[:first], inner)), weight, bias)


@kernel(infer=_flat_linear_spec, amp="white", stands_for="matmul_with_flatten fc")
def flat_linear(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, first: int
) -> torch.Tensor:
    """`linear` of all the axes of `x` from `first` on, taken as one."""
    return KERNELS["linear"].function(x.flatten(first), weight, bias)


@kernel
def bilinear(
    x1: torch.Tensor, x2: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """`x1 @ weight[k] @ x2 + bias[k]` for each output feature `k`, row by row."""
    if weight.ndim != 3 or (x1.shape[1:], x2.shape) != (
        weight.shape[1:2],
        (*x1.shape[:1], weight.shape[2]),
    ):
        raise ValueError(
            "bilinear needs shapes [N, A], [N, B] and [K, A, B], but received "
            f"{list(x1.shape)}, {list(x2.shape)} and {list(weight.shape)}"
        )
    result = torch.einsum("na,kab,nb->nk", x1, weight, x2)
    return result if bias is None else result + bias


def _embedding_spec(x: Spec, weight: Spec, *_: object) -> Spec:
    if x.dtype.is_floating_point:
        raise TypeError(f"embedding ids must be integers, but received {describe(x)}")
    if weight.ndim != 2:
        raise ValueError(f"an embedding table must be 2-D, but received {describe(weight)}")
    return weight.with_shape((*x.shape, weight.shape[1]))


@kernel(infer=_embedding_spec, amp="always_black", shards="embedding")
def embedding(
    x: torch.Tensor,
    weight: torch.Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> torch.Tensor:
    """The rows of `weight` at the ids `x`, and zeros at `padding_idx` unless that is -1.

    With `sparse`, the gradient of a table that is a leaf is a sparse tensor of the rows that were
    used. As in Paddle, it then has the padding row too.
    """
    sparse = sparse and weight.requires_grad and weight.is_leaf and just_runs(weight)
    if x.dtype in (torch.uint8, torch.int8, torch.int16):
        x = x.long()
    try:
        rows = torch.embedding(weight, x, -1 if sparse else padding_idx, scale_grad_by_freq, sparse)
    except IndexError:
        raise ValueError(
            f"(InvalidArgument) embedding ids must be at least 0 and less than {len(weight)}, "
            f"but they range from {int(x.min())} to {int(x.max())}"
        ) from None
    if sparse:
        weight.has_sparse_gradient = True  # type: ignore[attr-defined]  # `DataParallel` asks
    if sparse and rows.numel() == 1 and rows.requires_grad:
        # Torch reads a sparse tensor whose only value has the stride 0 as zeros.
        rows.register_hook(lambda grad: grad.new_empty(grad.shape).copy_(grad))
    if padding_idx < 0:
        return rows
    (rows.data if sparse else rows).masked_fill_((x == padding_idx).unsqueeze(-1), 0)
    return rows


@kernel(infer=lambda *_: (), writes=("weight",), effect=True)
def embedding_renorm_(
    x: torch.Tensor, weight: torch.Tensor, max_norm: float, norm_type: float
) -> tuple[()]:
    """Shrink those rows of `weight` at the ids `x` whose norm is above `max_norm`."""
    table, ids = weight.data, x.unique()
    table.index_copy_(0, ids.long(), table.index_select(0, ids).renorm(norm_type, 0, max_norm))
    return ()


def _with_axis(x: Spec, size: int | None, dtype: torch.dtype) -> Spec:
    return Spec((*x.shape, UNKNOWN if size is None or size < 0 else size), dtype)


@kernel(infer=lambda x, num_classes, dtype: _with_axis(x, num_classes, dtype))
def one_hot(x: torch.Tensor, num_classes: Int, dtype: DType) -> torch.Tensor:
    """A new last axis that is 1 at each label and 0 elsewhere. -1 classes means just enough."""
    if x.is_floating_point():
        raise TypeError(f"one_hot needs integer labels, but received {describe(x)}")
    if num_classes == -1:
        num_classes = int(x.max()) + 1
    zeros = torch.zeros((*x.shape, num_classes), dtype=dtype, device=x.device)
    return zeros.scatter(-1, x.long().unsqueeze(-1), 1)


@kernel(infer=_with_axis)
def sequence_mask(x: torch.Tensor, maxlen: Int, dtype: DType) -> torch.Tensor:
    """A new last axis that is 1 below each length and 0 from it on. -1 means the longest."""
    if maxlen < 0:
        maxlen = int(x.max()) if x.numel() else 0
    return (torch.arange(maxlen, device=x.device) < x.unsqueeze(-1)).to(dtype)


@kernel
def label_smooth(
    label: torch.Tensor, prior_dist: torch.Tensor | None = None, epsilon: float = 0.1
) -> torch.Tensor:
    """One-hot labels, mixed with a share `epsilon` of a prior that is uniform by default."""
    if not 0 <= epsilon <= 1:
        raise ValueError(f"epsilon must be between 0 and 1, but it is {epsilon}")
    prior = 1 / max(label.shape[-1], 1) if prior_dist is None else prior_dist.flatten()
    return (1 - epsilon) * label + epsilon * prior


@kernel(promote=True, amp="reduction")
def cosine_similarity(
    x1: torch.Tensor, x2: torch.Tensor, axis: int = 1, eps: float = 1e-8
) -> torch.Tensor:
    """The cosine of the angle between vectors along `axis`. `eps` bounds the norms' product."""
    if release.broadcasts_cosines:
        x1, x2 = torch.broadcast_tensors(x1, x2)
    squares = x1.square().sum(axis) * x2.square().sum(axis)
    return (x1 * x2).sum(axis) / kinks.clip(squares, eps * eps).sqrt()


def distance(
    x: torch.Tensor, y: torch.Tensor, p: float, epsilon: float, keepdim: bool = False
) -> torch.Tensor:
    """The `p`-norm of `x - y + epsilon` along the last axis."""
    return kinks.vector_norm(x - y + epsilon, p, -1, keepdim)


@kernel(promote=True, amp="reduction")
def pairwise_distance(
    x: torch.Tensor, y: torch.Tensor, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False
) -> torch.Tensor:
    """The `p`-norm of `x - y + epsilon` along the last axis."""
    return distance(x, y, p, epsilon, keepdim)
