"""Attention masks that are described by their structure, and made as tensors on demand."""

from __future__ import annotations

import abc
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim.tensor import concat, full, to_tensor, triu


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise AssertionError(message)


class AttentionBias(abc.ABC):
    """What is added to the scores `[..., queries, keys]`."""

    @abc.abstractmethod
    def materialize(self, shape: Sequence[int], dtype: DTypeLike = "float32") -> Any:
        """The bias as a tensor."""


class LowerTriangularMask(AttentionBias):
    """Hides later keys."""

    def materialize(self, shape: Sequence[int], dtype: DTypeLike = "float32") -> Any:
        return triu(full(shape, -math.inf, dtype), 1)

    def add_bias(self, bias: TensorLike) -> LowerTriangularMaskWithTensorBias:
        """This mask plus a tensor."""
        return LowerTriangularMaskWithTensorBias(bias)


class LowerTriangularMaskWithTensorBias(LowerTriangularMask):
    """Hides later keys, and adds a tensor."""

    def __init__(self, bias: TensorLike) -> None:
        self._bias = bias

    def materialize(self, shape: Sequence[int], dtype: DTypeLike = "float32") -> Any:
        return super().materialize(shape, dtype) + self._bias


@dataclass
class SeqLenInfo:
    """Where sequences that lie end to end start, and where the last stops."""

    seqstart: Any
    max_seqlen: int
    seqstart_py: list[int]

    @classmethod
    def from_seqlens(cls, seqlens: Sequence[int]) -> SeqLenInfo:
        """For sequences of these lengths."""
        starts = [0, *itertools.accumulate(seqlens)]
        return cls(to_tensor(starts, "int32"), max(seqlens, default=-1), starts)

    def intervals(self) -> Iterator[tuple[int, int]]:
        """The start and stop of each sequence."""
        return itertools.pairwise(self.seqstart_py)

    def split(self, x: TensorLike, batch_sizes: Sequence[int] | None = None) -> list[Any]:
        """`[1, tokens, ...]` as batches of so many sequences each, by default one."""
        starts = self.seqstart_py
        _require(list(x.shape[:2]) == [1, starts[-1]], f"x must be [1, {starts[-1]}, ...]")
        sizes = batch_sizes or [1] * (len(starts) - 1)
        cuts = itertools.pairwise(starts[at] for at in (0, *itertools.accumulate(sizes)))
        return [
            x[0, a:b].unflatten(0, [size, -1]) for (a, b), size in zip(cuts, sizes, strict=True)
        ]


@dataclass
class PaddedSeqLenInfo(SeqLenInfo):
    """The same for sequences that are padded to one length."""

    seqlen: Any
    seqlen_py: Sequence[int]

    @classmethod
    def from_seqlens(cls, seqlens: Sequence[int]) -> SeqLenInfo:
        raise NotImplementedError("padded sequences come from from_seqlens_padded")

    @classmethod
    def from_seqlens_padded(cls, seqlens: Sequence[int], padding: int) -> PaddedSeqLenInfo:
        """For sequences of these lengths, each with room for `padding` tokens."""
        _require(max(seqlens) <= padding, f"a sequence is longer than the padding of {padding}")
        slots = SeqLenInfo.from_seqlens([padding] * len(seqlens))
        lengths = to_tensor(seqlens, "int32")
        return cls(slots.seqstart, max(seqlens), slots.seqstart_py, lengths, seqlens)

    def intervals(self) -> Iterator[tuple[int, int]]:
        return ((at, at + n) for at, n in zip(self.seqstart_py, self.seqlen_py, strict=False))

    def split(self, x: TensorLike, batch_sizes: Sequence[int] | None = None) -> list[Any]:
        raise NotImplementedError("padded sequences cannot be split")


@dataclass
class _Blocks(AttentionBias):
    q_seqinfo: SeqLenInfo
    k_seqinfo: SeqLenInfo

    def _reaches(self) -> Iterator[int | None]:
        """For each block, how far past the diagonal a query sees, or None for all the way."""
        return itertools.repeat(None)

    def materialize(self, shape: Sequence[int], dtype: DTypeLike = "float32") -> Any:
        sizes = [info.seqstart_py[-1] for info in (self.q_seqinfo, self.k_seqinfo)]
        _require(list(shape[-2:]) == sizes, f"the shape must end with {sizes}, but it is {shape}")
        bias = np.full(sizes, -np.inf, "float32")
        spans = self.q_seqinfo.intervals(), self.k_seqinfo.intervals()
        for rows, columns, reach in zip(*spans, self._reaches(), strict=False):
            block = bias[slice(*rows), slice(*columns)]
            block[...] = 0 if reach is None else np.triu(block, reach + 1)
        return to_tensor(bias).astype(dtype).expand(shape)


def _packed(batches: Sequence[Any]) -> Any:
    return concat([x.flatten(0, 1) for x in batches]).unsqueeze(0)


def _lengths(batches: Sequence[Any]) -> list[int]:
    return [x.shape[1] for x in batches for _ in range(x.shape[0])]


@dataclass
class BlockDiagonalMask(_Blocks):
    """Lets each of the sequences that lie end to end see only its own keys."""

    _batch_sizes: Sequence[int] | None = None

    @classmethod
    def from_seqlens(cls, q_seqlen: Sequence[int], kv_seqlen: Sequence[int] | None = None) -> Any:
        """For queries and keys of these lengths."""
        queries = SeqLenInfo.from_seqlens(q_seqlen)
        if kv_seqlen is None or list(kv_seqlen) == list(q_seqlen):
            return cls(queries, queries)
        _require(len(q_seqlen) == len(kv_seqlen), "each sequence needs a length for its keys")
        return cls(queries, SeqLenInfo.from_seqlens(kv_seqlen))

    @classmethod
    def from_tensor_list(cls, tensors: Sequence[Any]) -> tuple[Any, Any]:
        """The mask for some batches `[batch, length, ...]`, and those as `[1, tokens, ...]`."""
        return cls.from_tensor_lists_qkv(tensors, tensors)[:2]

    @classmethod
    def from_tensor_lists_qkv(
        cls, tensors_q: Sequence[Any], tensors_k: Sequence[Any], tensors_v: Any = None
    ) -> tuple[Any, Any, Any, Any]:
        """The same for batches of queries, keys and values."""
        mask = cls.from_seqlens(_lengths(tensors_q), _lengths(tensors_k))
        mask._batch_sizes = [x.shape[0] for x in tensors_q]
        return mask, _packed(tensors_q), _packed(tensors_k), tensors_v and _packed(tensors_v)

    def split_queries(self, tensor: TensorLike) -> list[Any]:
        """Packed queries or results, as the batches that they came in."""
        return self.q_seqinfo.split(tensor, self._batch_sizes)

    def split_kv(self, tensor: TensorLike) -> list[Any]:
        """Packed keys or values, as the batches that they came in."""
        return self.k_seqinfo.split(tensor, self._batch_sizes)

    def split(self, tensor: TensorLike) -> list[Any]:
        """Either, where they have the same lengths."""
        _require(self.q_seqinfo is self.k_seqinfo, "the lengths differ: use split_queries")
        return self.split_queries(tensor)

    def make_causal(self) -> BlockDiagonalCausalMask:
        """The same blocks, with later keys hidden."""
        return BlockDiagonalCausalMask(self.q_seqinfo, self.k_seqinfo, self._batch_sizes)


class BlockDiagonalCausalMask(BlockDiagonalMask):
    """A `BlockDiagonalMask` that also hides later keys."""

    def _reaches(self) -> Iterator[int | None]:
        return itertools.repeat(0)


@dataclass
class BlockDiagonalCausalWithOffsetPaddedKeysMask(_Blocks):
    """Causal blocks over padded keys. In each, queries see `causal_diagonal` keys further."""

    causal_diagonal: Any = None

    @classmethod
    def from_seqlens(
        cls,
        q_seqlen: Sequence[int],
        kv_padding: int,
        kv_seqlen: Sequence[int],
        causal_diagonal: Any = None,
    ) -> Any:
        """For queries and keys of these lengths."""
        _require(len(q_seqlen) == len(kv_seqlen), "each sequence needs a length for its keys")
        keys = PaddedSeqLenInfo.from_seqlens_padded(kv_seqlen, kv_padding)
        return cls(SeqLenInfo.from_seqlens(q_seqlen), keys, causal_diagonal)

    def _reaches(self) -> Iterator[int | None]:
        if self.causal_diagonal is None:
            return itertools.repeat(0)
        return map(int, self.causal_diagonal.tolist())


export(globals())
