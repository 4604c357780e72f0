"""Layers whose weights are split among the processes of a model group.

`fuse_matmul_bias` is a hint. In a group of one they are the plain layers, in either mode.
"""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import get_default_dtype
from paddleshim._core.namespace import export
from paddleshim._job.group import Group
from paddleshim._job.hybrid import _or_model_group
from paddleshim._kernels import model_parallel as _exchange
from paddleshim.distributed.collective import _c_concat, _c_identity, _c_split, _mp_allreduce
from paddleshim.distributed.fleet.layers.mpu.random import get_rng_state_tracker
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.functional import embedding, linear, softmax_with_cross_entropy
from paddleshim.nn.layer.layers import Layer
from paddleshim.tensor import unsqueeze


class _SplitLayer(Layer):
    def __init__(self, mp_group: Group | None, name: str | None) -> None:
        super().__init__()
        self.model_parallel_group = group = _or_model_group(mp_group)
        if not group.is_member():
            raise ValueError(f"this process is not among the ranks {group.ranks} of mp_group")
        self.world_size, self.rank, self.is_mp = group.nranks, group.rank, group.nranks > 1
        self._name, self._dtype = name, get_default_dtype()

    def _part_of(self, shape: list[int], axis: int, attr: Any = None, is_bias: bool = False) -> Any:
        """This process's part of a parameter, drawn from a stream of its own."""
        shape[axis], rest = divmod(size := shape[axis], self.world_size)
        if rest:
            raise AssertionError(f"{size} cannot be split evenly among {self.world_size} processes")
        with get_rng_state_tracker().rng_state() if self.is_mp else nullcontext():
            part = self.create_parameter(shape, attr, self._dtype, is_bias)
        if self.is_mp:
            part.is_distributed, part.split_axis = True, axis
        return part


class VocabParallelEmbedding(_SplitLayer):
    """An embedding of which each process holds a run of rows."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        weight_attr: ParamAttrLike = None,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(mp_group, name)
        self.num_embeddings = self.origin_num_embeddings = num_embeddings
        self.weight = self._part_of([num_embeddings, embedding_dim], 0, weight_attr)
        self._weight_attr, self._size = weight_attr, list(self.weight.shape)
        self.vocab_start_index = self.rank * self._size[0]

    def forward(self, x: TensorLike) -> Any:
        if self.is_mp:
            return _exchange.c_embedding(x, self.weight, self.model_parallel_group)
        return embedding(x, self.weight, name=self._name)


class ColumnParallelLinear(_SplitLayer):
    """A linear layer of which each process computes a run of outputs. By default it has no bias."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        has_bias: bool | None = None,
        gather_output: bool = True,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(mp_group, name)
        self.gather_output, self.fuse_matmul_bias = gather_output, fuse_matmul_bias
        self._weight_attr, self.linear = weight_attr, linear
        self.weight = self._part_of([in_features, out_features], 1, weight_attr)
        self.bias = self._part_of([out_features], 0, is_bias=True) if has_bias else None
        self.output_size_per_partition = self.weight.shape[1]

    def _spread(self, x: Any) -> Any:
        return _c_identity(x, self.model_parallel_group)

    def forward(self, x: TensorLike) -> Any:
        y = self.linear(self._spread(x) if self.is_mp else x, self.weight, self.bias, self._name)
        return _c_concat(y, self.model_parallel_group) if self.is_mp and self.gather_output else y


class RowParallelLinear(_SplitLayer):
    """A linear layer of which each process weighs a run of inputs. The bias is replicated."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        has_bias: bool = True,
        input_is_parallel: bool = False,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(mp_group, name)
        self.in_features, self.out_features = in_features, out_features
        self.input_is_parallel, self.fuse_matmul_bias = input_is_parallel, fuse_matmul_bias
        self._weight_attr, self.linear = weight_attr, linear
        self.weight = self._part_of([in_features, out_features], 0, weight_attr)
        self.bias = self.create_parameter([out_features], is_bias=True) if has_bias else None
        self.input_size_per_partition = self.weight.shape[0]

    def _collect(self, partial: Any) -> Any:
        return _mp_allreduce(partial, group=self.model_parallel_group)

    def forward(self, x: TensorLike) -> Any:
        if not self.is_mp:
            return self.linear(x, self.weight, self.bias, self._name)
        x = x if self.input_is_parallel else _c_split(x, self.model_parallel_group)
        y = self._collect(self.linear(x, self.weight))
        return y if self.bias is None else y + self.bias


class ParallelCrossEntropy(_SplitLayer):
    """Each sample's loss, with a last axis of size 1, from logits that are split by class."""

    def __init__(
        self, mp_group: Group | None = None, name: str | None = None, ignore_index: int = -100
    ) -> None:
        super().__init__(mp_group, name)
        self.name, self.ignore_index = name, ignore_index

    def forward(self, input: TensorLike, label: TensorLike) -> Any:
        label = unsqueeze(label, -1) if label.ndim == input.ndim - 1 else label
        if not self.is_mp:
            return softmax_with_cross_entropy(input, label, ignore_index=self.ignore_index)
        group = self.model_parallel_group
        return _exchange.c_softmax_with_cross_entropy(input, label, self.ignore_index, group)


export(globals())
