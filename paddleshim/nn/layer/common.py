"""Dense layers, embeddings, dropout, and layers that only reshape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import DTypeLike, PlaceLike, ShapeLike, TensorLike
from paddleshim._core.dtype import get_default_dtype
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn import functional as F
from paddleshim.nn.functional.input import _padding_row
from paddleshim.nn.layer.function_layer import FunctionLayer, alias
from paddleshim.nn.layer.layers import Layer
from paddleshim.tensor import manipulation


class Identity(Layer):
    """Returns its input. It accepts any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: TensorLike) -> TensorLike:
        return input


class Linear(FunctionLayer):
    """`input @ weight + bias`, where `weight` is `[in_features, out_features]`."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name, _dtype=get_default_dtype())
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        self.weight = self.create_parameter([in_features, out_features], weight_attr, self._dtype)
        self.bias = self.create_parameter([out_features], bias_attr, self._dtype, is_bias=True)

    def forward(self, input: TensorBase) -> TensorLike:
        if self._name is None:
            return F.linear(input, self.weight, self.bias)
        return F.linear(input, self.weight, self.bias, name=self._name)

    def _shown(self) -> dict[str, Any]:
        in_features, out_features = self.weight.shape
        return {"in_features": in_features, "out_features": out_features, "dtype": self._dtype}


class Bilinear(FunctionLayer):
    """`x1 @ weight[k] @ x2 + bias[k]` for each output feature `k`."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            name,
            _in1_features=in1_features,
            _in2_features=in2_features,
            _out_features=out_features,
            _dtype=get_default_dtype(),
        )
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        shape = [out_features, in1_features, in2_features]
        self.weight = self.create_parameter(shape, weight_attr, self._dtype)
        self.bias = self.create_parameter([1, out_features], bias_attr, self._dtype, is_bias=True)

    def forward(self, x1: TensorBase, x2: TensorBase) -> TensorLike:
        return self._call(F.bilinear, x1, x2, self.weight, self.bias)


class Embedding(FunctionLayer):
    """A table of vectors, looked up by id. The gradient is dense even with `sparse`."""

    padding_idx = alias("_padding_idx")

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: TensorBase | None = None,
        _freeze: bool = False,
        device: PlaceLike = None,
        dtype: DTypeLike = None,
        weight_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            name, _padding_idx=padding_idx, _sparse=sparse, _scale_grad_by_freq=scale_grad_by_freq
        )
        self._size = [num_embeddings, embedding_dim]
        if min(self._size) <= 0:
            raise ValueError(f"the sizes of an Embedding must be positive, but are {self._size}")
        padding = _padding_row(padding_idx, num_embeddings)
        self._num_embeddings, self._embedding_dim = self._size
        self._max_norm, self._norm_type = max_norm, norm_type
        self._weight_attr, self._dtype = weight_attr, dtype or get_default_dtype()
        if _weight is None:
            self.weight = self.create_parameter(self._size, weight_attr, self._dtype, device=device)
        elif _weight.shape == self._size:
            self.weight = _weight
        else:
            raise AssertionError(f"_weight has shape {list(_weight.shape)}, not {self._size}")
        if _freeze or _weight is not None:
            self.weight.stop_gradient = _freeze
        if padding >= 0 and isinstance(self.weight, Tensor):
            self.weight._t.data[padding] = 0

    @public
    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(
            F.embedding,
            x,
            self.weight,
            self._padding_idx,
            self._max_norm,
            self._norm_type,
            self._sparse,
            self._scale_grad_by_freq,
        )

    def _shown(self) -> dict[str, Any]:
        return {option: value for option, value in super()._shown().items() if value is not None}

    def extra_repr(self) -> str:
        return f"{self._num_embeddings}, {self._embedding_dim}, {super().extra_repr()}"


class Dropout(FunctionLayer):
    """In training, zeroes each element, or each slice indexed by `axis`, with probability `p`."""

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: int | Sequence[int] | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__(name, p=p, axis=axis, mode=mode, inplace=inplace)

    def forward(self, input: TensorBase) -> TensorLike:
        return self._call(
            F.dropout, input, self.p, self.axis, self.training, self.inplace, self.mode
        )


class Dropout2D(FunctionLayer):
    """In training, zeroes whole channels of each image with probability `p`."""

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(name, p=p, data_format=data_format)

    def forward(self, input: TensorBase) -> TensorLike:
        return self._call(F.dropout2d, input, self.p, self.training, self.data_format)


class Dropout3D(FunctionLayer):
    """In training, zeroes whole channels of each volume with probability `p`."""

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(name, p=p, data_format=data_format)

    def forward(self, input: TensorBase) -> TensorLike:
        return self._call(F.dropout3d, input, self.p, self.training, self.data_format)


class AlphaDropout(FunctionLayer):
    """Dropout that keeps the zero mean and unit variance of a SELU network."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__(name, p=p)

    def forward(self, input: TensorBase) -> TensorLike:
        return self._call(F.alpha_dropout, input, self.p, self.training)


class FeatureAlphaDropout(FunctionLayer):
    """Alpha dropout of whole channels."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__(name, p=p)

    def forward(self, input: TensorBase) -> TensorLike:
        return self._call(F.feature_alpha_dropout, input, self.p, self.training)


class CosineSimilarity(FunctionLayer):
    """The cosine of the angle between vectors along `axis`."""

    dim = alias("_axis")

    @public
    def __init__(self, axis: int = 1, eps: float = 1e-8) -> None:
        super().__init__(_axis=axis, _eps=eps)

    def forward(self, x1: TensorBase, x2: TensorBase) -> TensorLike:
        return self._call(F.cosine_similarity, x1, x2, self._axis, self._eps)


class PairwiseDistance(FunctionLayer):
    """The `p`-norm of `x - y + epsilon` along the last axis."""

    eps = alias("epsilon")
    norm = alias("p")

    @public(aliases={"eps": "epsilon"})
    def __init__(
        self, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False, name: str | None = None
    ) -> None:
        super().__init__(name, p=p, epsilon=epsilon, keepdim=keepdim)

    @public(aliases={"x1": "x", "x2": "y"})
    def forward(self, x: TensorBase, y: TensorBase) -> TensorLike:
        return self._call(F.pairwise_distance, x, y, self.p, self.epsilon, self.keepdim)


class Flatten(FunctionLayer):
    """Merges the axes from `start_axis` to `stop_axis`."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__(start_axis=start_axis, stop_axis=stop_axis)

    def forward(self, input: TensorBase) -> TensorLike:
        return self._call(manipulation.flatten, input, self.start_axis, self.stop_axis)


class Unflatten(FunctionLayer):
    """Splits `axis` into `shape`."""

    def __init__(self, axis: int, shape: ShapeLike, name: str | None = None) -> None:
        super().__init__(name, axis=axis, shape=shape)

    def forward(self, input: TensorBase) -> TensorLike:
        return self._call(manipulation.unflatten, input, self.axis, self.shape)


export(globals())
